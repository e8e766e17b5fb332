"""The report that every format renders: finished sentences in plain text. docs/report.md describes the fields."""

from typing import Literal

from lungscreen.records import Record

Role = Literal["amendment", "assessment", "finding", "rule", "warning", "other_finding", "next_step", "comment", "risk"]


class ImpressionLine(Record):
    role: Role
    text: str  # as it is signed
    prompt: str | None = None  # to the reader of a draft


class ReportedNodule(Record):
    number: int
    title: str
    category: str  # empty unless Lung-RADS leads
    colour: str
    position: str
    size: str
    description: str
    change: str
    rule: str
    notes: list[str]  # to the reader of a draft
    attributes: list[tuple[str, str]]  # the models' scores, for the appendix
    picture: str
    in_table: bool  # as one row, without its picture
    cells: list[str]  # that row


class Paragraph(Record):
    title: str
    text: str


class Report(Record):
    title: str
    status: str
    patient: str
    patient_details: str
    exam: str

    impression: list[ImpressionLine]
    # The impression in parts, for a layout of one's own.
    standard: str
    category: str  # empty unless Lung-RADS leads
    meaning: str
    colour: str
    summary: str
    rule: str
    warnings: list[str]
    other_findings: str
    management: str
    due: str
    comment: str
    risks: list[str]

    indication: str
    history: str
    technique: str
    comparison: str
    notes: list[str]

    nodule_count: str
    nodules: list[ReportedNodule]  # the most pressing first
    table_headings: list[str]
    chest: list[Paragraph]
    overview: str
    emphysema_picture: str | None  # when there is some to show

    appendix: list[Paragraph]
    notice: str
    provenance: str
    study_uid: str
