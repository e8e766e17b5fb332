"""Random views of a cube: pose, and the look of other doses, kernels and slice thicknesses."""

from dataclasses import dataclass
from functools import cache

import numba
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lungscreen.imaging.resampling import LEVELS_PER_HU
from lungscreen.nodules.views import CUBE
from lungscreen.training.cubes import CUBE_CENTER


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sample(cube: np.ndarray, matrix: np.ndarray, center: np.ndarray, reach: np.ndarray, size: int) -> np.ndarray:
    out = np.empty((2, size, size, size), np.float32)
    half = (size - 1) / 2
    last = cube.shape[0] - 1.001
    at = np.empty(3)
    for k in range(size):
        for j in range(size):
            for i in range(size):
                real = 1.0
                for axis in range(3):
                    m = matrix[axis]
                    offset = center[axis] - CUBE_CENTER + m[0] * (k - half) + m[1] * (j - half) + m[2] * (i - half)
                    if abs(offset) > reach[axis]:
                        offset = np.sign(offset) * (2 * reach[axis] - abs(offset))
                        real = 0.0
                    at[axis] = min(max(offset + CUBE_CENTER, 0.0), last)
                z = int(at[0])
                y = int(at[1])
                x = int(at[2])
                wz = at[0] - z
                wy = at[1] - y
                wx = at[2] - x
                a = cube[z, y, x] * (1 - wx) + cube[z, y, x + 1] * wx
                b = cube[z, y + 1, x] * (1 - wx) + cube[z, y + 1, x + 1] * wx
                c = cube[z + 1, y, x] * (1 - wx) + cube[z + 1, y, x + 1] * wx
                d = cube[z + 1, y + 1, x] * (1 - wx) + cube[z + 1, y + 1, x + 1] * wx
                out[0, k, j, i] = (a * (1 - wy) + b * wy) * (1 - wz) + (c * (1 - wy) + d * wy) * wz
                out[1, k, j, i] = real
    return out


@dataclass(frozen=True)
class View:
    """Where a crop lies in a cube: `matrix` takes steps in the crop to steps in the cube."""

    matrix: np.ndarray
    center: np.ndarray
    size: int

    def sample(self, cube: np.ndarray, field_mm: float = CUBE) -> tuple[np.ndarray, np.ndarray]:
        """The crop, mirrored where the cube's real voxels end, and a mask of the real ones."""
        in_plane = min(field_mm, CUBE) / 2 - 0.9
        reach = np.array([CUBE / 2 - 0.9, in_plane, in_plane])
        values, real = _sample(cube, self.matrix, self.center, reach, self.size)
        return values, real

    def locate(self, cube_index: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.matrix, cube_index - self.center) + (self.size - 1) / 2


def random_view(
    rng: np.random.Generator, size: int, shift: float, zoom: float = 1.0, warp: float = 0.7, tumble: float = 0.15
) -> View:
    """A share `warp` of views are rotated and stretched; the others keep the voxels, and so their sharpness."""
    order = rng.permutation(3) if rng.random() < tumble else [0, *(1 + rng.permutation(2))]
    matrix = np.eye(3)[order] * rng.choice([-1.0, 1.0], 3)
    center = CUBE_CENTER + rng.uniform(-shift, shift, 3)
    if zoom == 1.0 and rng.random() > warp:
        return View(matrix, np.floor(center) + 0.5, size)
    turn = Rotation.from_euler("xyz", [rng.uniform(0, 2 * np.pi), *rng.normal(0, 0.2, 2)]).as_matrix()
    return View(turn @ matrix * np.exp(rng.normal(0, 0.06, 3)) * zoom, center, size)


@cache
def _noise_bank() -> np.ndarray:
    """Unit noise in grains from fine to coarse, as kernels and slice thicknesses shape it."""
    rng = np.random.default_rng(0)
    grains = [(0.3, 0.4, 0.4), (0.5, 0.55, 0.55), (1.0, 0.5, 0.5), (1.1, 0.75, 0.75), (0.6, 0.4, 1.2), (0.6, 0.9, 0.9)]
    fields = [ndimage.gaussian_filter(rng.standard_normal((96,) * 3, np.float32), grain) for grain in grains]
    return np.stack([field / field.std() for field in fields])


def _blur_matrix(size: int, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sigma, axis=0, mode="nearest")


def reslice(values: np.ndarray, thickness: float, phase: float) -> np.ndarray:
    """Average into slices of `thickness` voxels, then interpolate back, as a thick series reaches the networks."""
    z = np.arange(len(values))
    centers = np.arange(-phase * thickness, len(values) - 1 + thickness, thickness).clip(0, len(values) - 1)
    gather = np.clip((thickness + 1) / 2 - np.abs(z - centers[:, None]), 0, 1)
    scatter = np.clip(1 - np.abs(z[:, None] - centers) / thickness, 0, 1)
    mix = (scatter / scatter.sum(1, keepdims=True)) @ (gather / gather.sum(1, keepdims=True))
    return np.tensordot(mix.astype(np.float32), values, 1)


def rescan(rng: np.random.Generator, windowed: np.ndarray, strength: float = 1.0, voxel_mm: float = 1.0) -> np.ndarray:
    """The crop as another scanner might show it."""
    if rng.random() < 0.25 * strength:
        windowed = reslice(windowed, max(rng.triangular(1.5, 2.0, 5.0) / voxel_mm, 1.0), rng.random())
    if rng.random() < 0.6 * strength:
        blur = _blur_matrix(windowed.shape[-1], rng.uniform(0.6, 1.0) / min(voxel_mm, 1.0))
        windowed = windowed + rng.uniform(-0.8, 1.5) * (windowed - blur @ windowed @ blur.T)
    windowed = windowed * np.float32(1 + rng.normal(0, 0.03 * strength)) + np.float32(rng.normal(0, 3 * strength))
    if rng.random() < 0.55 * strength:
        bank = _noise_bank()
        corner = rng.integers(0, bank.shape[1] - np.array(windowed.shape))
        noise = bank[rng.integers(len(bank))][
            tuple(slice(c, c + n) for c, n in zip(corner, windowed.shape, strict=True))
        ]
        windowed = windowed + noise * np.float32(min(rng.exponential(45), 160) * LEVELS_PER_HU)
    return np.clip(windowed, 0, 255, dtype=np.float32)
