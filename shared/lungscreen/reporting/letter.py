"""A letter that tells the patient a signed result in plain words."""

from datetime import date
from pathlib import Path

from lungscreen.chest_findings.reading import statements
from lungscreen.errors import InputError
from lungscreen.guidelines.incomplete import exam_flags
from lungscreen.guidelines.stage import recommendation_of
from lungscreen.records import ExamFlag, Record, Result, Urgency
from lungscreen.records.words import listed, spoken_name, uncapitalised
from lungscreen.reporting.sender import Clinic
from lungscreen.reporting.standard import is_screening
from lungscreen.reporting.templating import fill_template

NO_CLINIC = Clinic()


class Letter(Record):
    """What `letter.html` is given, beside the result. The words are the template's."""

    clinic: str | None
    telephone: str | None
    today: str
    name: str
    birth_date: str | None
    patient_id: str | None
    exam_date: str | None
    screening: bool
    amended: bool
    category: str  # by Lung-RADS, without S
    urgency: Urgency  # by the guideline that leads
    nodules: int
    incomplete: bool
    reasons: list[ExamFlag]  # why it is incomplete
    other_finding: bool
    other_finding_in: str
    months: int | None  # until the next step; 0 is now, and None never
    next_month: str | None
    optional: bool
    smokes: bool  # or may


def _spelt_out(day: date | None) -> str | None:
    return None if day is None else f"{day.day} {day:%B %Y}"


def letter_content(result: Result, clinic: Clinic, today: date) -> Letter:
    if result.status != "signed" or result.lung_rads is None:
        raise InputError("a letter can only be written once the report is signed")
    recommendation = recommendation_of(result)
    patient = result.patient
    significant = [uncapitalised(each.kind.title) for each in statements(result) if each.finding.significant]
    return Letter(
        clinic=clinic.name,
        telephone=clinic.telephone,
        today=_spelt_out(today),
        name=spoken_name(patient.name or ""),
        birth_date=_spelt_out(patient.birth_date),
        patient_id=patient.id,
        exam_date=_spelt_out(result.exam.date),
        screening=is_screening(result),
        amended=result.amendment is not None,
        category=result.lung_rads.category.base.value,
        urgency=recommendation.urgency,
        nodules=len(result.nodules),
        incomplete=bool(recommendation.incomplete),
        reasons=sorted(exam_flags(result) - {ExamFlag.SIGNIFICANT_OTHER}),
        other_finding=result.lung_rads.category.significant_other,
        other_finding_in=listed(significant),
        months=recommendation.due_months,
        next_month=recommendation.due_date and f"{recommendation.due_date:%B %Y}",
        optional=recommendation.optional,
        smokes=patient.smoking not in ("former", "never"),
    )


def render_letter(
    result: Result, templates: Path | None = None, clinic: Clinic = NO_CLINIC, today: date | None = None
) -> str:
    letter = letter_content(result, clinic, today or date.today())
    context = {**letter.model_dump(mode="json"), "result": result.model_dump(mode="json")}
    return fill_template("letter.html", context, templates)
