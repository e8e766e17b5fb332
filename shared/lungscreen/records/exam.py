"""Who was scanned, when, and how."""

from __future__ import annotations

import datetime
from typing import Annotated, Literal

from pydantic import Field

from lungscreen.records.base import Point, Record

ENHANCED_HU = 90  # blood without contrast is 30 to 60 HU, and in the venous phase over 100

PackYears = Annotated[float, Field(ge=0, le=400)]
YearsQuit = Annotated[float, Field(ge=0, le=100)]
HeightCm = Annotated[float, Field(ge=50, le=275)]
WeightKg = Annotated[float, Field(ge=15, le=650)]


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
    pack_years: PackYears | None = None
    years_quit: YearsQuit | None = None
    height_cm: HeightCm | None = None
    weight_kg: WeightKg | None = None
    prior_lung_cancer: bool | None = None
    known_cancer: bool | None = None  # of any organ, with a risk of metastases
    immunosuppressed: bool | None = None
    high_risk: bool | None = None  # of lung cancer, in a clinician's judgement

    def aged_at(self, day: datetime.date | None) -> Patient:
        """A stated age stands; otherwise the birth date gives it."""
        born = self.birth_date
        if self.age is not None or not born or not day:
            return self
        age = day.year - born.year - ((day.month, day.day) < (born.month, born.day))
        return self.changed(age=age) if 0 < age <= 120 else self


class Referral(Record):
    """Why the scan was asked for, and by whom. None means unknown."""

    indication: str | None = Field(None, max_length=1000)
    screening: bool | None = None
    baseline_screen: bool | None = None  # False for a yearly one
    symptoms: bool | None = None  # of lung cancer
    ordering_practitioner: str | None = Field(None, max_length=200)
    ordering_npi: str | None = Field(None, pattern=r"^[0-9]{10}$")
    shared_decision: bool | None = None
    cessation_advised: bool | None = None


class Exam(Record):
    date: datetime.date | None = None
    time: str | None = None
    study_id: str | None = None
    accession_number: str | None = None
    description: str | None = None
    dlp_mgy_cm: float | None = None


class Technique(Record):
    series_uid: str | None = None
    series_number: int | None = None
    frame_of_reference_uid: str | None = None
    series_description: str | None = None
    scanner: str | None = None
    kernel: str | None = None
    thickness_mm: float | None = None
    kvp: float | None = None
    ctdi_vol_mgy: float | None = None
    contrast: bool | None = None  # as the header has it
    slices: int | None = None
    spacing_mm: Point | None = None
    noise_hu: float | None = None  # the standard deviation of the scan's own pixels in the blood pool
    aorta_hu: int | None = None  # the blood in the aorta and the great vessels beside it

    @property
    def slice_mm(self) -> float:
        """The thickness or the step between slices, whichever is more; 0 when neither is known."""
        return max(self.thickness_mm or 0, self.spacing_mm[2] if self.spacing_mm else 0)

    @property
    def contrast_seen(self) -> bool | None:
        return None if self.aorta_hu is None else self.aorta_hu >= ENHANCED_HU

    @property
    def has_contrast(self) -> bool:
        """By the header or by the images."""
        return bool(self.contrast or self.contrast_seen)


class PassedOver(Record):
    series_uid: str
    reason: str
    broken: bool = False
