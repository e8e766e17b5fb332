"""Measuring noise where the body is even."""

import math

import numpy as np

from lungscreen.anatomy.organs import Organ
from lungscreen.imaging.morphology import erode
from lungscreen.imaging.resampling import resample_labels
from lungscreen.imaging.volume import Grid, Image, as_point

APART_MM = 4.0  # beyond the grain of CT noise
LOWER_QUARTILE_SIGMAS = 0.3186  # of a normal variable's absolute value


def soft_tissue(organs: Image) -> Image:
    """Less even than blood; for a scan in which the heart is not found."""
    return Image(erode(np.isin(organs.values, (Organ.HEART, Organ.ABDOMEN, Organ.BODY)), 2), organs.grid)


def noise_in(mask: Image, image: Image) -> float:
    """The standard deviation of an image's noise within a mask, which may be on another grid.

    Second differences along rows and columns cancel shading, and their lower quartile passes over edges.
    """
    image = image.cropped(image.grid.box_of(mask.grid))
    z, y, x = (math.ceil(APART_MM / mm) for mm in image.grid.spacing_mm[::-1])
    values = image.values[::z, ::y, ::x].astype(np.float32)
    grid = Grid(values.shape, as_point(np.multiply(image.grid.spacing_mm, (x, y, z))), image.grid.origin_mm)
    differences = np.diff(np.diff(values, 2, axis=2), 2, axis=1) / 6  # as noisy as one pixel
    inside = differences[resample_labels(mask, grid)[:, 1:-1, 1:-1]]
    return float(np.quantile(np.abs(inside), 0.25)) / LOWER_QUARTILE_SIGMAS if inside.size else 0.0
