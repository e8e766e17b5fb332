"""A reader's edits to a draft. Each is a record, so that it can be sent, stored and exported."""

from typing import Annotated, Literal

from pydantic import Field

from lungscreen.records import (
    Category,
    ExamFlag,
    Flag,
    Form,
    GuidelineName,
    Lobe,
    NoduleType,
    OtherFinding,
    Point,
    Record,
    Referral,
    Stroke,
)
from lungscreen.records.exam import HeightCm, PackYears, WeightKg, YearsQuit
from lungscreen.review.chest_edits import ChestEdit

LEAST_MM = 0.5
MOST_MM = 300
MAX_COMMENT = 10_000

Millimetres = Annotated[float, Field(ge=LEAST_MM, le=MOST_MM)]


class Reject(Record):
    action: Literal["reject"]
    nodule: int


class RejectCandidate(Record):
    """Drop the near miss at this place."""

    action: Literal["reject_candidate"]
    center_mm: Point


class Accept(Record):
    """Confirm a nodule, or take a rejection back."""

    action: Literal["accept"]
    nodule: int


class Add(Record):
    action: Literal["add"]
    center_mm: Point
    confirmed: bool = False


class Correct(Record):
    """Fields that are left out stay as they are, but one axis alone takes the other along where they would cross."""

    action: Literal["correct"]
    nodule: int
    long_mm: Millimetres | None = None
    short_mm: Millimetres | None = None
    solid_mm: Millimetres | None = None
    type: NoduleType | None = None
    lobe: Lobe | None = None
    form: Form | None = None
    flags: list[Flag] | None = None
    confirmed: bool = False


class Measure(Record):
    """The ends of calipers. A single length is taken as one typed into the long axis is; for a core, as its size."""

    action: Literal["measure"]
    nodule: int
    long_axis_mm: tuple[Point, Point]
    short_axis_mm: tuple[Point, Point] | None = None
    part: Literal["whole", "core"] = "whole"


class Brush(Record):
    action: Literal["brush"]
    nodule: int
    strokes: list[Stroke] = Field(min_length=1, max_length=50)


class MatchNodule(Record):
    """`earlier` is the nodule's number in the prior, or null for a new nodule."""

    action: Literal["match"]
    nodule: int
    earlier: int | None


class Describe(Record):
    """Findings of the exam as a whole. Fields that are left out stay as they are."""

    action: Literal["describe"]
    flags: list[ExamFlag] | None = None
    other_findings: list[OtherFinding] | None = None
    comment: str | None = Field(None, max_length=MAX_COMMENT)


class Comment(Record):
    """`replaces` is the comment as this reader last saw it."""

    action: Literal["comment"]
    text: str = Field(max_length=MAX_COMMENT)
    replaces: str = Field(max_length=MAX_COMMENT)
    confirmed: bool = False


class History(Record):
    """Fields that are left out stay as they are; null makes a fact unknown."""

    action: Literal["history"]
    age: int | None = Field(None, ge=1, le=120)
    sex: Literal["F", "M"] | None = None
    family_history: bool | None = None
    emphysema: bool | None = None
    smoking: Literal["current", "former", "never"] | None = None
    pack_years: PackYears | None = None
    years_quit: YearsQuit | None = None
    height_cm: HeightCm | None = None
    weight_kg: WeightKg | None = None
    prior_lung_cancer: bool | None = None
    known_cancer: bool | None = None
    immunosuppressed: bool | None = None
    high_risk: bool | None = None


class SetReferral(Referral):
    """Fields that are left out stay as they are; null makes a fact unknown."""

    action: Literal["referral"]


class Infection(Record):
    """Likely infection, and all the nodules that it explains."""

    action: Literal["infection"]
    suspected: bool = True
    nodules: list[int] = Field([], max_length=1000)


class SetOverride(Record):
    """A category, or another guideline's action, for the exam or one nodule. With neither, it is taken back."""

    action: Literal["override"]
    nodule: int | None = None
    category: Category | None = None
    next_step: str | None = Field(None, max_length=100)
    reason: str = Field("", max_length=1000)


class ChooseGuideline(Record):
    """Null goes back to the site's."""

    action: Literal["guideline"]
    guideline: GuidelineName | None


NoduleEdit = Reject | RejectCandidate | Accept | Add | Correct | Measure | Brush | MatchNodule
ExamEdit = Describe | Comment | History | SetReferral | Infection | SetOverride | ChooseGuideline
Edit = Annotated[NoduleEdit | ExamEdit | ChestEdit, Field(discriminator="action")]
