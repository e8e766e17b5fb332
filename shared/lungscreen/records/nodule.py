"""A nodule as measured and explained."""

from __future__ import annotations

import datetime
from enum import StrEnum, auto
from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from lungscreen.records.base import Point, Record
from lungscreen.records.category import Category, Override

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
    INFECTION = auto()  # likely infection explains it


BENIGN_CONTENT = (Flag.FAT, Flag.CALC_COMPLETE, Flag.CALC_CENTRAL, Flag.CALC_POPCORN, Flag.CALC_CONCENTRIC)
PLEURAL = {Flag.PERIFISSURAL, Flag.COSTAL_PLEURAL, Flag.MEDIASTINAL_PLEURAL, Flag.DIAPHRAGMATIC_PLEURAL}
# These count only while the finding has that form. They are kept when it changes, in case it changes back.
FLAGS_OF_FORM: dict[Form, frozenset[Flag]] = {
    "airway": frozenset({Flag.SUBSEGMENTAL, Flag.SEGMENTAL_OR_PROXIMAL}),
    "cyst": frozenset(
        {
            Flag.THICK_WALL,
            Flag.MULTILOCULAR,
            Flag.BECAME_MULTILOCULAR,
            Flag.CYSTIC_PART_GROWING,
            Flag.WALL_GROWING,
            Flag.MORE_LOCULATION_OR_OPACITY,
        }
    ),
}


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
    long_mm: NonNegativeFloat
    short_mm: NonNegativeFloat
    mean_mm: NonNegativeFloat
    volume_mm3: NonNegativeInt


class Measurement(Sizes):
    """A nodule in an earlier exam."""

    date: datetime.date
    study_uid: str
    center_mm: Point
    solid_mm: NonNegativeFloat
    solid_volume_mm3: NonNegativeInt
    core_mm: NonNegativeFloat
    mean_hu: int
    type: NoduleType
    category: Category | None  # None when it was not reported then, and only found on a second look
    sized_by_reader: bool = False  # its volume is then a sphere's


class GrowthCheck(Record):
    """What the two exams' images say of a nodule, apart from the size that was recorded then."""

    prior: Sizes | None  # outlined again, as today's was
    new_tissue: float  # the share of today's nodule that subtracting the prior leaves


class Stroke(Record):
    """One pull of a reader's brush, which adds to an outline or takes from it."""

    part: Literal["whole", "core"] = "whole"
    erase: bool = False
    points_mm: list[Point] = Field(min_length=1, max_length=500)
    radius_mm: float = Field(ge=0.3, le=15)
    plane: Literal["axial", "coronal", "sagittal"] | None = "axial"  # None makes the brush a ball
    thickness_mm: float = Field(1.0, ge=0.1, le=10)  # of the slice that was painted on


class Nodule(Record):
    number: PositiveInt = 1
    track_uid: str | None = None  # the same through the years
    source: Source = "finder"
    center_mm: Point
    score: float | None = None

    side: Side | None = None
    lobe: Lobe | None = None
    other_lobe: Lobe | None = None  # set when the nodule lies too close to a fissure to be sure
    outside_lung: bool = False  # most of it lies beyond the pleura
    long_mm: NonNegativeFloat
    short_mm: NonNegativeFloat
    mean_mm: NonNegativeFloat
    long_axis_mm: tuple[Point, Point]
    short_axis_mm: tuple[Point, Point]
    series_number: int | None = None
    image_number: int | None = None  # the InstanceNumber, or the frame, of the slice that the axes are drawn on
    other_plane_mm: NonNegativeFloat | None = None  # the larger of the coronal and sagittal mean diameters
    volume_mm3: NonNegativeInt
    mean_hu: int
    interior_hu: int | None = None  # clear of the rim
    measured_flags: list[MeasuredFlag] = []
    core_mm: NonNegativeFloat  # the dense part as measured, whatever the type
    core_volume_mm3: NonNegativeInt
    faint_core_mm: NonNegativeFloat = 0.0  # estimated from density, where blur leaves no core to outline

    slice_features: dict[str, float] | None = None
    radiomics: dict[str, float | None] = {}
    site_radiomics: dict[str, float | None] | None = None

    hsnet: HsnetScores | None = None
    sccnn: SccnnScores | None = None
    ct2rep: Ct2repLabels | None = None
    attention: str | None = None  # SCCNN's, in the axial view: 20 × 20 bytes in hexadecimal
    suspicion: float | None = Field(None, ge=0, le=1)
    type: NoduleType | None = None
    other_type: NoduleType | None = None  # also plausible, and of no higher category
    solid_mm: NonNegativeFloat | None = None

    form: Form = "nodule"
    flags: list[Flag] = []
    corrected: list[str] = []  # what a reader changed
    strokes: list[Stroke] = []  # painted on the stored outline, which itself never changes
    override: Override | None = None

    history: list[Measurement] = []  # oldest first
    change: Change = "baseline"
    growth_check: GrowthCheck | None = None
    as_outlined: Sizes | None = None  # only from 0.3.0 and before, which then put the prior's size in the fields above
    doubling_days: int | None = None
    category: Category | None = None
    rule: str | None = None
    notes: list[str] = []
    brock: Interval | None = None

    @property
    def is_parenchymal(self) -> bool:
        """A nodule in the lung's tissue, with or without a cavity."""
        return self.form == "nodule" or (self.form == "cyst" and Flag.CAVITARY in self.flags)

    @property
    def flags_in_force(self) -> list[Flag]:
        idle = {flag for form, flags in FLAGS_OF_FORM.items() if form != self.form for flag in flags}
        return [flag for flag in self.flags if flag not in idle]


class Candidate(Record):
    center_mm: Point
    score: float
