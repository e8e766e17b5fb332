"""A request is acknowledged only once it is stored, so one that we die on comes again."""

import logging
import time

from pydantic import Field, ValidationError
from sqlalchemy import select

from lungscreen.errors import InputError, SetupError, UnavailableError
from lungscreen.records import Version
from lungscreen_services.platform.config.site import Amqp
from lungscreen_services.platform.connectors.amqp import open_channel
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.schema import StudyRow
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.queue.stages import FETCH
from lungscreen_services.workflow.orders import Order, add_order
from lungscreen_services.workflow.studies import ROUTINE, URGENT

MAX_MESSAGE_BYTES = 2**16
PAUSE_SECONDS = 2.0
log = logging.getLogger(__name__)


class Request(Order):
    request_id: str | None = Field(None, min_length=1, max_length=200)
    urgent: bool = False
    lung_rads: Version | None = None


def _store(runtime: Runtime, body: bytes, message_id: str | None) -> None:
    if len(body) > MAX_MESSAGE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_MESSAGE_BYTES:,} bytes")
    try:
        request = Request.model_validate_json(body)
    except ValidationError as error:
        # By kind alone: the names of unknown fields are the sender's text.
        raise InputError(", ".join(sorted({problem["type"] for problem in error.errors()}))) from None
    order = Order(**request.model_dump(include=set(Order.model_fields))).at(runtime.site)
    request_id = request.request_id or message_id
    with runtime.database.write() as session:
        earlier = select(StudyRow.id).filter_by(request_id=request_id, request=order.model_dump_json())
        if not (request_id and session.scalar(earlier)):
            version, priority = request.lung_rads or runtime.settings.lung_rads, URGENT if request.urgent else ROUTINE
            audit(
                session,
                "RabbitMQ",
                "submit",
                add_order(session, order, version, priority=priority, request_id=request_id).id,
            )
    runtime.queues.wake(FETCH)


def _consume(runtime: Runtime, amqp: Amqp) -> None:
    with open_channel(amqp) as channel:
        channel.basic_qos(prefetch_count=1)
        for method, properties, body in channel.consume(amqp.requests, inactivity_timeout=PAUSE_SECONDS):
            runtime.queues.mark_alive("consumer")
            if method is None:
                continue
            try:
                _store(runtime, body, properties.message_id if isinstance(properties.message_id, str) else None)
            except InputError as error:
                log.warning("a request is malformed, and goes to the dead letters: %s", error)
                runtime.metrics.failures.labels("consumer", "input").inc()
                channel.basic_reject(method.delivery_tag, requeue=False)
            else:
                channel.basic_ack(method.delivery_tag)


def run(runtime: Runtime) -> None:
    if runtime.site.amqp is None:
        raise SetupError("the site file has no [amqp]")
    while True:
        runtime.queues.mark_alive("consumer")
        try:
            _consume(runtime, runtime.site.amqp)
        except (UnavailableError, SetupError) as error:
            log.warning("waiting: %s", error)
        time.sleep(PAUSE_SECONDS)
