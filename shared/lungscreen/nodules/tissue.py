"""A nodule's CT numbers on a fine grid, with the chest wall beside it told apart."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from lungscreen.imaging.morphology import pieces_with
from lungscreen.imaging.resampling import resample, resample_probability
from lungscreen.imaging.volume import Grid, Image, Volume, as_point, bounding_box

SOLID_HU = -300  # between aerated lung or ground glass, and soft tissue
FINEST_VOXEL_MM = 0.5
VOXELS_ACROSS = 48
MARGIN_MM = 5.0  # enough to see that a vessel goes on beyond the outline
BEYOND_MM = 2.0  # what lies this far outside the outline is no part of the nodule
SMOOTHING_MM = (0.3, 0.5, 0.5)  # z, y, x; evens out noise and a sharp kernel's overshoot
WALL_BALL_MM = 14.0  # radius
WALL_VOXEL_MM = 1.25
WALL_BLUR_MM = 0.75


def depth_mm(mask: np.ndarray, voxel_mm: float | tuple[float, ...]) -> np.ndarray:
    """Each voxel's distance from the nearest one outside the mask."""
    if mask.all():
        return np.full(mask.shape, np.inf)
    return np.asarray(ndimage.distance_transform_edt(mask, sampling=voxel_mm))


def _around(grid: Grid, margin_mm: float, voxel_mm: float) -> Grid:
    return Grid((1, 1, 1), as_point(grid.extent_mm + 2 * margin_mm), as_point(grid.center_mm)).respaced(voxel_mm)


@dataclass(frozen=True, eq=False)
class Tissue:
    """The arrays lie on `grid`, whose voxels are cubes."""

    scan: Volume
    outline: Image

    @cached_property
    def _bounds(self) -> Grid:
        return self.outline.grid.cropped(bounding_box(self.outline.values >= 0.5))

    @cached_property
    def voxel_mm(self) -> float:
        return max(float(self._bounds.extent_mm.max()) / VOXELS_ACROSS, FINEST_VOXEL_MM)

    @cached_property
    def grid(self) -> Grid:
        return _around(self._bounds, MARGIN_MM, self.voxel_mm)

    @cached_property
    def probability(self) -> np.ndarray:
        return resample_probability(self.outline, self.grid)

    @cached_property
    def inside(self) -> np.ndarray:
        return self.probability >= min(0.5, self.probability.max())

    @cached_property
    def beyond(self) -> np.ndarray:
        return depth_mm(~self.inside, self.voxel_mm) >= BEYOND_MM

    @cached_property
    def hu(self) -> np.ndarray:
        return resample(Image(self.scan.hu, self.scan.grid), self.grid)

    @cached_property
    def smooth_hu(self) -> np.ndarray:
        return np.asarray(ndimage.gaussian_filter(self.hu, np.divide(SMOOTHING_MM, self.voxel_mm)))

    @cached_property
    def wall(self) -> np.ndarray:
        """Chest wall, mediastinum or diaphragm: what a large ball reaches as it rolls on the lung from outside."""
        voxel_mm = max(WALL_VOXEL_MM, self.voxel_mm)
        grid = _around(self._bounds, WALL_BALL_MM + MARGIN_MM, voxel_mm)
        solid = resample(Image(self.scan.hu, self.scan.grid), grid) >= SOLID_HU
        inside = resample_probability(self.outline, grid) >= 0.5
        # Air beyond the skin, or in the bowel, must not keep the ball out of a thin wall.
        lung = pieces_with(~solid, ndimage.binary_dilation(inside, iterations=2))
        centers = (depth_mm(~lung, voxel_mm) >= WALL_BALL_MM) & ~inside
        if not lung.any() or not centers.any():
            return np.zeros(self.grid.shape, bool)
        away_mm = resample(Image(depth_mm(~centers, voxel_mm).astype(np.float32), grid), self.grid)
        return away_mm <= WALL_BALL_MM + WALL_BLUR_MM

    @cached_property
    def own(self) -> np.ndarray:
        """The outline less the wall; all of it, if it lies wholly in the wall."""
        own = self.inside & ~self.wall
        return own if own.any() else self.inside
