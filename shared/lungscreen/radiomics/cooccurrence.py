"""The 24 features of the grey-level co-occurrence matrix (GLCM)."""

import numba
import numpy as np

EPSILON = np.spacing(1)
NAMES = (
    *("Autocorrelation", "JointAverage", "ClusterProminence", "ClusterShade", "ClusterTendency", "Contrast"),
    *("Correlation", "DifferenceAverage", "DifferenceEntropy", "DifferenceVariance", "JointEnergy", "JointEntropy"),
    *("Imc1", "Imc2", "Idm", "Idmn", "Id", "Idn", "InverseVariance", "MaximumProbability", "SumAverage"),
    *("SumEntropy", "SumSquares", "MCC"),
)


def entropy(p: np.ndarray) -> np.ndarray:
    return np.asarray(-(p * np.log2(p + EPSILON)).sum(axis=-1))


@numba.njit(cache=True, nogil=True)
def _fold(p: np.ndarray, greys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distributions of the sum and the difference of two greys, and the joint entropy."""
    span = greys[-1] + 1
    sums = np.zeros((len(p), 2 * span))
    differences = np.zeros((len(p), span))
    joint = np.zeros(len(p))
    for direction in range(len(p)):
        for i, first in enumerate(greys):
            for j, second in enumerate(greys):
                probability = p[direction, i, j]
                if probability > 0:
                    sums[direction, first + second] += probability
                    differences[direction, abs(first - second)] += probability
                    joint[direction] -= probability * np.log2(probability + EPSILON)
    return sums, differences, joint


def _maximal_correlation(p: np.ndarray, marginal: np.ndarray) -> np.ndarray:
    # The defining matrix is similar to the square of this symmetric one, whose eigenvalues come much faster.
    if p.shape[1] < 2:
        return np.ones(len(p))
    scale = 1 / np.sqrt(np.where(marginal > 0, marginal, np.inf))
    return np.sort(np.abs(np.linalg.eigvalsh(p * scale[:, :, None] * scale[:, None, :])))[:, -2]


def cooccurrence_features(pairs: np.ndarray, greys: np.ndarray) -> dict[str, float]:
    """Means over the directions in which any two voxels touch."""
    totals = pairs.sum(axis=(1, 2))
    p = pairs[totals > 0] / totals[totals > 0, None, None]
    marginal = p.sum(axis=2)
    sums, differences, joint = _fold(p, greys)
    mean = marginal @ greys
    centred = greys - mean[:, None]
    variance = (marginal * centred**2).sum(axis=1)
    covariance = ((p @ centred[..., None])[..., 0] * centred).sum(axis=1)
    k = np.arange(differences.shape[1])
    from_mean = np.arange(sums.shape[1]) - 2 * mean[:, None]
    spread = sums * from_mean**2
    mean_difference = differences @ k
    own_entropy = entropy(marginal)
    shared = np.maximum(2 * own_entropy - joint, 0)
    varied = variance > 1e-12
    values = (
        covariance + mean**2,
        mean,
        (spread * from_mean**2).sum(axis=1),
        (spread * from_mean).sum(axis=1),
        spread.sum(axis=1),
        differences @ k**2,
        np.where(varied, covariance / (variance + EPSILON), 1),
        mean_difference,
        entropy(differences),
        (differences * (k - mean_difference[:, None]) ** 2).sum(axis=1),
        (p * p).sum(axis=(1, 2)),
        joint,
        -shared / np.where(varied, own_entropy, np.inf),
        np.sqrt(1 - np.exp(-2 * shared)),
        differences @ (1 / (1 + k**2)),
        differences @ (1 / (1 + (k / greys[-1]) ** 2)),
        differences @ (1 / (1 + k)),
        differences @ (1 / (1 + k / greys[-1])),
        differences[:, 1:] @ (1 / k[1:] ** 2),
        p.max(axis=(1, 2)),
        2 * mean,
        entropy(sums),
        variance,
        _maximal_correlation(p, marginal),
    )
    return dict(zip(NAMES, np.mean(values, axis=1).tolist(), strict=True))
