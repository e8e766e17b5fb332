"""What a nodule is made of: the CT number of its interior, and whether it is all fat or all calcium."""

import numpy as np
from scipy import ndimage

from lungscreen.imaging.morphology import pieces_with
from lungscreen.imaging.resampling import WINDOW_MAX_HU
from lungscreen.imaging.volume import Volume
from lungscreen.nodules.outlining import mask_on
from lungscreen.nodules.tissue import SOLID_HU, Tissue, depth_mm
from lungscreen.records import MeasuredFlag

RIM_MM = 2.5  # the outline's margin and the blur of the edge
RIM_SLICES = 1.2
DEEPEST = 0.75  # of the greatest depth: where the interior of a nodule that is all rim begins

FAT_HU = (-135, -60)  # the interior's median
# How far from that nearly all of it may lie. A small interior is more easily even by chance.
FAT_MM3 = (250, 1000)
FAT_SPREAD_HU = (23, 35)
NEARLY_ALL = 0.9
FAT_NOISE_HU = (40, 80)
FAT_SMOOTHING_MM = (1.0, 2.0)
MIN_FAT_MM3 = 400  # of interior
MIN_PLEURAL_FAT_MM3 = 100  # lipomas arise on the pleura, and hardly ever in the lung
PLEURAL_SHARE = 0.1
SOFT_TISSUE_FROM_HU = -20
MOST_SOFT_TISSUE = 0.02  # of the volume: the pleura over a lipoma, or a vessel against it

CALCIUM_HU = (200, 400)  # its edge, which rises with the peak so that enhancement beside calcium does not count
EDGE_OF_PEAK = 0.35
BODY_HU = -150
# How far from calcium blur alone leaves soft tissue's density, and the outline. Along z there is more blur.
SHELL_MM = 1.5
OUTLINE_MM = 3.5
Z_WEIGHT = 0.6
ALL_BUT_STRAYS = 0.98
MIN_LUNG_AROUND = 0.4
# What enhancement does not reach, by the width of what is dense: blur dims a small body.
WIDTHS_MM = (2.5, 5.0)
PEAK_HU = (300, 500)
INTERIOR_HU = (100, 380)
# A sharp kernel brightens small bodies and rims, and shows itself by its noise.
SOFT_KERNEL_NOISE_HU = 50
OVERSHOOT_PER_NOISE = 6.0
VESSEL_HU = -250  # headers often omit contrast, so what lies on a vessel is judged as if it were given
NOISE_DEVIATIONS = 2.0
AERATED_HU = -700
CLIPPED_PEAK_HU = 280
CLIPPED_WIDTH_MM = 8.0
CLIPPED_CALCIFICATION = 0.7


def _depth_in_rims(tissue: Tissue, mask: np.ndarray) -> np.ndarray:
    """From 1, a voxel is clear of the edge's blur, which along z is as deep as the slices are thick."""
    rim_mm = np.array([max(RIM_MM, RIM_SLICES * tissue.scan.spacing_mm[2]), RIM_MM, RIM_MM])
    return depth_mm(mask, tuple(tissue.voxel_mm / rim_mm))


def interior_hu(tissue: Tissue) -> float:
    """The median clear of the rim and the wall. A nodule too small for that gives its deepest part."""
    depth = _depth_in_rims(tissue, tissue.own)
    return float(np.median(tissue.hu[depth >= min(1.0, DEEPEST * depth.max())]))


def _averaged(tissue: Tissue, mask: np.ndarray) -> np.ndarray:
    """A mask's CT numbers, smoothed among themselves as far as the noise needs, so that no lung or rib comes in."""
    sigma = np.interp(_noise_hu(tissue.scan), FAT_NOISE_HU, FAT_SMOOTHING_MM) / tissue.voxel_mm
    total, weight = (ndimage.gaussian_filter(values * mask, sigma)[mask] for values in (tissue.hu, 1.0))
    return np.asarray(total / weight)


def _is_all_fat(tissue: Tissue) -> bool:
    """Air mixed with tissue can average to fat's number, but not evenly through a body clear of every edge."""
    clear = (_depth_in_rims(tissue, tissue.inside) >= 1) & tissue.own
    volume_mm3 = clear.sum() * tissue.grid.voxel_mm3
    is_pleural = tissue.wall[tissue.inside].mean() >= PLEURAL_SHARE
    if volume_mm3 < (MIN_PLEURAL_FAT_MM3 if is_pleural else MIN_FAT_MM3):
        return False
    interior = _averaged(tissue, clear)
    median = np.median(interior)
    is_even = np.quantile(np.abs(interior - median), NEARLY_ALL) <= np.interp(volume_mm3, FAT_MM3, FAT_SPREAD_HU)
    soft_tissue = np.mean(_averaged(tissue, tissue.own) >= SOFT_TISSUE_FROM_HU)
    return bool(is_even and FAT_HU[0] <= median <= FAT_HU[1] and soft_tissue <= MOST_SOFT_TISSUE)


def _noise_hu(scan: Volume) -> float:
    """The standard deviation in aerated lung, from pixels two apart. A sharp kernel has much."""
    near = scan.hu[..., :-2].astype(np.float32)
    far = scan.hu[..., 2:]
    steps = (near - far)[(near + far) / 2 < AERATED_HU]
    return float(np.median(np.abs(steps)) / 0.6745 / np.sqrt(2)) if steps.size else np.inf


def _fills_the_nodule(tissue: Tissue, dense: np.ndarray) -> bool:
    # An outline may hold only the calcium of a larger mass, and then has little lung around it.
    if np.mean(tissue.smooth_hu[tissue.beyond] < SOLID_HU) < MIN_LUNG_AROUND:
        return False
    away_mm = depth_mm(~dense, (Z_WEIGHT * tissue.voxel_mm, tissue.voxel_mm, tissue.voxel_mm))
    body = dense | (tissue.own & (tissue.smooth_hu >= BODY_HU))
    shell_mm, outline_mm = (np.quantile(away_mm[part], ALL_BUT_STRAYS) for part in (body, tissue.own))
    return bool(shell_mm <= SHELL_MM and outline_mm <= OUTLINE_MM)


def _is_all_calcium(tissue: Tissue, contrast: bool, calcification: float) -> bool:
    scan = tissue.scan
    mask = mask_on(tissue.outline, scan.grid)
    peak = int(scan.hu[scan.grid.box_of(tissue.outline.grid)][mask.values].max())
    bright = tissue.hu >= np.clip(EDGE_OF_PEAK * peak, *CALCIUM_HU)
    dense = bright & tissue.inside
    # What goes on beyond the outline is an enhanced vessel, or a rib.
    if not dense.any() or (pieces_with(bright, dense) & tissue.beyond).any() or not _fills_the_nodule(tissue, dense):
        return False
    width_mm = np.cbrt(6 / np.pi * dense.sum() * tissue.grid.voxel_mm3)
    if CLIPPED_PEAK_HU <= peak <= scan.hu.max() <= WINDOW_MAX_HU:
        # A clipped cube hides the true peak, so the body must be small, and HSNet must not object.
        return bool(not contrast and width_mm <= CLIPPED_WIDTH_MM and calcification >= CLIPPED_CALCIFICATION)
    on_a_vessel = (pieces_with((tissue.hu >= VESSEL_HU) & ~tissue.wall, dense) & tissue.beyond).any()
    needed = max(PEAK_HU) if contrast or on_a_vessel else np.interp(width_mm, WIDTHS_MM, PEAK_HU)
    noise = _noise_hu(scan)
    overshoot = OVERSHOOT_PER_NOISE * max(noise - SOFT_KERNEL_NOISE_HU, 0)
    is_dense_within = interior_hu(tissue) >= np.interp(width_mm, WIDTHS_MM, INTERIOR_HU) + overshoot
    return bool(is_dense_within and peak >= needed + NOISE_DEVIATIONS * noise)


def measured_flags(tissue: Tissue, contrast: bool, calcification: float) -> list[MeasuredFlag]:
    """Only what is beyond doubt. `contrast` is by the header or the aorta; `calcification` is HSNet's score."""
    interior = interior_hu(tissue)
    if interior >= min(INTERIOR_HU) and _is_all_calcium(tissue, contrast, calcification):
        return ["calc_complete"]
    return ["fat"] if FAT_HU[0] <= interior <= FAT_HU[1] and _is_all_fat(tissue) else []
