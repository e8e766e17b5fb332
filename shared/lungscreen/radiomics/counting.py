"""The counts behind the texture features. `levels` is flat, padded with zeros, and zero outside the mask."""

import itertools

import numba
import numpy as np

DIRECTIONS = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


@numba.njit(cache=True, nogil=True)
def count_neighbours(
    levels: np.ndarray, voxels: np.ndarray, strides: np.ndarray, greys: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Co-occurrences by direction, each level's distance from its neighbours' mean, each voxel's equal neighbours."""
    pairs = np.zeros((len(strides), len(greys), len(greys)))
    distances = np.zeros(len(greys))
    dependence = np.ones(len(voxels), np.int64)
    for i, voxel in enumerate(voxels):
        own = levels[voxel] - 1
        total = 0.0
        count = 0
        for direction, stride in enumerate(strides):
            for other in (levels[voxel + stride] - 1, levels[voxel - stride] - 1):
                if other >= 0:
                    pairs[direction, own, other] += 1
                    total += greys[other]
                    count += 1
                    dependence[i] += other == own
        if count:
            distances[own] += abs(greys[own] - total / count)
    return pairs, distances, dependence


@numba.njit(cache=True, nogil=True)
def count_runs(
    levels: np.ndarray, voxels: np.ndarray, strides: np.ndarray, level_count: int, longest: int
) -> np.ndarray:
    runs = np.zeros((len(strides), level_count, longest))
    for direction, stride in enumerate(strides):
        for voxel in voxels:
            own = levels[voxel]
            if levels[voxel - stride] != own:
                length = 1
                while levels[voxel + length * stride] == own:
                    length += 1
                runs[direction, own - 1, length - 1] += 1
    return runs


@numba.njit(cache=True, nogil=True)
def find_zones(levels: np.ndarray, voxels: np.ndarray, strides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level and size of each connected zone of one level."""
    left = levels.copy()
    stack = np.empty_like(voxels)
    zone_levels = np.empty_like(voxels)
    sizes = np.zeros_like(voxels)
    zones = 0
    for voxel in voxels:
        own = left[voxel]
        if not own:
            continue
        left[voxel] = 0
        stack[0] = voxel
        height = 1
        while height:
            height -= 1
            here = stack[height]
            sizes[zones] += 1
            for stride in strides:
                for there in (here + stride, here - stride):
                    if left[there] == own:
                        left[there] = 0
                        stack[height] = there
                        height += 1
        zone_levels[zones] = own - 1
        zones += 1
    return zone_levels[:zones], sizes[:zones]


def shares_a_line(indices: np.ndarray, direction: np.ndarray) -> bool:
    """Whether any two voxels lie on one line in this direction, touching or not."""
    return len(np.unique(np.cross(indices, direction), axis=0)) < len(indices)
