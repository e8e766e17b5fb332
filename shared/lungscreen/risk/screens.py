"""One screening round as the risk models see it. None means unknown."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from lungscreen.records import Location, NoduleType

# The trial that the ANN learnt from recorded no smaller nodules.
MIN_RECORDED_MM = 4.0
TYPICAL_MM = 6.0
LARGEST_MM = 60.0


@dataclass(frozen=True)
class RiskNodule:
    long_mm: float | None
    short_mm: float | None = None
    type: NoduleType | None = None
    margin: Literal["smooth", "poorly_defined", "spiculated"] | None = None
    location: Location | None = None
    # From a comparison with earlier images.
    preexisting: bool | None = None
    grew: bool | None = None
    denser: bool | None = None

    @property
    def bounded_long_mm(self) -> float:
        return min(self.long_mm or TYPICAL_MM, LARGEST_MM)

    @property
    def mean_mm(self) -> float:
        return (self.bounded_long_mm + min(self.short_mm or math.inf, self.bounded_long_mm)) / 2

    @property
    def lobe(self) -> str | None:
        """The lingula is part of the left upper lobe, and a scan's lobe map does not tell them apart."""
        return "LUL" if self.location == "lingula" else self.location

    @property
    def in_upper_lobe(self) -> bool | None:
        return None if self.lobe is None else self.lobe in ("RUL", "LUL")

    @property
    def was_compared(self) -> bool:
        return any(finding is not None for finding in (self.preexisting, self.grew, self.denser))

    @property
    def is_new(self) -> bool:
        return self.preexisting is False

    @property
    def is_unchanged(self) -> bool:
        return self.grew is False and not self.denser and not self.is_new

    def without_comparison(self) -> Self:
        return replace(self, preexisting=None, grew=None, denser=None)


@dataclass(frozen=True)
class Screen:
    nodules: tuple[RiskNodule, ...]
    age: float | None = None
    female: bool | None = None
    family_history: bool | None = None
    emphysema: bool | None = None
    previous: tuple[RiskNodule, ...] | None = None  # the last round's nodules; None at a first screen
    more: Mapping[str, float] = field(default_factory=dict)  # facts that only a site's own ANN takes

    @property
    def missing(self) -> list[str]:
        facts = {
            "age": self.age,
            "sex": self.female,
            "family_history": self.family_history,
            "emphysema": self.emphysema,
        }
        return [name for name, value in facts.items() if value is None]

    def without_comparison(self) -> Self:
        """As a table gives it that has the rounds, and no word on each nodule's past."""
        return replace(self, nodules=tuple(nodule.without_comparison() for nodule in self.nodules))
