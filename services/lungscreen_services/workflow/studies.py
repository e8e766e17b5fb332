"""A study's row as it moves from upload to draft to signed report."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.errors import InputError
from lungscreen.records import Category, Exam, ExamCategory, Patient, Result, Version
from lungscreen.records.words import person_name
from lungscreen.reporting.impression import summary_of
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import SignedReport, StudyRow, new_id
from lungscreen_services.platform.queue.stages import FETCH, STAGES

# The worklist's order: drafts from 4X down to 0, what went wrong, other drafts, work in progress, and what is done.
TROUBLE, IN_PROGRESS, DONE, HIDDEN = 7, 20, 30, 40
URGENT, ROUTINE, OVERNIGHT = 0, 1, 2
SIGNED = StudyRow.signed_at.is_not(None), StudyRow.superseded_by.is_(None)  # each exam once
MAX_SEARCH_TEXT = 600  # what fits in an index
CANCELLED = "cancelled with its batch"


def set_status(row: StudyRow, status: str, reason: str | None = None) -> None:
    row.status, row.reason = status, reason
    if row.same_as:
        row.urgency = HIDDEN
    elif row.superseded_by or reason == CANCELLED:
        row.urgency = DONE
    elif row.reference and status != "signed":
        row.urgency = {"draft": DONE, "failed": TROUBLE}.get(status, HIDDEN)
    elif status == "draft":
        row.urgency = 2 * (len(Category) - 1 - ExamCategory(str(row.category)).base.rank)
    else:
        row.urgency = {"refused": TROUBLE, "failed": TROUBLE, "signed": DONE}.get(status, IN_PROGRESS)


def enqueue(row: StudyRow, stage: str, status: str = "queued", at: float = 0.0, reason: str | None = None) -> None:
    row.stage, row.lease, row.attempts, row.available_at = stage, None, 0, at
    set_status(row, status, reason)


def finish(row: StudyRow, status: str, reason: str | None = None) -> None:
    row.stage, row.lease, row.working, row.held = None, None, None, False
    set_status(row, status, reason)


def try_again(row: StudyRow) -> None:
    """From the first stage whose work is not certain to be there."""
    if row.upload_removed and not row.drafted_at:
        raise InputError("the retention period has removed this study's images: send it again")
    row.fingerprint = row.fingerprint if row.drafted_at else None
    has_plan = row.drafted_at or (row.study_uid and not row.inbox_id)
    enqueue(row, "preprocessing" if has_plan else FETCH if row.request else "ingest")


def add_study(session: Session, version: Version, stage: str = STAGES[0], **fields: object) -> StudyRow:
    study_id = fields.get("id") or new_id()
    defaults = {"id": study_id, "upload_id": study_id, "priority": ROUTINE}
    row = StudyRow(**({"created_at": now(session)} | defaults | fields), lung_rads_version=version)
    enqueue(row, stage)
    session.add(row)
    return row


def add_sibling(session: Session, first: StudyRow, stage: str, **fields: object) -> StudyRow:
    """Another study that the same upload or request turned out to hold."""
    shared = ("upload_id", "priority", "batch_id", "item", "label", "held", "request_id")
    return add_study(
        session, first.lung_rads_version, stage, **{name: getattr(first, name) for name in shared}, **fields
    )


def identify(row: StudyRow, study_uid: str | None, patient: Patient, exam: Exam) -> None:
    row.study_uid, row.patient_id, row.patient_name = study_uid, patient.id, patient.name and person_name(patient.name)
    row.accession_number, row.exam_date = exam.accession_number, exam.date
    row.search_text = " ".join(
        str(part) for part in (row.patient_name, patient.id, exam.accession_number, exam.date) if part
    ).casefold()[:MAX_SEARCH_TEXT]


def store_result(row: StudyRow, result: Result) -> None:
    assert result.lung_rads is not None
    row.result, row.revision = result.model_dump_json(), row.revision + 1
    row.category, row.summary = result.lung_rads.category, summary_of(result)
    alerts = {
        "growing": any(nodule.change == "growing" for nodule in result.nodules),
        "new": any(nodule.change == "new" for nodule in result.nodules),
        "incomplete": result.lung_rads.incomplete,
        "check prior": result.not_compared,
        "amendment": result.amendment,
        "urgent": row.priority == URGENT and not row.reference,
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
