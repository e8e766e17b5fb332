"""A nodule as measured and explained."""

from __future__ import annotations

import datetime
from enum import StrEnum, auto
from typing import Literal

from lungscreen.records.base import Point, Record

Side = Literal["right", "left"]

Lobe = Literal["RUL", "RML", "RLL", "LUL", "LLL"]

Location = Literal["RUL", "RML", "RLL", "LUL", "LLL", "lingula"]

NoduleType = Literal["solid", "part_solid", "non_solid"]

Margin = Literal["sharp", "lobulated", "indistinct", "spiculated"]

Change = Literal["baseline", "new", "stable", "growing", "smaller"]

Source = Literal["finder", "second_look", "point", "mask", "reader"]

Form = Literal["nodule", "airway", "cyst"]

MeasuredFlag = Literal["fat", "calc_complete"]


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


BENIGN_CONTENT = (Flag.FAT, Flag.CALC_COMPLETE, Flag.CALC_CENTRAL, Flag.CALC_POPCORN, Flag.CALC_CONCENTRIC)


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


class Interval(Record):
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
    brock: Interval | None = None


class Candidate(Record):
    center_mm: Point
    score: float
