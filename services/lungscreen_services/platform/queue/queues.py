"""Celery on Redis. A task carries a job's id, and nothing else."""

import logging
import ssl
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import redis
from celery import Celery
from kombu.exceptions import OperationalError

from lungscreen_services.platform.database.locks import refuse_under_lock
from lungscreen_services.platform.database.study_schema import Priority
from lungscreen_services.platform.queue.names import QUEUES, task_name

ALIVE_SECONDS = 15
BLOCK_SECONDS = 4  # less than the socket's timeout
SEPARATOR = ":"  # Redis holds a list for each queue and priority, such as `risk:1`
VERIFIED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
log = logging.getLogger(__name__)


class JobMessage(NamedTuple):
    id: int
    queue: str
    priority: int


def make_celery(url: str) -> Celery:
    app = Celery("lungscreen", broker=url, set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        task_routes={task_name(queue): {"queue": queue} for queue in QUEUES},
        # Together: a worker reserves nothing while it is busy, so urgent work is next and a stalled study blocks none.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        # Left to itself, Celery checks no certificate. Options in the URL, such as ssl_ca_certs, replace these.
        broker_use_ssl=VERIFIED if url.lower().startswith("rediss:") else False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_connect_timeout": 2,
            "socket_timeout": 5,
            "max_retries": 0,
            "priority_steps": [*map(int, Priority)],
            "sep": SEPARATOR,
        },
    )
    return app


class Queues:
    def __init__(self, url: str, heartbeat: Path | None = None) -> None:
        self._heartbeat = heartbeat
        self.celery = make_celery(url)
        self._redis = redis.Redis.from_url(url, socket_connect_timeout=2, socket_timeout=5, retry=None)

    def send(self, messages: Iterable[JobMessage]) -> None:
        """A task that is lost costs only time, since the sweeper sends it again."""
        refuse_under_lock("Redis")
        try:
            for message in messages:
                self.celery.send_task(task_name(message.queue), [message.id], priority=int(message.priority))
        except (OperationalError, redis.RedisError):
            log.warning("Redis does not answer")

    def wake_couriers(self, destinations: Iterable[str]) -> None:
        """The call is kept until a courier takes it. One that is lost is repeated by the sweeper."""
        refuse_under_lock("Redis")
        pipeline = self._redis.pipeline()
        for destination in destinations:
            pipeline.lpush(f"lungscreen:outbox:{destination}", 1)
            pipeline.ltrim(f"lungscreen:outbox:{destination}", 0, 0)
        with suppress(redis.RedisError):
            pipeline.execute()

    def await_deliveries(self, destination: str) -> None:
        """Until the courier is woken. Without Redis it returns after a second, so that reports still go out."""
        try:
            while not self._redis.blpop([f"lungscreen:outbox:{destination}"], BLOCK_SECONDS):
                pass
        except redis.RedisError:
            time.sleep(1)

    def length(self, queue: str, priority: int) -> int:
        return int(self._redis.llen(f"{queue}{SEPARATOR}{priority}" if priority else queue))

    def take_turn(self, name: str, seconds: float) -> bool:
        """True for one caller in that time, among all machines."""
        return bool(self._redis.set(f"lungscreen:turn:{name}", 1, nx=True, px=round(1000 * seconds)))

    def mark_alive(self, service: str) -> None:
        """For `/readyz`, and in a file for a container's health check."""
        if self._heartbeat:
            with suppress(OSError):
                self._heartbeat.touch()
        try:
            self._redis.set(f"lungscreen:alive:{service}", 1, ex=ALIVE_SECONDS)
        except redis.RedisError:
            log.warning("Redis does not answer", extra={"stage": service})

    def alive(self, services: Iterable[str]) -> dict[str, bool] | None:
        """A service counts only while it works or looks for work, not because its process exists. None: no Redis."""
        try:
            return {service: bool(self._redis.exists(f"lungscreen:alive:{service}")) for service in services}
        except redis.RedisError:
            return None

    def problems(self, services: Iterable[str]) -> list[str]:
        if (alive := self.alive(services)) is None:
            return ["Redis does not answer"]
        return [f"no {service} worker is taking work" for service, is_alive in alive.items() if not is_alive]
