"""From a file's own voxel axes to axis-aligned LPS."""

import numpy as np

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.volume import Grid, Image, as_point

# Axes count as aligned when no voxel would move further than this.
ALIGNMENT_TOLERANCE_MM = 0.25


def _nearest_axes(affine: np.ndarray) -> np.ndarray:
    """The array's axes that run most nearly along z, y and x."""
    steps = affine[:3, :3]
    if not np.isfinite(affine).all() or abs(np.linalg.det(steps)) < 1e-9:
        raise RefusedError("the position and orientation of the voxels are not valid")
    nearest = np.abs(steps).argmax(axis=0)
    if len(set(nearest)) < 3:
        raise RefusedError("the slices are tilted by 45 degrees or more")
    return np.argsort(-nearest)


def empty_for(shape: tuple[int, ...], affine: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """An array laid out in memory so that `align_to_lps` need not copy it."""
    axes = _nearest_axes(affine)
    steps = affine[(2, 1, 0), axes]
    grid = Grid(tuple(shape[axis] for axis in axes), as_point(np.abs(steps[::-1])), as_point(0))
    limits.check_grid(grid)
    return np.flip(np.empty(grid.shape, dtype), tuple(np.flatnonzero(steps < 0))).transpose(np.argsort(axes))


def align_to_lps(values: np.ndarray, affine: np.ndarray, outside: int, order: int = 1) -> Image:
    """`affine` takes the array's indices to LPS mm. Tilted or oblique voxels are resampled; others only reordered."""
    steps = affine[:3, :3].astype(float)
    origin = affine[:3, 3].astype(float)
    axes = _nearest_axes(affine)
    values = values.transpose(axes)
    steps = steps[:, axes]
    for axis in range(3):
        if steps[2 - axis, axis] < 0:
            values = np.flip(values, axis)
            origin += steps[:, axis] * (values.shape[axis] - 1)
            steps[:, axis] *= -1

    spacing = np.diag(steps[:, ::-1])
    last = np.array(values.shape) - 1
    drift = np.abs(steps - np.diag(spacing)[:, ::-1]) @ last
    if drift.max() <= ALIGNMENT_TOLERANCE_MM:
        grid = Grid(values.shape, as_point(spacing), as_point(origin))
        limits.check_grid(grid)
        return Image(np.ascontiguousarray(values), grid)
    return _straighten(values, steps, origin, outside, order)


def _straighten(values: np.ndarray, steps: np.ndarray, origin: np.ndarray, outside: int, order: int) -> Image:
    from scipy import ndimage

    reach = steps * (np.array(values.shape) - 1)
    low = origin + np.minimum(reach, 0).sum(axis=1)
    high = origin + np.maximum(reach, 0).sum(axis=1)
    spacing = np.diag(steps[:, ::-1])
    shape = np.rint((high - low) / spacing).astype(int)[::-1] + 1
    grid = Grid(tuple(shape.tolist()), as_point(spacing), as_point(low))
    limits.check_grid(grid)
    inverse = np.linalg.inv(steps)
    matrix = inverse @ np.diag(spacing)[:, ::-1]
    offset = inverse @ (low - origin)
    return Image(ndimage.affine_transform(values, matrix, offset, grid.shape, order=order, cval=outside), grid)
