"""One nodule, from its outline to its record."""

import math

import numpy as np

from lungscreen.imaging.resampling import share_bytes
from lungscreen.imaging.volume import Grid, Image, as_point
from lungscreen.inference.backend import Backend
from lungscreen.nodules.attributes.ct2rep import ct2rep_labels, standard_radiomics
from lungscreen.nodules.attributes.hsnet import hsnet_scores
from lungscreen.nodules.attributes.sccnn import sccnn_scores
from lungscreen.nodules.composition import interior_hu, measured_flags
from lungscreen.nodules.core import faint_core_mm, measure_core
from lungscreen.nodules.measuring import Axes, measure_as_readers_do, measure_axes, volume_mm3
from lungscreen.nodules.outlining import centroid
from lungscreen.nodules.texture import plausible_types
from lungscreen.nodules.tissue import Tissue
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Nodule, Sizes, Source
from lungscreen.records.sizes import mean_tenths, tenths


def measure_sizes(outline: Image, source: Source, backend: Backend) -> tuple[Sizes, Axes]:
    """A user's mask is measured as it was drawn; our own outline is calibrated to readers' axes."""
    axes = (
        measure_axes(outline) if source == "mask" else measure_as_readers_do(outline, backend.calibration("outliner"))
    )
    long_mm, short_mm = (max(tenths(mm), 1) / 10 for mm in (axes.long_mm, axes.short_mm))
    mean_mm = mean_tenths(long_mm, short_mm) / 10
    volume = max(round(volume_mm3(outline)), 1)
    return Sizes(long_mm=long_mm, short_mm=short_mm, mean_mm=mean_mm, volume_mm3=volume), axes


def other_plane_mm(outline: Image, source: Source, backend: Backend) -> float:
    """The larger of the coronal and the sagittal mean diameter."""
    means = []
    for axes in ((1, 0, 2), (2, 0, 1)):
        values = np.ascontiguousarray(outline.values.transpose(axes))
        spacing_mm = as_point(np.take(outline.grid.spacing_mm[::-1], axes)[::-1])
        turned = Image(values, Grid(values.shape, spacing_mm, as_point(0)))
        means.append(measure_sizes(turned, source, backend)[0].mean_mm)
    return max(means)


def measure_nodule(view: NoduleView, source: Source, backend: Backend) -> Nodule:
    sizes, axes = measure_sizes(view.outline, source, backend)
    tissue = Tissue(view.surroundings, view.outline)
    core = measure_core(tissue)
    return Nodule(
        source=source,
        center_mm=as_point(centroid(view.outline).round(2)),
        **dict(sizes),
        long_axis_mm=axes.long_axis,
        short_axis_mm=axes.short_axis,
        other_plane_mm=other_plane_mm(view.outline, source, backend),
        mean_hu=round(tissue.hu[tissue.inside].mean()),
        interior_hu=round(interior_hu(tissue)),
        core_mm=min(tenths(core.mean_mm) / 10, sizes.mean_mm),
        core_volume_mm3=round(core.volume_mm3),
        faint_core_mm=0.0 if core.mean_mm else tenths(faint_core_mm(tissue)) / 10,
    )


def _combined(*chances: float) -> float:
    """The mean on the log-odds scale."""
    logit = sum(math.log((chance + 1e-4) / (1 - chance + 1e-4)) for chance in chances) / len(chances)
    return round(1 / (1 + math.exp(-logit)), 4)


def explain_nodule(nodule: Nodule, view: NoduleView, backend: Backend, contrast: bool | None = None) -> Nodule:
    """Add the three models' attributes, and measured fat or calcium, to a nodule that has its radiomics."""
    hsnet = hsnet_scores(nodule, view, backend)
    sccnn, attention = sccnn_scores(nodule, view, backend)
    suspicion = _combined(hsnet.malignancy, sccnn.malignancy)
    ct2rep = ct2rep_labels(nodule, backend)
    shown = share_bytes(attention).tobytes().hex()
    flags = measured_flags(Tissue(view.surroundings, view.outline), bool(contrast), hsnet.calcification)
    return nodule.changed(
        hsnet=hsnet, sccnn=sccnn, attention=shown, ct2rep=ct2rep, suspicion=suspicion, measured_flags=flags
    )


def assess_outline(nodule: Nodule, view: NoduleView, backend: Backend, contrast: bool | None = None) -> Nodule:
    """Radiomics, attributes and the densest plausible type at once, for one nodule outside the stages' order."""
    nodule = nodule.changed(radiomics=standard_radiomics(nodule, view))
    nodule = explain_nodule(nodule, view, backend, contrast)
    return nodule.changed(type=plausible_types(nodule)[0])
