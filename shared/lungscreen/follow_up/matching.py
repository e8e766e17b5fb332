"""Pairing nodules by their places, once two exams are registered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lungscreen.follow_up.registration import Mapping
from lungscreen.nodules.imagery import Region
from lungscreen.records import Nodule, Point, Result

MATCH_WITHIN_MM = 5.0
MATCH_WITHIN_SIZES = 0.35  # this share of the nodule's own size is added
Spot = tuple[Point, float]  # a centre and a long axis, in mm


@dataclass(frozen=True, eq=False)
class OtherExam:
    """One of the patient's exams beside the prior. Its images are seldom needed, and may be gone."""

    result: Result
    region: Callable[[], Region | None]


def paired(these: Sequence[Spot], those: Sequence[Spot]) -> list[tuple[int, int]]:
    """The indices of the best one-to-one matches."""
    from scipy.optimize import linear_sum_assignment  # slow to load, and a first screen never needs it

    cost = np.ones((len(these), len(those)))
    for i, (here_mm, long_mm) in enumerate(these):
        for j, (there_mm, other_long_mm) in enumerate(those):
            reach_mm = MATCH_WITHIN_MM + MATCH_WITHIN_SIZES * max(long_mm, other_long_mm)
            cost[i, j] = min(np.linalg.norm(np.subtract(here_mm, there_mm)) / reach_mm, 1)
    return [(i, j) for i, j in zip(*linear_sum_assignment(cost), strict=True) if cost[i, j] < 1]


def spots_today(nodules: Sequence[Nodule], mapping: Mapping) -> list[Spot]:
    """Where another exam's nodules should lie in today's scan."""
    places = mapping.back(np.array([nodule.center_mm for nodule in nodules]).reshape(-1, 3)).round(2)
    return [(tuple(place.tolist()), nodule.long_mm) for nodule, place in zip(nodules, places, strict=True)]
