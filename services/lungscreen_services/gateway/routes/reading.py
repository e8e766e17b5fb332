"""Editing, signing and amending. Each names the revision that it was made on, so no one overwrites another."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any

from dateutil.relativedelta import relativedelta
from fastapi import APIRouter, HTTPException
from pydantic import StringConstraints
from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.follow_up.comparing import PriorExam
from lungscreen.guidelines.stage import add_guideline
from lungscreen.nodules.imagery import save_views
from lungscreen.pipeline.stages import add_radiomics
from lungscreen.records import Amendment, Record, Signature
from lungscreen.reporting.rendering import render
from lungscreen.review.editing import apply_edit
from lungscreen.review.edits import Edit, History
from lungscreen.risk.scoring import add_risk
from lungscreen_services.gateway.auth.access import Clinician, Reader, Service, Viewer, require
from lungscreen_services.gateway.routes.trail import viewed
from lungscreen_services.gateway.views import StudyState, find_study, record_event, result_of, state_of
from lungscreen_services.platform.database.schema import Event, SignedReport, StudyRow
from lungscreen_services.workflow.completion import settle
from lungscreen_services.workflow.priors import Chain
from lungscreen_services.workflow.studies import settled_result, store_result
from lungscreen_services.workflow.study_files import need_images
from lungscreen_services.workflow.versions import as_revision

router = APIRouter(prefix="/v1/studies/{study_id}", tags=["reading"])


class OnRevision(Record):
    revision: int


class EditRequest(OnRevision):
    edit: Edit


class AmendRequest(OnRevision):
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class Happening(Record):
    at: datetime
    actor: str
    kind: str
    detail: dict[str, Any]


def _unchanged(session: Session, study_id: str, request: OnRevision, status: str = "draft") -> StudyRow:
    row = find_study(session, study_id)
    if row.superseded_by:
        raise HTTPException(409, "the exam has come again with other images: read that study instead")
    need_images(row)
    if row.status != status:
        hint = ": a change now needs an amendment" if row.status == "signed" else ""
        raise HTTPException(409, f"the study is {row.status}{hint}")
    if row.revision != request.revision:
        raise HTTPException(409, "the study has changed since you loaded it: look at it again")
    return row


@router.post("/edits")
def edit(study_id: str, request: EditRequest, caller: Clinician, runtime: Service) -> StudyState:
    """Apply one edit, and score the draft again. A coordinator may enter history; the rest is a reader's."""
    if not isinstance(request.edit, History):
        require(caller, "reader")
    with runtime.database.read() as session:
        row = _unchanged(session, study_id, request)
        result = result_of(row)

    def prior() -> PriorExam:
        with runtime.database.read() as session:
            earlier = settled_result(session, its_row := find_study(session, str(row.prior_id)))
        return PriorExam(earlier, runtime.files(its_row).imagery(earlier).region)

    before = runtime.files(row).imagery(result)
    runtime.backend.refresh()
    result, after = apply_edit(
        result, before, request.edit, runtime.backend, prior, runtime.settings.policy(row.lung_rads_version)
    )
    result = add_radiomics(result, after.views, runtime.settings.radiomics_parameters)
    result = add_risk(add_guideline(result, runtime.settings.policy(row.lung_rads_version)), runtime.backend)
    with runtime.database.write() as session:
        row = _unchanged(session, study_id, request)
        added = [(number, view) for number, view in after.views.items() if number not in before.views]
        with runtime.store.writing(runtime.files(row).imagery_key) as folder:
            save_views(added, folder)
        store_result(row, result)
        record_event(session, row, caller, "edit", request.edit)
        return state_of(session, row)


@router.post("/sign")
def sign(study_id: str, request: OnRevision, caller: Reader, runtime: Service) -> StudyState:
    with runtime.database.read() as session:
        row = _unchanged(session, study_id, request)
        result = as_revision(session, row, result_of(row))
    now = datetime.now(UTC).replace(microsecond=0)
    result = result.changed(status="signed", signature=Signature(name=caller.name, at=now))
    files = render(result, runtime.files(row).imagery(result), runtime.settings.templates)
    assert result.lung_rads is not None
    with runtime.database.write() as session:
        row = _unchanged(session, study_id, request)
        if as_revision(session, row, result).amendment != result.amendment:
            raise HTTPException(409, "another report of this exam has just been signed: look at it again")
        row.reference = False
        store_result(row, result)
        runtime.files(row).save_report(row.revision, files)
        number = result.amendment.number if result.amendment else 0
        session.add(SignedReport(study_id=row.id, number=number, revision=row.revision, result=row.result))
        if row.signed_category != row.category:
            row.acknowledged_by = row.acknowledged_at = None
        row.signed_at, row.signed_category, row.settled_revision = (
            row.signed_at or now.timestamp(),
            row.category,
            row.revision,
        )
        row.due_date = result.lung_rads.follow_up_date or now.date() + relativedelta(
            months=result.lung_rads.follow_up_months or 0
        )
        record_event(session, row, caller, "sign")
        settle(session, runtime.site, row)
        return state_of(session, row)


@router.post("/amend")
def amend(study_id: str, request: AmendRequest, caller: Reader, runtime: Service) -> StudyState:
    """Open a new draft from a signed report, which itself stays as it is."""
    with runtime.database.write() as session:
        row = _unchanged(session, study_id, request, "signed")
        result = result_of(row)
        amendment = Amendment(number=result.amendment.number + 1 if result.amendment else 1, reason=request.reason)
        store_result(row, result.changed(status="draft", signature=None, amendment=amendment))
        record_event(session, row, caller, "amend", amendment)
        Chain(session, row.patient_id).reconcile()
        return state_of(session, row)


@router.get("/events")
def events(study_id: str, caller: Viewer, runtime: Service) -> list[Happening]:
    """Who did what, oldest first."""
    with runtime.database.read() as session:
        study_id = find_study(session, study_id).id
        rows = session.scalars(select(Event).filter_by(study_id=study_id).order_by(Event.id)).all()
    viewed(runtime, caller, study_id)
    return [
        Happening(at=datetime.fromtimestamp(e.at, UTC), actor=e.actor, kind=e.kind, detail=json.loads(e.detail))
        for e in rows
    ]
