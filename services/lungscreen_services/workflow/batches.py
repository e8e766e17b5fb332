"""Many studies as one job, which waits behind single ones. A batch knows its whole list from the start."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlalchemy import Select, func, select, update
from sqlalchemy.orm import Session, aliased, selectinload

from lungscreen.errors import InputError
from lungscreen.pipeline.stage_names import Stage
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.study_schema import (
    AwaitedUpload,
    BatchRow,
    BatchState,
    JobKind,
    JobRow,
    JobState,
    Priority,
    VersionRow,
    VersionState,
)
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.workflow.errors import ConflictError, NotFoundError
from lungscreen_services.workflow.jobs import HAS_STARTED
from lungscreen_services.workflow.locks import batch_lock, locked
from lungscreen_services.workflow.reconciling import reconcile_study
from lungscreen_services.workflow.retrievals import Order, add_orders
from lungscreen_services.workflow.steering import Wishes, try_again
from lungscreen_services.workflow.studies import add_study, finish

SHORTEST_ID = 6
STUDIES_A_COMMIT = 200
Original = aliased(VersionRow)


def find_batch(session: Session, batch_id: str) -> BatchRow:
    """By its id, or by the start of it that the pages show."""
    alike = select(BatchRow).where(BatchRow.id.startswith(batch_id.lower(), autoescape=True)).limit(2)
    if batch := session.get(BatchRow, batch_id):
        return batch
    batches = session.scalars(alike).all() if len(batch_id) >= SHORTEST_ID else []
    if len(batches) > 1:
        raise InputError("several batches begin like this: give more of the id")
    if not batches:
        raise NotFoundError("there is no such batch")
    return batches[0]


def open_batch(session: Session, batch_id: str) -> BatchRow:
    batch = find_batch(session, batch_id)
    if batch.state == BatchState.CANCELLED:
        raise ConflictError("the batch is cancelled")
    return batch


def _lock(runtime: Runtime, batch_id: str) -> list[str]:
    with runtime.database.read() as session:
        return [batch_lock(find_batch(session, batch_id).id)]


def members(query: Select[*tuple[Any, ...]], batch: BatchRow) -> Select[*tuple[Any, ...]]:
    """Each of the batch's rows, joined with the `Original` that it stands for."""
    same = Original.id == func.coalesce(VersionRow.same_as, VersionRow.id)
    return query.select_from(VersionRow).join(Original, same).where(VersionRow.batch_id == batch.id)


def awaited_uploads(session: Session, batch: BatchRow) -> Iterator[tuple[AwaitedUpload, str]]:
    """Each with its status."""
    for upload in session.scalars(select(AwaitedUpload).filter_by(batch_id=batch.id)):
        yield upload, "refused" if upload.refusal else "cancelled" if batch.state == BatchState.CANCELLED else "awaited"


def count_statuses(session: Session, batch: BatchRow) -> Counter[str]:
    own_job = (JobRow.study_id == Original.id) & (JobRow.state != JobState.ENDED) & (JobRow.kind == JobKind.DRAFT)
    rows = members(select(Original.state.label("state"), HAS_STARTED.label("started")), batch).outerjoin(
        JobRow, own_job
    )
    listed = rows.subquery()
    statuses = Counter(status for _, status in awaited_uploads(session, batch))
    for state, has_started, count in session.execute(select(listed, func.count()).group_by(*listed.c)):
        statuses[state if state != VersionState.PROCESSING else "running" if has_started else "queued"] += count
    return statuses


def add_batch(
    runtime: Runtime, actor: str, name: str, orders: Sequence[Order], uploads: Sequence[str], wishes: Wishes
) -> str:
    """Nothing is queued unless every order is good. Returns its id."""
    checked = []
    for number, order in enumerate(orders, 1):
        try:
            checked.append(order.at(runtime.site))
        except InputError as error:
            raise InputError(f"item {number}: {error}") from None
    policy = wishes.policy(runtime)
    with locked(runtime) as session:
        batch = BatchRow(name=name, state=BatchState.RUNNING, items=len(orders) + len(uploads), created_at=now(session))
        batch.priority = wishes.priority(Priority.BATCH)
        batch.lung_rads_version = policy.version
        batch.guideline = policy.guideline
        session.add(batch)
        session.flush()
        for number, version in enumerate(add_orders(session, checked, policy, priority=batch.priority), 1):
            version.batch_id = batch.id
            version.item = number
        for number, label in enumerate(uploads, len(orders) + 1):
            session.add(AwaitedUpload(batch_id=batch.id, item=number, label=label))
        audit(session, actor, "submit", detail=f"batch {batch.id} of {batch.items}")
    return batch.id


def _awaited(session: Session, batch: BatchRow, label: str | None) -> AwaitedUpload | None:
    alike = select(AwaitedUpload).filter_by(batch_id=batch.id, label=label)
    return session.scalar(alike.order_by(AwaitedUpload.refusal.is_not(None), AwaitedUpload.item).limit(1))


def add_upload(
    runtime: Runtime, actor: str, study_id: str, label: str | None, wishes: Wishes, batch_id: str | None
) -> None:
    """Record an upload that is in the store. In a batch, it takes the place that was announced under its label."""
    with locked(runtime, names=_lock(runtime, batch_id) if batch_id else ()) as session:
        audit(session, actor, "submit", study_id)
        if not batch_id:
            add_study(session, wishes.policy(runtime), id=study_id, label=label, priority=wishes.priority())
            return
        batch = open_batch(session, batch_id)
        if announced := _awaited(session, batch, label):
            session.delete(announced)
        else:
            batch.items += 1
        policy = runtime.settings.policy(
            wishes.lung_rads or batch.lung_rads_version, wishes.guideline or batch.guideline
        )
        place = {"batch_id": batch.id, "item": announced.item if announced else batch.items, "label": label}
        version = add_study(
            session, policy, Stage.INGEST, id=study_id, priority=wishes.priority(batch.priority), **place
        )
        version.jobs[0].held = batch.state == BatchState.PAUSED


def give_up_upload(runtime: Runtime, batch_id: str, label: str, reason: str) -> None:
    with locked(runtime, names=_lock(runtime, batch_id)) as session:
        if (announced := _awaited(session, find_batch(session, batch_id), label)) is None:
            raise NotFoundError("the batch awaits no upload with this label")
        announced.refusal = reason


def _unstarted(batch: BatchRow) -> Select[str]:
    """A study whose nodules have been found already is finished anyway."""
    waiting = select(VersionRow.id).filter_by(batch_id=batch.id, state=VersionState.PROCESSING)
    return waiting.filter_by(fingerprint=None, drafted_at=None)


def _for_each(runtime: Runtime, ids: Sequence[str], change: Callable[[Session, VersionRow], None]) -> None:
    for start in range(0, len(ids), STUDIES_A_COMMIT):
        with locked(runtime, studies=(some := ids[start : start + STUDIES_A_COMMIT])) as session:
            versions = select(VersionRow).where(VersionRow.id.in_(some)).options(selectinload(VersionRow.jobs))
            for version in session.scalars(versions).all():
                change(session, version)


def _hold(session: Session, study_ids: Select[str], held: bool) -> None:
    jobs = update(JobRow).where(JobRow.state != JobState.ENDED, JobRow.study_id.in_(study_ids))
    session.execute(jobs.where(JobRow.held != held).values(held=held, sent_at=None))


def _set_state(runtime: Runtime, actor: str, batch_id: str, action: str, state: BatchState) -> BatchRow:
    with locked(runtime, names=_lock(runtime, batch_id)) as session:
        batch = find_batch(session, batch_id) if state == BatchState.CANCELLED else open_batch(session, batch_id)
        batch.state = state
        members_ids = select(VersionRow.id).filter_by(batch_id=batch.id)
        if state == BatchState.RUNNING:  # also one whose nodules were found in the moment of the pause
            _hold(session, members_ids, False)
        else:
            _hold(session, _unstarted(batch), True)
        audit(session, actor, action, detail=f"batch {batch.id}")
        return batch


def pause_batch(runtime: Runtime, actor: str, batch_id: str) -> None:
    _set_state(runtime, actor, batch_id, "pause", BatchState.PAUSED)


def resume_batch(runtime: Runtime, actor: str, batch_id: str) -> None:
    _set_state(runtime, actor, batch_id, "resume", BatchState.RUNNING)


def _cancel(session: Session, version: VersionRow) -> None:
    if version.job and not version.fingerprint:
        finish(version, VersionState.CANCELLED, "cancelled with its batch")
        reconcile_study(session, version)


def cancel_batch(runtime: Runtime, actor: str, batch_id: str) -> None:
    """Its studies are held at once, and then ended patient by patient. If that is cut short, cancel it again."""
    batch = _set_state(runtime, actor, batch_id, "cancel", BatchState.CANCELLED)
    while True:  # a study that was being read may have brought siblings
        with runtime.database.read() as session:
            if not (ids := session.scalars(_unstarted(batch)).all()):
                break
        _for_each(runtime, ids, _cancel)
    with locked(runtime, names=[batch_lock(batch.id)]) as session:  # one whose nodules were found meanwhile goes on
        started = select(VersionRow.id).filter_by(batch_id=batch.id).where(VersionRow.fingerprint.is_not(None))
        _hold(session, started, False)


def retry_batch(runtime: Runtime, actor: str, batch_id: str) -> None:
    """Its failed studies."""
    with locked(runtime) as session:
        batch = open_batch(session, batch_id)
        ids = session.scalars(members(select(Original.id), batch).where(Original.state == VersionState.FAILED)).all()
        audit(session, actor, "retry", detail=f"batch {batch.id}")

    def retry(session: Session, version: VersionRow) -> None:
        if version.state == VersionState.FAILED and not (version.superseded_by or version.upload_removed):
            try_again(session, version).held = batch.state == BatchState.PAUSED and not version.drafted_at

    _for_each(runtime, ids, retry)
