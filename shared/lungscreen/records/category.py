"""Lung-RADS categories, and a reader's word against a guideline."""

from __future__ import annotations

from enum import StrEnum, auto

from pydantic import Field

from lungscreen.records.base import Record


class Category(StrEnum):
    """In rising order of suspicion: a reason for 0 outranks 3, but never hides 4A or worse."""

    NEGATIVE = "1"
    BENIGN = "2"
    PROBABLY_BENIGN = "3"
    INCOMPLETE = "0"
    SUSPICIOUS = "4A"
    VERY_SUSPICIOUS = "4B"
    FURTHER_SIGNS = "4X"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def is_positive(self) -> bool:
        """Whether it makes a positive screen."""
        return self not in (Category.NEGATIVE, Category.BENIGN, Category.INCOMPLETE)


NEED_WORKUP = (Category.VERY_SUSPICIOUS, Category.FURTHER_SIGNS)
_RANKS = {category: rank for rank, category in enumerate(Category)}


class ExamCategory(StrEnum):
    """A category as it is written for an exam: with S when there is a significant other finding."""

    NEGATIVE = "1"
    BENIGN = "2"
    PROBABLY_BENIGN = "3"
    INCOMPLETE = "0"
    SUSPICIOUS = "4A"
    VERY_SUSPICIOUS = "4B"
    FURTHER_SIGNS = "4X"
    NEGATIVE_S = "1S"
    BENIGN_S = "2S"
    PROBABLY_BENIGN_S = "3S"
    INCOMPLETE_S = "0S"
    SUSPICIOUS_S = "4AS"
    VERY_SUSPICIOUS_S = "4BS"
    FURTHER_SIGNS_S = "4XS"

    @classmethod
    def of(cls, base: Category, significant_other: bool) -> ExamCategory:
        return cls(f"{base}S" if significant_other else base)

    @property
    def base(self) -> Category:
        return Category(self.removesuffix("S"))

    @property
    def significant_other(self) -> bool:
        return self.endswith("S")


class Urgency(StrEnum):
    """How pressing the next step is, whatever the guideline; in rising order."""

    NONE = auto()
    ROUTINE = auto()
    SURVEILLANCE = auto()
    INCOMPLETE = auto()
    SUSPICIOUS = auto()
    WORKUP = auto()

    @property
    def rank(self) -> int:
        return list(Urgency).index(self)


class Override(Record):
    """A Lung-RADS `category`, or the `action` of another guideline, that a reader sets against the rules."""

    category: Category | None = None
    action: str | None = None
    reason: str = Field(min_length=1, max_length=1000)
    instead_of: str  # the category or action that the rules gave then
    # Of an exam: what the reader had before them. Anything worse that comes later makes the override lapse.
    nodules: dict[int, Urgency] = {}  # by number
    incomplete: list[str] = []
