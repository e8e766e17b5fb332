"""Backups, purges and erasures take turns, on whichever machine they run. Nothing else waits for this lock."""

import fcntl
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from sqlalchemy import func, select

from lungscreen.errors import UnavailableError
from lungscreen_services.platform.database.engine import Database, outages

ADVISORY_KEY = (0x6C756E67, 1)  # PostgreSQL keeps keys of two numbers apart from those of one
POLL_SECONDS = 0.2
log = logging.getLogger(__name__)


def _try_file(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _lock_of(database: Database) -> Iterator[Callable[[], object]]:
    """Yields a try for the lock. It ends with the block, or with the process."""
    if database.file:
        with database.file.with_suffix(".maintenance").open("w") as file:
            yield partial(_try_file, file)
        return
    with outages(), database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        try:
            yield partial(connection.scalar, select(func.pg_try_advisory_lock(*ADVISORY_KEY)))
        finally:
            connection.invalidate()  # in the pool, it would keep the lock


@contextmanager
def maintenance_lock(database: Database, patience_seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + patience_seconds
    with _lock_of(database) as try_lock:
        if not (is_held := try_lock()):
            log.warning("waiting for a backup, purge or erasure to end")
        while not is_held:
            if time.monotonic() >= deadline:
                raise UnavailableError("a backup, purge or erasure is running: try again when it has ended")
            time.sleep(POLL_SECONDS)
            is_held = try_lock()
        yield
