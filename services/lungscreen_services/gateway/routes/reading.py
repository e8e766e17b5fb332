"""Editing, signing and amending. Each names the revision that it was made on, so no one overwrites another."""

import json
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, JsonValue, StringConstraints
from sqlalchemy import select

from lungscreen.records import Record, Result
from lungscreen.reporting.content import report_content
from lungscreen.reporting.report import Report
from lungscreen.review.edits import Edit, History, SetReferral
from lungscreen_services.gateway.auth.access import Clinician, Reader, Service, Viewer, require
from lungscreen_services.gateway.routes.trail import viewed
from lungscreen_services.gateway.views import SignedVersion, StudyState, signed_version, state_of
from lungscreen_services.platform.database.study_schema import EventRow
from lungscreen_services.workflow import signing
from lungscreen_services.workflow.drafts import signed_draft
from lungscreen_services.workflow.issued_reports import find_signed
from lungscreen_services.workflow.reading import edit_draft, undo_edits
from lungscreen_services.workflow.studies import find_study

router = APIRouter(prefix="/v1/studies/{study_id}", tags=["reading"])


class OnRevision(Record):
    revision: int


class EditRequest(OnRevision):
    edit: Edit


class UndoRequest(OnRevision):
    steps: int = Field(1, ge=1)


class AmendRequest(OnRevision):
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class SignedReport(SignedVersion):
    result: Result
    report: Report


class StudyEvent(Record):
    at: datetime
    actor: str
    kind: str
    detail: dict[str, JsonValue]  # the body of the request that caused it


@router.post("/edits")
def edit(study_id: str, request: EditRequest, caller: Clinician, runtime: Service) -> StudyState:
    """Apply one edit, and score the draft again. Only history and the referral are open to a coordinator."""
    if not isinstance(request.edit, History | SetReferral):
        require(caller, "reader")
    edit_draft(runtime, caller, study_id, request.revision, request.edit)
    return state_of(runtime, caller, study_id)


@router.post("/undo")
def undo(study_id: str, request: UndoRequest, caller: Reader, runtime: Service) -> StudyState:
    """Take back the last edits, as far as the last signature."""
    undo_edits(runtime, caller, study_id, request.revision, request.steps)
    return state_of(runtime, caller, study_id)


@router.post("/sign")
def sign(study_id: str, request: OnRevision, caller: Reader, runtime: Service) -> StudyState:
    signing.sign_draft(runtime, caller, study_id, request.revision)
    return state_of(runtime, caller, study_id)


@router.post("/amend")
def amend(study_id: str, request: AmendRequest, caller: Reader, runtime: Service) -> StudyState:
    """Open a new draft from a signed report, which itself stays as it is."""
    signing.open_amendment(runtime, caller, study_id, request.revision, request.reason)
    return state_of(runtime, caller, study_id)


@router.post("/cancel-amendment")
def cancel_amendment(study_id: str, request: OnRevision, caller: Reader, runtime: Service) -> StudyState:
    """Discard an unsigned amendment with its edits."""
    signing.cancel_amendment(runtime, caller, study_id, request.revision)
    return state_of(runtime, caller, study_id)


@router.get("/signed/{number}")
def get_signed_report(study_id: str, number: int, caller: Viewer, runtime: Service) -> SignedReport:
    """The exam's first signed report (0) or an amendment (1, 2, ...), on whichever version it was signed."""
    with runtime.database.read() as session:
        report = find_signed(session, find_study(session, study_id), number)
        result = signed_draft(report).result
    viewed(runtime, caller, report.study_id)
    return SignedReport(**dict(signed_version(report)), result=result, report=report_content(result))


@router.get("/events")
def events(study_id: str, caller: Viewer, runtime: Service) -> list[StudyEvent]:
    """Who did what, oldest first."""
    with runtime.database.read() as session:
        study_id = find_study(session, study_id).id
        rows = session.scalars(select(EventRow).filter_by(study_id=study_id).order_by(EventRow.id)).all()
    viewed(runtime, caller, study_id)
    return [
        StudyEvent.model_validate(
            {"at": row.at, "actor": row.actor, "kind": row.kind, "detail": json.loads(row.detail)}
        )
        for row in rows
    ]
