"""The batch queue."""

import io
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from lungscreen.records import GuidelineName, Record, Result, Version
from lungscreen.reporting.impression import warnings_of
from lungscreen.tables.rows import write_csv
from lungscreen_services.gateway.auth.access import Follower, Service, Submitter, Viewer
from lungscreen_services.gateway.routes.trail import exported, viewed
from lungscreen_services.gateway.views import Findings, Status, Whose, listed
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import BatchRow, BatchState, VersionRow
from lungscreen_services.workflow import batches
from lungscreen_services.workflow.batches import Original, find_batch
from lungscreen_services.workflow.retrievals import Order
from lungscreen_services.workflow.steering import Wishes

MAX_ITEMS = 20_000
UNFINISHED = ("awaited", "queued", "running")
COLUMNS = "item label id patient_id accession_number exam_date status category summary reason".split()  # noqa: SIM905
Label = Annotated[str, Field(min_length=1, max_length=3000)]
router = APIRouter(prefix="/v1/batches", tags=["batches"])


class NewBatch(Record):
    """Uploads join it by `POST /v1/studies?batch=ID`. One whose `X-Label` is in `uploads` takes that place."""

    name: str = Field("", max_length=200)
    items: list[Order] = Field([], max_length=MAX_ITEMS)
    uploads: list[Label] = Field([], max_length=MAX_ITEMS)
    urgent: bool = False
    lung_rads: Version | None = None
    guideline: GuidelineName | None = None


class UnsentUpload(Record):
    label: Label
    reason: str = Field(min_length=1, max_length=3000)


class Progress(Record):
    id: str
    name: str
    created_at: datetime
    state: Literal["running", "paused", "cancelled", "finished"]
    total: int
    ended: int
    statuses: dict[str, int]


class BatchItem(Findings, Whose):
    """A study as the worklist has it; an upload that has not come has no `id`."""

    item: int
    label: str | None
    status: Status | Literal["awaited"]
    id: str | None = None
    copy_of: str | None = None  # the same as `id`, when the study was here already
    stage: str | None = None
    reason: str | None = None
    created_at: datetime | None = None
    superseded_by: str | None = None
    reference: bool = False
    cautions: list[str] = []  # as the impression has them


def _progress(session: Session, batch: BatchRow) -> Progress:
    statuses = batches.count_statuses(session, batch)
    total = statuses.total()
    ended = total - sum(statuses[status] for status in UNFINISHED)
    state = "finished" if batch.state == BatchState.RUNNING and 0 < total == ended else str(batch.state)
    fields = {"id": batch.id, "name": batch.name, "created_at": batch.created_at, "state": state}
    return Progress.model_validate({**fields, "total": total, "ended": ended, "statuses": statuses})


def _progress_of(runtime: Runtime, batch_id: str) -> Progress:
    with runtime.database.read() as session:
        return _progress(session, find_batch(session, batch_id))


def _cautions(session: Session, batch: BatchRow) -> dict[str, list[str]]:
    """By study. The results are read a few at a time, as a batch has thousands."""
    results = batches.members(select(Original.id, Original.result), batch).execution_options(yield_per=100)
    return {id_: warnings_of(Result.model_validate_json(text)) for id_, text in session.execute(results) if text}


def _items(runtime: Runtime, batch_id: str) -> tuple[BatchRow, list[BatchItem]]:
    with runtime.database.read() as session:
        batch = find_batch(session, batch_id)
        rows = batches.members(select(Original, VersionRow.item, VersionRow.label, VersionRow.same_as), batch)
        rows = rows.options(selectinload(Original.jobs), selectinload(Original.exam)).order_by(VersionRow.arrival)
        cautions = _cautions(session, batch)
        items = []
        for version, item, label, same_as in session.execute(rows):
            own = {"item": item, "label": label, "copy_of": same_as, "cautions": cautions.get(version.id, [])}
            items.append(BatchItem.model_validate(listed(version).model_dump(exclude={"file_name"}) | own))
        for upload, status in batches.awaited_uploads(session, batch):
            fields = {"item": upload.item, "label": upload.label, "status": status, "reason": upload.refusal}
            items.append(BatchItem.model_validate(fields))
    return batch, sorted(items, key=lambda each: each.item)


@router.post("", status_code=201)
def add_batch(new: NewBatch, caller: Submitter, runtime: Service) -> Progress:
    """Nothing is queued unless every item is good."""
    wishes = Wishes(new.lung_rads, new.guideline, new.urgent)
    return _progress_of(runtime, batches.add_batch(runtime, caller.username, new.name, new.items, new.uploads, wishes))


@router.get("")
def recent_batches(_: Viewer, runtime: Service) -> list[Progress]:
    with runtime.database.read() as session:
        recent = session.scalars(select(BatchRow).order_by(BatchRow.created_at.desc()).limit(20)).all()
        return [_progress(session, batch) for batch in recent]


@router.get("/{batch_id}")
def batch_progress(batch_id: str, _: Follower, runtime: Service) -> Progress:
    """Here and in the other routes, the first six characters of the id are enough."""
    return _progress_of(runtime, batch_id)


@router.get("/{batch_id}/summary")
def batch_summary(batch_id: str, caller: Viewer, runtime: Service) -> list[BatchItem]:
    batch, items = _items(runtime, batch_id)
    viewed(runtime, caller, None, f"batch {batch.id}")
    return items


@router.get("/{batch_id}/summary.csv", response_class=Response)
def batch_summary_table(batch_id: str, caller: Viewer, runtime: Service) -> Response:
    batch, items = _items(runtime, batch_id)
    table = io.StringIO()
    rows = ([*(getattr(item, name) for name in COLUMNS), item.badge, " ".join(item.cautions)] for item in items)
    write_csv(table, [*COLUMNS, "recommendation", "cautions"], rows)
    exported(runtime, caller, None, f"batch {batch.id}")
    return Response(table.getvalue().encode("utf-8-sig"), 200, {"Content-Disposition": "attachment"}, "text/csv")


@router.post("/{batch_id}/refusals")
def give_up_upload(batch_id: str, unsent: UnsentUpload, _: Submitter, runtime: Service) -> Progress:
    """An upload that was announced cannot be sent, so the batch need not wait for it."""
    batches.give_up_upload(runtime, batch_id, unsent.label, unsent.reason)
    return _progress_of(runtime, batch_id)


@router.post("/{batch_id}/{action}")
def control_batch(
    batch_id: str, action: Literal["pause", "resume", "cancel", "retry"], caller: Submitter, runtime: Service
) -> Progress:
    """A study whose nodules have been found already is finished anyway. `retry` takes the failed ones."""
    actions = {
        "pause": batches.pause_batch,
        "resume": batches.resume_batch,
        "cancel": batches.cancel_batch,
        "retry": batches.retry_batch,
    }
    actions[action](runtime, caller.username, batch_id)
    return _progress_of(runtime, batch_id)
