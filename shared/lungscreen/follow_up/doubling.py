"""Time between exams, and volume doubling time."""

import math
from datetime import date

from dateutil.relativedelta import relativedelta

from lungscreen.errors import InputError

DAYS_A_MONTH = 30.4375


def months_between(earlier: date, later: date) -> float:
    """Whole months by the calendar, so that a scan on its due date is never early."""
    between = relativedelta(later, earlier)
    return 12 * between.years + between.months + between.days / DAYS_A_MONTH


def doubling_days(earlier_mm3: float, later_mm3: float, days: float) -> float | None:
    """None for equal volumes; negative for shrinkage."""
    if min(earlier_mm3, later_mm3, days) <= 0:
        raise InputError("a doubling time needs two positive volumes and time between them")
    return None if earlier_mm3 == later_mm3 else days * math.log(2) / math.log(later_mm3 / earlier_mm3)
