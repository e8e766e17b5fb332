"""Moving values between axis-aligned grids."""

import numba
import numpy as np

from lungscreen.imaging.volume import AIR_HU, Grid, Image, Volume, as_point

# Every image network sees -1024 to +300 HU as one byte, as its training data did.
WINDOW_MAX_HU = 300
LEVELS_PER_HU = 255 / (WINDOW_MAX_HU - AIR_HU)


def window(hu: float) -> float:
    return (hu - AIR_HU) * LEVELS_PER_HU


def hu_of(windowed: np.ndarray) -> np.ndarray:
    return windowed.astype(np.float32) / np.float32(LEVELS_PER_HU) + np.float32(AIR_HU)


def share_bytes(shares: np.ndarray) -> np.ndarray:
    """Shares from 0 to 1 as 0 to 255."""
    return (shares * 255).round().astype(np.uint8)


def _positions(source: Grid, target: Grid) -> list[np.ndarray]:
    """For each axis, where the target's voxels lie in the source's indices."""
    first = source.to_index(target.origin_mm)
    steps = np.divide(target.spacing_mm, source.spacing_mm)[::-1]
    return [first[axis] + steps[axis] * np.arange(target.shape[axis]) for axis in range(3)]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _blend(
    values: np.ndarray,
    below: tuple[np.ndarray, ...],
    weights: tuple[np.ndarray, ...],
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    gain, offset, lowest, highest = scale
    depth, height, width = values.shape
    start = below[2][0]
    stop = min(below[2][-1] + 2, width)
    row = np.zeros(stop - start + 1, np.float32)
    columns = (below[2] - start).astype(np.uint32)
    next_columns = columns + np.uint32(1)
    wx = weights[2]
    for k in range(out.shape[0]):
        z = below[0][k]
        wz = weights[0][k]
        for j in range(out.shape[1]):
            y = below[1][j]
            wy = weights[1][j]
            z1 = min(z + 1, depth - 1)
            y1 = min(y + 1, height - 1)
            a = values[z, y, start:stop]
            b = values[z, y1, start:stop]
            c = values[z1, y, start:stop]
            d = values[z1, y1, start:stop]
            wd = wz * wy
            wb = wy - wd
            wc = wz - wd
            wa = np.float32(1) - wb - wc - wd
            for i in range(stop - start):
                row[i] = wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
            line = out[k, j]
            for i in range(line.size):
                left = row[columns[i]]
                value = (left + wx[i] * (row[next_columns[i]] - left)) * gain + offset
                line[i] = min(max(value, lowest), highest)


def _interpolate(source: Image, target: Grid, out: np.ndarray, scale: tuple[float, ...]) -> np.ndarray:
    positions = [np.clip(p, 0, n - 1) for p, n in zip(_positions(source.grid, target), source.grid.shape, strict=True)]
    below = tuple(p.astype(np.int64) for p in positions)
    weights = tuple((p - b).astype(np.float32) for p, b in zip(positions, below, strict=True))
    _blend(np.ascontiguousarray(source.values), below, weights, np.array(scale, np.float32), out)
    return out


def resample(source: Image, target: Grid) -> np.ndarray:
    """Trilinear values as float32; beyond the source its edge repeats."""
    return _interpolate(source, target, np.empty(target.shape, np.float32), (1, 0, -1e30, 1e30))


def resample_probability(source: Image, target: Grid) -> np.ndarray:
    """Like `resample`, for a soft mask, which is zero beyond its grid."""
    rim = tuple(slice(-1, size + 1) for size in source.grid.shape)
    return resample(Image(np.pad(source.values.astype(np.float32), 1), source.grid.cropped(rim)), target)


def resample_windowed(volume: Volume, target: Grid) -> Image:
    """The CT as the networks see it."""
    scale = (LEVELS_PER_HU, window(0) + 0.5, 0, 255)
    return Image(_interpolate(Image(volume.hu, volume.grid), target, np.empty(target.shape, np.uint8), scale), target)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _blend_obliquely(values: np.ndarray, starts: np.ndarray, steps: np.ndarray, nearest: bool, out: np.ndarray) -> None:
    last = np.array(values.shape) - 1
    for block, u, v in np.ndindex(out.shape[:3]):
        z0 = starts[block, 0]
        y0 = starts[block, 1]
        x0 = starts[block, 2]
        for w in range(out.shape[3]):
            z = min(max(z0 + u * steps[0, 0] + v * steps[1, 0] + w * steps[2, 0], 0), last[0])
            y = min(max(y0 + u * steps[0, 1] + v * steps[1, 1] + w * steps[2, 1], 0), last[1])
            x = min(max(x0 + u * steps[0, 2] + v * steps[1, 2] + w * steps[2, 2], 0), last[2])
            if nearest:
                out[block, u, v, w] = values[int(z + 0.5), int(y + 0.5), int(x + 0.5)]
                continue
            k = int(z)
            j = int(y)
            i = int(x)
            total = 0.0
            next_i = min(i + 1, last[2])
            for plane, wz in ((k, 1 - (z - k)), (min(k + 1, last[0]), z - k)):
                for row, wy in ((j, 1 - (y - j)), (min(j + 1, last[1]), y - j)):
                    total += wz * wy * (values[plane, row, i] * (1 - (x - i)) + values[plane, row, next_i] * (x - i))
            out[block, u, v, w] = total


def resample_oblique(
    source: Image, corners_mm: np.ndarray, steps_mm: np.ndarray, shape: tuple[int, ...], nearest: bool = False
) -> np.ndarray:
    """A block from each corner; `steps_mm` has a row for each of a block's axes. Beyond the source its edge repeats."""
    out = np.empty((len(corners_mm), *shape), np.float32)
    arrays = source.values, source.grid.to_index(corners_mm), (steps_mm / source.grid.spacing_mm)[:, ::-1]
    _blend_obliquely(*map(np.ascontiguousarray, arrays), nearest, out)
    return out


def resample_labels(source: Image, target: Grid) -> np.ndarray:
    """Nearest values; beyond the source its edge repeats."""
    values = source.values
    for axis, position in reversed(list(enumerate(_positions(source.grid, target)))):
        values = values.take(np.floor(position + 0.5).astype(int), axis=axis, mode="clip")
    return values


@numba.njit(cache=True, nogil=True)
def _block_means(values: np.ndarray, factor: int, out: np.ndarray) -> None:
    depth, height, width = values.shape
    count = factor**3
    row = np.empty(out.shape[2] * factor, np.uint16)
    for k, j in np.ndindex(out.shape[:2]):
        row[:] = 0
        for z in range(k * factor, (k + 1) * factor):
            for y in range(j * factor, (j + 1) * factor):
                line = values[min(z, depth - 1), min(y, height - 1)]
                for x in range(width):
                    row[x] += line[x]
        row[width:] = row[width - 1]
        for i in range(out.shape[2]):
            total = np.uint32(count // 2)
            for x in range(factor):
                total += row[np.uint32(i * factor + x)]
            out[k, j, i] = np.uint32(total) // np.uint32(count)


def pool(windowed: Image, factor: int) -> Image:
    """Means of blocks of `factor` voxels a side, which also averages noise away. The image's edge repeats."""
    means = np.empty([-(-size // factor) for size in windowed.grid.shape], np.uint8)
    _block_means(np.ascontiguousarray(windowed.values, np.uint8), factor, means)
    origin = windowed.grid.to_mm([(factor - 1) / 2] * 3)
    return Image(means, Grid(means.shape, as_point(np.multiply(windowed.grid.spacing_mm, factor)), as_point(origin)))
