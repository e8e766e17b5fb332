"""Running a network that gives a heat map over a region, in tiles, and picking its peaks."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from lungscreen.imaging.resampling import resample_labels
from lungscreen.imaging.volume import Box, Grid, Image, as_point, bounding_box

STRIDE = 2  # input voxels for each voxel of the heat map
HALO = 4  # heat voxels of context around a tile
TILE = 48  # heat voxels along z
ALIGNMENT = 4  # tiles are multiples of this, which the networks' pooling needs
NO_LOGIT = -30.0
MAX_HOT_VOXELS = 50_000  # far more than a thousand nodules light up

Network = Callable[[np.ndarray], np.ndarray]


def heat_map_grid(grid: Grid) -> Grid:
    shape = tuple(-(-size // STRIDE) for size in grid.shape)
    return Grid(shape, as_point(np.multiply(grid.spacing_mm, STRIDE)), as_point(grid.to_mm([(STRIDE - 1) / 2] * 3)))


def _tiles(wanted: np.ndarray) -> Iterator[Box]:
    """Boxes that cover the wanted voxels: slabs along z, each cut to the lung that it holds."""
    levels = bounding_box(wanted)[0]
    count = -(-(levels.stop - levels.start) // TILE)
    edges = np.linspace(levels.start, levels.stop, count + 1).astype(int)
    for start, stop in itertools.pairwise(edges):
        if wanted[start:stop].any():
            yield slice(start, stop), *bounding_box(wanted[start:stop])[1:]


def _cut(windowed: np.ndarray, tile: Box) -> np.ndarray:
    """The input for a tile with its halo; the scan's edge repeats where it ends."""
    inside = []
    padding = []
    for part, size in zip(tile, windowed.shape, strict=True):
        length = part.stop - part.start + 2 * HALO
        start = (part.start - HALO) * STRIDE
        stop = start + (length + -length % ALIGNMENT) * STRIDE
        inside.append(slice(max(start, 0), min(stop, size)))
        padding.append((max(-start, 0), max(stop - size, 0)))
    return np.pad(windowed[tuple(inside)], padding, mode="edge")


def predict_heat_map(windowed: Image, region: Image, network: Network) -> Image:
    """The network's logits wherever `region` is set."""
    grid = heat_map_grid(windowed.grid)
    wanted = resample_labels(region, grid) > 0
    heat_map = np.full(grid.shape, NO_LOGIT, np.float32)
    if wanted.any():
        for tile in _tiles(wanted):
            logits = network(_cut(windowed.values, tile)[None, ..., None])[0, ..., 0]
            heat_map[tile] = logits[tuple(slice(HALO, HALO + part.stop - part.start) for part in tile)]
        heat_map[~wanted] = NO_LOGIT
    return Image(heat_map, grid)


def peaks(heat_map: Image, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """Local maxima above a logit, strongest first: positions in mm, refined within their voxel, and logits."""
    padded = np.pad(heat_map.values, 1, constant_values=NO_LOGIT)
    hot = heat_map.values[heat_map.values > floor]
    if hot.size > MAX_HOT_VOXELS:
        floor = np.partition(hot, -MAX_HOT_VOXELS)[-MAX_HOT_VOXELS]
    indices = np.argwhere(heat_map.values > floor)
    steps = np.argwhere(np.ones((3, 3, 3)))
    around = padded[tuple(np.moveaxis(indices[:, None] + steps, -1, 0))]
    is_peak = around.argmax(axis=1) == len(steps) // 2
    indices = indices[is_peak]
    around = around[is_peak]
    logits = around[:, len(steps) // 2]
    weights = np.exp(around - logits[:, None])
    refined = indices + weights @ (steps - 1) / weights.sum(axis=1, keepdims=True)
    order = np.argsort(-logits, kind="stable")
    return heat_map.grid.to_mm(refined[order]), logits[order]
