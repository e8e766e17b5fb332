"""A study as the API shows it."""

from datetime import UTC, date, datetime
from typing import Literal

from fastapi import HTTPException
from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.records import Record, Result
from lungscreen.reporting.content import report_content
from lungscreen.reporting.report import Report
from lungscreen_services.gateway.auth.access import ROLES, Caller
from lungscreen_services.platform.database.schema import Batch, Event, StudyRow
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.workflow.versions import other_versions


class Listed(Record):
    id: str
    status: Literal["queued", "running", "draft", "signed", "refused", "failed"]
    stage: str | None
    reason: str | None
    created_at: datetime
    patient_id: str | None
    patient_name: str | None
    accession_number: str | None
    exam_date: date | None
    category: str | None
    summary: str | None
    alerts: list[str]
    superseded_by: str | None  # a later arrival of the same exam, to be read in this one's place
    reference: bool  # fetched only as another study's prior


class StudyState(Listed):
    revision: int
    prior_id: str | None
    related: list[str] = []  # the other studies of the same upload
    other_versions: list[str] = []  # of the same exam, drafted or signed, that also stand
    result: Result | None = None
    report: Report | None = None  # the result in words, as templates get it


def find_study(session: Session, study_id: str) -> StudyRow:
    row = session.get(StudyRow, study_id)
    if row is None:
        raise HTTPException(404, "there is no such study")
    return session.get_one(StudyRow, row.same_as) if row.same_as else row


def find_batch(session: Session, batch_id: str, to_join: bool = False) -> Batch:
    if (batch := session.get(Batch, batch_id)) is None:
        raise HTTPException(404, "there is no such batch")
    if to_join and batch.state == "cancelled":
        raise HTTPException(409, "the batch is cancelled")
    return batch


def result_of(row: StudyRow) -> Result:
    if row.result is None:
        raise HTTPException(409, f"the study has no result: it is {row.status}")
    return Result.model_validate_json(row.result)


def state_of(session: Session, row: StudyRow, asked_id: str | None = None) -> StudyState:
    """`asked_id` may be that of a copy, whose upload can have held other studies."""
    asked = session.get_one(StudyRow, asked_id or row.id)
    related = select(StudyRow.id).where(StudyRow.upload_id == asked.upload_id, StudyRow.id != asked.id)
    result = result_of(row) if row.result else None
    return StudyState(
        **dict(Listed.model_validate(row, from_attributes=True)),
        revision=row.revision,
        prior_id=row.prior_id if result and result.comparison else None,
        related=list(session.scalars(related)),
        other_versions=[other.id for other in other_versions(session, row) if other.drafted_at],
        result=result,
        report=report_content(result) if result else None,
    )


def state_for(caller: Caller, session: Session, row: StudyRow) -> StudyState:
    """A key that may only submit learns nothing of the patient."""
    state = state_of(session, row)
    if {*ROLES, "read"} & set(caller.roles):
        return state
    hidden = ("patient_id", "patient_name", "accession_number", "exam_date", "category", "summary", "result", "report")
    return state.changed(**dict.fromkeys(hidden), alerts=[])


def record_event(session: Session, row: StudyRow, caller: Caller, kind: str, detail: Record | None = None) -> None:
    text = detail.model_dump_json(exclude_unset=True) if detail else "{}"
    session.add(Event(study_id=row.id, at=datetime.now(UTC).timestamp(), actor=caller.username, kind=kind, detail=text))
    audit(session, caller.username, kind, row.id)
