"""From a point in a nodule to its probability mask."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from lungscreen.imaging.resampling import resample_probability, resample_windowed
from lungscreen.imaging.volume import Grid, Image, Volume, bounding_box
from lungscreen.inference.backend import Backend
from lungscreen.inference.flips import infer_flipped, sigmoid
from lungscreen.inference.signatures import OUTLINER_CROP

FIRST_VOXEL_MM = 1.1
FINEST_VOXEL_MM = 0.75
COARSEST_VOXEL_MM = 8.0
VOXELS_ACROSS = 15  # the outliner zooms until the nodule is about this wide
MAX_PASSES = 6
REACH_MM = 3.0  # how far from the point the nodule may begin


def voxel_for(extent_mm: float) -> float:
    return float(np.clip(extent_mm / VOXELS_ACROSS, FINEST_VOXEL_MM, COARSEST_VOXEL_MM))


def centroid(outline: Image) -> np.ndarray:
    return outline.grid.to_mm(ndimage.center_of_mass(outline.values))


def contains(outline: Image, point_mm: ArrayLike, probability: float = 0.25) -> bool:
    return outline.grid.contains(point_mm) and bool(outline.values[outline.grid.nearest_voxel(point_mm)] >= probability)


def mask_on(outline: Image, grid: Grid) -> Image:
    """The outline as a binary mask on the part of a grid that it covers; never empty."""
    part = grid.cropped(grid.box_of(outline.grid))
    probability = resample_probability(outline, part)
    mask = probability >= 0.5
    if not mask.any():
        mask[part.nearest_voxel(centroid(outline))] = True
    return Image(mask, part)


def _piece_at(probability: np.ndarray, grid: Grid, point_mm: np.ndarray) -> np.ndarray:
    """Keep the connected piece at the point. Where the network sees little, its best guess is scaled up."""
    z, y, x = np.ix_(*(np.arange(size) - at for size, at in zip(grid.shape, grid.to_index(point_mm), strict=True)))
    distance = grid.spacing_mm[0] * np.sqrt(z**2 + y**2 + x**2)
    reach = max(REACH_MM, 2 * grid.spacing_mm[0])
    closeness = np.where(distance <= reach, probability * (1 - 0.5 * distance / reach), -1)
    seed = np.unravel_index(closeness.argmax(), probability.shape)
    if probability[seed] < 0.7:
        probability = np.minimum(probability * (0.7 / probability[seed]), 1)
    labels, _ = ndimage.label(probability >= 0.5)
    piece = labels == labels[seed]
    rim = ndimage.binary_dilation(piece, iterations=2, mask=(labels == 0) | piece)
    return (probability * rim).astype(np.float32)


def outline_nodule(volume: Volume, point_mm: ArrayLike, backend: Backend, voxel_mm: float = FIRST_VOXEL_MM) -> Image:
    """Outline, then look again, centred and zoomed to fit, until the view settles; one network serves all sizes."""
    center = anchor = np.asarray(point_mm, float)
    shift = backend.calibration("outliner")["logit_shift"]  # undoes the shrinkage from resampling
    for attempt in range(MAX_PASSES):
        grid = Grid.around(center, OUTLINER_CROP, voxel_mm)
        cube = resample_windowed(volume, grid).values
        logits = infer_flipped(backend, "outliner", cube[None, ..., None])[0, ..., 0]
        outline = Image(_piece_at(sigmoid(np.maximum(logits + shift, -12)), grid, anchor), grid)
        inside = outline.values >= 0.5
        box = bounding_box(inside)
        cut_off = any(part.start == 0 or part.stop == OUTLINER_CROP for part in box)
        # Smooth in the probabilities, so that a tiny change in the input cannot jump to another zoom.
        extent = max(np.minimum(outline.values * 2, 1).max(axis=axes).sum() for axes in ((1, 2), (0, 2), (0, 1)))
        better_voxel = voxel_for(extent * voxel_mm * (1.15 if cut_off else 1))
        better_center = centroid(outline)
        settled = abs(np.log(better_voxel / voxel_mm)) < 0.15 and np.abs(better_center - center).max() < voxel_mm
        if attempt and settled:
            break
        members = grid.to_mm(np.argwhere(inside))
        anchor = members[np.linalg.norm(members - better_center, axis=1).argmin()]
        center = better_center
        voxel_mm = better_voxel
    return outline.cropped(bounding_box(outline.values > 0))
