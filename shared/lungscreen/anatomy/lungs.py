"""Lung segmentation from the air inside the body, on voxels of 2 mm."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungscreen.anatomy.morphology import close, dilate, erode, flanks, spread
from lungscreen.errors import RefusedError
from lungscreen.imaging.resampling import grey_of, pool, resample_grey, resample_labels
from lungscreen.imaging.volume import Patch, Volume, bounding_box

RIGHT, LEFT = 1, 2
VOXEL_MM = 2.0
AERATED_HU = -500
AIRWAY_HU = -930
FREE_GAS_HU = -978  # the median of bowel gas and room air is below this; that of emphysema is above
MIN_LUNG_ML = 200
PLEURAL_CLOSING_VOXELS = 7  # bridges the dent that a nodule of 25 mm leaves in the lung's surface
SLIVER_CM2 = 10.0  # a cut of this area takes about 5 mm off an apex
TRACHEA_AREA_MM2 = (60, 800)
NO_LUNGS = "no lungs are in view: this is not a chest CT in Hounsfield units"


@dataclass(frozen=True, eq=False)
class Lungs:
    sides: Patch  # 0, RIGHT or LEFT
    unseen: tuple[str, ...]  # the parts of the lungs that the scan leaves out, in words


def segment_lungs(volume: Volume) -> np.ndarray:
    """The lungs as a mask on the volume's grid, nodules on the pleura included."""
    lungs = find_lungs(resample_grey(volume, volume.grid.respaced(1.0)))
    return resample_labels(lungs.sides, volume.grid) > 0


def find_lungs(grey: Patch) -> Lungs:
    """Segment the lungs in a whole scan of 1 mm grey levels."""
    coarse = pool(grey, round(VOXEL_MM))
    air = coarse.values < grey_of(AERATED_HU)
    body = _body(~air)
    # Three sides are enough, so that a lung which the field of view cuts open still counts as inside.
    inside = flanks(body, 1) + flanks(body, 2) >= 3
    aerated = _parenchyma(air & inside, coarse)
    beyond = _beyond_the_scan(air & ~inside)
    body_center = float(np.average(np.arange(body.shape[2]), weights=body.sum(axis=(0, 1))))

    box = bounding_box(aerated, margin=PLEURAL_CLOSING_VOXELS)
    region = coarse.cropped(box)
    aerated = aerated[box]
    aerated &= ~_large_airways(aerated, region.values)
    sides = split_sides(aerated, body_center - box[2].start)
    unseen = _unseen_parts(sides, beyond[box])
    for side in (RIGHT, LEFT):
        lung = sides == side
        if lung.any():
            own = bounding_box(lung)
            sides[own][_fill(lung[own]) & (sides[own] == 0)] = side
    return Lungs(Patch(sides, region.grid), unseen)


def split_sides(lungs: np.ndarray, body_center: float) -> np.ndarray:
    """Label each voxel RIGHT or LEFT, parting lungs that touch where they are thinnest."""
    midline = _midline(lungs, body_center)
    on_left = np.broadcast_to(np.arange(lungs.shape[2]) > midline, lungs.shape)
    by_plane = np.where(on_left, np.uint8(LEFT), np.uint8(RIGHT))
    cores = lungs
    for _ in range(6):
        cores = erode(cores, 1)
        labels, count = ndimage.label(cores)
        members = labels[cores]
        sizes = np.bincount(members, minlength=count + 1)
        left_share = np.bincount(members, on_left[cores], count + 1) / np.maximum(sizes, 1)
        large = sizes > 0.02 * members.size
        if (np.abs(left_share[large] - 0.5) > 0.25).all():
            seeds = (np.where(left_share > 0.5, LEFT, RIGHT) * large).astype(np.uint8)[labels]
            break
    else:
        seeds = by_plane * cores
    sides = spread(seeds, lungs)
    return np.where(lungs & (sides == 0), by_plane, sides)


def _midline(lungs: np.ndarray, body_center: float) -> float:
    """The sagittal plane near the body's centre with the least lung in it."""
    profile = ndimage.uniform_filter1d(lungs.sum(axis=(0, 1)).astype(float), 5)
    distance = np.abs(np.arange(profile.size) - body_center)
    near = distance <= max(40 / VOXEL_MM, distance.min())
    return float(np.where(near, profile + distance, np.inf).argmin())


def _body(tissue: np.ndarray) -> np.ndarray:
    # Eroding drops the couch's shell, blankets and cables.
    labels, count = ndimage.label(erode(tissue, 1))
    if not count:
        raise RefusedError(NO_LUNGS)
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    return dilate(labels == sizes.argmax(), 1)


def _parenchyma(inner_air: np.ndarray, coarse: Patch) -> np.ndarray:
    labels, count = ndimage.label(inner_air)
    members, grey = labels[inner_air], coarse.values[inner_air]
    sizes = np.bincount(members, minlength=count + 1)
    denser_than_gas = np.bincount(members, grey > grey_of(FREE_GAS_HU), count + 1)
    is_lung = (sizes * coarse.grid.voxel_mm3 >= MIN_LUNG_ML * 1000) & (denser_than_gas > sizes / 2)
    if not is_lung.any():
        raise RefusedError(NO_LUNGS)
    return is_lung[labels]


def _large_airways(aerated: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """The trachea and main bronchi: free air reached from a small, central, round spot high in the chest."""
    lumen = aerated & (grey < grey_of(AIRWAY_HU))
    seeds = np.zeros_like(aerated)
    depth, _, width = aerated.shape
    for z in range(depth * 2 // 3, depth, 3):
        labels, _ = ndimage.label(aerated[z])
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            spot = labels[rows, columns] == label
            central = abs((columns.start + columns.stop) / 2 - width / 2) * VOXEL_MM < 22
            sized = TRACHEA_AREA_MM2[0] < spot.sum() * VOXEL_MM**2 < TRACHEA_AREA_MM2[1]
            if central and sized and spot.mean() > 0.6 and lumen[z, rows, columns][spot].mean() > 0.35:
                seeds[z, rows, columns] |= spot
    # No airway is 28 mm wide, so whatever is must be lung, however dark.
    bulk = dilate(erode(close(aerated, 1), 7), 9)
    return dilate(spread(seeds & lumen, lumen & ~bulk, steps=45) > 0, 2) & ~bulk


def _fill(lung: np.ndarray) -> np.ndarray:
    """Take in vessels, nodules and the dents of nodules on the pleura."""
    around = np.pad(~close(lung, PLEURAL_CLOSING_VOXELS), ((0, 0), (1, 1), (1, 1)), constant_values=True)
    in_plane = np.zeros((3, 3, 3), bool)
    in_plane[1] = ndimage.generate_binary_structure(2, 1)
    labels, _ = ndimage.label(around, in_plane)
    return (labels != labels[:, :1, :1])[:, 1:-1, 1:-1]


def _beyond_the_scan(outer_air: np.ndarray) -> np.ndarray:
    """Voxels on the scan's faces, or next to air outside the body, which lung only touches where it is cut."""
    rim = np.pad(outer_air[1:-1, 1:-1, 1:-1], 1, constant_values=True)
    return rim | dilate(outer_air, 1)


def _unseen_parts(sides: np.ndarray, beyond: np.ndarray) -> tuple[str, ...]:
    parts = []
    for side, name in ((RIGHT, "right"), (LEFT, "left")):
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
    return tuple(parts)
