"""The ANN's inputs, and its one-year risk averaged over unknown facts."""

import math
from collections.abc import Sequence

import numpy as np

from lungscreen.inference.backend import Backend
from lungscreen.risk.screens import MIN_RECORDED_MM, RiskNodule, Screen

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
TYPICAL_MM = 6.0
LARGEST_MM = 60.0


def _long(nodule: RiskNodule) -> float:
    return min(nodule.long_mm or TYPICAL_MM, LARGEST_MM)


def _mean(nodule: RiskNodule) -> float:
    return (_long(nodule) + min(nodule.short_mm or math.inf, _long(nodule))) / 2


def _scaled(mm: float) -> float:
    return math.log1p(mm / 4)


def _lobe(nodule: RiskNodule) -> str | None:
    return "LUL" if nodule.location == "lingula" else nodule.location


def _recorded(nodules: Sequence[RiskNodule]) -> list[RiskNodule]:
    return [nodule for nodule in nodules if _long(nodule) >= MIN_RECORDED_MM]


def _largest(nodules: Sequence[RiskNodule]) -> float:
    return max(map(_mean, nodules), default=0.0)


def _history(nodules: list[RiskNodule], previous: list[RiskNodule]) -> list[float]:
    """The trial did not track nodules, so rounds are compared lobe by lobe."""
    pairs = [(_mean(n), _largest([old for old in previous if _lobe(old) == _lobe(n)])) for n in nodules]
    new = max((now for now, before in pairs if not before), default=0.0)
    growth = max((math.log(now / before) for now, before in pairs if before), default=0.0)
    unchanged = bool(pairs) and not new and growth <= 0.05
    before = _scaled(_largest(previous))
    return [1.0, before, _scaled(_largest(nodules)) - before, _scaled(new), 2 * min(max(growth, 0), 1), unchanged]


def ann_inputs(screen: Screen, age: float, female: bool) -> list[float]:
    """In the order of INPUTS, each scaled to about 0 to 2."""
    nodules = _recorded(screen.nodules)
    values = [(min(max(age, TRAINED_AGES[0]), TRAINED_AGES[1]) - 62) / 10, float(female)]
    values += [math.log1p(min(len(nodules), 12)), len({_lobe(nodule) for nodule in nodules}) / 3]
    for kind in ("solid", "part_solid", "non_solid"):
        values.append(_scaled(_largest([nodule for nodule in nodules if (nodule.type or "solid") == kind])))
    if nodules:
        lead = max(nodules, key=lambda nodule: (_mean(nodule), repr(nodule)))
        values += [_scaled(_long(lead)), _scaled(2 * _mean(lead) - _long(lead))]
        values += [lead.margin == "spiculated", lead.margin == "poorly_defined", lead.location in ("RUL", "LUL")]
    else:
        values += [0.0] * 5
    values.append(_scaled(_largest([nodule for nodule in nodules if nodule.margin == "spiculated"])))
    values.append(_scaled(_largest([nodule for nodule in nodules if nodule.location in ("RUL", "LUL")])))
    return values + ([0.0] * 6 if screen.previous is None else _history(nodules, _recorded(screen.previous)))


def ann_risks(screens: Sequence[Screen], backend: Backend) -> np.ndarray:
    rows, owners, weights = [], [], []
    for index, screen in enumerate(screens):
        ages = TYPICAL_AGES if screen.age is None else (screen.age,)
        sexes = {True: FEMALE_SHARE, False: 1 - FEMALE_SHARE} if screen.female is None else {screen.female: 1.0}
        for age in ages:
            for female, share in sexes.items():
                rows.append(ann_inputs(screen, age, female))
                owners.append(index)
                weights.append(share / len(ages))
    risks = backend.infer("ann", np.array(rows, np.float32))[:, 0]
    return np.bincount(np.array(owners, int), risks * weights, len(screens))
