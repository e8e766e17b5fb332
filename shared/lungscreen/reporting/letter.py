"""A letter that tells the patient a signed result in plain words."""

from pathlib import Path

from lungscreen.errors import InputError
from lungscreen.records import Result
from lungscreen.records.words import person_name
from lungscreen.reporting.rendering import fill_template


def render_letter(result: Result, templates: Path | None = None) -> str:
    if result.status != "signed" or result.lung_rads is None:
        raise InputError("a letter can only be written once the report is signed")
    lung_rads = result.lung_rads
    context = {
        "name": person_name(result.patient.name or ""),
        "category": lung_rads.category.removesuffix("S"),
        "other_finding": lung_rads.category.endswith("S"),
        "incomplete": bool(lung_rads.incomplete),
        "exam_date": result.exam.date and f"{result.exam.date.day} {result.exam.date:%B %Y}",
        "next_month": lung_rads.follow_up_date and f"{lung_rads.follow_up_date:%B %Y}",
        "months": lung_rads.follow_up_months,
        "smokes": result.patient.smoking not in ("former", "never"),
        "result": result.model_dump(mode="json"),
    }
    return fill_template("letter.html", context, templates)
