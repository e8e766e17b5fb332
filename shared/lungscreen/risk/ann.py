"""The ANN's inputs, and its one-year risk averaged over unknown facts."""

import math
from collections.abc import Sequence

import numpy as np

from lungscreen.inference.backend import Backend
from lungscreen.risk.screens import MIN_RECORDED_MM, RiskNodule, Screen
from lungscreen.risk.site_ann import SITE_INPUTS, site_inputs

PAPER_INPUTS = ("age", "female", "nodules", "lobes", "solid_size", "part_solid_size", "non_solid_size")
INPUTS = (
    *PAPER_INPUTS,
    *("long_axis", "short_axis", "spiculated", "poorly_defined", "upper_lobe", "spiculated_size", "upper_lobe_size"),
    *("screened_before", "previous_size", "change", "new_size", "growth", "unchanged"),
)
# In NLST's people: the middle of each fifth by age, and the share of women.
TYPICAL_AGES = (56, 59, 61, 65, 70)
FEMALE_SHARE = 0.41
TRAINED_AGES = (50, 80)


def _scaled(mm: float) -> float:
    return math.log1p(mm / 4)


def _recorded(nodules: Sequence[RiskNodule]) -> list[RiskNodule]:
    return [nodule for nodule in nodules if nodule.bounded_long_mm >= MIN_RECORDED_MM]


def _largest(nodules: Sequence[RiskNodule]) -> float:
    return max((nodule.mean_mm for nodule in nodules), default=0.0)


def _history(nodules: list[RiskNodule], previous: list[RiskNodule]) -> list[float]:
    """The trial did not track nodules, so rounds are compared lobe by lobe."""
    pairs = [(n.mean_mm, _largest([old for old in previous if old.lobe == n.lobe])) for n in nodules]
    new = max((now for now, before in pairs if not before), default=0.0)
    growth = max((math.log(now / before) for now, before in pairs if before), default=0.0)
    unchanged = bool(pairs) and not new and growth <= 0.05
    before = _scaled(_largest(previous))
    return [1.0, before, _scaled(_largest(nodules)) - before, _scaled(new), 2 * min(max(growth, 0), 1), unchanged]


def ann_inputs(screen: Screen, age: float, female: bool) -> list[float]:
    """In the order of INPUTS, each scaled to about 0 to 2."""
    nodules = _recorded(screen.nodules)
    values = [(min(max(age, TRAINED_AGES[0]), TRAINED_AGES[1]) - 62) / 10, float(female)]
    values += [math.log1p(min(len(nodules), 12)), len({nodule.lobe for nodule in nodules}) / 3]
    for kind in ("solid", "part_solid", "non_solid"):
        values.append(_scaled(_largest([nodule for nodule in nodules if (nodule.type or "solid") == kind])))
    if nodules:
        lead = max(nodules, key=lambda nodule: (nodule.mean_mm, repr(nodule)))
        values += [_scaled(lead.bounded_long_mm), _scaled(2 * lead.mean_mm - lead.bounded_long_mm)]
        values += [lead.margin == "spiculated", lead.margin == "poorly_defined", lead.location in ("RUL", "LUL")]
    else:
        values += [0.0] * 5
    values.append(_scaled(_largest([nodule for nodule in nodules if nodule.margin == "spiculated"])))
    values.append(_scaled(_largest([nodule for nodule in nodules if nodule.location in ("RUL", "LUL")])))
    return values + ([0.0] * 6 if screen.previous is None else _history(nodules, _recorded(screen.previous)))


def uses_site_inputs(backend: Backend) -> bool:
    return backend.served("ann").input_shape == (len(SITE_INPUTS),)


def ann_risks(screens: Sequence[Screen], backend: Backend) -> np.ndarray:
    inputs = site_inputs if uses_site_inputs(backend) else ann_inputs
    rows, owners, weights = [], [], []
    for index, screen in enumerate(screens):
        ages = TYPICAL_AGES if screen.age is None else (screen.age,)
        sexes = {True: FEMALE_SHARE, False: 1 - FEMALE_SHARE} if screen.female is None else {screen.female: 1.0}
        for age in ages:
            for female, share in sexes.items():
                rows.append(inputs(screen, age, female))
                owners.append(index)
                weights.append(share / len(ages))
    risks = backend.infer("ann", np.array(rows, np.float32))[:, 0]
    return np.bincount(np.array(owners, int), risks * weights, len(screens))
