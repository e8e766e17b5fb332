"""Looking in one exam for a nodule that only the other lists. Almost any place has a vessel to mistake for it."""

import numpy as np

from lungscreen.follow_up.subtraction import subtract
from lungscreen.imaging.volume import Volume
from lungscreen.inference.backend import Backend
from lungscreen.nodules.finding import DEFAULT_MIN_SCORE, Found
from lungscreen.nodules.outlining import outline_nodule, voxel_for
from lungscreen.nodules.views import NoduleView
from lungscreen.records import EarlierNodule, Nodule
from lungscreen.records.sizes import GROWTH_TENTHS, tenths

# Shares of a nodule's tissue that the other exam lacks. Calling a nodule new raises its category, so that needs more.
GONE = 0.45
NEW = 0.65
SMALLEST_REMNANT = 0.6  # of the earlier long axis
NEW_IS_NO_MILDER_MM = 6.0  # below this, growth has the higher category, so a doubtful precursor counts


def is_still_there(found: Found, old: EarlierNodule, prior: Volume, today: Volume, backend: Backend) -> bool:
    """Whether a faint finding today is the earlier nodule: most of that nodule's tissue must remain."""
    if found.score >= DEFAULT_MIN_SCORE:
        return True
    then = old.history[-1]
    if found.long_mm < SMALLEST_REMNANT * then.long_mm:
        return False
    view = NoduleView.cut(prior, outline_nodule(prior, then.center_mm, backend, voxel_for(then.long_mm)))
    return subtract(view, today, np.array(old.expected_mm)).absent < GONE


def was_there(found: Found, nodule: Nodule, view: NoduleView, prior: Volume, place_mm: np.ndarray) -> bool:
    """Whether a faint finding in the prior is today's nodule. A vessel of its size would make a new one look stable."""
    has_grown = tenths(nodule.long_mm) - tenths(found.long_mm) > GROWTH_TENTHS
    if has_grown and (found.score >= DEFAULT_MIN_SCORE or nodule.mean_mm < NEW_IS_NO_MILDER_MM):
        return True
    return subtract(view, prior, place_mm).absent < NEW
