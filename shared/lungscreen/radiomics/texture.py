"""The 75 texture features."""

import numpy as np

from lungscreen.radiomics import cooccurrence
from lungscreen.radiomics.cooccurrence import cooccurrence_features, entropy
from lungscreen.radiomics.counting import DIRECTIONS, count_neighbours, count_runs, find_zones, shares_a_line

# Runs, zones and dependence all count things by grey level and size, so one set of formulas serves under three sets
# of names, in the order of `_size_features`.
SIZE_FEATURES = {
    "glrlm": [
        "ShortRunEmphasis",
        "LongRunEmphasis",
        "GrayLevelNonUniformity",
        "GrayLevelNonUniformityNormalized",
        "RunLengthNonUniformity",
        "RunLengthNonUniformityNormalized",
        "RunPercentage",
        "GrayLevelVariance",
        "RunVariance",
        "RunEntropy",
        "LowGrayLevelRunEmphasis",
        "HighGrayLevelRunEmphasis",
        "ShortRunLowGrayLevelEmphasis",
        "ShortRunHighGrayLevelEmphasis",
        "LongRunLowGrayLevelEmphasis",
        "LongRunHighGrayLevelEmphasis",
    ],
    "glszm": [
        "SmallAreaEmphasis",
        "LargeAreaEmphasis",
        "GrayLevelNonUniformity",
        "GrayLevelNonUniformityNormalized",
        "SizeZoneNonUniformity",
        "SizeZoneNonUniformityNormalized",
        "ZonePercentage",
        "GrayLevelVariance",
        "ZoneVariance",
        "ZoneEntropy",
        "LowGrayLevelZoneEmphasis",
        "HighGrayLevelZoneEmphasis",
        "SmallAreaLowGrayLevelEmphasis",
        "SmallAreaHighGrayLevelEmphasis",
        "LargeAreaLowGrayLevelEmphasis",
        "LargeAreaHighGrayLevelEmphasis",
    ],
    "gldm": [
        "SmallDependenceEmphasis",
        "LargeDependenceEmphasis",
        "GrayLevelNonUniformity",
        "-",
        "DependenceNonUniformity",
        "DependenceNonUniformityNormalized",
        "-",
        "GrayLevelVariance",
        "DependenceVariance",
        "DependenceEntropy",
        "LowGrayLevelEmphasis",
        "HighGrayLevelEmphasis",
        "SmallDependenceLowGrayLevelEmphasis",
        "SmallDependenceHighGrayLevelEmphasis",
        "LargeDependenceLowGrayLevelEmphasis",
        "LargeDependenceHighGrayLevelEmphasis",
    ],
}
TONE_FEATURES = ("Coarseness", "Contrast", "Busyness", "Complexity", "Strength")
NAMES = {
    "glcm": cooccurrence.NAMES,
    **{family: tuple(name for name in names if name != "-") for family, names in SIZE_FEATURES.items()},
    "ngtdm": TONE_FEATURES,
}


def _size_features(family: str, counts: np.ndarray, greys: np.ndarray, sizes: np.ndarray) -> dict[str, float]:
    """`counts` is by direction, grey level and size."""
    total = counts.sum(axis=(1, 2))
    p = counts / total[:, None, None]
    by_grey = p.sum(axis=2)
    by_size = p.sum(axis=1)
    high = greys.astype(float) ** 2
    large = sizes.astype(float) ** 2
    small_by_grey = p @ (1 / large)
    large_by_grey = p @ large
    grey_uniformity = (by_grey**2).sum(axis=1)
    size_uniformity = (by_size**2).sum(axis=1)
    values = (
        *(by_size @ (1 / large), by_size @ large),
        *(grey_uniformity * total, grey_uniformity, size_uniformity * total, size_uniformity),
        1 / (by_size @ sizes),
        (by_grey * (greys - (by_grey @ greys)[:, None]) ** 2).sum(axis=1),
        (by_size * (sizes - (by_size @ sizes)[:, None]) ** 2).sum(axis=1),
        entropy(p.reshape(len(p), -1)),
        *(by_grey @ (1 / high), by_grey @ high),
        *(small_by_grey @ (1 / high), small_by_grey @ high, large_by_grey @ (1 / high), large_by_grey @ high),
    )
    means = np.mean(values, axis=1).tolist()
    return {name: mean for name, mean in zip(SIZE_FEATURES[family], means, strict=True) if name != "-"}


def _listed_features(family: str, levels: np.ndarray, sizes: np.ndarray, greys: np.ndarray) -> dict[str, float]:
    present = np.bincount(sizes) > 0
    columns = np.cumsum(present) - 1
    width = columns[-1] + 1
    counts = np.bincount(levels * width + columns[sizes], minlength=len(greys) * width)
    return _size_features(family, counts.reshape(1, len(greys), width), greys, np.flatnonzero(present))


def _tone_features(counts: np.ndarray, distances: np.ndarray, greys: np.ndarray) -> dict[str, float]:
    voxels = counts.sum()
    p = counts / counts.sum()
    weighted = p * distances
    gaps = np.abs(greys[:, None] - greys)
    level_pairs = len(p) * (len(p) - 1)
    imbalance = np.abs((greys * p)[:, None] - greys * p).sum()
    values = (
        1 / weighted.sum() if weighted.any() else 1e6,
        p @ gaps**2 @ p * distances.sum() / voxels / level_pairs if level_pairs else 0,
        weighted.sum() / imbalance if imbalance else 0,
        (gaps * (weighted[:, None] + weighted) / (p[:, None] + p)).sum() / voxels,
        ((p[:, None] + p) * gaps**2).sum() / distances.sum() if distances.any() else 0,
    )
    return dict(zip(TONE_FEATURES, map(float, values), strict=True))


def texture_features(padded_mask: np.ndarray, bins: np.ndarray, indices: np.ndarray) -> dict[str, dict[str, float]]:
    """By family. `bins` holds each voxel's grey level from 1; with no two voxels touching there is no texture."""
    histogram = np.bincount(bins)
    greys = np.flatnonzero(histogram)
    own_levels = (np.cumsum(histogram > 0) - 1)[bins]
    voxels = np.flatnonzero(padded_mask)
    levels = np.zeros(padded_mask.size, np.int32)
    levels[voxels] = own_levels + 1
    strides = DIRECTIONS @ padded_mask.strides

    pairs, distances, dependence = count_neighbours(levels, voxels, strides, greys)
    touching = pairs.any(axis=(1, 2))
    if not touching.any():
        return {}
    has_runs = [touches or shares_a_line(indices, step) for touches, step in zip(touching, DIRECTIONS, strict=True)]
    runs = count_runs(levels, voxels, strides[has_runs], len(greys), max(padded_mask.shape))
    zone_levels, zone_sizes = find_zones(levels, voxels, strides)
    lengths = np.flatnonzero(runs.any(axis=(0, 1)))
    return {
        "glcm": cooccurrence_features(pairs, greys),
        "glrlm": _size_features("glrlm", runs[:, :, lengths], greys, lengths + 1),
        "glszm": _listed_features("glszm", zone_levels, zone_sizes, greys),
        "gldm": _listed_features("gldm", own_levels, dependence, greys),
        "ngtdm": _tone_features(histogram[greys], distances, greys),
    }
