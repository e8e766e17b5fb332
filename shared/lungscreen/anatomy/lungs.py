"""Each lung's cavity, on voxels of 2 mm, and the parts of it that cannot be searched."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungscreen.anatomy.organs import LUNGS, Organ
from lungscreen.anatomy.segmentation import Anatomy, segment_anatomy
from lungscreen.anatomy.sides import SIDE_NAMES, VOXEL_MM
from lungscreen.errors import RefusedError
from lungscreen.imaging.morphology import close, dilate, erode
from lungscreen.imaging.resampling import pool, resample_labels, window
from lungscreen.imaging.volume import Image, bounding_box
from lungscreen.inference.backend import Backend

AERATED_HU = -500
HAZY_HU = -350
AIRLESS_HU = -200
FREE_GAS_HU = -978  # bowel gas and room air are below this, and most of a lung is above, even in emphysema
MIN_LUNG_ML = 200
DENT_VOXELS = 5  # in radius
STRAY_SHARE = 0.03  # of the largest piece of lung
MAX_UNLABELLED_ML = 50
SLIVER_CM2 = 10.0  # a cut of this area takes about 5 mm off an apex
NO_LUNGS = "no lungs are in view: this is not a chest CT in Hounsfield units"


@dataclass(frozen=True, eq=False)
class Lungs:
    sides: Image  # 0, RIGHT or LEFT
    unseen: tuple[str, ...]  # the parts of the lungs that the scan leaves out, in words
    obscured: tuple[str, ...]  # those that it holds, and that still cannot be searched
    anatomy: Anatomy


def find_lungs(windowed: Image, backend: Backend) -> Lungs:
    """Segment the lungs in a whole scan of 1 mm grey levels."""
    coarse = pool(windowed, round(VOXEL_MM))
    anatomy = segment_anatomy(coarse, backend)
    rough = _without_strays(np.isin(anatomy.organs.values, LUNGS))
    holds_lung = (
        rough & (anatomy.windowed.values > window(FREE_GAS_HU)) & (anatomy.windowed.values < window(AIRLESS_HU))
    )
    if _millilitres(holds_lung, anatomy.windowed) < MIN_LUNG_ML:
        raise RefusedError(NO_LUNGS)

    region = coarse.cropped(coarse.grid.box_of(anatomy.windowed.grid.cropped(bounding_box(rough, margin=3))))
    sides = anatomy.lungs_on(region.grid) * resample_labels(Image(dilate(rough, 1), anatomy.windowed.grid), region.grid)
    _close_dents(sides)
    outside = resample_labels(anatomy.organs, region.grid) == Organ.OUTSIDE
    beyond = _beyond_the_scan(outside & (sides == 0) & (region.values < window(AERATED_HU)))
    beyond &= region.values < window(HAZY_HU)  # the coarse mask runs on through an apex's last few millimetres
    obscured = tuple(_unlabelled_parts(anatomy, rough))
    return Lungs(Image(sides, region.grid), tuple(_cut_off_parts(sides, beyond)), obscured, anatomy)


def _millilitres(mask: np.ndarray, image: Image) -> float:
    return np.count_nonzero(mask) * image.grid.voxel_mm3 / 1000


def _close_dents(sides: np.ndarray) -> None:
    """A small nodule on the pleura is only a few of the network's voxels, and can be left out as a dent."""
    for side in LUNGS:
        if (lung := sides == side).any():
            box = bounding_box(lung)
            sides[box][close(lung[box], DENT_VOXELS) & (sides[box] == 0)] = side


def _without_strays(lungs: np.ndarray) -> np.ndarray:
    labels, _ = ndimage.label(lungs)
    sizes = np.bincount(labels[lungs], minlength=1)
    return lungs & (sizes > STRAY_SHARE * sizes.max())[labels]


def _unlabelled_parts(anatomy: Anatomy, lungs: np.ndarray) -> list[str]:
    """A check on the network: what looks like lung and was taken for wall or heart would go unsearched."""
    windowed = anatomy.windowed.values
    organs = anatomy.organs.values
    may_hold_gas = np.isin(organs, (Organ.OUTSIDE, Organ.ABDOMEN, Organ.AIRWAY))
    doubtful = erode((windowed < window(AERATED_HU)) & ~lungs & ~may_hold_gas, 1) & (windowed > window(FREE_GAS_HU))
    doubtful[: bounding_box(lungs)[0].start] = False
    if _millilitres(doubtful, anatomy.windowed) < MAX_UNLABELLED_ML:
        return []
    x, y, z = anatomy.windowed.grid.to_mm(np.median(np.argwhere(doubtful), axis=0))
    return [f"air around x = {x:.0f}, y = {y:.0f}, z = {z:.0f} mm may be lung, and was not searched"]


def _beyond_the_scan(outer_air: np.ndarray) -> np.ndarray:
    """Voxels on the scan's faces, or next to air outside the body, which lung only touches where it is cut."""
    rim = np.pad(outer_air[1:-1, 1:-1, 1:-1], 1, constant_values=True)
    return rim | dilate(outer_air, 1)


def _cut_off_parts(sides: np.ndarray, beyond: np.ndarray) -> list[str]:
    parts = []
    for side, name in SIDE_NAMES.items():
        lung = sides == side
        if np.count_nonzero(lung) * VOXEL_MM**3 < MIN_LUNG_ML * 1000:
            parts.append(f"the {name} lung is absent, airless or outside the scan")
            continue
        cut = lung & beyond
        # Seen along the axis that faces it, a cut has its own area, however many voxels deep it is marked.
        levels = np.flatnonzero(lung.any(axis=(1, 2)))
        ends = max(len(levels) // 8, 1)
        areas = {
            "base": cut[: levels[0] + ends].any(axis=0).sum(),
            "apex": cut[levels[-1] + 1 - ends :].any(axis=0).sum(),
            "edge": max(cut[levels[0] + ends : levels[-1] + 1 - ends].any(axis=axis).sum() for axis in (1, 2)),
        }
        parts += [
            f"the {part} of the {name} lung is outside the scan"
            for part, voxels in areas.items()
            if voxels * VOXEL_MM**2 / 100 > SLIVER_CM2
        ]
    return parts
