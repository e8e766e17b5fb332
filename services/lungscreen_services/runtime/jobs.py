"""Leases: the database hands each study to one worker at a time, however often a message is delivered."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lungscreen.records import Result
from lungscreen_services.runtime.database import Database
from lungscreen_services.runtime.schema import StudyRow, new_id
from lungscreen_services.runtime.stages import STAGES
from lungscreen_services.runtime.studies import enqueue, finish, set_status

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


def _next_waiting(session: Session, stage: str) -> StudyRow | None:
    waiting = select(StudyRow).where(StudyRow.stage == stage, StudyRow.available_at <= time.time())
    return session.scalar(waiting.order_by(StudyRow.created_at).limit(1))


def claim(
    database: Database, stage: str, lease_seconds: float, on_failed: Callable[[], None] = lambda: None
) -> Job | None:
    with database.read() as session:
        if _next_waiting(session, stage) is None:
            return None
    with database.write() as session:
        while row := _next_waiting(session, stage):
            if row.attempts < MAX_ATTEMPTS:
                row.lease, row.available_at, row.attempts = new_id(), time.time() + lease_seconds, row.attempts + 1
                set_status(row, "running")
                return Job(row, row.lease, row.working or row.result)
            finish(row, "failed", f"the {stage} stage crashed or hung {MAX_ATTEMPTS} times on this study")
            on_failed()
    return None


def under_lease(database: Database, job: Job, commit: Commit) -> StudyRow | None:
    """None, and nothing written, when the study has passed to another worker."""
    with database.write() as session:
        row = session.get(StudyRow, job.id)
        if row is None or row.lease != job.lease:
            return None
        commit(session, row)
        return row


def backlog(database: Database) -> dict[str, tuple[int, float]]:
    query = select(StudyRow.stage, func.count(), func.min(StudyRow.created_at)).where(StudyRow.stage.in_(STAGES))
    with database.read() as session:
        rows = session.execute(query.group_by(StudyRow.stage)).all()
    return dict.fromkeys(STAGES, (0, 0.0)) | {
        str(stage): (count, time.time() - oldest) for stage, count, oldest in rows
    }
