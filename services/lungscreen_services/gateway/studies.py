"""Submitting studies, and fetching their state and reports."""

import shutil
from typing import Literal

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field
from sqlalchemy import func, select

from lungscreen.records import Record, Result, Version
from lungscreen_services.gateway.access import Anyone, Service
from lungscreen_services.gateway.uploads import receive_upload
from lungscreen_services.gateway.views import Listed, StudyState, find_study, record_event, result_of, state_of
from lungscreen_services.runtime.reports import render_report
from lungscreen_services.runtime.schema import SignedReport, StudyRow, new_id
from lungscreen_services.runtime.studies import DONE, enqueue, new_study

router = APIRouter(prefix="/v1", tags=["studies"])
MEDIA_TYPES = {"pdf": "application/pdf", "html": "text/html", "txt": "text/plain"}
FILE = {"type": "string", "format": "binary"}
UPLOAD_BODY = {
    "application/zip": {"schema": FILE},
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
    request: Request, response: Response, _: Anyone, runtime: Service, lung_rads: Version | None = None
) -> Accepted:
    """A zip as the body, or multipart files. Further studies in the upload get ids of their own, under `related`."""
    study_id, store = new_id(), runtime.store

    def record() -> None:
        with runtime.database.write() as session:
            session.add(new_study(study_id, study_id, lung_rads or runtime.settings.lung_rads))

    try:
        await receive_upload(request, store.upload(study_id), store.given_nodules(study_id))
    except BaseException:
        shutil.rmtree(store.folder(study_id), ignore_errors=True)
        raise
    await to_thread.run_sync(record)
    await to_thread.run_sync(runtime.queues.wake, "ingest")
    response.headers["Location"] = f"/v1/studies/{study_id}"
    return Accepted(id=study_id)


@router.get("/studies/{study_id}")
def get_study(study_id: str, _: Anyone, runtime: Service) -> StudyState:
    with runtime.database.read() as session:
        return state_of(session, find_study(session, study_id))


@router.get("/studies/{study_id}/model-result")
def get_model_result(study_id: str, _: Anyone, runtime: Service) -> Result:
    """The last draft that no reader had touched."""
    with runtime.database.read() as session:
        row = find_study(session, study_id)
        return Result.model_validate_json(row.model_result) if row.model_result else result_of(row)


@router.get("/studies/{study_id}/report.{kind}", response_class=Response)
def get_report(
    study_id: str, kind: Literal["pdf", "html", "txt"], _: Anyone, runtime: Service, signed: int | None = None
) -> Response:
    """The current report; or with `signed`, the first signed one (0) or an amendment (1, 2, ...)."""
    with runtime.database.read() as session:
        row = find_study(session, study_id)
        version = row if signed is None else session.get(SignedReport, (study_id, min(max(signed, -1), 10**6)))
        if version is None:
            raise HTTPException(404, "there is no such signed report")
        result, name = result_of(row), f"report.{kind}"
        stored = runtime.store.report(study_id, version.revision) / name
    # Drafts from the stages and signed reports are files; an edited draft is rendered when it is asked for.
    frozen = signed is not None or result.status == "signed" or row.revision == row.settled_revision
    return Response(
        stored.read_bytes() if frozen else render_report(runtime, study_id, result)[name], media_type=MEDIA_TYPES[kind]
    )


@router.post("/studies/{study_id}/retry")
def retry(study_id: str, caller: Anyone, runtime: Service) -> StudyState:
    with runtime.database.write() as session:
        row = find_study(session, study_id)
        if row.status != "failed":
            raise HTTPException(409, f"only a failed study can be tried again, and this one is {row.status}")
        enqueue(row, "preprocessing" if row.study_uid else "ingest")
        record_event(session, row, caller, "retry")
        return state_of(session, row)


@router.post("/studies/{study_id}/dismiss")
def dismiss(study_id: str, caller: Anyone, runtime: Service) -> StudyState:
    """Take a refused or failed study off the open worklist."""
    with runtime.database.write() as session:
        row = find_study(session, study_id)
        if row.status not in ("refused", "failed"):
            raise HTTPException(409, f"only a refused or failed study can be dismissed, and this one is {row.status}")
        row.urgency = DONE
        record_event(session, row, caller, "dismiss")
        return state_of(session, row)


@router.post("/worklist")
def worklist(query: WorklistQuery, _: Anyone, runtime: Service) -> Worklist:
    """Open studies come most urgent first, and oldest first among equals; others newest first."""
    wanted = [StudyRow.search_text.contains(word, autoescape=True) for word in query.search.casefold().split()]
    wanted += {"open": [StudyRow.urgency < DONE], "done": [StudyRow.urgency == DONE], "all": []}[query.show]
    order = (StudyRow.urgency, StudyRow.created_at) if query.show == "open" else (StudyRow.created_at.desc(),)
    with runtime.database.read() as session:
        rows = session.scalars(select(StudyRow).where(*wanted).order_by(*order).offset(query.offset).limit(query.limit))
        return Worklist(
            studies=[Listed.model_validate(row, from_attributes=True) for row in rows],
            total=session.scalar(select(func.count()).select_from(StudyRow).where(*wanted)) or 0,
        )
