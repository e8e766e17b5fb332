"""A Celery worker for one stage."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from celery import signals
from sqlalchemy.orm import Session

from lungscreen.errors import LungscreenError, RefusedError, UnavailableError
from lungscreen_services.runtime.context import Runtime
from lungscreen_services.runtime.jobs import MAX_ATTEMPTS, Commit, Job, claim, under_lease
from lungscreen_services.runtime.queues import ALIVE_SECONDS, WAKE
from lungscreen_services.runtime.schema import StudyRow
from lungscreen_services.runtime.studies import finish

RETRY_SECONDS = 2.0
Handler = Callable[[Runtime, Job], Commit]
log = logging.getLogger(__name__)


def _after_error(stage: str, error: Exception) -> Commit:
    def commit(session: Session, row: StudyRow) -> None:
        if isinstance(error, RefusedError):
            finish(row, "refused", str(error))
        elif isinstance(error, UnavailableError):
            # An outage is not the study's fault, so it waits for as long as that lasts.
            row.lease, row.available_at, row.attempts = None, time.time() + RETRY_SECONDS, row.attempts - 1
            row.reason = f"waiting: {error}"
        elif row.attempts < MAX_ATTEMPTS:
            row.lease, row.available_at = None, time.time() + RETRY_SECONDS
        else:
            cause = (
                str(error)
                if isinstance(error, LungscreenError)
                else getattr(error, "strerror", None) or type(error).__name__
            )
            finish(row, "failed", f"the {stage} stage failed: {cause}")

    return commit


class Worker:
    def __init__(self, runtime: Runtime, stage: str, handler: Handler) -> None:
        self._runtime, self._stage, self._handler = runtime, stage, handler

    @contextmanager
    def _holding(self, job: Job) -> Iterator[None]:
        settings, done, started = self._runtime.settings, threading.Event(), time.monotonic()

        def renew(session: Session, row: StudyRow) -> None:
            row.available_at = time.time() + settings.lease_seconds

        def keep() -> None:
            while not done.wait(min(settings.lease_seconds, ALIVE_SECONDS) / 4):
                if time.monotonic() - started > settings.stage_timeout_seconds:
                    log.error("hung, so this worker ends", extra={"study": job.id, "stage": self._stage})
                    os._exit(1)
                self._runtime.queues.mark_alive(self._stage)
                under_lease(self._runtime.database, job, renew)

        threading.Thread(target=keep, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def work(self) -> None:
        """Do this stage for the study that has waited longest, if there is one."""
        runtime, stage, started = self._runtime, self._stage, time.perf_counter()
        runtime.queues.mark_alive(stage)
        job = claim(
            runtime.database, stage, runtime.settings.lease_seconds, runtime.metrics.studies.labels("failed").inc
        )
        if job is None:
            return
        context = {"study": job.id, "stage": stage}
        try:
            with self._holding(job):
                row = under_lease(runtime.database, job, self._handler(runtime, job))
            if row:
                runtime.metrics.stage_seconds.labels(stage).observe(seconds := time.perf_counter() - started)
                log.info("done", extra={**context, "seconds": round(seconds, 3)})
        except Exception as error:  # whatever one study raises is recorded on it, and the worker goes on
            log.warning("not done", extra=context, exc_info=True)
            row = under_lease(runtime.database, job, _after_error(stage, error))
        if row and row.stage is None:
            runtime.metrics.studies.labels(row.status).inc()
        for next_stage in dict.fromkeys(filter(None, (row.stage if row else None, stage))):
            runtime.queues.wake(next_stage)

    def run(self) -> None:
        app = self._runtime.queues.celery

        @app.task(name=WAKE)
        def wake() -> None:
            self.work()

        signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps our own logging
        # One study at a time in one process: nothing is forked, so no client is ever shared with a child.
        options = [
            "--pool=solo",
            f"--queues={self._stage}",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
        app.worker_main(["--quiet", "worker", *options])
