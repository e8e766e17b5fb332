"""What is owed to whom. A delivery is written in the same transaction as its cause, so neither exists alone."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Select, delete, exists, func, select
from sqlalchemy.orm import Session, aliased

from lungscreen_services.platform.config.site import Amqp, Site, Webhook
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import new_id
from lungscreen_services.platform.database.study_schema import DeliveryRow, DeliveryState, VersionRow, VersionState
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.workflow.errors import ConflictError, NotFoundError
from lungscreen_services.workflow.locks import locked, wake_after_commit
from lungscreen_services.workflow.versions import standing_report

STUCK_AFTER_ATTEMPTS = 3
IS_WAITING = DeliveryRow.state == DeliveryState.WAITING


def exam_key(study_uid: str, hospital_id: str | None) -> str:
    return uuid.uuid5(uuid.NAMESPACE_OID, f"{study_uid} {hospital_id or ''}").hex


def _is_preliminary(session: Session, version: VersionRow) -> bool:
    """Only the models' own draft: nothing that a reader has not signed, and nothing over a signed report."""
    is_untouched = set(version.edits) <= {"history"}
    return version.state == VersionState.DRAFT and is_untouched and not standing_report(session, version)


def withdraw_drafts(session: Session, version: VersionRow, destination: str) -> None:
    """A draft that still waits is out of date, and must neither go nor hold up what follows it."""
    outdated = delete(DeliveryRow).filter_by(study_id=version.id, destination=destination, status=VersionState.DRAFT)
    session.execute(outdated.filter_by(lease=None).where(IS_WAITING))


def announce(session: Session, site: Site, version: VersionRow, is_repeat: bool = False) -> None:
    """Queue the study's present state. Webhooks and AMQP hear of every one, but get no findings before their time."""
    is_signed = version.state == VersionState.SIGNED
    if not site.all_destinations or (version.superseded_by and not is_repeat) or (version.reference and not is_signed):
        return
    key = exam_key(version.study_uid, version.hospital_id) if version.study_uid else version.id
    number = (session.scalar(select(func.max(DeliveryRow.number)).filter_by(exam_key=key)) or 0) + 1
    is_preliminary = _is_preliminary(session, version)
    for name, destination in site.all_destinations.items():
        with_report = not version.superseded_by and (is_signed or (is_preliminary and destination.preliminary))
        if not isinstance(destination, Webhook | Amqp) and (is_repeat or not with_report):
            continue
        withdraw_drafts(session, version, name)
        delivery = DeliveryRow(study_id=version.id, exam_key=key, number=number, destination=name, at=now(session))
        delivery.status = version.state
        delivery.report_name = version.report_name if with_report else None
        delivery.views = version.views
        session.add(delivery)
        wake_after_commit(session, name)


def _of_the_same_exam(delivery: DeliveryRow) -> Select[DeliveryRow]:
    return select(DeliveryRow).filter_by(exam_key=delivery.exam_key, destination=delivery.destination)


def _due(session: Session, destination: str) -> Select[DeliveryRow]:
    """An exam's reports go in order, or a late preliminary one would overwrite the final."""
    other = aliased(DeliveryRow)
    same_exam = (other.exam_key == DeliveryRow.exam_key) & (other.number < DeliveryRow.number)
    # Counted, so that the database looks by exam, and never through all that waits.
    is_waiting = (other.destination == destination) & (other.state == DeliveryState.WAITING)
    ahead = select(func.count().filter(is_waiting)).where(same_exam).scalar_subquery()
    due = select(DeliveryRow).filter_by(destination=destination).where(DeliveryRow.available_at <= now(session))
    return due.where(IS_WAITING, ahead == 0)


def is_owed(session: Session, destination: str) -> bool:
    return session.scalar(_due(session, destination).limit(1)) is not None


def claim_delivery(runtime: Runtime, destination: str) -> DeliveryRow | None:
    with runtime.database.read() as session:
        found = session.scalar(_due(session, destination).order_by(DeliveryRow.available_at).limit(1))
    if found is None:
        return None
    with locked(runtime, studies=[found.study_id]) as session:
        if delivery := session.scalar(_due(session, destination).filter_by(id=found.id)):
            delivery.lease = new_id()
            delivery.available_at = now(session) + runtime.settings.lease_seconds
            delivery.attempts += 1
        return delivery


def delivered_before(session: Session, delivery: DeliveryRow) -> DeliveryRow | None:
    earlier = _of_the_same_exam(delivery).where(DeliveryRow.number < delivery.number)
    return session.scalar(earlier.filter_by(state=DeliveryState.DELIVERED).order_by(DeliveryRow.number.desc()).limit(1))


def _find(session: Session, delivery_id: str) -> DeliveryRow:
    if (delivery := session.get(DeliveryRow, delivery_id)) is None:
        raise NotFoundError("there is no such delivery")
    return delivery


@contextmanager
def _steering(runtime: Runtime, actor: str, delivery_id: str, action: str) -> Iterator[tuple[Session, DeliveryRow]]:
    with runtime.database.read() as session:
        study_id = _find(session, delivery_id).study_id
    with locked(runtime, studies=[study_id]) as session:
        delivery = _find(session, delivery_id)
        session.refresh(delivery, with_for_update=True)  # a courier reports its end without the patient's lock
        yield session, delivery
        wake_after_commit(session, delivery.destination)
        audit(session, actor, f"{action} delivery", delivery.study_id, delivery.destination)


def _send_again(session: Session, delivery: DeliveryRow) -> None:
    later = _of_the_same_exam(delivery).where(DeliveryRow.number > delivery.number)
    has_gone = (DeliveryRow.state == DeliveryState.DELIVERED) | DeliveryRow.lease.is_not(None)
    if session.scalar(select(exists(later.where(has_gone)))):
        raise ConflictError("a later version has been delivered, which this one would overwrite")
    delivery.state = DeliveryState.WAITING
    delivery.done_at = None
    if not delivery.lease:
        delivery.available_at = 0.0


def retry_delivery(runtime: Runtime, actor: str, delivery_id: str) -> None:
    """One that has been delivered meanwhile is left alone, so a second click sends nothing."""
    with _steering(runtime, actor, delivery_id, "retry") as (session, delivery):
        if delivery.state != DeliveryState.DELIVERED:
            _send_again(session, delivery)


def resend_delivery(runtime: Runtime, actor: str, delivery_id: str) -> None:
    with _steering(runtime, actor, delivery_id, "resend") as (session, delivery):
        _send_again(session, delivery)


def drop_delivery(runtime: Runtime, actor: str, delivery_id: str) -> None:
    with _steering(runtime, actor, delivery_id, "drop") as (session, delivery):
        if delivery.state == DeliveryState.DELIVERED:
            raise ConflictError("it has been delivered already")
        delivery.state = DeliveryState.DROPPED
        delivery.done_at = delivery.done_at or now(session)


def pending(session: Session) -> list[tuple[str, int, int, float]]:
    """For each destination: how many wait, how many of them are stuck, and when the oldest was queued."""
    stuck = func.count().filter(DeliveryRow.attempts >= STUCK_AFTER_ATTEMPTS)
    query = select(DeliveryRow.destination, func.count(), stuck, func.min(DeliveryRow.at)).where(IS_WAITING)
    return list(session.execute(query.group_by(DeliveryRow.destination)).tuples())
