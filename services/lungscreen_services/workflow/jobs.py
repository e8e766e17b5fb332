"""Leases: the database hands each job to one worker at a time, however often its task is delivered."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from lungscreen.pipeline.stage_names import Stage
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import new_id
from lungscreen_services.platform.database.study_schema import (
    UNDER_WAY,
    JobKind,
    JobRow,
    JobState,
    VersionRow,
    VersionState,
)
from lungscreen_services.platform.queue.names import FETCH, QUEUES
from lungscreen_services.workflow.completion import complete
from lungscreen_services.workflow.drafts import Draft, draft_of
from lungscreen_services.workflow.locks import locked
from lungscreen_services.workflow.patients import file_of
from lungscreen_services.workflow.priors import jobs_before
from lungscreen_services.workflow.studies import end_job, finish, hurry_job, move_job

MAX_ATTEMPTS = 3
BEFORE_ANALYSIS = (FETCH, Stage.INGEST, Stage.PREPROCESSING)
HAS_STARTED = (JobRow.state == JobState.RUNNING) | JobRow.stage.not_in(BEFORE_ANALYSIS)


@dataclass(frozen=True)
class Claim:
    """A job that a worker holds. The rows are detached copies."""

    job: JobRow
    version: VersionRow
    lease: str
    working: str | None

    @cached_property
    def draft(self) -> Draft:
        return Draft.model_validate_json(str(self.working))


@dataclass(frozen=True)
class Commit:
    """A stage does its work outside any transaction, and returns what to write once its lease is seen to hold."""

    write: Callable[[Session, VersionRow, JobRow], None]
    locks: Collection[str] = ()  # beside those of the version's own patient


def has_started(job: JobRow) -> bool:
    """Whether its study shows as running, or as queued."""
    return job.state == JobState.RUNNING or job.stage not in BEFORE_ANALYSIS


def pass_on(session: Session, job: JobRow, draft: Draft) -> None:
    job.working = draft.model_dump_json()
    move_job(session, job, Stage(job.stage).next)


def _waits_for_its_past(runtime: Runtime, session: Session, version: VersionRow, job: JobRow) -> bool:
    """Once, and for a bounded time: so exams that come newest first are not drafted again for each earlier one."""
    if job.stage != Stage.PREPROCESSING or job.kind != JobKind.DRAFT or job.has_waited or not version.exam:
        return False
    if not (before := jobs_before(file_of(session, version), version)):
        return False
    for other in before:
        hurry_job(session, other, job.priority)
    move_job(session, job, job.stage, now(session) + len(before) * runtime.settings.prior_wait_seconds)
    job.awaits_prior = job.has_waited = True
    return True


def claim(runtime: Runtime, job_id: int, stage: str) -> Claim | None:
    """None when the task is a repeat, or the job may not start yet."""
    startable = select(JobRow).filter_by(id=job_id, stage=stage, state=JobState.WAITING, held=False)
    with runtime.database.read() as session:
        if (job := session.scalar(startable)) is None:
            return None
    with locked(runtime, studies=[job.study_id]) as session:
        if (job := session.scalar(startable)) is None or job.available_at > now(session):
            return None
        version = session.get_one(VersionRow, job.study_id)
        if _waits_for_its_past(runtime, session, version, job):
            return None
        job.state = JobState.RUNNING
        job.lease = new_id()
        job.available_at = now(session) + runtime.settings.lease_seconds
        job.attempts += 1
        job.reason = None
        job.awaits_prior = False
        session.refresh(version, ["retrieval"])
        # A study that has a result is here for a redraft: its nodules and a reader's edits stand.
        working = job.working or (draft_of(version).model_dump_json() if version.drafted_at else None)
        return Claim(job, version, job.lease, working)


def renew(runtime: Runtime, held: Claim) -> None:
    with runtime.database.write() as session:
        own = update(JobRow).filter_by(id=held.job.id, lease=held.lease)
        session.execute(own.values(available_at=now(session) + runtime.settings.lease_seconds))


def fail(version: VersionRow, job: JobRow, state: VersionState, reason: str) -> None:
    if job.kind == JobKind.DRAFT:
        finish(version, state, reason)
    end_job(job)


def retry_later(session: Session, job: JobRow, seconds: float, reason: str | None = None) -> None:
    """At the same stage, with its attempts counted."""
    attempts = job.attempts
    move_job(session, job, job.stage, seconds and now(session) + seconds, reason)
    job.attempts = attempts


def under_lease(runtime: Runtime, held: Claim, commit: Commit) -> VersionRow | None:
    """None, and nothing written, when the job has passed to another worker. A job that ends completes its study."""
    with locked(runtime, studies=[held.version.id], names=commit.locks) as session:
        job = session.get(JobRow, held.job.id)
        if job is None or job.lease != held.lease:
            return None
        version = session.get_one(VersionRow, job.study_id)
        commit.write(session, version, job)
        if not version.job and job.kind == JobKind.DRAFT:
            complete(session, runtime.site, version)
        return version


def backlog(session: Session) -> dict[str, tuple[int, float]]:
    """Each stage's jobs, and the age of its oldest in seconds. Paused ones do not count."""
    query = select(JobRow.stage, func.count(), func.min(JobRow.created_at)).where(*UNDER_WAY).group_by(JobRow.stage)
    moment = now(session)
    counts = {stage: (count, moment - oldest) for stage, count, oldest in session.execute(query)}
    return dict.fromkeys(QUEUES, (0, 0.0)) | counts
