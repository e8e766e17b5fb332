"""A finding as Lung-RADS takes it, and its verdict."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from lungscreen.errors import InputError
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Category, Flag, MeasuredFlag, Override
from lungscreen.records.sizes import GROWTH_TENTHS, has_grown_by_volume

SPHERE_MM3 = {4: 34, 6: 113, 8: 268, 10: 524, 15: 1767, 30: 14137}

Kind = Literal["solid", "part_solid", "non_solid", "airway", "cyst"]
Timing = Literal["baseline", "new", "existing"]


@dataclass(frozen=True)
class Size:
    tenths: int
    volume_mm3: int | None = None

    def __str__(self) -> str:
        return f"{self.tenths / 10:.1f} mm"

    def shown(self, policy: Policy) -> str:
        by_volume = policy.size_by == "volume" and self.volume_mm3 is not None
        return f"{self.volume_mm3:,} mm³" if by_volume else str(self)

    def reaches(self, limit_mm: int, policy: Policy) -> bool:
        if policy.size_by == "volume" and self.volume_mm3 is not None:
            return self.volume_mm3 >= SPHERE_MM3[limit_mm]
        return self.tenths >= limit_mm * 10

    def grew_from(self, earlier: Size, policy: Policy) -> bool:
        if policy.size_by == "volume" and self.volume_mm3 and earlier.volume_mm3:
            return has_grown_by_volume(earlier.volume_mm3, self.volume_mm3)
        return self.tenths - earlier.tenths > GROWTH_TENTHS


@dataclass(frozen=True)
class Prior:
    size: Size
    core: Size | None  # zero when it was pure ground glass
    months_ago: float
    category: Category | None
    was_infection: bool = False  # so it was taken to be


@dataclass(frozen=True)
class Finding:
    kind: Kind
    size: Size
    core: Size | None = None
    timing: Timing = "baseline"
    prior: Prior | None = None
    flags: frozenset[Flag] = frozenset()
    measured: MeasuredFlag | None = None
    override: Override | None = None

    def __post_init__(self) -> None:
        if (self.timing == "existing") != (self.prior is not None):
            raise InputError("a nodule has an earlier size exactly when its timing is `existing`")
        if self.kind == "part_solid" and (self.core is None or (self.prior and self.prior.core is None)):
            raise InputError("a part-solid nodule needs the size of its solid core, now and in any prior")
        if self.core and self.core.tenths > self.size.tenths:
            raise InputError("the solid core is larger than the whole nodule")

    def has_shrunk(self, policy: Policy) -> bool:
        """Clearly smaller than before, with no growth of a core."""
        return bool(self.prior and self.prior.size.grew_from(self.size, policy)) and not self.core_has_grown(policy)

    def core_has_grown(self, policy: Policy) -> bool:
        if not (self.core and self.prior and self.prior.core):
            return False
        return self.core.grew_from(self.prior.core, policy) or (self.core.tenths > 0 and not self.prior.core.tenths)


@dataclass(frozen=True)
class Verdict:
    category: Category
    rule: str
    suggest_4x: bool = False


def worst(*verdicts: Verdict) -> Verdict:
    """The first of the most suspicious."""
    return max(verdicts, key=lambda verdict: verdict.category.rank)
