"""Submitting studies, and following them."""

import logging
from typing import Annotated, Literal
from urllib.parse import unquote

from anyio import to_thread
from fastapi import APIRouter, Header, Request, Response
from pydantic import Field
from sqlalchemy import func, select

from lungscreen.records import GuidelineName, Record, Result, Version
from lungscreen_services.gateway.auth.access import Service, Submitter, Viewer
from lungscreen_services.gateway.routes.trail import viewed
from lungscreen_services.gateway.uploads import receive_upload
from lungscreen_services.gateway.views import FOR_LISTS, Listed, StudyState, listed, state_of
from lungscreen_services.platform.database.schema import new_id
from lungscreen_services.platform.database.study_schema import VersionRow
from lungscreen_services.platform.storage.store import study_key
from lungscreen_services.workflow.batches import add_upload, open_batch
from lungscreen_services.workflow.drafts import result_of
from lungscreen_services.workflow.search import is_exact, matches
from lungscreen_services.workflow.steering import Wishes, dismiss_study, hurry_study, retry_study
from lungscreen_services.workflow.studies import DONE, HIDDEN, find_study

log = logging.getLogger(__name__)
router = APIRouter(prefix="/v1", tags=["studies"])
LABEL = (
    "What lists call this upload, such as its file's name, percent-encoded. A header, since it may name the patient."
)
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
    show: Literal["open", "done", "all"] | None = None  # open studies, or with a search, all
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
    guideline: GuidelineName | None = None,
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
                open_batch(session, batch)

    await to_thread.run_sync(check_room)
    with runtime.store.scratch() as folder:
        file_name = await receive_upload(request, folder, coordinates)
        await to_thread.run_sync(runtime.store.take, folder, study_key(study_id))
    wishes = Wishes(lung_rads, guideline, urgent)
    await to_thread.run_sync(add_upload, runtime, caller.username, study_id, unquote(label) or file_name, wishes, batch)
    log.info("accepted", extra={"study": study_id})
    response.headers["Location"] = f"/v1/studies/{study_id}"
    return Accepted(id=study_id)


@router.get("/studies/{study_id}")
def get_study(study_id: str, caller: Viewer, runtime: Service) -> StudyState:
    """If the study was here already, the answer is that one's, under its own `id`, and `copy_of` says so."""
    state = state_of(runtime, caller, study_id)
    viewed(runtime, caller, state.id)
    return state


@router.get("/studies/{study_id}/model-result")
def get_model_result(study_id: str, caller: Viewer, runtime: Service) -> Result:
    """The last draft that no reader had touched."""
    with runtime.database.read() as session:
        version = find_study(session, study_id)
        result = Result.model_validate_json(version.model_result) if version.model_result else result_of(version)
    viewed(runtime, caller, version.id)
    return result


@router.post("/studies/{study_id}/retry")
def retry(study_id: str, caller: Submitter, runtime: Service) -> StudyState:
    retry_study(runtime, caller, study_id)
    return state_of(runtime, caller, study_id)


@router.post("/studies/{study_id}/urgent")
def make_urgent(study_id: str, caller: Submitter, runtime: Service) -> StudyState:
    """Move a waiting study ahead of all others, even out of a paused batch."""
    hurry_study(runtime, caller, study_id)
    return state_of(runtime, caller, study_id)


@router.post("/studies/{study_id}/dismiss")
def dismiss(study_id: str, caller: Submitter, runtime: Service) -> StudyState:
    """Take a refused or failed study off the open worklist; or, for a reader, a draft that has `other_versions`."""
    dismiss_study(runtime, caller, study_id, "reader" in caller.roles)
    return state_of(runtime, caller, study_id)


@router.post("/worklist")
def worklist(query: WorklistQuery, caller: Viewer, runtime: Service) -> Worklist:
    """An exact ID comes first. Then open studies go by urgency, and oldest first among equals; others newest first."""
    found = matches(query.search)
    show = query.show or ("all" if found else "open")
    shown = {"open": VersionRow.rank < DONE, "done": VersionRow.rank == DONE, "all": VersionRow.rank != HIDDEN}
    # A search goes by its own index, which a database does not see while the rank has one too.
    wanted = [*found, shown[show].is_(True) if found else shown[show]]
    page = select(VersionRow).where(*wanted).order_by(*([~is_exact(query.search)] if found else []))
    page = (
        page.order_by(VersionRow.rank, VersionRow.arrival)
        if show == "open"
        else page.order_by(VersionRow.arrival.desc())
    )
    viewed(runtime, caller, None, "worklist")
    with runtime.database.read() as session:
        studies = list(map(listed, session.scalars(page.offset(query.offset).limit(query.limit).options(*FOR_LISTS))))
        if not query.offset and len(studies) < query.limit:
            return Worklist(studies=studies, total=len(studies))
        return Worklist(studies=studies, total=session.scalar(select(func.count()).where(*wanted)) or 0)
