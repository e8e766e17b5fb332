"""What the ANN has to beat: Lung-RADS and Brock, from what the trial recorded of each screen."""

from collections.abc import Sequence

import numpy as np

from lungscreen.guidelines.lung_rads.findings import Finding, Prior, Size
from lungscreen.guidelines.lung_rads.rules import categorise
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Category
from lungscreen.records.sizes import mean_tenths
from lungscreen.risk.brock import brock
from lungscreen.risk.screens import TYPICAL_MM, RiskNodule, Screen

SMALL_CORE = Size(1)  # the trial recorded no cores
SMALLER_A_YEAR_AGO = Prior(Size(0), Size(0), 12, None)  # nor by how much a nodule grew


def _category(nodule: RiskNodule) -> Category:
    long_mm = nodule.long_mm or TYPICAL_MM
    size = Size(mean_tenths(long_mm, nodule.short_mm or long_mm))
    kind = nodule.type or "solid"
    core = min(SMALL_CORE, size, key=lambda each: each.tenths)
    if nodule.is_new:
        finding = Finding(kind, size, core, "new")
    elif nodule.grew or nodule.denser:
        finding = Finding(kind, size, core, "existing", SMALLER_A_YEAR_AGO)
    elif nodule.is_unchanged:
        return Category.BENIGN  # a year is time enough for every step down
    else:
        finding = Finding(kind, size, core)
    return categorise(finding, Policy()).category


def lung_rads_ranks(screens: Sequence[Screen]) -> np.ndarray:
    """With the follow-up rules for each nodule that was compared, and the baseline's size rules for the rest."""
    return np.array([max((_category(n).rank for n in screen.nodules), default=0) for screen in screens])


def brock_risks(screens: Sequence[Screen]) -> np.ndarray:
    return np.array([max((brock(screen, n).low for n in screen.nodules), default=0.0) for screen in screens])
