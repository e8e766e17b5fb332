"""Closed contours on parallel planes, as masks."""

from collections.abc import Sequence

import numpy as np

from lungscreen.errors import RefusedError
from lungscreen.imaging.volume import Grid

SAME_PLANE_MM = 0.11  # positions may be rounded to a tenth of a millimetre
MAX_SLOPE = 0.7  # gantries tilt by up to 30 degrees


def fill(polygons: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres lie inside an odd number of the polygons, which have (row, column) corners."""
    crossings = np.zeros((shape[0], shape[1] + 1), np.uint8)
    for start in polygons:
        end = np.roll(start, -1, axis=0)
        first = np.clip(np.ceil(np.minimum(start[:, 0], end[:, 0])), 0, shape[0]).astype(int)
        counts = np.clip(np.ceil(np.maximum(start[:, 0], end[:, 0])), 0, shape[0]).astype(int) - first
        edges = np.repeat(np.arange(len(start)), counts)
        rows = first[edges] + np.arange(counts.sum()) - (np.cumsum(counts) - counts)[edges]
        along = (rows - start[edges, 0]) / (end - start)[edges, 0]
        columns = np.ceil(start[edges, 1] + along * (end - start)[edges, 1])
        np.bitwise_xor.at(crossings, (rows, np.clip(columns, 0, shape[1]).astype(int)), 1)
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1].astype(bool)


class Contours:
    """Polygons of (x, y, z) in LPS mm, on axial or tilted planes. One inside another is a hole."""

    def __init__(self, polygons: Sequence[np.ndarray]) -> None:
        self.polygons = polygons
        offsets = np.concatenate([polygon - polygon.mean(axis=0) for polygon in polygons])
        self._slope = np.linalg.lstsq(offsets[:, :2], offsets[:, 2], rcond=1e-6)[0]
        warp = np.abs(offsets[:, 2] - offsets[:, :2] @ self._slope).max()
        if warp > 2 * SAME_PLANE_MM or np.linalg.norm(self._slope) > MAX_SLOPE:
            raise RefusedError("the contours do not lie on parallel axial slices")
        heights = np.array([np.mean(polygon[:, 2] - polygon[:, :2] @ self._slope) for polygon in polygons])
        order = np.argsort(heights)
        self._planes = np.split(order, np.flatnonzero(np.diff(heights[order]) > SAME_PLANE_MM) + 1)
        self._heights = np.array([heights[plane].mean() for plane in self._planes])

    @property
    def bounds_mm(self) -> tuple[np.ndarray, np.ndarray]:
        points = np.concatenate(self.polygons)
        return points.min(axis=0), points.max(axis=0)

    @property
    def step_mm(self) -> float | None:
        """Between the two closest planes; None when there is only one."""
        return float(np.diff(self._heights).min()) if len(self._heights) > 1 else None

    def mask(self, grid: Grid, step_mm: float | None = None) -> np.ndarray:
        """Each plane stands for a slab of `step_mm`: by default the contours' own step, or else the grid's."""
        half = (step_mm or self.step_mm or grid.spacing_mm[2]) / 2
        rows, columns = np.ogrid[: grid.shape[1], : grid.shape[2]]
        x = grid.origin_mm[0] + columns * grid.spacing_mm[0]
        y = grid.origin_mm[1] + rows * grid.spacing_mm[1]
        rise = self._slope[0] * x + self._slope[1] * y
        z = grid.origin_mm[2] + np.arange(grid.shape[0]) * grid.spacing_mm[2]
        # Neighbouring slabs meet exactly, however their positions were rounded.
        middles = (self._heights[1:] + self._heights[:-1]) / 2
        touching = np.diff(self._heights) < 3 * half
        floors = self._heights - half
        ceilings = self._heights + half
        floors[1:][touching] = ceilings[:-1][touching] = middles[touching]

        mask = np.zeros(grid.shape, bool)
        for plane, floor, ceiling in zip(self._planes, floors, ceilings, strict=True):
            inside = fill([grid.to_index(self.polygons[index])[:, 1:] for index in plane], grid.shape[1:])
            for level in np.flatnonzero((z >= floor + rise.min()) & (z < ceiling + rise.max())):
                mask[level] |= inside & (z[level] >= floor + rise) & (z[level] < ceiling + rise)
        return mask
