"""Parting a mask of both lungs into the right and the left."""

import numpy as np
from scipy import ndimage

from lungscreen.anatomy.organs import Organ
from lungscreen.imaging.morphology import erode, spread
from lungscreen.records import Side

RIGHT = Organ.RIGHT_LUNG.value
LEFT = Organ.LEFT_LUNG.value
SIDE_NAMES: dict[int, Side] = {RIGHT: "right", LEFT: "left"}
VOXEL_MM = 2.0


def split_sides(lungs: np.ndarray, body_center: float) -> np.ndarray:
    """Label each voxel RIGHT or LEFT, parting lungs that touch where they are thinnest."""
    midline = _midline(lungs, body_center)
    on_left = np.broadcast_to(np.arange(lungs.shape[2]) > midline, lungs.shape)
    by_plane = np.where(on_left, np.uint8(LEFT), np.uint8(RIGHT))
    cores = lungs
    for _ in range(6):
        cores = erode(cores, 1)
        labels, count = ndimage.label(cores)
        members = labels[cores]
        sizes = np.bincount(members, minlength=count + 1)
        left_share = np.bincount(members, on_left[cores], count + 1) / np.maximum(sizes, 1)
        large = sizes > 0.02 * members.size
        if (np.abs(left_share[large] - 0.5) > 0.25).all():
            seeds = (np.where(left_share > 0.5, LEFT, RIGHT) * large).astype(np.uint8)[labels]
            break
    else:
        seeds = by_plane * cores
    sides = spread(seeds, lungs)
    return np.where(lungs & (sides == 0), by_plane, sides)


def _midline(lungs: np.ndarray, body_center: float) -> float:
    """The sagittal plane near the body's centre with the least lung in it."""
    profile = ndimage.uniform_filter1d(lungs.sum(axis=(0, 1)).astype(float), 5)
    distance = np.abs(np.arange(profile.size) - body_center)
    near = distance <= max(40 / VOXEL_MM, distance.min())
    return float(np.where(near, profile + distance, np.inf).argmin())
