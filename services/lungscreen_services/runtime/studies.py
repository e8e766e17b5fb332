"""A study's row as it moves from upload to draft to signed report."""

import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.lung_rads.findings import CATEGORIES, rank
from lungscreen.records import Exam, Patient, Result, Version
from lungscreen.reporting.content import report_content
from lungscreen.reporting.words import person_name
from lungscreen_services.runtime.schema import SignedReport, StudyRow
from lungscreen_services.runtime.stages import STAGES

# The worklist's order: drafts from 4X down to 0, what went wrong, other drafts, work in progress, and what is done.
TROUBLE, IN_PROGRESS, DONE = 7, 20, 30


def set_status(row: StudyRow, status: str, reason: str | None = None) -> None:
    row.status, row.reason = status, reason
    if status == "draft":
        row.urgency = 2 * (len(CATEGORIES) - 1 - rank(str(row.category)))
    else:
        row.urgency = {"refused": TROUBLE, "failed": TROUBLE, "signed": DONE}.get(status, IN_PROGRESS)


def enqueue(row: StudyRow, stage: str, status: str = "queued") -> None:
    row.stage, row.lease, row.attempts, row.available_at = stage, None, 0, 0.0
    set_status(row, status)


def finish(row: StudyRow, status: str, reason: str | None = None) -> None:
    row.stage, row.lease, row.working = None, None, None
    set_status(row, status, reason)


def new_study(study_id: str, upload_id: str, version: Version) -> StudyRow:
    row = StudyRow(id=study_id, upload_id=upload_id, created_at=time.time(), lung_rads_version=version)
    enqueue(row, STAGES[0])
    return row


def identify(row: StudyRow, study_uid: str, patient: Patient, exam: Exam) -> None:
    row.study_uid, row.patient_id, row.patient_name = study_uid, patient.id, patient.name and person_name(patient.name)
    row.accession_number, row.exam_date = exam.accession_number, exam.date
    row.search_text = " ".join(
        str(part) for part in (row.patient_name, patient.id, exam.accession_number, exam.date) if part
    ).casefold()


def store_result(row: StudyRow, result: Result) -> None:
    assert result.lung_rads is not None
    row.result, row.revision = result.model_dump_json(), row.revision + 1
    row.category, row.summary = result.lung_rads.category, report_content(result)["summary"]
    alerts = {
        "growing": any(nodule.change == "growing" for nodule in result.nodules),
        "new": any(nodule.change == "new" for nodule in result.nodules),
        "incomplete": result.lung_rads.incomplete,
        "check prior": result.not_compared,
        "amendment": result.amendment,
    }
    row.alerts = [name for name, raised in alerts.items() if raised]
    finish(row, result.status)


def last_signed(session: Session, study_id: str) -> SignedReport | None:
    return session.scalar(
        select(SignedReport).filter_by(study_id=study_id).order_by(SignedReport.number.desc()).limit(1)
    )


def settled_result(session: Session, row: StudyRow) -> Result:
    """What later exams compare with: the last signed report, or failing that, the draft."""
    signed = last_signed(session, row.id)
    return Result.model_validate_json(signed.result if signed else str(row.result))
