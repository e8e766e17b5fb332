"""Holding on to work while it runs, and through an outage."""

import faulthandler
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import redis

from lungscreen.errors import UnavailableError

T = TypeVar("T")
log = logging.getLogger(__name__)


@contextmanager
def renewing(renew: Callable[[], object], every_seconds: float) -> Iterator[None]:
    done = threading.Event()

    def keep() -> None:
        while not done.wait(every_seconds):
            with suppress(UnavailableError):
                renew()

    threading.Thread(target=keep, daemon=True).start()
    try:
        yield
    finally:
        done.set()


@contextmanager
def ending_if_hung(seconds: float) -> Iterator[None]:
    """Ends the process. The watchdog is not Python's, so it also fires when a library holds the interpreter."""
    descriptor = os.open(os.devnull, os.O_WRONLY)
    faulthandler.dump_traceback_later(seconds, file=descriptor, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
        os.close(descriptor)


def patiently(task: Callable[[], T]) -> T:
    """Waits out an outage, so that it costs the study no attempt."""
    while True:
        try:
            return task()
        except UnavailableError as error:
            log.warning("waiting: %s", error)
            time.sleep(1)


def logging_faults(stage: str, work: Callable[[], object]) -> None:
    """Celery would publish an exception's text, which may quote a patient's data. The sweeper tries the job again."""
    try:
        work()
    except (UnavailableError, redis.RedisError) as error:
        log.warning("waiting: %s", error if isinstance(error, UnavailableError) else "Redis does not answer")
    except Exception:
        log.exception("the worker met a fault", extra={"stage": stage})
