"""One thread for each destination, so that a dead one holds up no other."""

import itertools
import json
import logging
import threading
import time
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import or_, select, update
from sqlalchemy.orm import Session

from lungscreen.errors import LungscreenError, SetupError, UnavailableError
from lungscreen.records import Result
from lungscreen_services.delivery.refusal import RefusalError
from lungscreen_services.delivery.senders import send_event, send_report
from lungscreen_services.platform.config.site import Amqp, Destination, Webhook
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import Delivery, StudyRow, new_id
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.queue.leases import patiently, renewing
from lungscreen_services.workflow.issued_reports import issue_of, stored_report

POLL_SECONDS = 0.5
PAGE = 20
# An outage is probed often, since work should flow soon after it ends; a refusal is repeated seldom.
LONGEST_PAUSE_SECONDS = {"unavailable": 20, "refused": 900}
log = logging.getLogger(__name__)


def _has_to_wait(session: Session, delivery: Delivery) -> bool:
    """An exam's reports go in order, or a late preliminary one would overwrite the final."""
    study_uid = session.get_one(StudyRow, delivery.study_id).study_uid
    versions = session.scalars(select(StudyRow.id).filter_by(study_uid=study_uid)).all() if study_uid else ()
    # Filtered here, so that the database looks by study, and never through all that waits.
    return any(
        other.destination == delivery.destination and other.done_at is None and other.at < delivery.at
        for other in session.scalars(select(Delivery).where(Delivery.study_id.in_({delivery.study_id, *versions})))
    )


def _next(session: Session, destination: str) -> Delivery | None:
    due = select(Delivery).filter_by(done_at=None, destination=destination).where(Delivery.available_at <= now(session))
    for start in itertools.count(step=PAGE):
        page = session.scalars(due.order_by(Delivery.available_at).offset(start).limit(PAGE)).all()
        if (found := next((each for each in page if not _has_to_wait(session, each)), None)) or len(page) < PAGE:
            break
    return found


class Courier:
    def __init__(self, runtime: Runtime, name: str, destination: Destination) -> None:
        self._runtime, self._name, self._destination = runtime, name, destination

    def _event(self, session: Session, delivery: Delivery, row: StudyRow) -> dict[str, Any]:
        asked = select(StudyRow.request_id).where(or_(StudyRow.id == row.id, StudyRow.same_as == row.id))
        report = (
            None if delivery.revision is None else self._runtime.files(row).report(delivery.revision, "result.json")
        )
        return {
            "id": delivery.id,
            "at": datetime.fromtimestamp(delivery.at, UTC).isoformat(timespec="seconds"),
            "status": delivery.status,
            "reason": row.reason if row.status == delivery.status else None,
            "study_id": row.id,
            "study_uid": row.study_uid,
            "accession_number": row.accession_number,
            "request_ids": sorted(set(filter(None, session.scalars(asked)))),
            "result": report and json.loads(report),
        }

    def _sent_before(self, session: Session, delivery: Delivery, row: StudyRow) -> Result | None:
        sent = select(Delivery, StudyRow).join(StudyRow).filter_by(study_uid=row.study_uid, patient_id=row.patient_id)
        sent = sent.where(Delivery.destination == self._name, Delivery.at < delivery.at, ~Delivery.dropped)
        for earlier, its_row in session.execute(sent.order_by(Delivery.at.desc()).limit(1)):
            return Result.model_validate_json(self._runtime.files(its_row).report(earlier.revision or 0, "result.json"))
        return None

    def _send(self, delivery: Delivery) -> None:
        runtime, peer = self._runtime, self._destination
        with runtime.database.read() as session:
            row = session.get_one(StudyRow, delivery.study_id)
            event = self._event(session, delivery, row) if isinstance(peer, Webhook | Amqp) else {}
            previous = None if event else self._sent_before(session, delivery, row)
        if isinstance(peer, Webhook | Amqp):
            send_event(self._name, peer, event)
        elif delivery.revision is not None:
            issue = issue_of(runtime, row, stored_report(runtime, row, delivery.revision), previous)
            send_report(self._name, peer, issue, runtime.site.ae_title)

    def _record(self, delivery: Delivery, pause_seconds: float, **fields: object) -> None:
        with self._runtime.database.write() as session:
            own = update(Delivery).filter_by(id=delivery.id, lease=delivery.lease)
            session.execute(own.values(available_at=now(session) + pause_seconds, **fields))

    def _delivered(self, delivery: Delivery) -> None:
        with self._runtime.database.write() as session:
            done = {"done_at": now(session), "lease": None, "error": None, "dropped": False}
            session.execute(update(Delivery).filter_by(id=delivery.id).values(**done))
            audit(session, "delivery", "deliver", delivery.study_id, f"{delivery.status} to {self._name}")

    def deliver_one(self) -> bool:
        """Whether it is worth going straight on."""
        database, lease_seconds = self._runtime.database, self._runtime.settings.lease_seconds
        with database.read() as session:
            if _next(session, self._name) is None:
                return False
        with database.write() as session:
            if (delivery := _next(session, self._name)) is None:
                return False
            delivery.lease, delivery.available_at = new_id(), now(session) + lease_seconds
            delivery.attempts += 1
        context = {"study": delivery.study_id, "destination": self._name}
        try:
            with renewing(lambda: self._record(delivery, lease_seconds), lease_seconds / 4):
                self._send(delivery)
        except Exception as error:  # whatever one delivery raises is recorded on it, and the others go on
            outcome = "unavailable" if isinstance(error, UnavailableError) else "refused"
            cause = str(error) if isinstance(error, LungscreenError) else f"internal error: {type(error).__name__}"
            log.warning("not delivered: %s", cause, extra=context, exc_info=True)
            pause = min(2.0 ** min(delivery.attempts, 20), LONGEST_PAUSE_SECONDS[outcome])
            shown = error.with_reason if isinstance(error, RefusalError) else cause
            patiently(lambda: self._record(delivery, pause, lease=None, error=shown))
        else:
            outcome = "delivered"
            patiently(lambda: self._delivered(delivery))
            log.info("delivered", extra=context)
        self._runtime.metrics.deliveries.labels(self._name, outcome).inc()
        return outcome != "unavailable"

    def run(self) -> None:
        while True:
            if not patiently(self.deliver_one):
                time.sleep(POLL_SECONDS)


def run(runtime: Runtime) -> None:
    couriers = [Courier(runtime, name, destination) for name, destination in runtime.site.all_destinations.items()]
    if not couriers:
        raise SetupError("the site file has no destinations")
    threads = [threading.Thread(target=courier.run, daemon=True) for courier in couriers]
    for thread in threads:
        thread.start()
    while all(thread.is_alive() for thread in threads):
        runtime.queues.mark_alive("delivery")
        time.sleep(2)
    raise SetupError("a destination's thread has ended")
