"""The registry's table: each signed exam, with what its work-up found."""

from collections.abc import Iterator, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.reporting.registry import COLUMNS, registry_row
from lungscreen_services.platform.database.patient_schema import OutcomeRow
from lungscreen_services.platform.database.study_schema import ReportRow, VersionRow
from lungscreen_services.workflow.facts import patient_for_registry
from lungscreen_services.workflow.outcomes import FollowUp
from lungscreen_services.workflow.patients import SettledExam, file_of

# Each column with its field of a FollowUp.
FOLLOW_UP = {
    "procedure": "procedure",
    "tissue_diagnosis": "tissue_diagnosis",
    "tissue_method": "method",
    "tissue_site": "site",
    "histology": "histology",
    "stage_kind": "stage_kind",
    "stage": "stage",
    "stage_t": "t",
    "stage_n": "n",
    "stage_m": "m",
    "ajcc_edition": "ajcc_edition",
}
HEADER = (*COLUMNS, "procedure_date", *FOLLOW_UP)


def signed_exams(session: Session) -> Iterator[SettledExam]:
    standing = select(VersionRow, ReportRow).join(ReportRow).where(ReportRow.stands)
    query = standing.order_by(VersionRow.signed_at, ReportRow.id).execution_options(yield_per=200)
    for version, report in session.execute(query):
        yield SettledExam(version, report)


def _follow_up_cells(outcomes: Sequence[OutcomeRow]) -> list[object]:
    """Of the last entry with a diagnosis or stage, or else with any field: a later death does not hide the cancer."""
    entries = [(outcome.day, FollowUp.model_validate_json(outcome.follow_up)) for outcome in outcomes]
    filled = [(day, entry) for day, entry in entries if entry.changed(note="") != FollowUp()]
    diagnosed = [(day, entry) for day, entry in filled if entry.tissue_diagnosis or entry.histology or entry.stage]
    if not filled:
        return [None] * (1 + len(FOLLOW_UP))
    day, follow_up = (diagnosed or filled)[-1]
    return [day, *(getattr(follow_up, field) for field in FOLLOW_UP.values())]


def registry_rows(session: Session, facility: str | None) -> Iterator[list[object]]:
    """An exam has the outcomes that were entered on it, or on the patient before their next exam."""
    for exam in signed_exams(session):
        file = file_of(session, exam.version)
        result = exam.draft().result.changed(patient=patient_for_registry(file, exam))
        outcomes = [outcome for outcome in file.outcomes if file.exam_before(outcome) == exam.version.exam_id]
        last = (outcomes[-1].kind, outcomes[-1].day) if outcomes else (None, None)
        yield [*registry_row(result, facility, *last), *_follow_up_cells(outcomes)]
