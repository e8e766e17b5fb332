"""Slices, or parts of them, that cannot be pictures of the patient. All is judged on a sparse sample of the pixels."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungscreen.imaging import limits
from lungscreen.imaging.calibration import miscalibration
from lungscreen.imaging.volume import AIR_HU, MAX_HU, Grid, Image, Volume, as_point

SAMPLE_MM = 5.0
TISSUE_HU = -500
LUNG_HU = (-950, -600)
MIN_COHERENCE = 0.35  # of neighbouring samples; real slices have over 0.7, and noise has 0
MAX_SHIFT_HU = 40  # of tissue from one slice to the next; real slices differ by up to 11
JUMP_HU = 500
# Shares of the body that turn from air to tissue or back between two slices. Real scans reach 0.15 at the diaphragm.
MAX_JUMP = 0.35
MAX_SUDDEN_JUMP = 0.06
SUDDEN_FACTOR = 3.5
MAX_MISPLACED_MM = 60  # a longer stretch between two seams may well be sound
MISPLACED = "out of keeping with the rest"
SEAM = "not continuous"


@dataclass(frozen=True)
class Damage:
    what: str  # completes "the slice is" and "the slices are"
    region: Grid

    @property
    def levels_mm(self) -> tuple[float, float]:
        return self.region.origin_mm[2], float(self.region.to_mm(np.subtract(self.region.shape, 1))[2])

    def meets(self, low_mm: float, high_mm: float) -> bool:
        return self.levels_mm[0] <= high_mm and self.levels_mm[1] >= low_mm

    def __str__(self) -> str:
        low, high = self.levels_mm
        if low == high:
            return f"the slice at z = {low:.1f} mm is {self.what}"
        return f"the slices from z = {low:.1f} to {high:.1f} mm are {self.what}"


def sample(volume: Volume) -> Image:
    """Every slice, with a pixel about every 5 mm."""
    across, down = (max(round(SAMPLE_MM / spacing), 1) for spacing in volume.spacing_mm[:2])
    values = np.minimum(volume.hu[:, ::down, ::across], np.int16(4000))  # so that differences fit in 16 bits
    spacing = np.multiply(volume.spacing_mm, (across, down, 1))
    return Image(values, Grid(values.shape, as_point(spacing), volume.origin_mm))


def runs(marked: np.ndarray) -> list[slice]:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def _slab(grid: Grid, levels: slice) -> Grid:
    return grid.cropped((levels, slice(0, grid.shape[1]), slice(0, grid.shape[2])))


def count(marked: np.ndarray) -> np.ndarray:
    return marked.sum(axis=(1, 2), dtype=np.int32)


def has_noise(values: np.ndarray) -> bool:
    """A drawn phantom may have none, and then equal values are no sign of damage."""
    some = values[:: len(values) // 32 + 1]
    in_lung = (some[..., 1:] > LUNG_HU[0]) & (some[..., 1:] < LUNG_HU[1])
    return bool(np.count_nonzero(in_lung & (some[..., 1:] != some[..., :-1])) > 0.5 * np.count_nonzero(in_lung))


def _blank(values: np.ndarray) -> np.ndarray:
    """One value throughout, apart from any padding."""
    highest = values.max(axis=(1, 2), keepdims=True)
    return count((values != highest) & (values != AIR_HU)) == 0


def _noise(values: np.ndarray) -> np.ndarray:
    """Neighbouring samples are no more alike than distant ones."""
    rows = values[:, ::4].astype(np.float32)
    return np.square(np.diff(rows)).mean(axis=(1, 2)) > 2 * (1 - MIN_COHERENCE) * rows.var(axis=(1, 2))


def _repeats(values: np.ndarray, step_mm: float) -> np.ndarray:
    first_seen: dict[bytes, int] = {}
    firsts = np.array([first_seen.setdefault(plane.tobytes(), level) for level, plane in enumerate(values)])
    repeated = firsts != np.arange(len(values))
    longest = max((run.stop - run.start + 1 for run in runs(repeated)), default=1)
    if repeated.mean() > 0.15 and longest * step_mm <= limits.MAX_SLICE_STEP_MM:  # thick slices, resampled to thin ones
        return repeated & (firsts != np.roll(firsts, 1))
    return repeated


def _interpolated(values: np.ndarray, step_mm: float) -> np.ndarray:
    """Blends of two slices that lie too far apart."""
    tissue = values[1:-1] > TISSUE_HU
    blended = np.zeros(len(values), bool)
    blended[1:-1] = count(tissue & (np.abs(np.diff(values, 2, axis=0)) > 2)) < 0.01 * count(tissue)
    for run in runs(blended):
        blended[run] = (run.stop - run.start + 1) * step_mm > limits.MAX_SLICE_STEP_MM
    return blended


def _shifts(values: np.ndarray) -> np.ndarray:
    """For each slice but the last, whether the level of its tissue steps up or down in the next."""
    tissue = (np.maximum(values[1:], values[:-1]) > TISSUE_HU).reshape(len(values) - 1, -1)
    changes = np.where(tissue, np.diff(values, axis=0).reshape(tissue.shape), np.int16(MAX_HU))
    counts = tissue.sum(axis=1)
    medians = np.sort(changes, axis=1)[np.arange(len(changes)), counts // 2]
    return (np.abs(medians) > MAX_SHIFT_HU) & (counts > 0.05 * tissue.shape[1])


def _jumps(values: np.ndarray) -> np.ndarray:
    """For each slice but the last, whether the next shows other anatomy."""
    soft = np.minimum(values, np.int16(200))
    body = max(np.median(count(soft > TISSUE_HU)), 1)
    jumps = count(np.abs(np.diff(soft, axis=0)) > JUMP_HU) / body
    usual = ndimage.median_filter(jumps, 7, mode="mirror")
    return (jumps > MAX_JUMP) | (jumps > np.maximum(usual + MAX_SUDDEN_JUMP, usual * SUDDEN_FACTOR))


def damaged_slices(samples: Image) -> list[Damage]:
    values = np.ascontiguousarray(samples.values[:, ::2, ::2])
    step_mm = samples.grid.spacing_mm[2]
    if min(values.shape) < 4:
        return []
    faults = {"blank": _blank(values), "noise": _noise(samples.values)}
    if has_noise(values):
        faults["repeated from elsewhere in the scan"] = _repeats(values, step_mm)
        faults["filled in between distant slices"] = _interpolated(values, step_mm)
    found = []
    sound = np.ones(len(values), bool)
    for what, marked in faults.items():
        found += [Damage(what, _slab(samples.grid, run)) for run in runs(marked & sound)]
        sound &= ~marked

    levels = np.flatnonzero(sound & np.append(True, count(values[1:] != values[:-1]) > 0))
    if len(levels) < 2:
        return found
    breaks = np.flatnonzero(_shifts(values[levels]) | _jumps(values[levels])) + 1
    stretches = np.split(levels, breaks)
    rescaled, misplaced = np.zeros((2, len(values)), bool)
    for index, stretch in enumerate(stretches if breaks.size else ()):
        rescaled[stretch] = miscalibration(values[stretch]) is not None
        misplaced[stretch] = 0 < index < len(breaks) and len(stretch) * step_mm <= MAX_MISPLACED_MM
    for what, marked in (("not in Hounsfield units", rescaled), (MISPLACED, misplaced)):
        found += [Damage(what, _slab(samples.grid, run)) for run in runs(marked & sound)]
        sound &= ~marked
    seams = (slice(int(levels[index - 1]), int(levels[index]) + 1) for index in breaks)
    return found + [Damage(SEAM, _slab(samples.grid, seam)) for seam in seams if sound[seam].all()]
