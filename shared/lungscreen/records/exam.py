"""Who was scanned, when, and how."""

from __future__ import annotations

import datetime
from typing import Literal

from pydantic import Field

from lungscreen.records.base import Point, Record


class Patient(Record):
    """None means unknown, never "no"."""

    id: str | None = None
    issuer: str | None = None
    name: str | None = None
    birth_date: datetime.date | None = None
    sex: Literal["F", "M"] | None = None
    age: int | None = Field(None, ge=0, le=120)
    family_history: bool | None = None
    emphysema: bool | None = None
    smoking: Literal["current", "former", "never"] | None = None
    pack_years: float | None = Field(None, ge=0, le=400)

    def aged_at(self, day: datetime.date | None) -> Patient:
        """A stated age stands; otherwise the birth date gives it."""
        born = self.birth_date
        if self.age is not None or not born or not day:
            return self
        age = day.year - born.year - ((day.month, day.day) < (born.month, born.day))
        return self.changed(age=age) if 0 < age <= 120 else self


class Exam(Record):
    date: datetime.date | None = None
    time: str | None = None
    study_id: str | None = None
    accession_number: str | None = None
    description: str | None = None
    dlp_mgy_cm: float | None = None


class Technique(Record):
    series_uid: str | None = None
    frame_of_reference_uid: str | None = None
    series_description: str | None = None
    scanner: str | None = None
    kernel: str | None = None
    thickness_mm: float | None = None
    kvp: float | None = None
    ctdi_vol_mgy: float | None = None
    contrast: bool | None = None
    slices: int | None = None
    spacing_mm: Point | None = None


class PassedOver(Record):
    series_uid: str
    reason: str
    broken: bool = False
