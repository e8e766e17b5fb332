"""Parts of slices, in or against the lungs, that hold one value or noise."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from lungscreen.imaging.damage import LUNG_HU, Damage, count, has_noise
from lungscreen.imaging.morphology import dilate
from lungscreen.imaging.resampling import resample_labels
from lungscreen.imaging.volume import Box, Grid, Image, Volume

ROUGH_HU = 350
TILE = 5  # samples a side
MIN_BLOCK_SAMPLES = 4  # across; a block of 20 mm is wider than any airway
MAX_EVEN_MM2 = 13_000  # a simulated mass of up to 120 mm may be even too, but it is round


def _even(values: np.ndarray) -> np.ndarray:
    """Samples in a square of four equal ones."""
    same = values[..., 1:] == values[..., :-1]
    corner = same[:, 1:] & same[:, :-1] & (values[:, 1:, 1:] == values[:, :-1, 1:])
    even = np.zeros(values.shape, bool)
    for rows in (slice(1, None), slice(-1)):
        for columns in (slice(1, None), slice(-1)):
            even[:, rows, columns] |= corner
    return even


def _has_square_corners(volume: Volume, region: Grid, value: int) -> bool:
    """Looks at every pixel, since a small disc can look square in the samples."""
    around = region.cropped((slice(0, 1), *(slice(-1, size + 1) for size in region.shape[1:])))
    level = volume.grid.nearest_voxel(region.center_mm)[0]
    labels, _ = ndimage.label(volume.hu[level][volume.grid.box_of(around)[1:]] == value)
    largest = np.bincount(labels[labels > 0]).argmax()
    block = labels[ndimage.find_objects(labels)[largest - 1]] == largest
    return bool(block.mean() > 0.92)


def _is_block(volume: Volume, region: Grid, part: np.ndarray, value: int) -> bool:
    spans_the_slice = (region.extent_mm[:2] > 0.6 * volume.grid.extent_mm[:2]).any()
    if (spans_the_slice and part.mean() > 0.6) or part.sum() * np.prod(region.spacing_mm[:2]) > MAX_EVEN_MM2:
        return True
    may_be_airway = value < LUNG_HU[0] and min(part.shape) < MIN_BLOCK_SAMPLES
    return max(part.shape) >= MIN_BLOCK_SAMPLES and not may_be_airway and _has_square_corners(volume, region, value)


def _blank_blocks(volume: Volume, samples: Image, near_lung: np.ndarray) -> Iterator[Box]:
    even = _even(samples.values)
    # The corners around a round field of view are padding. Whether they cut a lung off is judged with the lungs.
    padding = even.all(axis=0) & (samples.values.max(axis=0) < LUNG_HU[0])
    even &= ~padding | padding.all(axis=0) | padding.all(axis=1, keepdims=True)
    touching = even & near_lung
    for level in np.flatnonzero(count(touching) >= MIN_BLOCK_SAMPLES).tolist():
        plane = samples.values[level]
        values, counts = np.unique(plane[touching[level]], return_counts=True)
        for value in values[counts >= MIN_BLOCK_SAMPLES]:
            labels, _ = ndimage.label(even[level] & (plane == value))
            boxes = ndimage.find_objects(labels)
            for label in np.flatnonzero(np.bincount(labels[touching[level]])[1:] >= MIN_BLOCK_SAMPLES) + 1:
                place = (slice(level, level + 1), *boxes[label - 1])
                if _is_block(volume, samples.grid.cropped(place), labels[place[1:]] == label, value):
                    yield place


def _noisy_tiles(values: np.ndarray) -> np.ndarray:
    """Tiles in which most samples differ wildly from their neighbours along all three axes."""
    depth = values.shape[0] - 1
    height = (values.shape[1] - 1) // TILE
    width = (values.shape[2] - 1) // TILE
    part = values[:, : height * TILE + 1, : width * TILE + 1]
    here = part[:-1, :-1, :-1]
    rough = np.abs(here - part[1:, :-1, :-1]) > ROUGH_HU
    rough &= np.abs(here - part[:-1, 1:, :-1]) > ROUGH_HU
    rough &= np.abs(here - part[:-1, :-1, 1:]) > ROUGH_HU
    rows = rough.reshape(depth, height, TILE, width * TILE).sum(axis=2, dtype=np.uint8)
    return rows.reshape(depth, height, width, TILE).sum(axis=3, dtype=np.uint8) > TILE**2 / 2


def damaged_parts(volume: Volume, samples: Image, lungs: Image, skip: np.ndarray) -> list[Damage]:
    """`skip` marks the slices known to be damaged."""
    if not has_noise(samples.values):
        return []
    rimmed = Image(np.pad(lungs.values, 1), lungs.grid.cropped(tuple(slice(-1, n + 1) for n in lungs.grid.shape)))
    near_lung = dilate(resample_labels(rimmed, samples.grid) > 0, 1)
    near_lung[skip] = False
    blank = list(_blank_blocks(volume, samples, near_lung))
    noisy = [
        (slice(level, level + 1), slice(row * TILE, (row + 1) * TILE), slice(column * TILE, (column + 1) * TILE))
        for level, row, column in np.argwhere(_noisy_tiles(samples.values)).tolist()
    ]
    found = []
    for what, boxes in (("partly blank", blank), ("partly noise", [box for box in noisy if near_lung[box].any()])):
        if boxes:
            marked = np.zeros(samples.grid.shape, bool)
            for box in boxes:
                marked[box] = True
            found += [Damage(what, samples.grid.cropped(box)) for box in ndimage.find_objects(ndimage.label(marked)[0])]
    return found
