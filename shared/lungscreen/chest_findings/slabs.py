"""Thick slices from thin ones, so that scans of any thickness are measured alike."""

import math

import numba
import numpy as np

from lungscreen.imaging.volume import Box, Grid, Image, Volume, as_point


@numba.njit(cache=True, nogil=True, fastmath=True)
def _average(hu: np.ndarray, corner: tuple[int, int, int], count: int, out: np.ndarray) -> None:
    z, y, x = corner
    weight = np.float32(1 / count)
    for k in range(out.shape[0]):
        for j in range(out.shape[1]):
            line = out[k, j]
            line[:] = 0
            for plane in range(z + k * count, z + (k + 1) * count):
                row = hu[min(plane, len(hu) - 1), y + j, x : x + line.size]
                for i in range(line.size):
                    line[i] += row[i]
            line *= weight


def slabs_of(volume: Volume, thickness_mm: float, box: Box) -> Image:
    """Means of whole slices over a box, in HU. Slabs count from the volume's first slice, wherever the box lies."""
    x_mm, y_mm, z_mm = volume.spacing_mm
    count = max(int(thickness_mm / z_mm + 0.5), 1)
    first = box[0].start // count
    shape = (-(-box[0].stop // count) - first, *volume.grid.cropped(box).shape[1:])
    corner = (int(first * count), int(box[1].start), int(box[2].start))
    values = np.empty(shape, np.float32)
    _average(np.ascontiguousarray(volume.hu), corner, count, values)
    origin = volume.grid.to_mm(np.add(corner, ((count - 1) / 2, 0, 0)))
    return Image(values, Grid(values.shape, (x_mm, y_mm, count * z_mm), as_point(origin)))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _convolve(values: np.ndarray, down: np.ndarray, across: np.ndarray, step: int, out: np.ndarray) -> None:
    height, width = values.shape[1:]
    reach = len(across) // 2
    padded = np.empty(width + 2 * reach, np.float32)
    line = padded[reach : reach + width]
    full = np.empty(width, np.float32)
    for k, j in np.ndindex(out.shape[:2]):
        line[:] = 0
        for tap in range(len(down)):
            row = values[k, min(max(j * step + tap - len(down) // 2, 0), height - 1)]
            for i in range(width):
                line[i] += down[tap] * row[i]
        padded[:reach] = line[0]
        padded[reach + width :] = line[-1]
        full[:] = 0
        for tap in range(len(across)):
            shifted = padded[tap : tap + width]
            for i in range(width):
                full[i] += across[tap] * shifted[i]
        for i in range(out.shape[2]):
            out[k, j, i] = full[i * step]


def _gaussian(sigma_pixels: float) -> np.ndarray:
    reach = math.ceil(2.5 * sigma_pixels)
    weights = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) / sigma_pixels))
    return np.asarray(weights / weights.sum(), np.float32)


def smoothed(slabs: Image, sigma_mm: float, step: int = 1) -> Image:
    """Each slab under a Gaussian, at every `step`th row and column."""
    if not sigma_mm:
        return slabs
    x_mm, y_mm, z_mm = slabs.grid.spacing_mm
    values = np.empty(slabs.values[:, ::step, ::step].shape, np.float32)
    _convolve(np.ascontiguousarray(slabs.values), _gaussian(sigma_mm / y_mm), _gaussian(sigma_mm / x_mm), step, values)
    return Image(values, Grid(values.shape, (step * x_mm, step * y_mm, z_mm), slabs.grid.origin_mm))
