"""A result together with what it rests on."""

import hashlib
from datetime import date

from dateutil.relativedelta import relativedelta

from lungscreen.records import Recommendation, Record, Result
from lungscreen_services.platform.database.study_schema import ReportRow, VersionRow
from lungscreen_services.workflow.errors import ConflictError

# What a later exam takes from a nodule.
INHERITED = {"number", "track_uid", "center_mm", "long_mm", "short_mm", "mean_mm", "volume_mm3", "mean_hu", "type"}
INHERITED |= {"core_mm", "core_volume_mm3", "faint_core_mm", "category", "lobe", "form", "flags", "history"}


class Draft(Record):
    result: Result
    views: dict[str, str] = {}  # by a nodule's number, the file of its view
    prior_id: str | None = None
    compared_with: str = ""  # the stamp of the patient's past at the time
    patient_notes: list[str] = []  # those of the result's notes that come from the patient's record


def result_of(version: VersionRow) -> Result:
    if version.result is None:
        raise ConflictError(f"the study has no result: it is {version.state}")
    return Result.model_validate_json(version.result)


def draft_of(version: VersionRow) -> Draft:
    rest = {name: getattr(version, name) for name in Draft.model_fields if name != "result"}
    return Draft(result=result_of(version), **rest)


def signed_draft(report: ReportRow) -> Draft:
    return Draft.model_validate_json(report.draft)


def digest_of(result: Result) -> str:
    """Changes whenever a later exam's comparison would."""
    parts = {"nodules": {"__all__": INHERITED}, "comparison": {"study_uid"}, "numbers_taken": True}
    return hashlib.sha256(result.model_dump_json(include=parts).encode()).hexdigest()  # type: ignore[arg-type]


def due_date(recommendation: Recommendation, signed_on: date) -> date | None:
    """An exam without a date counts from its signature."""
    if recommendation.due_months is None:
        return None
    return recommendation.due_date or signed_on + relativedelta(months=recommendation.due_months)
