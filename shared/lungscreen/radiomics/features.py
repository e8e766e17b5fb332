"""The 107 features that pyradiomics gives by default, under its names."""

import numpy as np
from numpy.typing import ArrayLike

from lungscreen.errors import InputError
from lungscreen.imaging.volume import Volume, bounding_box
from lungscreen.radiomics import mesh, texture
from lungscreen.radiomics.cooccurrence import entropy

BIN_WIDTH_HU = 25
SHAPE = (
    *("MeshVolume", "VoxelVolume", "SurfaceArea", "SurfaceVolumeRatio", "Sphericity"),
    *("Maximum2DDiameterSlice", "Maximum2DDiameterColumn", "Maximum2DDiameterRow", "Maximum3DDiameter"),
    *("MajorAxisLength", "MinorAxisLength", "LeastAxisLength", "Elongation", "Flatness"),
)
FIRST_ORDER = (
    *("Energy", "TotalEnergy", "Entropy", "Minimum", "10Percentile", "90Percentile", "Maximum", "Mean", "Median"),
    *("InterquartileRange", "Range", "MeanAbsoluteDeviation", "RobustMeanAbsoluteDeviation", "RootMeanSquared"),
    *("Skewness", "Kurtosis", "Variance", "Uniformity"),
)
FAMILIES = {"shape": SHAPE, "firstorder": FIRST_ORDER, **texture.NAMES}
NAMES = tuple(f"original_{family}_{name}" for family, names in FAMILIES.items() for name in names)


def _shape(padded_mask: np.ndarray, indices: np.ndarray, spacing: np.ndarray) -> dict[str, float]:
    area, volume = mesh.area_and_volume(padded_mask, spacing)
    offsets = (indices - indices.mean(axis=0)) * spacing
    least, minor, major = 4 * np.sqrt(np.maximum(np.linalg.eigvalsh(offsets.T @ offsets / len(offsets)), 0))
    values = (
        *(volume, len(indices) * spacing.prod(), area, area / volume, (36 * np.pi * volume**2) ** (1 / 3) / area),
        *mesh.diameters(padded_mask, spacing),
        *(major, minor, least, minor / major if major else 1, least / major if major else 1),
    )
    return dict(zip(SHAPE, map(float, values), strict=True))


def _first_order(hu: np.ndarray, bins: np.ndarray, voxel_mm3: float) -> dict[str, float]:
    ordered = np.sort(hu).astype(float)
    ranks = np.array([0, 0.1, 0.25, 0.5, 0.75, 0.9, 1]) * (len(hu) - 1)
    low, p10, p25, median, p75, p90, high = np.interp(ranks, np.arange(len(hu)), ordered)
    mean = ordered.mean()
    energy = (ordered * ordered).sum()
    deviations = ordered - mean
    squares = deviations * deviations
    variance = squares.mean()
    middle = ordered[(ordered >= p10) & (ordered <= p90)]
    p = np.bincount(bins) / len(bins)
    values = (
        *(energy, energy * voxel_mm3, entropy(p), low, p10, p90, high, mean, median, p75 - p25, high - low),
        np.abs(deviations).mean(),
        np.abs(middle - middle.mean()).mean() if middle.size else 0,
        np.sqrt(energy / len(hu)),
        (squares * deviations).mean() / variance**1.5 if variance else 0,
        (squares * squares).mean() / variance**2 if variance else 0,
        *(variance, p @ p),
    )
    return dict(zip(FIRST_ORDER, map(float, values), strict=True))


def radiomics_features(volume: Volume, mask: ArrayLike) -> dict[str, float]:
    """On the volume's own voxels, in bins of 25 HU. A mask of one voxel or one line has no texture features."""
    inside = volume.check_mask(mask)
    if not inside.any():
        raise InputError("the mask is empty")
    box = bounding_box(inside)
    inside = inside[box]
    padded = np.zeros(np.add(inside.shape, 2), bool)
    padded[1:-1, 1:-1, 1:-1] = inside
    hu = volume.hu[box][inside]
    indices = np.argwhere(inside)
    bins = hu.astype(np.int64) // BIN_WIDTH_HU - int(hu.min()) // BIN_WIDTH_HU + 1
    families = {
        "shape": _shape(padded, indices, np.array(volume.spacing_mm[::-1])),
        "firstorder": _first_order(hu, bins, volume.grid.voxel_mm3),
    }
    if sum(size > 1 for size in inside.shape) > 1:
        families |= texture.texture_features(padded, bins, indices)
    return {f"original_{family}_{name}": value for family, values in families.items() for name, value in values.items()}
