"""A channel to RabbitMQ, with our queues declared."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pika
from pika.adapters.blocking_connection import BlockingChannel
from pika.adapters.utils.connection_workflow import AMQPConnectorException
from pika.exceptions import AMQPError, ProbableAccessDeniedError, ProbableAuthenticationError

from lungscreen.errors import SetupError, UnavailableError
from lungscreen_services.platform.config.site import Amqp
from lungscreen_services.platform.database.locks import refuse_under_lock


def dead_letters(amqp: Amqp) -> str:
    return f"{amqp.requests}.dead"


@contextmanager
def open_channel(amqp: Amqp) -> Iterator[BlockingChannel]:
    refuse_under_lock("RabbitMQ")
    url = amqp.url.get_secret_value()
    if not url.startswith(("amqp://", "amqps://")):
        raise SetupError("the url under [amqp] must start with amqp:// or amqps://")
    parameters = pika.URLParameters(url)
    parameters.blocked_connection_timeout = 30
    if url.startswith("amqps"):
        parameters.ssl_options = pika.SSLOptions(amqp.tls.context(), parameters.host)
    connection = None
    try:
        connection = pika.BlockingConnection(parameters)
        channel = connection.channel()
        channel.confirm_delivery()
        rejected_go_to = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead_letters(amqp)}
        for queue, arguments in ((dead_letters(amqp), None), (amqp.requests, rejected_go_to), (amqp.events, None)):
            channel.queue_declare(queue, durable=True, arguments=arguments)
        yield channel
    except (ProbableAuthenticationError, ProbableAccessDeniedError) as error:
        raise SetupError("RabbitMQ refuses the user, password or virtual host") from error
    except (AMQPError, AMQPConnectorException, OSError) as error:
        if getattr(error, "reply_code", None) in (403, 406):
            raise SetupError("RabbitMQ refuses our queues: they exist with other arguments, or are barred") from error
        raise UnavailableError("RabbitMQ does not answer, or broke off") from error
    finally:
        with suppress(AMQPError):
            if connection and connection.is_open:
                connection.close()
