"""Checking a larger outline against the images, since an outline can also spill into what was there all along."""

import itertools

import numpy as np

from lungscreen.anatomy.morphology import dilate
from lungscreen.imaging.resampling import GREY_MAX_HU, resample, resample_share
from lungscreen.imaging.volume import Grid, Patch, Volume
from lungscreen.lung_rads.findings import GROWTH_TENTHS, tenths
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Nodule, Sizes

VOXELS = 32
SEARCH_VOXELS = 2
MIN_SHARE_SEEN = 0.35  # of the tissue that the outlines say was added


def _share_of_growth_seen(nodule: Nodule, view: NoduleView, prior: Volume, place_mm: np.ndarray) -> float:
    voxel_mm = max(2 * nodule.long_mm / VOXELS, 0.75)

    def cube(volume: Volume, center: np.ndarray, voxels: int) -> np.ndarray:
        return np.minimum(resample(Patch(volume.hu, volume.grid), Grid.around(center, voxels, voxel_mm)), GREY_MAX_HU)

    now, field = (
        cube(view.surroundings, np.array(nodule.center_mm), VOXELS),
        cube(prior, place_mm, VOXELS + 2 * SEARCH_VOXELS),
    )
    inside = resample_share(view.outline, Grid.around(nodule.center_mm, VOXELS, voxel_mm)) >= 0.5
    near = dilate(inside, 1)
    # Aligned on the surroundings alone, which growth does not change.
    shifts = itertools.product(range(2 * SEARCH_VOXELS + 1), repeat=3)
    differences = (now - field[z : z + VOXELS, y : y + VOXELS, x : x + VOXELS] for z, y, x in shifts)
    difference = min(differences, key=lambda candidate: float(candidate[~near].var()))
    added = (difference[near] - np.median(difference[~near])).sum()
    new_share = 1 - (nodule.history[-1].mean_mm / nodule.mean_mm) ** 3
    # What grows is the rim, so the dimmer half of the nodule gives the density of what was added.
    contrast = np.quantile(now[inside], 0.25) - np.quantile(now[~near], 0.25)
    return float(added / max(contrast * new_share * inside.sum(), 1.0))


def with_growth_checked(nodule: Nodule, view: NoduleView, prior: Volume, place_mm: np.ndarray) -> Nodule:
    """Where the outlines say growth and the images show no more tissue, the earlier size stands, with a note."""
    if not nodule.history or "size" in nodule.corrected or nodule.source == "mask" or nodule.form != "nodule":
        return nodule
    then = nodule.history[-1]
    if tenths(nodule.mean_mm) - tenths(then.mean_mm) <= GROWTH_TENTHS or not prior.grid.contains(place_mm):
        return nodule
    if _share_of_growth_seen(nodule, view, prior, place_mm) >= MIN_SHARE_SEEN:
        return nodule
    fields = set(Sizes.model_fields)
    return nodule.changed(as_outlined=Sizes(**nodule.model_dump(include=fields)), **then.model_dump(include=fields))
