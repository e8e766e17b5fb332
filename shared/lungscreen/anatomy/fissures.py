"""A fissure as a smooth sheet over a plane, moved to where the CT shows it."""

from dataclasses import dataclass, field, replace

import numba
import numpy as np
from scipy import ndimage

from lungscreen.anatomy.morphology import dilate
from lungscreen.imaging.resampling import GREY_PER_HU, resample_oblique
from lungscreen.imaging.volume import Patch

SEARCH_MM = 48
CELL_MM = 2.0
PATCH_CELLS = 4  # a patch reaches this many cells from its centre
PATCH_STEP = 6
SLOPES = np.linspace(-0.6, 0.6, 7)
RIDGE_HALF_WIDTH = 3
MIN_RIDGE_HU = 6
MAX_RIDGE_HU = 50
VESSEL_COST_HU = 60
VESSEL_ABOVE_LUNG_HU = 150
FIT_TOLERANCE_MM = 4.5
SLOPE_TOLERANCE = 0.33
MIN_SHARE_SEEN = 0.2
MIN_PATCHES_SEEN = 12
SCALE_MM = 60.0


def _quadric(uv: np.ndarray) -> np.ndarray:
    u, v = np.tanh(uv.T / (2 * SCALE_MM)) * 2  # levels off far from the evidence
    return np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=1)


@dataclass(frozen=True)
class Fissure:
    origin: np.ndarray
    axes: np.ndarray  # rows: two directions in the plane, then its normal
    bend: np.ndarray = field(default_factory=lambda: np.zeros(6))
    seen: bool = False

    @classmethod
    def through(cls, points: np.ndarray, normal: np.ndarray, share_below: float) -> "Fissure":
        """The plane that leaves a share of the points behind it."""
        normal = normal / np.linalg.norm(normal)
        across = np.cross(normal, [1.0, 0.0, 0.0])
        across /= np.linalg.norm(across)
        center = points.mean(axis=0)
        origin = center + normal * np.quantile((points - center) @ normal, share_below)
        return cls(origin, np.stack([np.cross(across, normal), across, normal]))

    def bent_to(self, points: np.ndarray) -> "Fissure":
        local = (points - self.origin) @ self.axes.T
        return replace(self, bend=np.linalg.lstsq(_quadric(local[:, :2]), local[:, 2], rcond=1e-3)[0])

    def height(self, points: np.ndarray) -> np.ndarray:
        """How far above the sheet, in mm along the normal."""
        local = (points - self.origin) @ self.axes.T
        return np.asarray(local[:, 2] - _quadric(local[:, :2]) @ self.bend)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _best_ridges(slab: np.ndarray, centers: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """For each patch, the flat piece with the most evidence: that evidence, its height and two slopes."""
    best = np.zeros((len(centers), 4))
    margin = int(2 * slopes.max() * PATCH_CELLS * CELL_MM) + 1
    profile = np.empty(slab.shape[2] - 2 * margin, np.float32)
    for patch, (u, v) in enumerate(centers):
        for slope_u in slopes:
            for slope_v in slopes:
                profile[:] = 0
                for du in range(-PATCH_CELLS, PATCH_CELLS + 1):
                    for dv in range(-PATCH_CELLS, PATCH_CELLS + 1):
                        column = slab[u + du, v + dv, margin + round((slope_u * du + slope_v * dv) * CELL_MM) :]
                        for h in range(profile.size):
                            profile[h] += column[h]
                top = profile.argmax()
                evidence = profile[top] / (2 * PATCH_CELLS + 1) ** 2
                if evidence > best[patch, 0]:
                    best[patch] = evidence, float(top + margin), slope_u, slope_v
    return best


def _evidence(hu: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """A fissure is a little brighter than both of its sides, and no vessel comes near it."""
    smooth = ndimage.uniform_filter1d(hu, 3, axis=2)
    sample = smooth[inside][::7]
    lung, noise = np.median(sample), np.median(sample) - np.quantile(sample, 0.16)
    vessels = dilate(inside & (smooth > lung + max(VESSEL_ABOVE_LUNG_HU, 3.5 * noise)), 1)
    ridge = hu - (np.roll(smooth, RIDGE_HALF_WIDTH, axis=2) + np.roll(smooth, -RIDGE_HALF_WIDTH, axis=2)) / 2
    ridge = np.where(vessels, -MAX_RIDGE_HU, np.clip(ridge, -MAX_RIDGE_HU, MAX_RIDGE_HU))
    vessels_near = ndimage.uniform_filter1d(vessels.astype(np.float32), 11, axis=2)
    return np.where(inside, ridge - VESSEL_COST_HU * vessels_near, -MIN_RIDGE_HU).astype(np.float32)


def _ridges(fissure: Fissure, points: np.ndarray, grey: Patch, interior: Patch) -> tuple[np.ndarray, np.ndarray]:
    local = (points - fissure.origin) @ fissure.axes.T
    near = local[np.abs(local[:, 2]) < 12, :2]
    if not len(near):
        return np.empty((0, 2)), np.empty((0, 4))
    u, v = (np.arange(low - 8, high + 8, CELL_MM) for low, high in zip(near.min(axis=0), near.max(axis=0), strict=True))
    h = np.arange(-SEARCH_MM - 10, SEARCH_MM + 11)

    def sample(patch: Patch, nearest: bool) -> np.ndarray:
        start = fissure.origin + np.array([u[0], v[0], h[0]]) @ fissure.axes
        steps = fissure.axes * [[CELL_MM], [CELL_MM], [1.0]]
        return resample_oblique(patch, start[None], steps, (len(u), len(v), len(h)), nearest)[0]

    rim = tuple(slice(-1, size + 1) for size in interior.grid.shape)
    slab, inside = sample(grey, False), sample(Patch(np.pad(interior.values, 1), interior.grid.cropped(rim)), True) > 0
    if not inside.any():
        return np.empty((0, 2)), np.empty((0, 4))
    slab = _evidence(slab / np.float32(GREY_PER_HU), inside)
    lattice = np.zeros(inside.shape[:2], bool)
    lattice[PATCH_CELLS:-PATCH_CELLS:PATCH_STEP, PATCH_CELLS:-PATCH_CELLS:PATCH_STEP] = True
    centers = np.argwhere(lattice & (inside.mean(axis=2) > 0.35))
    ridges = _best_ridges(slab, centers, SLOPES)
    ridges[:, 1] += h[0]
    return np.column_stack([u[centers[:, 0]], v[centers[:, 1]]]), ridges


def follow(fissure: Fissure, points: np.ndarray, grey: Patch, interior: Patch) -> Fissure:
    """Fit the sheet to patches that look like a thin, bright plate. Too few that agree leave it as it was."""
    uv, ridges = _ridges(fissure, points, grey, interior)
    needed = max(MIN_SHARE_SEEN * len(uv), MIN_PATCHES_SEEN)
    bright = ridges[:, 0] > MIN_RIDGE_HU
    if bright.sum() < needed:
        return fissure
    uv, observed = uv[bright], ridges[bright, 1:]
    terms = _quadric(uv)
    # Height and both slopes, each in units of its tolerance.
    tolerance = np.array([FIT_TOLERANCE_MM, SLOPE_TOLERANCE, SLOPE_TOLERANCE])
    design = (
        np.stack([terms, _quadric(uv + [1, 0]) - terms, _quadric(uv + [0, 1]) - terms], axis=1) / tolerance[:, None]
    )
    observed = observed / tolerance
    normal, projected = np.einsum("pki,pkj->pij", design, design), np.einsum("pki,pk->pi", design, observed)
    stiffness = np.diag([1e-4, 1e-4, 1e-4, 0.01, 0.01, 0.01])

    # Grow a consensus from every patch at once, and keep the largest.
    weights = np.eye(len(uv))
    for _ in range(12):
        lhs = np.einsum("sp,pij->sij", weights, normal) + stiffness
        bends = np.linalg.solve(lhs, (weights @ projected)[..., None])[..., 0]
        misfit = np.square(np.einsum("pki,si->spk", design, bends) - observed).sum(axis=2)
        weights = np.square(np.clip(1 - misfit / 4, 0, 1))
    best = weights.sum(axis=1).argmax()
    return replace(fissure, bend=bends[best], seen=True) if (misfit[best] < 1.5).sum() >= needed else fissure
