"""Masses, which outgrow the finder's view.

The anatomy network marks solid ones wherever they lie, and the finder looks again on coarse voxels for large cavities
and ground glass. The verifier scores both from further off.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import ndimage

from lungscreen.imaging.morphology import dilate
from lungscreen.imaging.resampling import pool, resample_labels, resample_probability, window
from lungscreen.imaging.volume import Image, as_point, bounding_box
from lungscreen.inference.backend import Backend
from lungscreen.inference.heat_maps import peaks, predict_heat_map
from lungscreen.nodules.detection import LUNG_MARGIN_MM, Detection, SearchField
from lungscreen.nodules.outlining import VOXELS_ACROSS, centroid, contains, outline_nodule, voxel_for
from lungscreen.nodules.tissue import SOLID_HU
from lungscreen.nodules.verifying import score_of, verify

MASS_POOLING = 3
POOLINGS = (2, MASS_POOLING, 5)  # at one of these, a mass of up to 120 mm fits the verifier's view
MIN_MASS_MM = 18.0
MIN_MARKED_MM3 = 2500  # a ball of 17 mm; the coarse voxels mark a little less than is there
# From this size a mass can lie so deep in the wall that the verifier and outliner, which know no organs, fail.
SUNKEN_FROM_MM = 30.0
SILENT_LOGIT = 0.0  # stands in for a network that cannot judge the case


def _score(verified: float, marked: float, backend: Backend) -> float:
    """The two networks' logits count alike."""
    logit = (verified + marked) / 2 + backend.calibration("anatomy")["mass_shift"]
    return float(score_of(np.array(logit), backend))


def _marked(field: SearchField, views: dict[int, Image], backend: Backend) -> Iterator[Detection]:
    if field.lesions is None:
        return
    lesions = field.lesions
    floor = backend.calibration("anatomy")["lesion_logit"]
    labels, _ = ndimage.label((lesions.values > floor) & resample_labels(field.near_lungs(0), lesions.grid))
    for label in np.flatnonzero(np.bincount(labels.ravel())[1:] * lesions.grid.voxel_mm3 >= MIN_MARKED_MM3) + 1:
        box = bounding_box(labels == label, margin=1)
        piece = labels[box] == label
        logits = lesions.values[box]
        size_mm = float(np.cbrt(6 / np.pi * piece.sum() * lesions.grid.voxel_mm3))
        extent = Image(dilate(piece, 1) * np.clip(0.5 + logits - floor, 0, 1), lesions.grid.cropped(box))
        center = centroid(extent)
        verified = max(verify(view, center[None], backend, -np.inf)[1].max() for view in views.values())
        verified = max(verified, SILENT_LOGIT) if size_mm >= SUNKEN_FROM_MM else verified
        yield Detection(as_point(center), _score(verified, logits[piece].max(), backend), size_mm, extent=extent)


def _proposed(field: SearchField, views: dict[int, Image], backend: Backend) -> Iterator[Detection]:
    lungs = field.near_lungs(LUNG_MARGIN_MM)
    heat_map = predict_heat_map(views[MASS_POOLING], lungs, partial(backend.infer, "finder"))
    proposals, _ = peaks(heat_map, backend.calibration("finder")["proposal_logit"])
    for factor in POOLINGS[:2]:
        places, logits = verify(views[factor], proposals, backend, backend.calibration("verifier")["hopeless_logit"])
        for place, logit in zip(places, logits, strict=True):
            if not contains(lungs, place):  # the heat can lead far off, as to stool in the colon
                continue
            # The anatomy network knows only solid masses, so of ground glass or a cavity the verifier judges alone.
            is_solid = views[factor].values[views[factor].grid.nearest_voxel(place)] > window(SOLID_HU)
            score = _score(logit, SILENT_LOGIT if is_solid else logit, backend)
            yield Detection(as_point(place), score, factor * VOXELS_ACROSS)


def find_masses(field: SearchField, backend: Backend) -> list[Detection]:
    views = {factor: pool(field.windowed, factor) for factor in POOLINGS}
    return [*_marked(field, views, backend), *_proposed(field, views, backend)]


def outline_mass(field: SearchField, mass: Detection, backend: Backend) -> Image:
    """The outliner follows a mass's edge in the lung, but runs on into the wall, so there the lung's cavity ends it."""
    outline = outline_nodule(field.volume, mass.center_mm, backend, voxel_for(mass.size_mm))
    if mass.extent is None or mass.size_mm < SUNKEN_FROM_MM:
        return outline
    outline = Image(outline.values * resample_probability(field.near_lungs(0), outline.grid), outline.grid)
    covered = np.average(resample_probability(outline, mass.extent.grid), weights=mass.extent.values)
    return outline if covered >= 0.5 else mass.extent
