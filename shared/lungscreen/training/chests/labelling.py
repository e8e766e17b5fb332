"""Rules that label the anatomy of a whole scan, for the network to learn from.

They hold on chests that are aerated but for their marked lesions.
"""

import numpy as np
from scipy import ndimage

from lungscreen.anatomy.organs import LUNGS, Organ
from lungscreen.anatomy.sides import VOXEL_MM, split_sides
from lungscreen.errors import InputError
from lungscreen.imaging.morphology import close, dilate, enclosed, erode, spread
from lungscreen.imaging.resampling import window
from lungscreen.imaging.volume import bounding_box

AERATED_HU = -480
LUNG_CORE_HU = -650  # the diaphragm is brighter than this even on thick slices, so it parts lung from bowel
AIRWAY_HU = -930
BLOOD_HU = -20
BONE_HU = 170
MIN_LUNG_ML = 300
PLEURAL_CLOSING = 4  # voxels; takes in the vessels, but not the hila or a rib's cartilage
TRACHEA_AREA_MM2 = (60, 800)
IN_PLANE = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))


def _largest(mask: np.ndarray) -> np.ndarray:
    labels, _ = ndimage.label(mask)
    return mask & (labels == np.bincount(labels[mask], minlength=1).argmax())


def _opened(mask: np.ndarray, radius: int) -> np.ndarray:
    return dilate(erode(mask, radius), radius) & mask


def _body(windowed: np.ndarray) -> np.ndarray:
    tissue = windowed >= window(AERATED_HU)
    # Eroding drops the couch's shell, blankets and cables.
    return ndimage.binary_fill_holes(dilate(_largest(erode(tissue, 2)), 3) & tissue, IN_PLANE)


def _aerated_lung(windowed: np.ndarray, body: np.ndarray) -> np.ndarray:
    """The large pockets of air in the body; each pocket takes the air that it reaches first."""
    pockets, _ = ndimage.label(erode(body & (windowed < window(LUNG_CORE_HU)), 1))
    is_lung = np.bincount(pockets.ravel()) * VOXEL_MM**3 >= MIN_LUNG_ML * 1000
    if not is_lung[1:].any():
        raise InputError("no lungs are in view")
    lung = (pockets > 0) & is_lung[pockets]
    # A small pocket amid the lung is a piece of it; only those beneath it are bowel.
    beneath = (pockets > 0) & ~np.logical_or.accumulate(dilate(lung, 1), axis=0)
    beneath[round(ndimage.center_of_mass(lung)[0]) :] = False
    is_bowel = np.bincount(pockets[beneath], minlength=len(is_lung)) > np.bincount(pockets.ravel()) / 2
    is_bowel &= np.bincount(pockets.ravel()) > 100
    seeds = lung + 2 * (is_bowel & ~is_lung)[pockets]
    return spread(seeds, body & (windowed < window(AERATED_HU))) == 1


def _airways(aerated: np.ndarray, windowed: np.ndarray) -> np.ndarray:
    """Free air reached from a small, central, round spot high in the chest."""
    lumen = aerated & (windowed < window(AIRWAY_HU))
    seeds = np.zeros_like(aerated)
    levels, _, across = bounding_box(aerated)
    for z in range((levels.start + 2 * levels.stop) // 3, levels.stop):
        labels, _ = ndimage.label(aerated[z])
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            spot = labels[rows, columns] == label
            central = abs(columns.start + columns.stop - across.start - across.stop) / 2 * VOXEL_MM < 25
            sized = TRACHEA_AREA_MM2[0] < spot.sum() * VOXEL_MM**2 < TRACHEA_AREA_MM2[1]
            if central and sized and spot.mean() > 0.6 and lumen[z, rows, columns][spot].mean() > 0.3:
                seeds[z, rows, columns] |= spot
    # No airway is 32 mm wide, so whatever is must be lung, however dark.
    bulk = dilate(erode(aerated, 1) & dilate(erode(close(aerated, 1), 8), 7), 1)
    return dilate(spread(seeds & lumen, _opened(lumen, 1) & ~bulk, steps=45) > 0, 2) & aerated & ~bulk


def _cavities(lungs: np.ndarray) -> np.ndarray:
    across = bounding_box(lungs)[2]
    sides = split_sides(lungs, (across.start + across.stop) / 2)
    for side in LUNGS:
        lung = _largest(close(sides == side, 1))
        sides[(sides == side) & ~lung] = 0
        sides[ndimage.binary_fill_holes(close(lung, PLEURAL_CLOSING)) & (sides == 0)] = side
    return sides


def _below_the_diaphragm(lungs: np.ndarray) -> np.ndarray:
    """The lungs' undersides give the domes, which are carried smoothly across the middle."""
    shadow = np.asarray(lungs.any(axis=0))
    floor = np.asarray(lungs.argmax(axis=0), np.float32)
    levels = bounding_box(lungs)[0]
    # Where lung overhangs the heart, its underside is steep or high, and is no diaphragm.
    slope = np.hypot(*np.gradient(ndimage.gaussian_filter(floor, 1)))
    dome = ndimage.binary_erosion(shadow, iterations=2) & (slope < 1.2)
    dome &= floor < levels.start + 0.5 * (levels.stop - levels.start)
    middle = round(ndimage.center_of_mass(shadow)[1])
    if dome[:, middle:].any():  # the lingula lies flat on the heart, well above the left dome
        dome[:, middle:] &= floor[:, middle:] < np.median(floor[:, middle:][dome[:, middle:]]) + 9
    weight = ndimage.gaussian_filter(dome.astype(np.float32), 10, truncate=8) + 1e-20
    smooth = ndimage.gaussian_filter(floor * dome, 10, truncate=8) / weight
    height = np.where(shadow & (floor < smooth + 6), floor, smooth)
    cage = enclosed(enclosed(shadow[None], 2), 1)[0]
    return cage & (np.arange(len(lungs))[:, None, None] < height)


def _spine(bright: np.ndarray, lungs: np.ndarray) -> np.ndarray:
    """A column behind the middle of the lungs, in which anything dense is vertebra."""
    column = np.zeros_like(lungs)
    _, rows, across = bounding_box(lungs)
    middle = (across.start + across.stop) // 2
    back = slice((rows.start + rows.stop) // 2 + 8, None), slice(middle - 14, middle + 15)
    y, x = np.meshgrid(*map(np.arange, lungs.shape[1:]), indexing="ij")
    weights = ndimage.uniform_filter1d(bright[:, *back].astype(np.float32), 21, axis=0) + 1e-6
    for z, weight in enumerate(weights):
        center = np.average(y[back], weights=weight), np.average(x[back], weights=weight)
        column[z] = np.hypot((y - center[0]) / 19, (x - center[1]) / 11) < 1
    return column


def label_anatomy(windowed: np.ndarray, lesions: np.ndarray) -> np.ndarray:
    """An Organ for each voxel of a scan at 2 mm, given the mask of its lesions."""
    body = _body(windowed)
    aerated = _aerated_lung(windowed, body)
    airways = _airways(aerated, windowed)
    sides = _cavities(aerated & ~airways | lesions)
    lungs = sides > 0
    abdomen = _below_the_diaphragm(lungs)

    smooth = ndimage.uniform_filter(windowed.astype(np.float32), 3)
    bright = body & ~lungs & (windowed > window(BONE_HU))
    spine = _spine(bright, lungs)
    near_lungs = ndimage.maximum_filter1d(lungs, 15, axis=1)
    mediastinum = enclosed(near_lungs, 2) & enclosed(np.asarray(lungs.any(axis=2, keepdims=True)), 1)
    blood = mediastinum & ~lungs & ~abdomen & ~spine & (smooth > window(BLOOD_HU))
    heart = dilate(_largest(_opened(blood, 3)), 1) & ~spine
    bone = close(bright & ~dilate(heart, 2) & (spine | ~(erode(abdomen, 2) | erode(mediastinum, 3))), 2)

    labels = np.where(body, Organ.BODY, Organ.OUTSIDE).astype(np.uint8)
    for organ, mask in (
        (Organ.ABDOMEN, abdomen),
        (Organ.HEART, heart),
        (Organ.BONE, bone),
        (Organ.AIRWAY, airways),
    ):
        labels[mask & body] = organ
    return np.where(lungs & ~airways, sides, labels)
