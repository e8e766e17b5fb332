"""The transaction in which a patient changes. It locks that patient, and sends its jobs once it has committed."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.patient_schema import PatientRow
from lungscreen_services.platform.database.study_schema import JobRow, JobState, VersionRow
from lungscreen_services.platform.queue.queues import JobMessage

SENT_AT_ONCE = 100  # the sweeper sends the rest of a long batch


def patient_lock(hospital_id: str | None, study_uid: str | None = None) -> str:
    """By the hospital's ID, so that it also covers a patient who is only now being made, and namesakes."""
    return f"patient {hospital_id}" if hospital_id else f"exam {study_uid}"


def batch_lock(batch_id: str) -> str:
    """Held to change a batch's state or to add to it, so that a new member is paused exactly when the batch is."""
    return f"batch {batch_id}"


def _needed(session: Session, studies: Collection[str], patients: Collection[str], names: Collection[str]) -> set[str]:
    needed = set(names)
    versions = select(VersionRow.id, VersionRow.hospital_id, VersionRow.study_uid).where(VersionRow.id.in_(studies))
    for study_id, hospital_id, study_uid in session.execute(versions) if studies else ():
        needed.add(patient_lock(hospital_id, study_uid) if hospital_id or study_uid else f"study {study_id}")
    if patients:
        needed.update(session.scalars(select(PatientRow.lock_name).where(PatientRow.id.in_(patients))))
    merged = aliased(PatientRow)
    joined = select(merged.lock_name).distinct().join(PatientRow, PatientRow.root_id == merged.root_id)
    more = needed
    while more := set(session.scalars(joined.where(PatientRow.lock_name.in_(more)))) - needed:
        needed = needed | more
    return needed


def send_after_commit(session: Session, job: JobRow) -> None:
    job.sent_at = None
    session.info.setdefault("jobs", {})[job] = None


def wake_after_commit(session: Session, destination: str) -> None:
    session.info.setdefault("destinations", set()).add(destination)


def _messages(session: Session) -> list[JobMessage]:
    jobs = session.info.get("jobs", ())
    due = [job for job in jobs if job.state == JobState.WAITING and not (job.held or job.available_at)][:SENT_AT_ONCE]
    if not due:
        return []
    moment = now(session)
    for job in due:
        job.sent_at = moment
    session.flush()
    return [JobMessage(job.id, job.stage, job.priority) for job in due]


@contextmanager
def locked(
    runtime: Runtime, studies: Collection[str] = (), patients: Collection[str] = (), names: Collection[str] = ()
) -> Iterator[Session]:
    """Holds the patients of these studies, these patients, and any other named locks, with all who are merged in."""
    database = runtime.database
    held = set(names)
    if not database.file:
        with database.read() as session:
            held = _needed(session, studies, patients, names)
    while True:
        with database.write(held) as session:
            # Who is who may have changed while this waited.
            if not database.file and (more := _needed(session, studies, patients, names) - held):
                held |= more
                continue
            yield session
            # Without a broker, as in a maintenance command, the running service's sweeper sends them.
            messages = _messages(session) if runtime.settings.redis_url else []
        if messages:
            runtime.queues.send(messages)
        if runtime.settings.redis_url and (destinations := session.info.get("destinations")):
            runtime.queues.wake_couriers(destinations)
        return
