"""Sends what no task announces: work whose time has come, whose worker has died, or whose message was lost."""

from sqlalchemy import func, select, update

from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.study_schema import JobKind, JobRow, JobState, VersionRow, VersionState
from lungscreen_services.platform.queue.queues import JobMessage
from lungscreen_services.workflow.completion import complete
from lungscreen_services.workflow.jobs import MAX_ATTEMPTS, fail, retry_later
from lungscreen_services.workflow.locks import locked
from lungscreen_services.workflow.outbox import is_owed

SWEEP_SECONDS = 0.5
SENT_A_SWEEP = 500
IN_TRANSIT_SECONDS = 2.0
WAITING = (JobRow.state == JobState.WAITING, JobRow.held.is_(False))


def _take_back_leases(runtime: Runtime) -> None:
    """The job goes to the back of its queue, so a study that brings workers down holds up no other."""
    running = select(JobRow).filter_by(state=JobState.RUNNING)
    with runtime.database.read() as session:
        expired = session.scalars(running.where(JobRow.available_at <= now(session))).all()
    for found in expired:
        with locked(runtime, studies=[found.study_id]) as session:
            job = session.scalar(running.filter_by(id=found.id).where(JobRow.available_at <= now(session)))
            if job and job.attempts < MAX_ATTEMPTS:
                retry_later(session, job, 0.0)
            elif job:
                version = session.get_one(VersionRow, job.study_id)
                cause = f"the {job.stage} stage crashed or hung {MAX_ATTEMPTS} times on this study"
                fail(version, job, VersionState.FAILED, cause)
                if job.kind == JobKind.DRAFT:
                    complete(session, runtime.site, version)
                    runtime.metrics.count_ending(version, job.stage, "crash")


def _lost(runtime: Runtime) -> list[int]:
    """A queue that is shorter than the database says has lost tasks. It runs in order, so they are the oldest."""
    lost: list[int] = []
    with runtime.database.read() as session:
        moment = now(session)
        sent = *WAITING, JobRow.sent_at.is_not(None), JobRow.available_at <= moment
        lanes = select(JobRow.stage, JobRow.priority, func.count()).where(*sent).group_by(JobRow.stage, JobRow.priority)
        for stage, priority, count in session.execute(lanes).all():
            if (missing := count - runtime.queues.length(stage, priority)) > 0:
                lane = select(JobRow.id).filter_by(stage=stage, priority=priority).where(*sent)
                lane = lane.where(func.abs(JobRow.sent_at - moment) > IN_TRANSIT_SECONDS)
                lost += session.scalars(lane.order_by(JobRow.sent_at, JobRow.id).limit(min(missing, SENT_A_SWEEP)))
    return lost


def _wake_couriers(runtime: Runtime) -> None:
    with runtime.database.read() as session:
        owed = [name for name in runtime.site.all_destinations if is_owed(session, name)]
    runtime.queues.wake_couriers(owed)


def sweep(runtime: Runtime) -> None:
    _wake_couriers(runtime)
    _take_back_leases(runtime)
    unsent = JobRow.sent_at.is_(None) | JobRow.id.in_(_lost(runtime))
    with runtime.database.read() as session:
        due = select(JobRow.id, JobRow.stage, JobRow.priority).where(
            *WAITING, unsent, JobRow.available_at <= now(session)
        )
        if session.execute(due.limit(1)).first() is None:
            return
    with runtime.database.write() as session:
        first = due.order_by(JobRow.priority, JobRow.id).limit(SENT_A_SWEEP).with_for_update(skip_locked=True)
        messages = [JobMessage(*row) for row in session.execute(first)]
        session.execute(
            update(JobRow).where(JobRow.id.in_([each.id for each in messages])).values(sent_at=now(session))
        )
    runtime.queues.send(messages)


def sweep_in_turn(runtime: Runtime) -> None:
    """Every worker and delivery service offers to, and one of them does."""
    if runtime.queues.take_turn("sweep", SWEEP_SECONDS):
        sweep(runtime)
