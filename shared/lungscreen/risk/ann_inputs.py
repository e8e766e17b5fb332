"""The ANN's inputs: the same for training, for tables and for scans. Each is scaled to about 0 to 2."""

import math
from collections.abc import Iterable, Sequence

from lungscreen.risk.screens import MIN_RECORDED_MM, RiskNodule, Screen

PAPER_INPUTS = ("age", "female", "nodules", "lobes", "solid_size", "part_solid_size", "non_solid_size")
LARGEST_INPUTS = ("long_axis", "short_axis", "spiculated", "poorly_defined", "upper_lobe")
SIZE_INPUTS = ("spiculated_size", "upper_lobe_size")
ROUND_INPUTS = ("screened_before", "previous_size", "change", "new_in_lobe_size", "growth", "unchanged")
COMPARISON_INPUTS = ("compared", "new_size", "grown_size", "denser_size", "unchanged_size", "unsettled_size")
INPUTS = (*PAPER_INPUTS, *LARGEST_INPUTS, *SIZE_INPUTS, *ROUND_INPUTS, *COMPARISON_INPUTS)
TRAINED_AGES = (50, 80)
MAX_COUNT = 12


def _scaled(mm: float) -> float:
    return math.log1p(mm / 4)


def _recorded(nodules: Iterable[RiskNodule]) -> list[RiskNodule]:
    return [nodule for nodule in nodules if nodule.bounded_long_mm >= MIN_RECORDED_MM]


def _largest_mm(nodules: Iterable[RiskNodule]) -> float:
    return max((nodule.mean_mm for nodule in nodules), default=0.0)


def _size(nodules: Iterable[RiskNodule]) -> float:
    return _scaled(_largest_mm(nodules))


def _paper_inputs(nodules: Sequence[RiskNodule], age: float, female: bool) -> list[float]:
    youngest, oldest = TRAINED_AGES
    return [
        (min(max(age, youngest), oldest) - 62) / 10,
        female,
        math.log1p(min(len(nodules), MAX_COUNT)),
        len({nodule.lobe for nodule in nodules}) / 3,
        _size(nodule for nodule in nodules if nodule.type in ("solid", None)),
        _size(nodule for nodule in nodules if nodule.type == "part_solid"),
        _size(nodule for nodule in nodules if nodule.type == "non_solid"),
    ]


def _largest_inputs(nodules: Sequence[RiskNodule]) -> list[float]:
    def described(nodule: RiskNodule) -> list[float]:
        return [
            _scaled(nodule.bounded_long_mm),
            _scaled(2 * nodule.mean_mm - nodule.bounded_long_mm),
            nodule.margin == "spiculated",
            nodule.margin == "poorly_defined",
            bool(nodule.in_upper_lobe),
        ]

    # Of equal sizes the more suspicious counts, so the order of the nodules does not matter.
    largest_mm = _largest_mm(nodules)
    largest = (nodule for nodule in nodules if nodule.mean_mm == largest_mm)
    return max(map(described, largest), default=[0.0] * len(LARGEST_INPUTS))


def _round_inputs(nodules: Sequence[RiskNodule], previous: Sequence[RiskNodule]) -> list[float]:
    """The trial did not track nodules, so rounds are compared lobe by lobe."""
    pairs = [(n.mean_mm, _largest_mm(old for old in previous if old.lobe == n.lobe)) for n in nodules]
    new_mm = max((now for now, before in pairs if not before), default=0.0)
    growth = max((math.log(now / before) for now, before in pairs if before), default=0.0)
    return [
        True,
        _size(previous),
        _size(nodules) - _size(previous),
        _scaled(new_mm),
        2 * min(max(growth, 0), 1),
        bool(pairs) and not new_mm and growth <= 0.05,
    ]


def _comparison_inputs(nodules: Sequence[RiskNodule]) -> list[float]:
    return [
        any(nodule.was_compared for nodule in nodules),
        _size(nodule for nodule in nodules if nodule.is_new),
        _size(nodule for nodule in nodules if nodule.grew),
        _size(nodule for nodule in nodules if nodule.denser),
        _size(nodule for nodule in nodules if nodule.is_unchanged),
        _size(nodule for nodule in nodules if not nodule.is_unchanged),
    ]


def ann_inputs(screen: Screen, age: float, female: bool) -> list[float]:
    """In the order of INPUTS."""
    nodules = _recorded(screen.nodules)
    is_first = screen.previous is None
    return [
        *_paper_inputs(nodules, age, female),
        *_largest_inputs(nodules),
        _size(nodule for nodule in nodules if nodule.margin == "spiculated"),
        _size(nodule for nodule in nodules if nodule.in_upper_lobe),
        *([0.0] * len(ROUND_INPUTS) if is_first else _round_inputs(nodules, _recorded(screen.previous or ()))),
        *_comparison_inputs(nodules),
    ]
