"""Pieces of lung with a lesion, a vessel or a wall of known size, as a scanner would blur them."""

import numpy as np
from scipy import ndimage

from lungscreen import Volume
from lungscreen.imaging.volume import Grid, Image

FINE = Grid.around((0, 0, 0), 80, 0.7)
POINTS = FINE.to_mm(np.moveaxis(np.indices(FINE.shape), 0, -1)).astype(np.float32)


def ball(diameter_mm, center_mm=(0, 0, 0)):
    return np.linalg.norm(POINTS - center_mm, axis=-1) <= diameter_mm / 2


def tube(diameter_mm, direction):
    """Through the origin."""
    return np.linalg.norm(np.cross(POINTS, direction / np.linalg.norm(direction)), axis=-1) <= diameter_mm / 2


def wall(from_mm, radius_mm=90.0):
    """Beyond x = `from_mm`, curving about the lung as the ribs do."""
    return np.hypot(POINTS[..., 0] - from_mm + radius_mm, POINTS[..., 1]) >= radius_mm


def scanned(*parts, slices=2, noise_hu=25, sharp=False, seed=0):
    """Each part is a mask and its HU, painted over those before it. A slice is `slices` times 0.7 mm."""
    hu = np.full(FINE.shape, -850, np.float32)
    for mask, value in parts:
        hu[mask] = value
    count = FINE.shape[0] // slices
    hu = hu[: count * slices].reshape(count, slices, *FINE.shape[1:]).mean(axis=1)
    hu = ndimage.gaussian_filter(hu, (0.3, 0.7, 0.7))
    if sharp:
        hu += 1.5 * (hu - ndimage.gaussian_filter(hu, (0, 1.2, 1.2)))
    hu += np.random.default_rng(seed).normal(0, noise_hu, hu.shape)
    return Volume.from_array(hu, (0.7, 0.7, 0.7 * slices), FINE.to_mm([(slices - 1) / 2, 0, 0]))


def outline(diameter_mm):
    """As the outliner draws a ball: a little outside its edge."""
    return Image(np.clip(1 + diameter_mm / 2 - np.linalg.norm(POINTS, axis=-1), 0, 1), FINE)
