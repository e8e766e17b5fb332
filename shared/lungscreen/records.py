"""The records of `result.json`. Each stage fills in its own fields; docs/result.md describes them."""

from __future__ import annotations

import datetime
from enum import StrEnum, auto
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

Point = tuple[float, float, float]
Side = Literal["right", "left"]
Lobe = Literal["RUL", "RML", "RLL", "LUL", "LLL"]
Location = Literal["RUL", "RML", "RLL", "LUL", "LLL", "lingula"]
NoduleType = Literal["solid", "part_solid", "non_solid"]
Margin = Literal["sharp", "lobulated", "indistinct", "spiculated"]
Change = Literal["baseline", "new", "stable", "growing", "smaller"]
Version = Literal["2022", "1.1"]
Source = Literal["finder", "second_look", "point", "mask", "reader"]
Form = Literal["nodule", "airway", "cyst"]
MeasuredFlag = Literal["fat", "calc_complete"]
CautionCode = Literal["measured_benign", "growth_uncertain", "technique", "uncertain_finding"]
# The findings that the ANN's paper records beside nodules; emphysema is a fact of the patient.
OtherFinding = Literal[
    "linear_atelectasis",
    "plate_like_atelectasis",
    "plate_like_ground_glass",
    "bronchiectasis",
    "fibrotic_change",
    "mediastinal_tumour",
    "thyroid_nodule",
    "adrenal_nodule",
    "hepatic_nodule",
    "renal_nodule",
]


class Flag(StrEnum):
    """What a reader has seen. No model sets one."""

    FAT = auto()
    CALC_COMPLETE = auto()
    CALC_CENTRAL = auto()
    CALC_POPCORN = auto()
    CALC_CONCENTRIC = auto()
    CALC_ECCENTRIC = auto()
    BENIGN_SHAPE = auto()
    PERIFISSURAL = auto()
    COSTAL_PLEURAL = auto()
    MEDIASTINAL_PLEURAL = auto()
    DIAPHRAGMATIC_PLEURAL = auto()
    SUBSEGMENTAL = auto()
    SEGMENTAL_OR_PROXIMAL = auto()
    THICK_WALL = auto()
    MULTILOCULAR = auto()
    BECAME_MULTILOCULAR = auto()
    CYSTIC_PART_GROWING = auto()
    WALL_GROWING = auto()
    MORE_LOCULATION_OR_OPACITY = auto()
    CAVITARY = auto()
    SLOW_GROWTH = auto()
    PROVEN_BENIGN = auto()
    SUSPICIOUS_FEATURES = auto()
    CONTENT_OVERRULED = auto()  # the measured fat or calcium is not to count
    NO_GROWTH = auto()  # whatever the two sizes say


class ExamFlag(StrEnum):
    AWAITING_PRIOR = auto()
    LUNGS_NOT_EVALUABLE = auto()
    SUSPECTED_INFECTION = auto()
    SIGNIFICANT_OTHER = auto()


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


class Sizes(Record):
    long_mm: float
    short_mm: float
    mean_mm: float
    volume_mm3: int


class Measurement(Sizes):
    """A nodule in an earlier exam."""

    date: datetime.date
    study_uid: str
    center_mm: Point
    solid_mm: float
    solid_volume_mm3: int
    core_mm: float
    mean_hu: int
    type: NoduleType
    category: str | None  # None when it was not reported then, and only found on a second look


class EarlierNodule(Record):
    track_uid: str
    number: int
    lobe: Lobe | None
    form: Form
    flags: list[Flag]
    history: list[Measurement]  # oldest first
    expected_mm: Point  # where it should lie in this scan


class Comparison(Record):
    study_uid: str
    date: datetime.date
    signed: bool
    differences: list[str]  # in technique
    landmarks: list[tuple[Point, Point]]  # the same places in this scan and in the prior
    nodules: list[EarlierNodule]
    unseen: list[str] = []  # the tracks of earlier nodules that lie outside this scan


class GrowthCheck(Record):
    """What the two exams' images say of a nodule, apart from the size that was recorded then."""

    prior: Sizes | None  # outlined again, as today's was
    new_tissue: float  # the share of today's nodule that subtracting the prior leaves


class Nodule(Record):
    number: int = 1
    track_uid: str | None = None  # the same through the years
    source: Source = "finder"
    center_mm: Point
    score: float | None = None

    side: Side | None = None
    lobe: Lobe | None = None
    other_lobe: Lobe | None = None  # set when the nodule lies too close to a fissure to be sure
    outside_lung: bool = False  # most of it lies beyond the pleura
    long_mm: float
    short_mm: float
    mean_mm: float
    long_axis_mm: tuple[Point, Point]
    short_axis_mm: tuple[Point, Point]
    volume_mm3: int
    mean_hu: int
    interior_hu: int | None = None  # clear of the rim
    measured_flags: list[MeasuredFlag] = []
    core_mm: float  # the dense part as measured, whatever the type
    core_volume_mm3: int
    faint_core_mm: float = 0.0  # estimated from density, where blur leaves no core to outline

    slice_features: dict[str, float] | None = None
    radiomics: dict[str, float | None] = {}
    site_radiomics: dict[str, float | None] | None = None

    hsnet: HsnetScores | None = None
    sccnn: SccnnScores | None = None
    ct2rep: Ct2repLabels | None = None
    attention: str | None = None  # SCCNN's, in the axial view: 20 × 20 bytes in hexadecimal
    suspicion: float | None = None
    type: NoduleType | None = None
    other_type: NoduleType | None = None  # also plausible, and of no higher category
    solid_mm: float | None = None

    form: Form = "nodule"
    flags: list[Flag] = []
    corrected: list[str] = []  # what a reader changed

    history: list[Measurement] = []  # oldest first
    change: Change = "baseline"
    growth_check: GrowthCheck | None = None
    as_outlined: Sizes | None = None  # only from 0.3.0 and before, which then put the prior's size in the fields above
    doubling_days: int | None = None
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


class Caution(Record):
    """A reason to doubt the category, printed in the impression."""

    code: CautionCode
    nodule: int | None = None
    text: str


class Risk(Record):
    ann: float
    missing: list[str]
    brock: Span | None = None
    drivers: dict[str, float] = {}  # by what factor each fact moves `ann`


class Signature(Record):
    name: str
    at: datetime.datetime


class Amendment(Record):
    number: int
    reason: str


class Result(Record):
    format: Literal[1] = 1
    status: Literal["draft", "signed"] = "draft"
    study_uid: str
    patient: Patient = Field(default_factory=Patient)
    exam: Exam = Field(default_factory=Exam)
    technique: Technique = Field(default_factory=Technique)
    passed_over: list[PassedOver] = []
    lung_volume_ml: dict[Side, int] = {}
    unseen_lung: list[str] = []
    searched: bool = True  # False when given points or masks stood in for the finder
    lung_rads: LungRads | None = None
    cautions: list[Caution] = []
    risk: Risk | None = None
    nodules: list[Nodule] = []
    rejected: list[Nodule] = []
    comparison: Comparison | None = None
    not_compared: list[str] = []  # why an earlier CT on record was not used
    prior_awaited: bool = False  # one is known of and not here; it sets the flag, which a reader may clear
    flags: list[ExamFlag] = []
    other_findings: list[OtherFinding] = []
    comment: str = ""
    signature: Signature | None = None
    amendment: Amendment | None = None
    near_misses: list[Candidate] = []
    notes: list[str] = []
    models: dict[str, str] = {}
    software: str = ""
    notice: str = "Not a cleared medical device. Not valid without a radiologist's signature."

    @property
    def resolved(self) -> list[EarlierNodule]:
        if not self.comparison:
            return []
        accounted = {nodule.track_uid for nodule in self.nodules} | set(self.comparison.unseen)
        return [nodule for nodule in self.comparison.nodules if nodule.track_uid not in accounted]

    @property
    def next_number(self) -> int:
        return max((nodule.number for nodule in self.nodules + self.rejected), default=0) + 1


class Refusal(Record):
    format: Literal[1] = 1
    status: Literal["refused", "failed"] = "refused"
    study_uid: str
    reason: str
