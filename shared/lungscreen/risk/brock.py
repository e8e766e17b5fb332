"""The Brock (PanCan) full model with spiculation: McWilliams et al., NEJM 2013."""

import math

from lungscreen.records import Interval
from lungscreen.risk.screens import RiskNodule, Screen

UNKNOWN_AGE = (50, 80)  # the ages at which people are screened
UNKNOWN_SIZE_MM = (4.0, 30.0)
TYPE_TERMS = {"solid": 0.0, "part_solid": 0.3770, "non_solid": -0.1276}


def _yes_no(fact: bool | None, weight: float) -> tuple[float, ...]:
    return (0.0, weight) if fact is None else (weight * fact,)


def brock(screen: Screen, nodule: RiskNodule) -> Interval:
    """The probability that the nodule is cancer; each unknown fact widens it to a span."""
    ages = UNKNOWN_AGE if screen.age is None else (screen.age,)
    sizes = (nodule.long_mm,) if nodule.long_mm else UNKNOWN_SIZE_MM
    terms = [
        (-6.7892 - 0.0824 * (len(screen.nodules) - 4),),
        tuple(0.0287 * (age - 62) for age in ages),
        tuple(-5.3854 * ((size / 10) ** -0.5 - 1.58113883) for size in sizes),
        (TYPE_TERMS[nodule.type],) if nodule.type else tuple(TYPE_TERMS.values()),
        _yes_no(screen.female, 0.6011),
        _yes_no(screen.family_history, 0.2961),
        _yes_no(screen.emphysema, 0.2953),
        _yes_no(nodule.in_upper_lobe, 0.6581),
        _yes_no(nodule.margin and nodule.margin == "spiculated", 0.7729),
    ]
    low, high = (1 / (1 + math.exp(-max(sum(map(end, terms)), -50))) for end in (min, max))
    return Interval(low=round(low, 6), high=round(high, 6))


def highest(spans: list[Interval]) -> Interval | None:
    return Interval(low=max(span.low for span in spans), high=max(span.high for span in spans)) if spans else None
