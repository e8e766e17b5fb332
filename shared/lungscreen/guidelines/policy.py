"""A site's choices among the guidelines, and within them."""

from dataclasses import dataclass
from typing import Literal

from lungscreen.records import GuidelineName, Version

SizeBy = Literal["diameter", "volume"]
MOST_EARLY_MONTHS = 2


@dataclass(frozen=True)
class Policy:
    version: Version = "2022"  # of Lung-RADS
    size_by: SizeBy = "diameter"
    early_months: float | None = None  # how early a follow-up may come; None is a sixth of its interval
    guideline: GuidelineName = "lung-rads"

    def has_passed(self, interval_months: int, months: float) -> bool:
        """Whether a scan after `months` counts as the one that was due after the interval."""
        early_months = min(interval_months / 6, MOST_EARLY_MONTHS) if self.early_months is None else self.early_months
        return months >= interval_months - early_months
