"""The second stage: scoring proposed places, up close and in their wider context.

The verifier looks at the cells of a lattice that is fixed to the scan, and follows its own heat to the nodule's cell.
A proposal only says where to begin, so a score is the same whichever finder, on whichever machine, made it.
"""

from collections.abc import Iterable

import numpy as np

from lungscreen.imaging.resampling import pool
from lungscreen.imaging.volume import Grid, Image
from lungscreen.inference.backend import Backend
from lungscreen.inference.flips import infer_flipped, sigmoid
from lungscreen.inference.heat_maps import STRIDE, heat_map_grid
from lungscreen.inference.signatures import CONTEXT_CROP, VERIFIER_CROP

CELL = 4  # voxels of heat along each side
HEAT_MAP_SIZE = VERIFIER_CROP // STRIDE
FIRST = (HEAT_MAP_SIZE - CELL) // 2  # where a crop's own cell begins in its heat
SURE = slice(FIRST - 1, FIRST + CELL + 1)  # the part of that heat which has enough around it
CONTEXT_POOLING = 2

Cell = tuple[int, ...]


def _cubes(windowed: np.ndarray, corners: np.ndarray, size: int) -> np.ndarray:
    """The scan's edge repeats where it ends."""
    cubes = np.empty((len(corners), size, size, size), np.uint8)
    for cube, corner in zip(cubes, corners, strict=True):
        if (corner >= 0).all() and (corner + size <= windowed.shape).all():
            cube[:] = windowed[tuple(slice(start, start + size) for start in corner)]
        else:
            cube[:] = windowed[
                np.ix_(*np.clip(corner[:, None] + np.arange(size), 0, np.array(windowed.shape)[:, None] - 1))
            ]
    return cubes


def _crops(windowed: Image, cells: Iterable[Cell]) -> np.ndarray:
    corners = (np.array(list(cells), int).reshape(-1, 3) * CELL - FIRST) * STRIDE
    return _cubes(windowed.values, corners, VERIFIER_CROP)[..., None]


def _hottest(heat_map: np.ndarray) -> tuple[np.ndarray, float]:
    """The index in a crop's heat, and the logit there."""
    sure = heat_map[SURE, SURE, SURE, 0]
    return np.add(np.unravel_index(sure.argmax(), sure.shape), SURE.start), float(sure.max())


def _settle(windowed: Image, cells: set[Cell], backend: Backend, floor: float) -> dict[Cell, np.ndarray]:
    """The cells in which the heat, followed uphill from each given one, comes to rest; each with its heat."""
    last = (np.array(heat_map_grid(windowed.grid).shape) - 1) // CELL
    heat_maps: dict[Cell, np.ndarray] = {}
    uphill: dict[Cell, Cell] = {}
    while fresh := sorted(cells - set(heat_maps)):
        for cell, heat_map in zip(fresh, backend.infer("verifier", _crops(windowed, fresh)), strict=True):
            heat_maps[cell] = heat_map
            index, logit = _hottest(heat_map)
            if logit >= floor:
                uphill[cell] = tuple(np.clip(cell + (index - FIRST) // CELL, 0, last).tolist())
        cells = set(uphill.values())
    # Two cells can point at each other, and then both are kept.
    resting = set(uphill)
    while (reached := {uphill[cell] if uphill[cell] in uphill else cell for cell in resting}) != resting:
        resting = reached
    return {cell: heat_maps[cell] for cell in sorted(resting)}


def verify(windowed: Image, proposals_mm: np.ndarray, backend: Backend, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The peaks near the proposals whose first view reaches a logit: their places in mm, and their logits."""
    grid = heat_map_grid(windowed.grid)
    starts = {tuple(index // CELL for index in grid.nearest_voxel(point)) for point in proposals_mm}
    settled = _settle(windowed, starts, backend, floor)
    if not settled:
        return np.empty((0, 3)), np.empty(0)
    heat_maps = infer_flipped(backend, "verifier", _crops(windowed, settled), np.array(list(settled.values())))
    steps = np.argwhere(np.ones((3, 3, 3))) - 1
    places = []
    logits = []
    for cell, heat_map in zip(settled, heat_maps, strict=True):
        index, logit = _hottest(heat_map)
        weights = np.exp(heat_map[*(index + steps).T, 0] - logit)
        places.append(np.multiply(cell, CELL) - FIRST + index + weights @ steps / weights.sum())
        logits.append(logit)
    return grid.to_mm(places), np.array(logits)


def context_logits(windowed: Image, places_mm: np.ndarray, backend: Backend) -> np.ndarray:
    """Whether what lies around each place speaks for a nodule, over the view and its mirror image."""
    width = CONTEXT_CROP * CONTEXT_POOLING
    corners = np.rint(windowed.grid.to_index(places_mm) - (width - 1) / 2).astype(int)
    crops = np.empty((len(corners), *[CONTEXT_CROP] * 3, 1), np.uint8)
    for crop, corner in zip(crops, corners, strict=True):
        cube = Image(_cubes(windowed.values, corner[None], width)[0], Grid.around(0, width))
        crop[..., 0] = pool(cube, CONTEXT_POOLING).values
    return np.asarray(backend.infer("context", np.concatenate([crops, np.flip(crops, 3)])).reshape(2, -1).mean(axis=0))


def score_of(logits: np.ndarray, backend: Backend) -> np.ndarray:
    """The verifier's working logit scores one half. Focal loss leaves logits timid, so they are sharpened."""
    calibration = backend.calibration("verifier")
    return sigmoid(calibration["sharpness"] * (logits - calibration["working_logit"]))
