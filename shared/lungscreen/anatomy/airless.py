"""Airless lung that no finding accounts for. Fluid and consolidation hide nodules, and a mass may have been missed."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import ndimage

from lungscreen.anatomy.lungs import AIRLESS_HU
from lungscreen.anatomy.segmentation import Anatomy
from lungscreen.anatomy.sides import SIDE_NAMES
from lungscreen.imaging.morphology import dilate, erode, pieces_with
from lungscreen.imaging.resampling import resample_probability, window
from lungscreen.imaging.volume import Image

MAX_AIRLESS_SHARE = 0.15  # about the middle lobe's share of the right lung
MASS_ML = 14.0  # a ball of 30 mm, where a nodule becomes a mass; a hilum's vessels mostly make under 6 ml


def _reported(anatomy: Anatomy, outlines: Iterable[Image]) -> np.ndarray:
    """The outlines, and the rest of each marked lesion that one of them lies in."""
    grid = anatomy.windowed.grid
    outlined = np.zeros(grid.shape, bool)
    for outline in outlines:
        box = grid.box_of(outline.grid)
        outlined[box] |= resample_probability(outline, grid.cropped(box)) >= 0.5
    return dilate(outlined, 1) | pieces_with(anatomy.lesions.values > 0, outlined)


def _wider_than_vessels(dense: np.ndarray) -> np.ndarray:
    return dilate(erode(dense, 1), 1)


def airless_parts(anatomy: Anatomy, outlines: Iterable[Image]) -> Iterator[str]:
    """In words, one for each lung that has any. `outlines` are those of the findings that are reported."""
    grid = anatomy.windowed.grid
    unexplained = (anatomy.windowed.values > window(AIRLESS_HU)) & ~_reported(anatomy, outlines)
    for side, name in SIDE_NAMES.items():
        lung = anatomy.organs.values == side
        airless = _wider_than_vessels(lung & unexplained)
        if np.count_nonzero(airless) * grid.voxel_mm3 / 1000 < MASS_ML:
            continue
        share = np.count_nonzero(airless) / np.count_nonzero(lung)
        pieces, _ = ndimage.label(airless)
        largest = np.argwhere(pieces == np.bincount(pieces[airless]).argmax())
        millilitres = len(largest) * grid.voxel_mm3 / 1000
        if share > MAX_AIRLESS_SHARE:
            yield f"about {100 * round(share, 1):.0f} % of the {name} lung is airless, or displaced by fluid"
        elif millilitres >= MASS_ML:
            x, y, z = grid.to_mm(np.median(largest, axis=0))
            place = f"around x = {x:.0f}, y = {y:.0f}, z = {z:.0f} mm"
            yield f"{millilitres:.0f} ml of the {name} lung, {place}, is airless: a mass, consolidation or fluid"
