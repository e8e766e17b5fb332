"""Thick slices from thin ones, so that scans of any thickness are measured alike."""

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
