"""A reader's corrections to one nodule: typed, drawn with calipers, or painted."""

import math

import numpy as np

from lungscreen.errors import InputError, QuestionError
from lungscreen.follow_up.tracks import solid_part
from lungscreen.imaging.volume import as_point
from lungscreen.inference.backend import Backend
from lungscreen.nodules.assessing import assess_outline, measure_nodule
from lungscreen.nodules.measuring import Segment, measure_axes
from lungscreen.nodules.painting import painted, painted_core
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Flag, Nodule, Side
from lungscreen.records.nodule import FLAGS_OF_FORM
from lungscreen.records.sizes import GROWTH_TENTHS, mean_tenths, sphere_mm3, tenths
from lungscreen.records.words import LOBES
from lungscreen.review.edits import LEAST_MM, MOST_MM, Brush, Correct, Measure
from lungscreen.review.listing import noting

MAX_STROKES = 200
CALIPERS_WITHIN_MM = 5.0  # of the nodule's edge, at their middle
OF_THE_WHOLE = ("long_mm", "short_mm", "mean_mm", "long_axis_mm", "short_axis_mm", "other_plane_mm", "volume_mm3")
OF_THE_CORE = ("core_mm", "core_volume_mm3", "faint_core_mm")


def _stretched(axis: Segment, length_mm: float) -> Segment:
    middle = np.mean(axis, axis=0)
    step = np.subtract(axis[1], axis[0])
    half = step * length_mm / 2 / max(float(np.linalg.norm(step)), 1e-6)
    return as_point((middle - half).round(2)), as_point((middle + half).round(2))


def _resized(nodule: Nodule, long_mm: float | None, short_mm: float | None) -> Nodule:
    long = tenths(long_mm or max(nodule.long_mm, short_mm or 0))
    short = tenths(short_mm) if short_mm else min(tenths(nodule.short_mm), long)
    if short > long:
        raise InputError("the short axis is longer than the long axis")
    if (long, short) == (tenths(nodule.long_mm), tenths(nodule.short_mm)):
        return nodule
    mean = mean_tenths(long / 10, short / 10)
    # What was measured as fat or calcium is then only a part of the nodule.
    was_too_small = mean - tenths(nodule.mean_mm) > GROWTH_TENTHS
    return noting(
        nodule,
        "size",
        long_mm=long / 10,
        short_mm=short / 10,
        mean_mm=mean / 10,
        long_axis_mm=_stretched(nodule.long_axis_mm, long / 10),
        short_axis_mm=_stretched(nodule.short_axis_mm, short / 10),
        as_outlined=None,
        measured_flags=[] if was_too_small else nodule.measured_flags,
        volume_mm3=sphere_mm3(mean / 10),  # the outline that gave the volume was wrong
    )


def _with_core(nodule: Nodule, core_mm: float) -> Nodule:
    if nodule.type != "part_solid" or core_mm > nodule.mean_mm:
        raise InputError("a solid core belongs to a part-solid nodule, and is no larger than the whole")
    # The next stroke on the outline would measure a painted core again, in place of this size.
    strokes = [stroke for stroke in nodule.strokes if stroke.part != "core"]
    return noting(nodule, "core", core_mm=tenths(core_mm) / 10, core_volume_mm3=sphere_mm3(core_mm), strokes=strokes)


def corrected(nodule: Nodule, edit: Correct) -> Nodule:
    nodule = _resized(nodule, edit.long_mm, edit.short_mm)
    if edit.type:
        nodule = noting(nodule, "type", type=edit.type, other_type=None)
    if edit.solid_mm:
        nodule = _with_core(nodule, edit.solid_mm)
    if nodule.type == "part_solid" and not (nodule.core_mm or nodule.faint_core_mm):
        raise InputError("no solid core was measured: give its size together with the type")
    if edit.lobe:
        side: Side = "right" if edit.lobe.startswith("R") else "left"
        if nodule.side not in (side, None) and not edit.confirmed:
            question = f"nodule {nodule.number} lies in the {nodule.side} lung, and not in the {LOBES[edit.lobe]}"
            raise QuestionError(question, "other_side", nodule=nodule.number)
        nodule = noting(nodule, "lobe", lobe=edit.lobe, other_lobe=None, side=side)
    if edit.form or edit.flags is not None:
        flags = set(nodule.flags if edit.flags is None else edit.flags)
        form = edit.form or nodule.form
        if form == "airway" and not flags & FLAGS_OF_FORM["airway"]:
            flags.add(Flag.SEGMENTAL_OR_PROXIMAL)  # the higher category, until the reader says otherwise
        nodule = noting(nodule, "flags", form=form, flags=sorted(flags))
    return nodule


def measured(nodule: Nodule, edit: Measure) -> Nodule:
    axes = sorted(filter(None, (edit.long_axis_mm, edit.short_axis_mm)), key=lambda axis: -math.dist(*axis))
    lengths_mm = [math.dist(*axis) for axis in axes]
    if not all(LEAST_MM <= length_mm <= MOST_MM for length_mm in lengths_mm):
        raise InputError(f"calipers must span {LEAST_MM} to {MOST_MM} mm")
    reach_mm = max(nodule.long_mm, lengths_mm[0]) / 2 + CALIPERS_WITHIN_MM
    if any(math.dist(np.mean(axis, axis=0), nodule.center_mm) > reach_mm for axis in axes):
        raise InputError(f"these calipers do not lie on nodule {nodule.number}")
    if edit.part == "core":
        as_part_solid = noting(nodule, "type", type="part_solid", other_type=None)
        return _with_core(as_part_solid, mean_tenths(lengths_mm[0], lengths_mm[-1]) / 10)
    nodule = _resized(nodule, lengths_mm[0], lengths_mm[1] if edit.short_axis_mm else None)
    if edit.short_axis_mm:
        return noting(nodule, "size", long_axis_mm=axes[0], short_axis_mm=axes[1])
    moved = np.add(nodule.short_axis_mm, np.mean(axes[0], axis=0) - np.mean(nodule.short_axis_mm, axis=0)).round(2)
    return noting(nodule, "size", long_axis_mm=axes[0], short_axis_mm=tuple(map(as_point, moved)))


def _with_painted_core(nodule: Nodule, stored: NoduleView) -> Nodule:
    """A core that a reader has painted decides the type."""
    core = painted_core(stored, nodule)
    inside = core.values > 0.5
    core_mm = min(tenths(measure_axes(core).mean_mm) / 10, nodule.mean_mm) if inside.any() else 0.0
    nodule = noting(nodule, "type", type="part_solid" if core_mm else "non_solid", other_type=None)
    volume_mm3 = round(inside.sum() * core.grid.voxel_mm3)
    return noting(nodule, "core", core_mm=core_mm, core_volume_mm3=volume_mm3, faint_core_mm=0.0)


def _with_painted_whole(nodule: Nodule, stored: NoduleView, backend: Backend, contrast: bool) -> Nodule:
    view = painted(stored, nodule.strokes)
    again = measure_nodule(view, nodule.source, backend)
    names = [*OF_THE_WHOLE, "center_mm", "mean_hu", "interior_hu"]
    if "core" not in nodule.corrected:
        names += OF_THE_CORE
    remeasured = nodule.changed(
        **{name: getattr(again, name) for name in names},
        corrected=sorted({*nodule.corrected, "outline"} - {"size"}),
        as_outlined=None,
        growth_check=None,
        site_radiomics=None,
    )
    has_lost_core = nodule.type == "part_solid" and not (remeasured.core_mm or remeasured.faint_core_mm)
    assessed = assess_outline(remeasured, view, backend, contrast)
    return assessed.changed(type="non_solid" if has_lost_core else nodule.type)


def brushed(nodule: Nodule, edit: Brush, stored: NoduleView, backend: Backend, contrast: bool) -> Nodule:
    if len(nodule.strokes) + len(edit.strokes) > MAX_STROKES:
        raise InputError(f"a nodule takes up to {MAX_STROKES} strokes")
    if not all(stored.surroundings.grid.contains(point) for stroke in edit.strokes for point in stroke.points_mm):
        raise InputError(f"the brush went too far from nodule {nodule.number}")
    nodule = nodule.changed(strokes=[*nodule.strokes, *edit.strokes])
    # A size that was typed or estimated can exceed the outline's. A stroke that only adds must not lower it.
    only_adds = not any(stroke.erase for stroke in edit.strokes)
    if any(stroke.part == "whole" for stroke in edit.strokes):
        again = _with_painted_whole(nodule, stored, backend, contrast)
        keeps_size = only_adds and "size" in nodule.corrected and again.mean_mm < nodule.mean_mm
        nodule = noting(nodule, "outline") if keeps_size else again
    counted = nodule.strokes if nodule.type == "part_solid" else edit.strokes
    if any(stroke.part == "core" for stroke in counted):
        again = _with_painted_core(nodule, stored)
        keeps_core = only_adds and nodule.type == "part_solid" and again.core_mm < solid_part(nodule)[0]
        nodule = nodule if keeps_core else again
    return nodule
