"""The lungs' CT numbers at one common resolution, and their histogram as it would be without noise."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from lungscreen.chest_findings.slabs import slabs_of, smoothed
from lungscreen.imaging.volume import Box, Image, Volume

# The thickest slices in common use, and more blur than any kernel's own.
SLAB_MM = 5.0
SMOOTHING_MM = 1.0
CELL_MM = 2.0
LOW_HU = -950
AERATED_HU = -500
PERCENTILE = 15
BIN_HU = 2
EDGES_HU = np.arange(-1100, AERATED_HU + 1, BIN_HU)
ROUNDS = 30
NEAR_HU = 15
MIN_PIXELS = 200
TAIL_HU = 40
MIN_SHARE_ON_FLOOR = 0.01
MAX_SHARE_IN_TAIL = 0.9


def evened(volume: Volume, box: Box) -> Image:
    """A box of the scan in HU, as a soft kernel and thick slices would show it."""
    step = max(int(CELL_MM / max(volume.spacing_mm[:2])), 1)
    return smoothed(slabs_of(volume, SLAB_MM, box), SMOOTHING_MM, step)


def _lift(clearance: np.ndarray) -> np.ndarray:
    """How far a floor raises a normal variable's mean, given how far above it that lies; both in deviations."""
    return np.asarray(np.exp(-np.square(clearance) / 2) / np.sqrt(2 * np.pi) - clearance * special.ndtr(-clearance))


@dataclass(frozen=True)
class Floor:
    """Scanners store nothing under about -1024 HU. Noise that is cut off there lifts the darkest lung."""

    noise_hu: float = 1.0  # of the darker pixels in lung at LOW_HU
    clearance: float = 10.0  # how many of those deviations they lie above the floor; this many is no floor

    @classmethod
    def of(cls, pixels: np.ndarray, evened_hu: np.ndarray) -> "Floor":
        """Fit a normal tail to the shares of pixels on the floor and just over it, in lung near LOW_HU."""
        is_near = np.abs(evened_hu - LOW_HU) < NEAR_HU
        near = pixels[is_near]
        if near.size < MIN_PIXELS:
            return cls()
        shares = [np.mean(near <= near.min() + step) for step in (0, TAIL_HU)]
        if not MIN_SHARE_ON_FLOOR < shares[0] < shares[1] < MAX_SHARE_IN_TAIL:
            return cls()
        clearance, further = -special.ndtri(shares)
        noise_hu = TAIL_HU / (clearance - further)
        true_hu = evened_hu[is_near].mean() - noise_hu * _lift(clearance)
        return cls(float(noise_hu), float(clearance + (LOW_HU - true_hu) / noise_hu))

    def recorded_hu(self, true_hu: np.ndarray) -> np.ndarray:
        """The mean of noisy pixels, as they are stored."""
        return np.asarray(true_hu + self.noise_hu * _lift(self.clearance + (true_hu - LOW_HU) / self.noise_hu))

    @property
    def noise_kept(self) -> float:
        """The share of the noise's amplitude that is left at LOW_HU."""
        return float(special.ndtr(self.clearance))


def _without_noise(counts: np.ndarray, noise_hu: float) -> np.ndarray:
    """Noise blurs a histogram with a Gaussian, which Richardson and Lucy's iteration undoes."""
    if noise_hu < BIN_HU:
        return counts
    blur = ndimage.gaussian_filter1d(np.eye(counts.shape[1]), noise_hu / BIN_HU)
    estimate = counts @ blur
    for _ in range(ROUNDS):
        estimate *= (counts / np.maximum(estimate @ blur, 1e-9)) @ blur
    return np.asarray(estimate)


def histograms(hu: np.ndarray, labels: np.ndarray, count: int, noise_hu: float) -> np.ndarray:
    """A row for each label from 0 to `count` - 1, over EDGES_HU. `hu` is from `evened`, and under AERATED_HU."""
    bins = len(EDGES_HU) - 1
    index = ((hu - EDGES_HU[0]) / BIN_HU).astype(np.intp).clip(0, bins - 1)
    counts = np.bincount(labels.astype(np.intp) * bins + index, minlength=count * bins).reshape(count, bins)
    return _without_noise(counts.astype(float), noise_hu)


def densities(histogram: np.ndarray, floor: Floor) -> tuple[float, int]:
    """LAA-950 in per cent, and Perc15 in HU."""
    cumulative = np.concatenate([[0], 100 * histogram.cumsum() / histogram.sum()])
    below = np.interp(floor.recorded_hu(EDGES_HU), EDGES_HU, cumulative)
    return round(float(np.interp(LOW_HU, EDGES_HU, below)), 1), round(float(np.interp(PERCENTILE, below, EDGES_HU)))
