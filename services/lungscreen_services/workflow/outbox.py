"""What is owed to whom. A delivery is written in the same transaction as its cause, so neither exists alone."""

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from lungscreen_services.platform.config.site import Amqp, Site, Webhook
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import Delivery, StudyRow

STUCK_AFTER_ATTEMPTS = 3


def announce(session: Session, site: Site, row: StudyRow, only_events: bool = False) -> None:
    """Queue the study's present state. Webhooks and AMQP hear of every one, but get no findings before their time."""
    if row.superseded_by or (row.reference and row.status != "signed"):
        return
    for name, destination in site.all_destinations.items():
        # A draft that a reader is editing has no stored report, and is not the models' any more.
        is_fresh_draft = row.status == "draft" and row.revision == row.settled_revision
        with_report = row.status == "signed" or (is_fresh_draft and destination.preliminary)
        if not isinstance(destination, Webhook | Amqp) and (only_events or not with_report):
            continue
        # A draft that still waits is out of date now, and must not hold up what follows it.
        outdated = delete(Delivery).filter_by(study_id=row.id, destination=name, status="draft")
        session.execute(outdated.filter_by(done_at=None, lease=None))
        revision = row.revision if with_report else None
        session.add(Delivery(study_id=row.id, destination=name, status=row.status, revision=revision, at=now(session)))


def pending(session: Session) -> list[tuple[str, int, int, float]]:
    """For each destination: how many wait, how many of them are stuck, and when the oldest was queued."""
    stuck = func.count().filter(Delivery.attempts >= STUCK_AFTER_ATTEMPTS)
    query = select(Delivery.destination, func.count(), stuck, func.min(Delivery.at)).filter_by(done_at=None)
    return list(session.execute(query.group_by(Delivery.destination)).tuples())
