"""Binary morphology by shifted arrays, many times faster on masks than a general filter."""

import numba
import numpy as np
from scipy import ndimage


def dilate(mask: np.ndarray, radius: int) -> np.ndarray:
    """Two cross steps to each box step come close to a ball."""
    for step in range(radius):
        grown = mask.copy()
        for axis in range(3):
            source = grown.copy() if step % 3 == 1 and axis else mask
            front = (slice(None),) * axis + (slice(1, None),)
            back = (slice(None),) * axis + (slice(-1),)
            grown[front] |= source[back]
            grown[back] |= source[front]
        mask = grown
    return mask


def erode(mask: np.ndarray, radius: int) -> np.ndarray:
    """The array's faces do not erode."""
    return ~dilate(~mask, radius)


def close(mask: np.ndarray, radius: int) -> np.ndarray:
    inner = (slice(radius, -radius),) * 3
    return erode(dilate(np.pad(mask, radius), radius), radius)[inner]


@numba.njit(cache=True, nogil=True)
def _flood(labels: np.ndarray, free: np.ndarray, strides: np.ndarray, steps: int) -> None:
    seeds = np.flatnonzero(labels)
    queue = np.empty(seeds.size + np.count_nonzero(free), np.int64)
    head = 0
    tail = 0
    for seed in seeds:
        queue[tail] = seed
        tail += 1
    for _ in range(steps):
        wave_end = tail
        while head < wave_end:
            here = queue[head]
            head += 1
            for stride in strides:
                there = here + stride
                if free[there] and labels[there] == 0:
                    labels[there] = labels[here]
                    queue[tail] = there
                    tail += 1


def spread(seeds: np.ndarray, within: np.ndarray, steps: int = 10_000) -> np.ndarray:
    """Give each voxel of `within` the label of the seed that reaches it first."""
    labels = np.ascontiguousarray(np.pad(seeds.astype(np.uint8), 1))
    strides = np.array(labels.strides)
    _flood(labels.ravel(), np.pad(within, 1).ravel(), np.concatenate([strides, -strides]), steps)
    return labels[1:-1, 1:-1, 1:-1]


def enclosed(values: np.ndarray, axis: int) -> np.ndarray:
    """The lower of the highest values before and after each place: of a mask, what has some of it on both sides."""
    after = np.flip(np.maximum.accumulate(np.flip(values, axis), axis), axis)
    return np.minimum(np.maximum.accumulate(values, axis), after)


def pieces_with(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The connected pieces of a mask that hold a seed."""
    labels, _ = ndimage.label(mask)
    return np.isin(labels, labels[seeds & mask])
