"""One nodule, from its outline to its record."""

import math

from lungscreen.imaging.resampling import share_bytes
from lungscreen.imaging.volume import as_point
from lungscreen.inference.backend import Backend
from lungscreen.lung_rads.findings import mean_tenths, tenths
from lungscreen.nodules.attributes.ct2rep import ct2rep_labels, standard_radiomics
from lungscreen.nodules.attributes.hsnet import hsnet_scores
from lungscreen.nodules.attributes.sccnn import sccnn_scores
from lungscreen.nodules.measuring import measure_as_readers_do, measure_axes, measure_density, volume_mm3
from lungscreen.nodules.nodule_type import with_type
from lungscreen.nodules.outlining import centroid
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Nodule, Source


def measure_nodule(view: NoduleView, source: Source, backend: Backend) -> Nodule:
    """A user's mask is measured as it was drawn; our own outline is calibrated to readers' axes."""
    if source == "mask":
        axes = measure_axes(view.outline)
    else:
        axes = measure_as_readers_do(view.outline, backend.calibration("outliner"))
    density = measure_density(view.surroundings, view.outline)
    long_mm, short_mm = (max(tenths(mm), 1) / 10 for mm in (axes.long_mm, axes.short_mm))
    mean_mm = mean_tenths(long_mm, short_mm) / 10
    return Nodule(
        source=source,
        center_mm=as_point(centroid(view.outline).round(2)),
        long_mm=long_mm,
        short_mm=short_mm,
        mean_mm=mean_mm,
        long_axis_mm=axes.long_axis,
        short_axis_mm=axes.short_axis,
        volume_mm3=max(round(volume_mm3(view.outline)), 1),
        mean_hu=round(density.mean_hu),
        core_mm=min(tenths(density.core_mm) / 10, mean_mm),
        core_volume_mm3=round(density.core_volume_mm3),
    )


def _combined(*chances: float) -> float:
    """The mean on the log-odds scale."""
    logit = sum(math.log((chance + 1e-4) / (1 - chance + 1e-4)) for chance in chances) / len(chances)
    return round(1 / (1 + math.exp(-logit)), 4)


def explain_nodule(nodule: Nodule, view: NoduleView, backend: Backend) -> Nodule:
    """Add the three models' attributes to a nodule that has its radiomics."""
    hsnet, (sccnn, attention) = hsnet_scores(nodule, view, backend), sccnn_scores(nodule, view, backend)
    suspicion = _combined(hsnet.malignancy, sccnn.malignancy)
    ct2rep, shown = ct2rep_labels(nodule, backend), share_bytes(attention).tobytes().hex()
    return nodule.changed(hsnet=hsnet, sccnn=sccnn, attention=shown, ct2rep=ct2rep, suspicion=suspicion)


def assess_outline(nodule: Nodule, view: NoduleView, backend: Backend) -> Nodule:
    """Radiomics, attributes and type at once, for one nodule outside the stages' order."""
    return with_type(explain_nodule(nodule.changed(radiomics=standard_radiomics(nodule, view)), view, backend))
