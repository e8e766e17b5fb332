"""A reader's edits to a draft. Each is a record, so that it can be sent, stored and exported."""

import math
from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from lungscreen.chest_findings.reading import reconciled
from lungscreen.errors import InputError
from lungscreen.follow_up.comparing import PriorExam, link
from lungscreen.follow_up.tracks import continuing, own_track
from lungscreen.guidelines.policy import Policy
from lungscreen.imaging.volume import as_point
from lungscreen.inference.backend import Backend, also_used
from lungscreen.nodules.assessing import assess_outline
from lungscreen.nodules.imagery import Imagery
from lungscreen.nodules.in_chest import ChestMeasurer
from lungscreen.nodules.outlining import contains, outline_nodule
from lungscreen.records import ExamFlag, Flag, Form, Lobe, Nodule, NoduleType, OtherFinding, Point, Record, Result
from lungscreen.records.sizes import GROWTH_TENTHS, mean_tenths, sphere_mm3, tenths
from lungscreen.review.chest_edits import ChestEdit, apply_chest_edit

Millimetres = Annotated[float, Field(ge=0.5, le=300)]


class Reject(Record):
    action: Literal["reject"]
    nodule: int


class Accept(Record):
    """Confirm a nodule, or take a rejection back."""

    action: Literal["accept"]
    nodule: int


class Add(Record):
    action: Literal["add"]
    center_mm: Point


class Correct(Record):
    """Fields that are left out stay as they are."""

    action: Literal["correct"]
    nodule: int
    long_mm: Millimetres | None = None
    short_mm: Millimetres | None = None
    solid_mm: Millimetres | None = None
    type: NoduleType | None = None
    lobe: Lobe | None = None
    form: Form | None = None
    flags: list[Flag] | None = None


class Match(Record):
    """`earlier` is the nodule's number in the prior, or null for a new nodule."""

    action: Literal["match"]
    nodule: int
    earlier: int | None


class Describe(Record):
    """Findings of the exam as a whole. Fields that are left out stay as they are."""

    action: Literal["describe"]
    flags: list[ExamFlag] | None = None
    other_findings: list[OtherFinding] | None = None
    comment: str | None = Field(None, max_length=10_000)


class History(Record):
    """Fields that are left out stay as they are; null makes a fact unknown."""

    action: Literal["history"]
    age: int | None = Field(None, ge=1, le=120)
    sex: Literal["F", "M"] | None = None
    family_history: bool | None = None
    emphysema: bool | None = None
    smoking: Literal["current", "former", "never"] | None = None
    pack_years: float | None = Field(None, ge=0, le=400)


Edit = Annotated[
    Reject | Accept | Add | Correct | Match | Describe | History | ChestEdit, Field(discriminator="action")
]


def _find(nodules: list[Nodule], number: int) -> Nodule:
    found = next((nodule for nodule in nodules if nodule.number == number), None)
    if found is None:
        raise InputError(f"there is no nodule {number} to apply this to")
    return found


def _noting(nodule: Nodule, what: str, **fields: object) -> Nodule:
    return nodule.changed(corrected=sorted({*nodule.corrected, what}), **fields)


def _with(result: Result, nodule: Nodule) -> Result:
    others = [other for other in result.nodules if other.number != nodule.number]
    rejected = [other for other in result.rejected if other.number != nodule.number]
    return result.changed(nodules=sorted([*others, nodule], key=lambda n: n.number), rejected=rejected)


def _stretched(axis: tuple[Point, Point], length_mm: float) -> tuple[Point, Point]:
    middle, step = np.mean(axis, axis=0), np.subtract(axis[1], axis[0])
    half = step * length_mm / 2 / max(float(np.linalg.norm(step)), 1e-6)
    return as_point((middle - half).round(2)), as_point((middle + half).round(2))


def _resized(nodule: Nodule, long_mm: float, short_mm: float) -> Nodule:
    long_mm, short_mm = tenths(long_mm) / 10, tenths(short_mm) / 10
    if short_mm > long_mm:
        raise InputError("the short axis is longer than the long axis")
    mean_mm = mean_tenths(long_mm, short_mm) / 10
    # What was measured as fat or calcium is then only a part of the nodule.
    was_too_small = tenths(mean_mm) - tenths(nodule.mean_mm) > GROWTH_TENTHS
    return _noting(
        nodule,
        "size",
        long_mm=long_mm,
        short_mm=short_mm,
        mean_mm=mean_mm,
        long_axis_mm=_stretched(nodule.long_axis_mm, long_mm),
        short_axis_mm=_stretched(nodule.short_axis_mm, short_mm),
        as_outlined=None,
        measured_flags=[] if was_too_small else nodule.measured_flags,
        volume_mm3=sphere_mm3(mean_mm),  # the outline that gave the volume was wrong
    )


def _corrected(nodule: Nodule, edit: Correct) -> Nodule:
    axes = edit.long_mm or nodule.long_mm, edit.short_mm or nodule.short_mm
    if axes != (nodule.long_mm, nodule.short_mm):
        nodule = _resized(nodule, *axes)
    if edit.type:
        nodule = _noting(nodule, "type", type=edit.type, other_type=None)
    if edit.solid_mm:
        if nodule.type != "part_solid" or edit.solid_mm > nodule.mean_mm:
            raise InputError("a solid core belongs to a part-solid nodule, and is no larger than the whole")
        nodule = _noting(nodule, "core", core_mm=tenths(edit.solid_mm) / 10, core_volume_mm3=sphere_mm3(edit.solid_mm))
    if nodule.type == "part_solid" and not (nodule.core_mm or nodule.faint_core_mm):
        raise InputError("no solid core was measured: give its size together with the type")
    if edit.lobe:
        nodule = _noting(
            nodule, "lobe", lobe=edit.lobe, other_lobe=None, side="right" if edit.lobe[0] == "R" else "left"
        )
    if edit.form or edit.flags is not None:
        flags = sorted(set(nodule.flags if edit.flags is None else edit.flags))
        nodule = _noting(nodule, "flags", form=edit.form or nodule.form, flags=flags)
    return nodule


def _matched(result: Result, edit: Match) -> Result:
    if result.comparison is None:
        raise InputError("there is no prior to match with")
    nodule = _noting(_find(result.nodules, edit.nodule), "match")
    if edit.earlier is None:
        return _with(result, own_track(nodule, result.study_uid, "new"))
    earlier = next((old for old in result.comparison.nodules if old.number == edit.earlier), None)
    if earlier is None:
        raise InputError(f"the prior has no nodule {edit.earlier}")
    for other in result.nodules:
        if other.track_uid == earlier.track_uid:
            result = _with(result, own_track(_noting(other, "match"), result.study_uid, "new"))
    return _with(result, continuing(nodule, earlier))


def _new_nodule(result: Result, imagery: Imagery, point: Point, backend: Backend) -> tuple[Nodule, Imagery]:
    for nodule in result.nodules:
        if contains(imagery.views[nodule.number].outline, point, 0.5):
            raise InputError(f"that point lies in nodule {nodule.number}")
    measurer = ChestMeasurer(imagery.region, backend)
    measurer.check_in_lungs(point, "that point")
    nodule, view = measurer.measure(outline_nodule(imagery.region.volume, point, backend), "reader")
    for other in result.nodules:
        if math.dist(other.center_mm, nodule.center_mm) < 1.5:
            raise InputError(f"that point leads to nodule {other.number}")
    nodule = assess_outline(nodule.changed(number=result.next_number), view, backend, result.technique.has_contrast)
    return own_track(nodule, result.study_uid), Imagery(imagery.region, imagery.views | {nodule.number: view})


def apply_edit(
    result: Result, imagery: Imagery, edit: Edit, backend: Backend, prior: Callable[[], PriorExam], policy: Policy
) -> tuple[Result, Imagery]:
    """The edited draft, not yet scored again. `prior` is only called when a nodule needs its past looked up."""

    def linked(nodule: Nodule) -> Nodule:
        return link(nodule, imagery.views[nodule.number], result, prior(), backend) if result.comparison else nodule

    match edit:
        case Reject():
            nodule = _find(result.nodules, edit.nodule)
            others = [other for other in result.nodules if other is not nodule]
            result = result.changed(nodules=others, rejected=[*result.rejected, nodule])
        case Accept():
            nodule = _find(result.nodules + result.rejected, edit.nodule)
            result = _with(result, _noting(nodule if nodule in result.nodules else linked(nodule), "accepted"))
        case Add():
            nodule, imagery = _new_nodule(result, imagery, edit.center_mm, backend)
            faint = [miss for miss in result.near_misses if math.dist(miss.center_mm, edit.center_mm) > 4]
            used = backend.versions("outliner", "hsnet", "sccnn", "ct2rep")
            result = _with(result, linked(nodule)).changed(near_misses=faint, models=also_used(result.models, used))
        case Correct():
            result = _with(result, _corrected(_find(result.nodules, edit.nodule), edit))
        case Match():
            result = _matched(result, edit)
        case Describe():
            result = result.changed(**edit.model_dump(exclude={"action"}, exclude_none=True))
        case History():
            result = result.changed(
                patient=result.patient.changed(**edit.model_dump(exclude={"action"}, exclude_unset=True))
            )
        case _:
            result = apply_chest_edit(result, imagery.region.volume, edit)
    return reconciled(result), imagery
