"""Registering one chest to another by matching blocks of lung, coarse to fine."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import fft

from lungscreen.imaging.morphology import erode
from lungscreen.imaging.resampling import pool, resample_oblique
from lungscreen.imaging.volume import Image
from lungscreen.nodules.imagery import Region

# For each pass: voxel size in mm, voxels searched either way, and whether the fit may bend.
PASSES = ((4, 10, False), (4, 4, True), (2, 5, True), (2, 3, True))
BLOCK = 14
BLOCKS = 220
BEND_MM = 45.0
STIFFNESS = 0.08
MIN_CORRELATION = 0.45
AGREES_WITHIN_MM = 3.0
MIN_AGREEMENT = 0.5  # the share of blocks that must agree for the scans to be of the same lungs


@dataclass(frozen=True)
class Mapping:
    """From points in one scan to points in the other: an affine part, and smooth bends around anchors."""

    affine: np.ndarray  # 4 × 3
    anchors: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    bends: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    agreement: float = 0.0

    @classmethod
    def through(cls, pairs: np.ndarray) -> Mapping:
        """From landmarks: for each, a point and its image."""
        points = pairs[:, 0]
        targets = pairs[:, 1]
        start = cls(np.linalg.lstsq(np.column_stack([points, np.ones(len(points))]), targets)[0])
        return _fit(points, targets, np.ones(len(points)), start, bend=True)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points @ self.affine[:3] + self.affine[3] + _kernel(points, self.anchors) @ self.bends

    def back(self, targets: np.ndarray) -> np.ndarray:
        inverse = np.linalg.inv(self.affine[:3])
        points = (targets - self.affine[3]) @ inverse
        for _ in range(12):
            points = points + (targets - self(points)) @ inverse
        return points


def _kernel(points: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    return np.exp(-np.square(points[:, None] - anchors).sum(axis=2) / (2 * BEND_MM**2))


def _lung_points(region: Region, depth: int) -> np.ndarray:
    inner = erode(region.sides.values > 0, depth)
    return region.sides.grid.to_mm(np.argwhere(inner if inner.any() else region.sides.values))


def _first_guess(points: np.ndarray, other: np.ndarray) -> list[Mapping]:
    """The lungs' centres, or their tops, or their bases line up: either scan may be cut short."""
    shift = other.mean(axis=0) - points.mean(axis=0)
    heights = [shift[2], other[:, 2].max() - points[:, 2].max(), other[:, 2].min() - points[:, 2].min()]
    distinct = [z for i, z in enumerate(heights) if all(abs(z - earlier) > 25 for earlier in heights[:i])]
    return [Mapping(np.vstack([np.eye(3), [*shift[:2], z]])) for z in distinct]


def _blocks(windowed: Image, centers: np.ndarray, steps: np.ndarray, size: int) -> np.ndarray:
    """Cubes about the centres; `steps` holds the mm of one step along x, y and z."""
    corners = centers - steps.sum(axis=0) * (size - 1) / 2
    # A root keeps the chest wall from drowning out the vessels.
    return np.sqrt(resample_oblique(windowed, corners, steps[::-1], (size,) * 3))


def _window_sums(cubes: np.ndarray) -> np.ndarray:
    size = cubes.shape[1]
    offsets = np.arange(size)[:, None] - np.arange(size - BLOCK + 1)
    windows = ((offsets >= 0) & (offsets < BLOCK)).astype(float)
    for _ in range(3):
        cubes = np.tensordot(cubes, windows, (1, 0))
    return cubes


def _match(
    here: Image, there: Image, points: np.ndarray, mapping: Mapping, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where each point's block lies in the other scan, and its normalised correlation there."""
    steps = np.eye(3) * here.grid.spacing_mm[0]
    guesses = mapping(points)
    turned = steps @ mapping.affine[:3]
    blocks = _blocks(here, points, steps, BLOCK)
    fields = _blocks(there, guesses, turned, BLOCK + 2 * reach)
    blocks -= blocks.mean(axis=(1, 2, 3), keepdims=True)
    shape = (fft.next_fast_len(fields.shape[1], True),) * 3
    span = 2 * reach + 1
    spectrum = fft.rfftn(fields, shape) * fft.rfftn(blocks, shape).conj()
    products = fft.irfftn(spectrum, shape)[:, :span, :span, :span]
    spread = np.maximum(_window_sums(fields**2) - _window_sums(fields) ** 2 / BLOCK**3, 1.0)
    correlation = products / np.sqrt(spread * (np.square(blocks).sum(axis=(1, 2, 3), keepdims=True) + 1.0))

    rows = np.arange(len(points))
    peak = np.array(np.unravel_index(correlation.reshape(len(points), -1).argmax(axis=1), (span,) * 3))
    best = correlation[rows, *peak]
    inner = np.clip(peak, 1, span - 2)
    offsets = []
    for axis, step in enumerate(np.eye(3, dtype=int)[:, :, None]):
        before = correlation[rows, *(inner - step)]
        after = correlation[rows, *(inner + step)]
        offsets.append(
            peak[axis] - reach + np.clip((after - before) / (2 * (2 * best - before - after) + 1e-6), -0.5, 0.5)
        )
    return guesses + np.array(offsets[::-1]).T @ turned, best * (peak == inner).all(axis=0)


def _fit(points: np.ndarray, targets: np.ndarray, correlation: np.ndarray, start: Mapping, bend: bool) -> Mapping:
    """Least squares that listens less and less to blocks which disagree."""
    trust = np.clip(correlation - MIN_CORRELATION, 0, None) / (1 - MIN_CORRELATION) + 1e-4
    center = points.mean(axis=0)
    mapping = start
    design = np.column_stack([points - center, np.ones(len(points))])
    kernel = _kernel(points, points)
    for scale in (12, 8, 5, 3, 3) if bend else (40, 20, 12, 8, 6):
        weights = trust / (1 + np.square(mapping(points) - targets).sum(axis=1) / scale**2) ** 2
        # Fitting the displacement, with a ridge, keeps the map near the identity where blocks are few.
        normal = design.T * weights @ design + np.diag([100, 100, 100, 1e-6])
        moves = np.linalg.solve(normal, design.T * weights @ (targets - points))
        mapping = Mapping(np.vstack([np.eye(3) + moves[:3], moves[3] - center @ moves[:3]]))
        if bend:
            bends = np.linalg.solve(kernel + np.diag(STIFFNESS / weights), targets - mapping(points))
            mapping = replace(mapping, anchors=points, bends=bends)
    agrees = (np.linalg.norm(mapping(points) - targets, axis=1) < AGREES_WITHIN_MM) & (correlation > MIN_CORRELATION)
    return replace(mapping, agreement=float(agrees.mean()))


def register(region: Region, other: Region) -> Mapping | None:
    """None when the two do not look like the same lungs."""
    inner = _lung_points(region, 3)
    points = inner[np.random.default_rng(0).choice(len(inner), BLOCKS)]
    pyramid = {2: (pool(region.windowed, 2), pool(other.windowed, 2))}
    pyramid[4] = pool(pyramid[2][0], 2), pool(pyramid[2][1], 2)
    for mapping in _first_guess(inner, _lung_points(other, 3)):
        for voxel_mm, reach, bend in PASSES:
            shared = points[[other.volume.grid.contains(point) for point in mapping(points)]]
            if len(shared) < BLOCKS // 8:
                break
            chosen = shared if bend else shared[: BLOCKS // 3]
            mapping = _fit(chosen, *_match(*pyramid[voxel_mm], chosen, mapping, reach), mapping, bend)
        else:
            if mapping.agreement >= MIN_AGREEMENT:
                return mapping
    return None
