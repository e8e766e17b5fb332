"""Submitting studies, and following them."""

import logging
from typing import Annotated, Literal
from urllib.parse import unquote

from anyio import to_thread
from fastapi import APIRouter, Header, HTTPException, Request, Response
from pydantic import Field
from sqlalchemy import func, select

from lungscreen.records import Record, Result, Version
from lungscreen_services.gateway.auth.access import Service, Submitter, Viewer, require
from lungscreen_services.gateway.routes.trail import viewed
from lungscreen_services.gateway.uploads import receive_upload
from lungscreen_services.gateway.views import (
    Listed,
    StudyState,
    find_batch,
    find_study,
    record_event,
    result_of,
    state_for,
    state_of,
)
from lungscreen_services.platform.database.schema import StudyRow, new_id
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.storage.store import study_key
from lungscreen_services.workflow.priors import Chain
from lungscreen_services.workflow.studies import DONE, HIDDEN, ROUTINE, URGENT, add_study, try_again
from lungscreen_services.workflow.versions import other_versions, supersede

log = logging.getLogger(__name__)
router = APIRouter(prefix="/v1", tags=["studies"])
LABEL = "What the batch's summary calls this upload, percent-encoded. A header, since it may name the patient."
FILE = {"type": "string", "format": "binary"}
UPLOAD_BODY = {
    "application/zip": {"schema": FILE},
    "application/x-tar": {"schema": FILE},
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"files": {"type": "array", "items": FILE}, "nodules": FILE}}
    },
}


class Accepted(Record):
    id: str


class WorklistQuery(Record):
    """Sent as a body, because a search holds patient facts and URLs get logged."""

    search: str = Field("", max_length=200)
    show: Literal["open", "done", "all"] = "open"
    offset: int = Field(0, ge=0, le=10**9)
    limit: int = Field(100, ge=1, le=500)


class Worklist(Record):
    studies: list[Listed]
    total: int


@router.post("/studies", status_code=202, openapi_extra={"requestBody": {"content": UPLOAD_BODY}})
async def submit(
    request: Request,
    response: Response,
    caller: Submitter,
    runtime: Service,
    lung_rads: Version | None = None,
    urgent: bool = False,
    coordinates: Literal["lps", "ras"] | None = None,
    batch: str | None = None,
    label: Annotated[str, Header(alias="X-Label", max_length=3000, description=LABEL)] = "",
) -> Accepted:
    """A zip or tar as the body, or multipart files. Further studies in it get ids of their own, under `related`."""
    study_id = new_id()

    def check_room() -> None:
        runtime.check_disk(min(int(request.headers.get("content-length", 0)), runtime.settings.max_upload_mb * 2**20))
        if not urgent:
            runtime.check_queue()
        if batch:
            with runtime.database.read() as session:
                find_batch(session, batch, to_join=True)

    def record() -> None:
        with runtime.database.write() as session:
            row = add_study(session, lung_rads or runtime.settings.lung_rads, id=study_id, priority=ROUTINE)
            if batch:
                joined = find_batch(session, batch, to_join=True)
                joined.items += 1
                row.label = unquote(label) or None
                row.batch_id, row.item, row.held = joined.id, joined.items, joined.state == "paused"
                row.priority, row.lung_rads_version = joined.priority, lung_rads or joined.lung_rads_version
            row.priority = URGENT if urgent else row.priority
            audit(session, caller.username, "submit", study_id)
        log.info("accepted", extra={"study": study_id})
        runtime.queues.wake("ingest")

    await to_thread.run_sync(check_room)
    with runtime.store.scratch() as folder:
        await receive_upload(request, folder, coordinates)
        await to_thread.run_sync(runtime.store.take, folder, study_key(study_id))
    await to_thread.run_sync(record)
    response.headers["Location"] = f"/v1/studies/{study_id}"
    return Accepted(id=study_id)


@router.get("/studies/{study_id}")
def get_study(study_id: str, caller: Viewer, runtime: Service) -> StudyState:
    """If the study was here already, the answer is that one's, under its own `id`."""
    with runtime.database.read() as session:
        state = state_of(session, find_study(session, study_id), study_id)
    viewed(runtime, caller, state.id)
    return state


@router.get("/studies/{study_id}/model-result")
def get_model_result(study_id: str, caller: Viewer, runtime: Service) -> Result:
    """The last draft that no reader had touched."""
    with runtime.database.read() as session:
        row = find_study(session, study_id)
        result = Result.model_validate_json(row.model_result) if row.model_result else result_of(row)
    viewed(runtime, caller, row.id)
    return result


@router.post("/studies/{study_id}/retry")
def retry(study_id: str, caller: Submitter, runtime: Service) -> StudyState:
    with runtime.database.write() as session:
        row = find_study(session, study_id)
        if row.status != "failed" or row.superseded_by:
            standing = "superseded" if row.superseded_by else row.status
            raise HTTPException(409, f"only a failed study can be tried again, and this one is {standing}")
        try_again(row)
        record_event(session, row, caller, "retry")
        return state_for(caller, session, row)


@router.post("/studies/{study_id}/urgent")
def make_urgent(study_id: str, caller: Submitter, runtime: Service) -> StudyState:
    """Move a waiting study ahead of all others, even out of a paused batch."""
    with runtime.database.write() as session:
        row = find_study(session, study_id)
        row.priority, row.held = URGENT, False
        record_event(session, row, caller, "urgent")
        return state_for(caller, session, row)


@router.post("/studies/{study_id}/dismiss")
def dismiss(study_id: str, caller: Submitter, runtime: Service) -> StudyState:
    """Take a refused or failed study off the open worklist; or, for a reader, a draft of an exam that has another."""
    with runtime.database.write() as session:
        row = find_study(session, study_id)
        other = next((other for other in other_versions(session, row) if other.drafted_at), None)
        if row.status in ("refused", "failed"):
            row.urgency = max(row.urgency, DONE)
        elif row.status == "draft" and other and not row.signed_at:
            require(caller, "reader")
            supersede(row, other)
            Chain(session, row.patient_id).reconcile()
        else:
            raise HTTPException(409, f"only a refused or failed study can be dismissed, and this one is {row.status}")
        record_event(session, row, caller, "dismiss")
        return state_for(caller, session, row)


@router.post("/worklist")
def worklist(query: WorklistQuery, caller: Viewer, runtime: Service) -> Worklist:
    """Open studies come most urgent first, and oldest first among equals; others newest first."""
    wanted = [StudyRow.search_text.contains(word, autoescape=True) for word in query.search.casefold().split()]
    shown = {"open": StudyRow.urgency < DONE, "done": StudyRow.urgency == DONE, "all": StudyRow.urgency != HIDDEN}
    wanted.append(shown[query.show])
    order = (StudyRow.urgency, StudyRow.created_at) if query.show == "open" else (StudyRow.created_at.desc(),)
    viewed(runtime, caller, None, "worklist")
    with runtime.database.read() as session:
        page = select(StudyRow).where(*wanted).order_by(*order).offset(query.offset).limit(query.limit)
        studies = [Listed.model_validate(row, from_attributes=True) for row in session.scalars(page)]
        if not query.offset and len(studies) < query.limit:
            return Worklist(studies=studies, total=len(studies))
        return Worklist(studies=studies, total=session.scalar(select(func.count()).where(*wanted)) or 0)
