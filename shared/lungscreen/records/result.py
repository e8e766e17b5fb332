"""An exam's result as a whole, or why it has none."""

from __future__ import annotations

import datetime
from typing import Literal

from pydantic import Field

from lungscreen.records.assessment import Caution, ExamFlag, GuidelineName, LungRads, Recommendation, Risk
from lungscreen.records.base import Record
from lungscreen.records.category import Override
from lungscreen.records.chest import ChestFinding, OtherFinding
from lungscreen.records.comparison import Comparison, EarlierNodule
from lungscreen.records.exam import Exam, PassedOver, Patient, Referral, Technique
from lungscreen.records.nodule import (
    Candidate,
    Nodule,
    Side,
)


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
    referral: Referral = Field(default_factory=Referral)
    technique: Technique = Field(default_factory=Technique)
    passed_over: list[PassedOver] = []
    lung_volume_ml: dict[Side, int] = {}
    unseen_lung: list[str] = []
    searched: bool = True  # False when given points or masks stood in for the finder
    lung_rads: LungRads | None = None
    recommendation: Recommendation | None = None
    chosen_guideline: GuidelineName | None = None  # a reader's, in place of the site's
    override: Override | None = None
    cautions: list[Caution] = []
    risk: Risk | None = None
    nodules: list[Nodule] = []
    rejected: list[Nodule] = []
    numbers_taken: list[int] = []  # by nodules in the patient's other exams
    comparison: Comparison | None = None
    not_compared: list[str] = []  # why an earlier CT on record was not used
    prior_awaited: bool = False  # one is known of and not here; it sets the flag, which a reader may clear
    flags: list[ExamFlag] = []
    chest_findings: list[ChestFinding] = []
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
