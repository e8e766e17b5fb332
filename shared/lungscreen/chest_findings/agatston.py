"""Agatston's score of calcified lesions, on slabs of about 3 mm."""

import numpy as np
from scipy import ndimage

from lungscreen.chest_findings.slabs import slabs_of, smoothed
from lungscreen.errors import InputError
from lungscreen.imaging.volume import Box, Grid, Image, Point, Volume, as_point
from lungscreen.records import CalciumLesion

SLAB_MM = 3.0
CALCIUM_HU = 130
WEIGHTS_FROM_HU = (CALCIUM_HU, 200, 300, 400)
MIN_ISLAND_MM2 = 1.0
MAX_LESION_MM3 = 4000  # more than a whole artery holds
CLICK_REACH_MM = 3.0
CLICK_FIELD_MM = 140.0

IN_PLANE = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))
IN_SPACE = IN_PLANE | ndimage.generate_binary_structure(3, 1)


def label_lesions(slabs: Image) -> np.ndarray:
    """A number for each connected body of calcium. Islands under 1 mm² in their slab are noise."""
    dense = slabs.values >= CALCIUM_HU
    islands = ndimage.label(dense, IN_PLANE)[0][dense]
    pixel_mm2 = slabs.grid.spacing_mm[0] * slabs.grid.spacing_mm[1]
    dense[dense] = (np.bincount(islands) * pixel_mm2 >= MIN_ISLAND_MM2)[islands]
    return np.asarray(ndimage.label(dense, IN_SPACE)[0])


def score_lesion(slabs: Image, mask: np.ndarray) -> CalciumLesion:
    """Each island scores its area in mm² times the weight of its peak, scaled to slabs of 3 mm."""
    grid = slabs.grid
    islands = ndimage.label(mask, IN_PLANE)[0][mask]
    hu = slabs.values[mask]
    peaks = np.zeros(islands.max() + 1)
    np.maximum.at(peaks, islands, hu)
    weights = np.searchsorted(WEIGHTS_FROM_HU, peaks, side="right")
    voxels = np.argwhere(mask)
    lowest = grid.to_mm(voxels.min(axis=0) - 0.5)
    highest = grid.to_mm(voxels.max(axis=0) + 0.5)
    return CalciumLesion(
        number=0,
        center_mm=as_point(grid.to_mm(voxels[hu.argmax()]).round(1)),
        box_mm=(as_point(lowest.round(1)), as_point(highest.round(1))),
        agatston=round(float(weights[islands].sum()) * grid.voxel_mm3 / SLAB_MM, 1),
        volume_mm3=round(len(hu) * grid.voxel_mm3, 1),
        peak_hu=round(float(hu.max())),
    )


def _field(grid: Grid, center_mm: Point, width_mm: float) -> Box:
    return grid.box_of(Grid.around(center_mm, 1, width_mm))


def lesion_at(volume: Volume, point_mm: Point, smoothing_mm: float) -> CalciumLesion:
    """The calcium at a reader's click, or within 3 mm of it."""
    if not volume.grid.contains(point_mm):
        raise InputError("that point lies outside the chest; positions are patient LPS in mm")
    slabs = smoothed(slabs_of(volume, SLAB_MM, _field(volume.grid, point_mm, CLICK_FIELD_MM)), smoothing_mm)
    labels = Image(label_lesions(slabs), slabs.grid)
    near = labels.cropped(_field(slabs.grid, point_mm, 2 * CLICK_REACH_MM))
    voxels = np.argwhere(near.values)
    if not len(voxels):
        raise InputError(f"there is no calcium at that point: nothing of 1 mm² reaches {CALCIUM_HU} HU")
    nearest = voxels[np.linalg.norm(near.grid.to_mm(voxels) - point_mm, axis=1).argmin()]
    lesion = score_lesion(slabs, labels.values == near.values[*nearest])
    if lesion.volume_mm3 > MAX_LESION_MM3:
        raise InputError("what lies at that point is too large for a coronary artery: it is bone, or joined to it")
    return lesion.changed(source="reader")
