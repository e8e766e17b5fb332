"""The solid core of a nodule, without the chest wall or the vessels that pass through it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungscreen.imaging.morphology import pieces_with
from lungscreen.imaging.volume import Image
from lungscreen.nodules.measuring import measure_axes
from lungscreen.nodules.tissue import SOLID_HU, Tissue, depth_mm

NOISE_HU = 40
SOFT_TISSUE_HU = 30
GLASS_HU = (-800, -450)
MIN_CORE_MM = 1.5
FAINT_PEAK_HU = -500
FAINT_CONTRAST_HU = 100
MOST_ELONGATION = 2.5  # a longer spot is a vessel too thin to trace into the lung
WIDEST_FAINT_CORE_MM = 5.0  # a wider one would show through any blur
RIM_MM = 1.5
VESSEL_RADIUS_MM = (1.25, 2.5)  # blur shows none thinner
DIMMER_HU = 150  # a thin vessel is dimmer in lung than in ground glass, so it is also traced this much lower
MOST_VESSEL = 0.25  # of a nodule's volume; what fills more is the nodule itself
THICKER_BY_MM = 0.5  # in radius: a core must be this much thicker than the vessel that it sits on


@dataclass(frozen=True)
class Core:
    mean_mm: float = 0.0
    volume_mm3: float = 0.0


def _axial_radius_mm(mask: np.ndarray, voxel_mm: float) -> np.ndarray:
    """Depth within each slice. A tube shows its radius there, whichever way it runs and however thick the slice."""
    in_slice = ndimage.generate_binary_structure(3, 1) & np.array([False, True, False])[:, None, None]
    return depth_mm(ndimage.binary_fill_holes(mask, in_slice), (1e3, voxel_mm, voxel_mm))


def _crossing_vessels(tissue: Tissue, dense: np.ndarray) -> np.ndarray:
    """What goes on outside the outline, and is no thicker inside than it is there."""
    crossing = pieces_with(dense, tissue.beyond) & pieces_with(dense, tissue.inside)
    if not crossing.any():
        return crossing
    radii_mm = _axial_radius_mm(crossing, tissue.voxel_mm)
    limit_mm = np.clip(radii_mm[tissue.beyond].max(), *VESSEL_RADIUS_MM) + THICKER_BY_MM
    centers = tissue.inside & (radii_mm > limit_mm)
    thin = depth_mm(~centers, tissue.voxel_mm) > limit_mm + tissue.voxel_mm / 2
    return pieces_with(crossing & thin, tissue.beyond)


def _vessels(tissue: Tissue, level_hu: float) -> np.ndarray:
    vessels = np.zeros(tissue.grid.shape, bool)
    for level in (level_hu, level_hu - DIMMER_HU):
        dense = (tissue.smooth_hu >= level) & ~tissue.wall
        if dense[tissue.own].mean() <= MOST_VESSEL:
            vessels |= _crossing_vessels(tissue, dense)
    return vessels


def _inner(tissue: Tissue) -> np.ndarray:
    """A core must reach inside the rim, where the chest wall or a vessel alongside bleeds in."""
    depth = depth_mm(tissue.own, tissue.voxel_mm)
    return np.asarray(depth >= min(RIM_MM, 0.6 * depth.max()))


def _glass_hu(tissue: Tissue) -> float:
    return float(np.clip(np.quantile(tissue.smooth_hu[tissue.own], 0.3), *GLASS_HU))


def _densest_piece(tissue: Tissue) -> tuple[np.ndarray, Image] | None:
    """The largest piece above half the way from the ground glass to the densest part: its voxels, and their shares."""
    hu = tissue.smooth_hu
    solid = _inner(tissue) & (hu >= SOLID_HU + NOISE_HU)
    if not solid.any():
        return None
    peak = min(float(hu[solid].max()), SOFT_TISSUE_HU)
    level = max((_glass_hu(tissue) + peak) / 2, SOLID_HU)
    labels, _ = ndimage.label(pieces_with(tissue.own & (hu >= level) & ~_vessels(tissue, level), solid))
    if not labels.any():
        return None
    piece = labels == np.bincount(labels.ravel())[1:].argmax() + 1
    graded = np.minimum(0.5 + (hu - level) / (2 * (peak - level)), np.maximum(tissue.probability, 0.5 * tissue.inside))
    return piece, Image(np.where(piece | (graded < 0.5), graded, 0), tissue.grid)


def outline_core(tissue: Tissue) -> Image:
    """Each voxel's share in the core; all zero when there is none."""
    found = _densest_piece(tissue)
    return Image(found[1].values.clip(0, 1) if found else np.zeros(tissue.grid.shape), tissue.grid)


def measure_core(tissue: Tissue) -> Core:
    found = _densest_piece(tissue)
    if not found:
        return Core()
    piece, shares = found
    mean_mm = measure_axes(shares).mean_mm
    return Core(mean_mm, float(piece.sum() * tissue.grid.voxel_mm3)) if mean_mm >= MIN_CORE_MM else Core()


def faint_core_mm(tissue: Tissue) -> float:
    """A core smaller than the blur never reaches solid density. This is the ball of tissue that its excess makes."""
    hu = tissue.smooth_hu
    glass = _glass_hu(tissue)
    inner = _inner(tissue)
    peak = float(hu[inner].max())
    if peak < max(FAINT_PEAK_HU, glass + FAINT_CONTRAST_HU):
        return 0.0
    level = (glass + min(peak, SOFT_TISSUE_HU)) / 2
    spot = pieces_with(tissue.own & (hu >= level) & ~_vessels(tissue, level), inner & (hu == peak))
    volume_mm3 = (hu[spot] - glass).sum() / (SOFT_TISSUE_HU - glass) * tissue.grid.voxel_mm3
    mean_mm = float(np.cbrt(6 / np.pi * volume_mm3))
    if not MIN_CORE_MM <= mean_mm <= WIDEST_FAINT_CORE_MM:
        return 0.0
    _, width, length = np.sqrt(np.linalg.eigvalsh(np.cov(np.argwhere(spot).T)).clip(0))
    return mean_mm if length <= MOST_ELONGATION * width else 0.0
