"""What the guideline and the risk models make of an exam."""

from __future__ import annotations

import datetime
from enum import StrEnum, auto
from typing import Literal

from lungscreen.records.base import Record
from lungscreen.records.nodule import (
    Interval,
)

Version = Literal["2022", "1.1"]

CautionCode = Literal["measured_benign", "growth_uncertain", "technique", "uncertain_finding"]


class ExamFlag(StrEnum):
    AWAITING_PRIOR = auto()
    LUNGS_NOT_EVALUABLE = auto()
    SUSPECTED_INFECTION = auto()
    SIGNIFICANT_OTHER = auto()


class LungRads(Record):
    version: Version
    category: str
    rule: str
    management: str
    nodule: int | None = None  # the number of the nodule that set the category
    follow_up_months: int | None = None
    follow_up_date: datetime.date | None = None
    size_by: Literal["diameter", "volume"] = "diameter"
    incomplete: list[str] = []


class Caution(Record):
    """A reason to doubt the category, printed in the impression."""

    code: CautionCode
    nodule: int | None = None
    text: str


class Risk(Record):
    ann: float
    missing: list[str]
    brock: Interval | None = None
    drivers: dict[str, float] = {}  # by what factor each fact moves `ann`
