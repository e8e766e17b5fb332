"""A request is acknowledged only once it is stored, so one that we die on comes again."""

import logging
import time

from pydantic import Field, ValidationError

from lungscreen.errors import InputError, SetupError, UnavailableError
from lungscreen.records import GuidelineName, Version
from lungscreen_services.platform.config.site import Amqp
from lungscreen_services.platform.connectors.amqp import open_channel
from lungscreen_services.platform.context import Runtime
from lungscreen_services.workflow.retrievals import Order, add_request
from lungscreen_services.workflow.steering import Wishes

MAX_MESSAGE_BYTES = 2**16
PAUSE_SECONDS = 2.0
log = logging.getLogger(__name__)


class ScreeningRequest(Order):
    request_id: str | None = Field(None, min_length=1, max_length=200)
    urgent: bool = False
    lung_rads: Version | None = None
    guideline: GuidelineName | None = None


def _store(runtime: Runtime, body: bytes, message_id: str | None) -> None:
    if len(body) > MAX_MESSAGE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_MESSAGE_BYTES:,} bytes")
    try:
        request = ScreeningRequest.model_validate_json(body)
    except ValidationError as error:
        # By kind alone: the names of unknown fields are the sender's text.
        raise InputError(", ".join(sorted({problem["type"] for problem in error.errors()}))) from None
    order = Order(**request.model_dump(include=set(Order.model_fields)))
    wishes = Wishes(request.lung_rads, request.guideline, request.urgent)
    add_request(runtime, "RabbitMQ", order, wishes, request.request_id or message_id)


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
