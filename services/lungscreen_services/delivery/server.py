"""One thread for each destination, so that a dead one holds up no other."""

import json
import logging
import threading
import time
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import or_, select, update

from lungscreen.errors import LungscreenError, SetupError, UnavailableError
from lungscreen_services.delivery.refusal import RefusalError
from lungscreen_services.delivery.senders import send_event, send_report
from lungscreen_services.platform.config.site import Amqp, Destination, Webhook
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.study_schema import DeliveryRow, DeliveryState, VersionRow
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.queue.leases import logging_faults, patiently, renewing
from lungscreen_services.workflow.issued_reports import EXPORTED_FROM, ReportFiles, issue_of, stored_report
from lungscreen_services.workflow.outbox import claim_delivery, delivered_before
from lungscreen_services.workflow.sweeper import SWEEP_SECONDS, sweep_in_turn

# An outage is probed often, since work should flow soon after it ends; a refusal is repeated seldom.
LONGEST_PAUSE_SECONDS = {"unavailable": 20, "refused": 900}
log = logging.getLogger(__name__)


class Courier:
    def __init__(self, runtime: Runtime, name: str, destination: Destination) -> None:
        self._runtime = runtime
        self._name = name
        self._destination = destination

    def _report(self, delivery: DeliveryRow | None, names: tuple[str, ...] = ("result.json",)) -> ReportFiles | None:
        if delivery is None or delivery.report_name is None:
            return None
        with self._runtime.database.read() as session:
            version = session.get_one(VersionRow, delivery.study_id)
        return stored_report(self._runtime, version, delivery.report_name, delivery.views, names)

    def _event(self, delivery: DeliveryRow) -> dict[str, Any]:
        same = or_(VersionRow.id == delivery.study_id, VersionRow.same_as == delivery.study_id)
        with self._runtime.database.read() as session:
            version = session.get_one(VersionRow, delivery.study_id)
            request_ids = set(session.scalars(select(VersionRow.request_id).where(same)))
        report = self._report(delivery)
        return {
            "id": delivery.id,
            "at": datetime.fromtimestamp(delivery.at, UTC).isoformat(timespec="seconds"),
            "status": delivery.status,
            "reason": version.reason if version.state == delivery.status else None,
            "study_id": version.id,
            "study_uid": version.study_uid,
            "accession_number": version.accession_number,
            "request_ids": sorted(filter(None, request_ids)),
            "result": report and json.loads(report.files["result.json"]),
        }

    def _send(self, delivery: DeliveryRow) -> None:
        runtime = self._runtime
        peer = self._destination
        if isinstance(peer, Webhook | Amqp):
            send_event(self._name, peer, self._event(delivery))
        elif report := self._report(delivery, EXPORTED_FROM):
            with runtime.database.read() as session:
                earlier = delivered_before(session, delivery)
            previous = self._report(earlier)
            issue = issue_of(runtime, report, previous.result if previous else None)
            send_report(self._name, peer, issue, runtime.site.ae_title)

    def _record(self, delivery: DeliveryRow, pause_seconds: float, **fields: object) -> None:
        with self._runtime.database.write() as session:
            own = update(DeliveryRow).filter_by(id=delivery.id, lease=delivery.lease)
            session.execute(own.values(available_at=now(session) + pause_seconds, **fields))

    def _delivered(self, delivery: DeliveryRow) -> None:
        with self._runtime.database.write() as session:
            done = {"state": DeliveryState.DELIVERED, "done_at": now(session), "lease": None, "error": None}
            session.execute(update(DeliveryRow).filter_by(id=delivery.id).values(**done))
            audit(session, "delivery", "deliver", delivery.study_id, f"{delivery.status} to {self._name}")

    def deliver_one(self) -> bool:
        """Whether it is worth going straight on."""
        if (delivery := claim_delivery(self._runtime, self._name)) is None:
            return False
        lease_seconds = self._runtime.settings.lease_seconds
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
                self._runtime.queues.await_deliveries(self._name)


def run(runtime: Runtime) -> None:
    couriers = [Courier(runtime, name, destination) for name, destination in runtime.site.all_destinations.items()]
    if not couriers:
        raise SetupError("the site file has no destinations")
    threads = [threading.Thread(target=courier.run, daemon=True) for courier in couriers]
    for thread in threads:
        thread.start()
    while all(thread.is_alive() for thread in threads):
        runtime.queues.mark_alive("delivery")
        logging_faults("delivery", lambda: sweep_in_turn(runtime))
        time.sleep(2 * SWEEP_SECONDS)
    raise SetupError("a destination's thread has ended")
