"""Volume doubling time."""

import math

from lungscreen.errors import InputError


def doubling_days(earlier_mm3: float, later_mm3: float, days: float) -> float | None:
    """None for equal volumes; negative for shrinkage."""
    if min(earlier_mm3, later_mm3, days) <= 0:
        raise InputError("a doubling time needs two positive volumes and time between them")
    return None if earlier_mm3 == later_mm3 else days * math.log(2) / math.log(later_mm3 / earlier_mm3)
