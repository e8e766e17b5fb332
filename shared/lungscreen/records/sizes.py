"""Sizes as they are reported and compared."""

from __future__ import annotations

import math
from decimal import ROUND_HALF_UP, Decimal

GROWTH_TENTHS = 15


def tenths(mm: float | Decimal) -> int:
    """Sizes are compared as whole tenths of a millimetre: in floats, 5.4 - 3.9 exceeds 1.5."""
    return int((Decimal(str(mm)) * 10).to_integral_value(ROUND_HALF_UP))


def mean_tenths(long_mm: float | Decimal, short_mm: float | Decimal) -> int:
    return (tenths(long_mm) + tenths(short_mm) + 1) // 2


def has_grown_by_volume(earlier_mm3: int, later_mm3: int) -> bool:
    """By 25 % or more."""
    return 4 * later_mm3 >= 5 * earlier_mm3


def sphere_mm3(diameter_mm: float) -> int:
    return max(round(math.pi / 6 * diameter_mm**3), 1)
