"""The batch queue: many studies as one job, which waits behind single ones."""

import io
from collections import Counter
from datetime import datetime
from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from pydantic import Field
from sqlalchemy import Select, func, select, update
from sqlalchemy.orm import Session, aliased

from lungscreen.errors import InputError
from lungscreen.records import Record, Version
from lungscreen.tables.rows import write_csv
from lungscreen_services.gateway.auth.access import Follower, Service, Submitter, Viewer
from lungscreen_services.gateway.routes.trail import exported, viewed
from lungscreen_services.gateway.views import Listed, find_batch
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import Batch, StudyRow
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.queue.stages import FETCH
from lungscreen_services.workflow.orders import Order, add_order
from lungscreen_services.workflow.studies import CANCELLED, OVERNIGHT, URGENT, finish, try_again

MAX_ITEMS = 20_000
COLUMNS = (
    "item",
    "label",
    "id",
    "patient_id",
    "accession_number",
    "exam_date",
    "status",
    "category",
    "summary",
    "reason",
)
router = APIRouter(prefix="/v1/batches", tags=["batches"])
_original = aliased(StudyRow)


class NewBatch(Record):
    """Uploads join it by `POST /v1/studies?batch=ID`."""

    name: str = Field("", max_length=200)
    items: list[Order] = Field([], max_length=MAX_ITEMS)
    urgent: bool = False
    lung_rads: Version | None = None


class Progress(Record):
    id: str
    name: str
    created_at: datetime
    state: Literal["running", "paused", "cancelled", "finished"]
    total: int
    ended: int
    statuses: dict[str, int]


class Item(Listed):
    item: int
    label: str | None


def _members(query: Select, batch_id: str) -> Select:  # type: ignore[type-arg]
    """Each of the batch's rows, with the study that it stands for."""
    same = _original.id == func.coalesce(StudyRow.same_as, StudyRow.id)
    return query.select_from(StudyRow).join(_original, same).where(StudyRow.batch_id == batch_id)


def _progress(session: Session, batch: Batch) -> Progress:
    counts = select(_original.status, _original.reason == CANCELLED, func.count())
    statuses: Counter[str] = Counter()
    for status, is_cancelled, count in session.execute(
        _members(counts, batch.id).group_by(_original.status, _original.reason)
    ):
        statuses["cancelled" if is_cancelled else status] += count
    total = statuses.total()
    ended = total - statuses["queued"] - statuses["running"]
    state = "finished" if batch.state == "running" and 0 < total == ended else batch.state
    fields = {"id": batch.id, "name": batch.name, "created_at": batch.created_at, "state": state}
    return Progress.model_validate({**fields, "total": total, "ended": ended, "statuses": statuses})


def _items(runtime: Service, batch_id: str) -> list[Item]:
    query = _members(select(_original, StudyRow.item, StudyRow.label), batch_id).order_by(
        StudyRow.item, StudyRow.created_at
    )
    with runtime.database.read() as session:
        find_batch(session, batch_id)
        return [
            Item(**dict(Listed.model_validate(row, from_attributes=True)), item=item, label=label)
            for row, item, label in session.execute(query)
        ]


@router.post("", status_code=201)
def add_batch(new: NewBatch, caller: Submitter, runtime: Service) -> Progress:
    """Nothing is queued unless every item is good."""
    orders = []
    for number, item in enumerate(new.items, 1):
        try:
            orders.append(item.at(runtime.site))
        except InputError as error:
            raise InputError(f"item {number}: {error}") from None
    version, priority = new.lung_rads or runtime.settings.lung_rads, URGENT if new.urgent else OVERNIGHT
    with runtime.database.write() as session:
        moment = now(session)
        batch = Batch(name=new.name, state="running", items=len(orders), priority=priority, lung_rads_version=version)
        batch.created_at = moment
        session.add(batch)
        session.flush()
        for number, order in enumerate(orders, 1):
            place = {"batch_id": batch.id, "item": number, "created_at": moment + number * 1e-6}
            add_order(session, order, version, priority=priority, **place)
        audit(session, caller.username, "submit", detail=f"batch {batch.id} of {len(orders)}")
        progress = _progress(session, batch)
    if orders:
        runtime.queues.wake(FETCH)
    return progress


@router.get("")
def recent_batches(_: Viewer, runtime: Service) -> list[Progress]:
    with runtime.database.read() as session:
        batches = session.scalars(select(Batch).order_by(Batch.created_at.desc()).limit(20)).all()
        return [_progress(session, batch) for batch in batches]


@router.get("/{batch_id}")
def batch_progress(batch_id: str, _: Follower, runtime: Service) -> Progress:
    with runtime.database.read() as session:
        return _progress(session, find_batch(session, batch_id))


@router.get("/{batch_id}/summary")
def batch_summary(batch_id: str, caller: Viewer, runtime: Service) -> list[Item]:
    items = _items(runtime, batch_id)
    viewed(runtime, caller, None, f"batch {batch_id}")
    return items


@router.get("/{batch_id}/summary.csv", response_class=Response)
def batch_summary_table(batch_id: str, caller: Viewer, runtime: Service) -> Response:
    write_csv(
        table := io.StringIO(), COLUMNS, ([getattr(i, name) for name in COLUMNS] for i in _items(runtime, batch_id))
    )
    exported(runtime, caller, None, f"batch {batch_id}")
    return Response(table.getvalue().encode("utf-8-sig"), 200, {"Content-Disposition": "attachment"}, "text/csv")


@router.post("/{batch_id}/{action}")
def control_batch(
    batch_id: str, action: Literal["pause", "resume", "cancel", "retry"], caller: Submitter, runtime: Service
) -> Progress:
    """A study whose nodules have been found already is finished anyway. `retry` takes the failed ones."""
    unstarted = StudyRow.batch_id == batch_id, StudyRow.stage.is_not(None), StudyRow.fingerprint.is_(None)
    with runtime.database.write() as session:
        batch = find_batch(session, batch_id)
        if batch.state == "cancelled":
            raise HTTPException(409, "the batch is cancelled")
        if action == "retry":
            for row in session.scalars(_members(select(_original), batch_id).where(_original.status == "failed")).all():
                if not (row.superseded_by or row.upload_removed):
                    try_again(row)
        elif action == "cancel":
            for row in session.scalars(select(StudyRow).where(*unstarted)).all():
                finish(row, "failed", CANCELLED)
        batch.state = {"pause": "paused", "resume": "running", "cancel": "cancelled"}.get(action, batch.state)
        session.flush()
        session.execute(update(StudyRow).where(*unstarted).values(held=batch.state == "paused"))
        audit(session, caller.username, action, detail=f"batch {batch_id}")
        return _progress(session, batch)
