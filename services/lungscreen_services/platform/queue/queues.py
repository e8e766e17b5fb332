"""Celery on Redis. A message only wakes a worker: what to do next is always read from the database."""

import logging
import ssl
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import redis
from celery import Celery
from kombu.exceptions import OperationalError

WAKE = "lungscreen.wake"
ALIVE_SECONDS = 15
VERIFIED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
log = logging.getLogger(__name__)


class Queues:
    def __init__(self, url: str, heartbeat: Path | None = None) -> None:
        self._heartbeat = heartbeat
        self.celery = Celery("lungscreen", broker=url, set_as_current=False)
        self.celery.conf.update(
            task_ignore_result=True,
            task_publish_retry=False,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
            # Left to itself, Celery checks no certificate. Options in the URL, such as ssl_ca_certs, replace these.
            broker_use_ssl=VERIFIED if url.lower().startswith("rediss:") else False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 5, "max_retries": 0},
        )
        self._redis = redis.Redis.from_url(url, socket_connect_timeout=2, socket_timeout=5, retry=None)

    def wake(self, stage: str) -> None:
        """A wake-up that is lost costs only time, since workers also look for themselves."""
        try:
            self.celery.send_task(WAKE, queue=stage)
        except (OperationalError, redis.RedisError):
            log.warning("Redis does not answer", extra={"stage": stage})

    def mark_alive(self, stage: str) -> None:
        """For `/readyz`, and in a file for a container's health check."""
        if self._heartbeat:
            with suppress(OSError):
                self._heartbeat.touch()
        try:
            self._redis.set(f"lungscreen:alive:{stage}", 1, ex=ALIVE_SECONDS)
        except redis.RedisError:
            log.warning("Redis does not answer", extra={"stage": stage})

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
