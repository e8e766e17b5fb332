"""The records of `result.json`. Each stage fills in its own fields; docs/result.md describes them."""

from __future__ import annotations

import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1

Point = tuple[float, float, float]
Side = Literal["right", "left"]
Lobe = Literal["RUL", "RML", "RLL", "LUL", "LLL"]
Location = Literal["RUL", "RML", "RLL", "LUL", "LLL", "lingula"]
NoduleType = Literal["solid", "part_solid", "non_solid"]
Margin = Literal["sharp", "lobulated", "indistinct", "spiculated"]
Change = Literal["baseline", "new", "stable", "growing", "smaller"]
Version = Literal["2022", "1.1"]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False, hide_input_in_errors=True)

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)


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


class HsnetScores(Record):
    malignancy: float
    calcification: float
    margin: float
    subtlety: float
    texture: float
    sphericity: float


class SccnnScores(Record):
    malignancy: float
    lobulation: float
    spiculation: float
    subtlety: float


class Ct2repLabels(Record):
    location: Location | None
    texture: NoduleType
    margin: Margin
    texture_scores: dict[NoduleType, float]


class Span(Record):
    low: float
    high: float


class Nodule(Record):
    number: int = 1
    source: Literal["finder", "point", "mask"] = "finder"
    center_mm: Point
    score: float | None = None

    side: Side | None = None
    lobe: Lobe | None = None
    other_lobe: Lobe | None = None  # set when the nodule lies too close to a fissure to be sure
    long_mm: float
    short_mm: float
    mean_mm: float
    long_axis_mm: tuple[Point, Point]
    short_axis_mm: tuple[Point, Point]
    volume_mm3: int
    mean_hu: int
    core_mm: float  # the dense part as measured, whatever the type
    core_volume_mm3: int

    slice_features: dict[str, float] | None = None
    radiomics: dict[str, float | None] = {}
    site_radiomics: dict[str, float | None] | None = None

    hsnet: HsnetScores | None = None
    sccnn: SccnnScores | None = None
    ct2rep: Ct2repLabels | None = None
    suspicion: float | None = None
    type: NoduleType | None = None
    other_type: NoduleType | None = None  # also plausible, and of no higher category
    solid_mm: float | None = None

    change: Change = "baseline"
    category: str | None = None
    rule: str | None = None
    notes: list[str] = []
    brock: Span | None = None


class Candidate(Record):
    center_mm: Point
    score: float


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


class Risk(Record):
    ann: float
    missing: list[str]
    brock: Span | None = None


class Result(Record):
    format: Literal[1] = 1
    status: Literal["draft"] = "draft"
    study_uid: str
    patient: Patient = Field(default_factory=Patient)
    exam: Exam = Field(default_factory=Exam)
    technique: Technique = Field(default_factory=Technique)
    passed_over: list[PassedOver] = []
    lung_volume_ml: dict[Side, int] = {}
    unseen_lung: list[str] = []
    searched: bool = True  # False when given points or masks stood in for the finder
    lung_rads: LungRads | None = None
    risk: Risk | None = None
    nodules: list[Nodule] = []
    near_misses: list[Candidate] = []
    notes: list[str] = []
    models: dict[str, str] = {}
    software: str = ""
    notice: str = "Not a cleared medical device. A draft is not valid until a radiologist signs it."


class Refusal(Record):
    format: Literal[1] = 1
    status: Literal["refused", "failed"] = "refused"
    study_uid: str
    reason: str
