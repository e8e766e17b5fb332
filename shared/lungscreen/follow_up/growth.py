"""Checking growth against the images, since an outline can spill, in either exam, into what was there all along."""

import numpy as np

from lungscreen.follow_up.subtraction import subtract
from lungscreen.imaging.volume import Volume
from lungscreen.inference.backend import Backend
from lungscreen.nodules.assessing import measure_sizes
from lungscreen.nodules.outlining import outline_nodule
from lungscreen.nodules.views import NoduleView
from lungscreen.records import GrowthCheck, Nodule


def with_growth_checked(
    nodule: Nodule, view: NoduleView, prior: Volume, place_mm: np.ndarray, backend: Backend
) -> Nodule:
    """Outline the prior with today's model, from today's centre and zoom, and subtract it. No size changes."""
    if not nodule.history or not prior.grid.contains(place_mm):
        return nodule
    subtraction = subtract(view, prior, place_mm)
    # A user's mask has no zoom to share, and is measured otherwise than our outlines are.
    sizes = None
    if nodule.source != "mask":
        outline = outline_nodule(prior, subtraction.place_mm, backend, view.outline.grid.spacing_mm[0])
        sizes = measure_sizes(outline, nodule.source, backend)[0]
    return nodule.changed(growth_check=GrowthCheck(prior=sizes, new_tissue=round(subtraction.absent, 2)))
