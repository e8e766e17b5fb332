"""Leases: the database hands each study to one worker at a time, however often a message is delivered."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lungscreen.records import Result
from lungscreen_services.platform.database.engine import Database, now
from lungscreen_services.platform.database.schema import StudyRow, new_id
from lungscreen_services.platform.queue.stages import QUEUES, STAGES
from lungscreen_services.workflow.inbox import last_arrival
from lungscreen_services.workflow.studies import enqueue, finish, set_status

MAX_ATTEMPTS = 3
# A stage does its work outside any transaction, and returns what to write once its lease is seen to hold.
Commit = Callable[[Session, StudyRow], None]


@dataclass(frozen=True)
class Job:
    row: StudyRow  # a detached copy
    lease: str
    stored: str | None

    @property
    def id(self) -> str:
        return self.row.id

    @cached_property
    def result(self) -> Result:
        return Result.model_validate_json(str(self.stored))


def pass_on(result: Result) -> Commit:
    def commit(session: Session, row: StudyRow) -> None:
        row.working = result.model_dump_json()
        enqueue(row, STAGES[STAGES.index(str(row.stage)) + 1], "running")

    return commit


def awaits_images(session: Session, row: StudyRow, cause: str, patience_seconds: float) -> bool:
    """A study that was pushed and is not whole may only have paused. If it is put back to wait, say so."""
    last = last_arrival(session, row.inbox_id) if row.inbox_id and not row.request and not row.drafted_at else None
    if last is None or now(session) >= last + patience_seconds:
        return False
    enqueue(row, "ingest", at=last + patience_seconds, reason=f"waiting for more images: {cause}")
    return True


def _next_waiting(session: Session, stage: str) -> StudyRow | None:
    """A study that has brought a worker down goes behind the others."""
    waiting = select(StudyRow).filter_by(stage=stage, held=False).where(StudyRow.available_at <= now(session))
    return session.scalar(waiting.order_by(StudyRow.priority, StudyRow.attempts, StudyRow.created_at).limit(1))


def claim(database: Database, stage: str, lease_seconds: float, on_failed: Commit) -> Job | None:
    with database.read() as session:
        if _next_waiting(session, stage) is None:
            return None
    with database.write() as session:
        while row := _next_waiting(session, stage):
            if row.attempts < MAX_ATTEMPTS:
                row.lease, row.available_at, row.attempts = new_id(), now(session) + lease_seconds, row.attempts + 1
                set_status(row, "running")
                return Job(row, row.lease, row.working or row.result)
            finish(row, "failed", f"the {stage} stage crashed or hung {MAX_ATTEMPTS} times on this study")
            on_failed(session, row)
    return None


def under_lease(database: Database, job: Job, *commits: Commit) -> StudyRow | None:
    """None, and nothing written, when the study has passed to another worker."""
    with database.write() as session:
        row = session.get(StudyRow, job.id)
        if row is None or row.lease != job.lease:
            return None
        for commit in commits:
            commit(session, row)
        return row


def backlog(session: Session) -> dict[str, tuple[int, float]]:
    """Each stage's studies, and the age of its oldest. Paused ones do not count."""
    query = select(StudyRow.stage, func.count(), func.min(StudyRow.created_at)).filter_by(held=False)
    rows, moment = session.execute(query.where(StudyRow.stage.in_(QUEUES)).group_by(StudyRow.stage)), now(session)
    return dict.fromkeys(QUEUES, (0, 0.0)) | {str(stage): (count, moment - oldest) for stage, count, oldest in rows}
