"""One screening round as the risk models see it. None means unknown."""

from dataclasses import dataclass
from typing import Literal

from lungscreen.records import Location, NoduleType

# The trial that the ANN learnt from recorded no smaller nodules.
MIN_RECORDED_MM = 4.0


@dataclass(frozen=True)
class RiskNodule:
    long_mm: float | None
    short_mm: float | None = None
    type: NoduleType | None = None
    margin: Literal["smooth", "poorly_defined", "spiculated"] | None = None
    location: Location | None = None


@dataclass(frozen=True)
class Screen:
    nodules: tuple[RiskNodule, ...]
    age: float | None = None
    female: bool | None = None
    family_history: bool | None = None
    emphysema: bool | None = None
    previous: tuple[RiskNodule, ...] | None = None  # the last round's nodules; None at a first screen

    @property
    def missing(self) -> list[str]:
        facts = {
            "age": self.age,
            "sex": self.female,
            "family_history": self.family_history,
            "emphysema": self.emphysema,
        }
        return [name for name, value in facts.items() if value is None]
