"""Subtracting one exam from another about a nodule. Vessels and chest wall are in both, so they cancel."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungscreen.imaging.morphology import dilate
from lungscreen.imaging.resampling import WINDOW_MAX_HU, resample, resample_probability
from lungscreen.imaging.volume import Grid, Image, Volume, bounding_box
from lungscreen.nodules.outlining import centroid
from lungscreen.nodules.views import NoduleView

VOXELS = 32
FINEST_VOXEL_MM = 0.75
SEARCH_VOXELS = 2
RIM_VOXELS = 1
SMOOTHING_MM = 0.6
BLUR_PER_SLICE = 0.5  # of a slice and the interpolation between slices, as a Gaussian's width


@dataclass(frozen=True, eq=False)
class Subtraction:
    absent: float  # the share of the nodule's tissue that the other exam lacks
    place_mm: np.ndarray  # of the nodule's centre in the other exam


def _evened(volume: Volume, grid: Grid, slice_mm: float) -> np.ndarray:
    """As if cut in slices that thick, with a soft kernel, so that only tissue differs between the exams."""
    hu = np.minimum(resample(Image(volume.hu, volume.grid), grid), WINDOW_MAX_HU)
    along_z = BLUR_PER_SLICE * np.sqrt(slice_mm**2 - volume.spacing_mm[2] ** 2)
    return np.asarray(ndimage.gaussian_filter(hu, np.divide((along_z, SMOOTHING_MM, SMOOTHING_MM), grid.spacing_mm[0])))


def subtract(view: NoduleView, other: Volume, place_mm: np.ndarray) -> Subtraction:
    """`place_mm` is where registration puts the nodule in the other exam."""
    width_mm = view.outline.grid.cropped(bounding_box(view.outline.values >= 0.5)).extent_mm.max()
    voxel_mm = max(2 * width_mm / VOXELS, FINEST_VOXEL_MM)
    grid = Grid.around(centroid(view.outline), VOXELS, voxel_mm)
    slice_mm = max(view.surroundings.spacing_mm[2], other.spacing_mm[2])
    here = _evened(view.surroundings, grid, slice_mm)
    there = _evened(other, Grid.around(place_mm, VOXELS + 2 * SEARCH_VOXELS, voxel_mm), slice_mm)
    probability = resample_probability(view.outline, grid)
    inside = probability >= min(0.5, probability.max())
    near = dilate(inside, RIM_VOXELS)

    def difference(shift: tuple[int, ...]) -> np.ndarray:
        return np.asarray(here - there[tuple(slice(start, start + VOXELS) for start in shift)])

    # Aligned on the surroundings alone, which the nodule's fate does not change.
    shifts = itertools.product(range(2 * SEARCH_VOXELS + 1), repeat=3)
    best = min(shifts, key=lambda shift: float(difference(shift)[~near].var()))
    left = difference(best)
    absent = (left[near] - np.median(left[~near])).sum()
    whole = (here[inside] - np.quantile(here[~near], 0.25)).sum()
    return Subtraction(float(absent / max(whole, 1.0)), place_mm + (np.array(best[::-1]) - SEARCH_VOXELS) * voxel_mm)
