"""What the guideline and the risk models make of an exam."""

from __future__ import annotations

import datetime
from enum import StrEnum, auto
from typing import Literal

from lungscreen.records.base import Record
from lungscreen.records.category import ExamCategory, Urgency
from lungscreen.records.nodule import Interval

Version = Literal["2022", "1.1"]

# Each is the module of that name in `lungscreen.guidelines`.
GuidelineName = Literal["lung-rads", "fleischner", "bts"]

CautionCode = Literal[
    "fast_doubling",
    "growth_uncertain",
    "measured_benign",
    "other_plane",
    "overridden",
    "possible_infection",
    "questionable_entry",
    "smaller",
    "suspicious_features",
    "technique",
    "uncertain_finding",
    "volume_disagrees",
]


class ExamFlag(StrEnum):
    AWAITING_PRIOR = auto()
    LUNGS_NOT_EVALUABLE = auto()
    SUSPECTED_INFECTION = auto()
    SIGNIFICANT_OTHER = auto()


class LungRads(Record):
    version: Version
    category: ExamCategory
    rule: str
    management: str
    nodule: int | None = None  # the number of the nodule that set the category
    follow_up_months: int | None = None
    follow_up_date: datetime.date | None = None
    size_by: Literal["diameter", "volume"] = "diameter"
    incomplete: list[str] = []


class Recommendation(Record):
    """The next step by the guideline that leads the report."""

    guideline: GuidelineName
    action: str
    label: str  # a few words, for a list
    rule: str
    text: str
    urgency: Urgency
    nodule: int | None = None  # the number of the nodule that set it
    due_months: int | None = None  # from this exam; None when no further scan or work-up is due
    due_date: datetime.date | None = None
    optional: bool = False
    incomplete: list[str] = []


class Caution(Record):
    """A reason to doubt the category, printed in the impression."""

    code: CautionCode
    nodule: int | None = None
    text: str  # a fact, which stands in a signed report
    prompt: str | None = None  # to the reader of a draft
    from_rules: bool = False  # worked out again at each scoring; the others are of the scan, and stay


class Risk(Record):
    ann: float
    missing: list[str]
    brock: Interval | None = None
    drivers: dict[str, float] = {}  # by what factor each fact moves `ann`
