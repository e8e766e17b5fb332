"""A Celery worker for one stage."""

import errno
import logging
import threading
import time
from collections.abc import Callable

from celery import signals
from setproctitle import getproctitle, setproctitle
from sqlalchemy.orm import Session

from lungscreen.errors import LungscreenError, RefusedError, UnavailableError
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import StudyRow
from lungscreen_services.platform.queue.leases import ending_if_hung, patiently, renewing
from lungscreen_services.platform.queue.queues import ALIVE_SECONDS, WAKE
from lungscreen_services.platform.queue.stages import FETCH
from lungscreen_services.platform.storage.store import study_key
from lungscreen_services.workflow.completion import settle
from lungscreen_services.workflow.jobs import MAX_ATTEMPTS, Commit, Job, awaits_images, claim, under_lease
from lungscreen_services.workflow.studies import enqueue, finish

RETRY_SECONDS = 2.0
POLL_SECONDS = 1.0
SLOWER_FETCH = 6  # an archive may take this many stages' time
USES_MODELS = ("preprocessing", "inference", "risk")
Handler = Callable[[Runtime, Job], Commit]
log = logging.getLogger(__name__)


def _start_again(session: Session, row: StudyRow) -> None:
    row.working = row.models = None
    enqueue(row, "preprocessing", "running")


class Worker:
    def __init__(self, runtime: Runtime, stage: str, handler: Handler) -> None:
        self._runtime, self._stage, self._handler = runtime, stage, handler
        self._busy = threading.Lock()

    def _after_error(self, error: Exception) -> Commit:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            error = UnavailableError("the disk is full")

        def commit(session: Session, row: StudyRow) -> None:
            if isinstance(error, RefusedError):
                if not awaits_images(session, row, str(error), self._runtime.settings.incomplete_seconds):
                    finish(row, "refused", str(error))
            elif isinstance(error, UnavailableError):
                # An outage is not the study's fault, so it waits for as long as that lasts.
                row.lease, row.available_at, row.attempts = None, now(session) + RETRY_SECONDS, row.attempts - 1
                row.reason = f"waiting: {error}"
            elif row.attempts < MAX_ATTEMPTS:
                row.lease, row.available_at = None, now(session) + RETRY_SECONDS
            else:
                cause = error if isinstance(error, LungscreenError) else getattr(error, "strerror", None)
                finish(row, "failed", f"the {self._stage} stage failed: {cause or type(error).__name__}")

        return commit

    def _if_ended(self, session: Session, row: StudyRow) -> None:
        if row.stage is None:
            settle(session, self._runtime.site, row)

    def _crashed(self, session: Session, row: StudyRow) -> None:
        self._if_ended(session, row)
        self._runtime.metrics.count_ending(row, self._stage, "crash")

    def _on_one_set_of_models(self, job: Job) -> Commit:
        """If other models go live while a study is under way, it starts again on them."""
        runtime = self._runtime
        if self._stage not in USES_MODELS:
            return self._handler(runtime, job)
        live = runtime.backend.refresh()
        if self._stage != USES_MODELS[0] and job.row.models != live:
            return _start_again
        try:
            commit = self._handler(runtime, job)
        except LungscreenError:
            if runtime.backend.refresh() == live:
                raise
            return _start_again
        if runtime.backend.refresh() != live:
            return _start_again

        def pinned(session: Session, row: StudyRow) -> None:
            row.models = live
            commit(session, row)

        return pinned

    def _do(self, job: Job) -> StudyRow | None:
        runtime, stage, started = self._runtime, self._stage, time.perf_counter()
        context = {"study": job.id, "stage": stage}
        try:
            with ending_if_hung(runtime.settings.stage_timeout_seconds * (SLOWER_FETCH if stage == FETCH else 1)):
                commit = self._on_one_set_of_models(job)
            row, cause = under_lease(runtime.database, job, commit, self._if_ended), "input"
            if row:
                runtime.metrics.stage_seconds.labels(stage).observe(seconds := time.perf_counter() - started)
                log.info("done", extra={**context, "seconds": round(seconds, 3)})
        except Exception as error:  # whatever one study raises is recorded on it, and the worker goes on
            is_fault = not isinstance(error, RefusedError)
            log.log(logging.WARNING if is_fault else logging.INFO, "not done", extra=context, exc_info=is_fault)
            after, cause = self._after_error(error), type(error).__name__
            row = patiently(lambda: under_lease(runtime.database, job, after, self._if_ended))
            if row and (row.reason or "").startswith("waiting:"):
                time.sleep(RETRY_SECONDS / 4)  # the next study would meet the same outage
        if row and row.stage is None:
            runtime.metrics.count_ending(row, stage, cause)
        return row

    def work(self) -> bool:
        """Do this stage for the study that is next, and say whether there was one."""
        runtime, stage, lease_seconds = self._runtime, self._stage, self._runtime.settings.lease_seconds
        with self._busy:
            try:
                job = claim(runtime.database, stage, lease_seconds, self._crashed)
            except UnavailableError:
                log.warning("the database does not answer", extra={"stage": stage})
                return False
            runtime.queues.mark_alive(stage)
            if job is None:
                return False

            def extend(session: Session, row: StudyRow) -> None:
                row.available_at = now(session) + lease_seconds

            def renew() -> None:
                runtime.queues.mark_alive(stage)
                under_lease(runtime.database, job, extend)

            with renewing(renew, min(lease_seconds, ALIVE_SECONDS) / 4):
                row = self._do(job)
            if row is None:
                self._clear_if_erased(job)
            elif row.stage:
                runtime.queues.wake(row.stage)
            return True

    def _clear_if_erased(self, job: Job) -> None:
        with self._runtime.database.read() as session:
            if session.get(StudyRow, job.id) is None:
                for name in (f"plan-{job.lease}.json", f"imagery-{job.lease}"):
                    self._runtime.store.delete(study_key(job.id, name))

    def _poll(self, stopping: threading.Event) -> None:
        """Finds what no message announces: a backlog, a lease that ran out, or anything while Redis is away."""
        while not stopping.is_set():
            try:
                if self.work():
                    continue
                self._runtime.store.clear_scratch()
            except Exception:  # this thread is the safety net, so it outlives any fault
                log.exception("the search for work failed", extra={"stage": self._stage})
            stopping.wait(POLL_SECONDS)

    def run(self) -> None:
        app, stopping = self._runtime.queues.celery, threading.Event()

        @app.task(name=WAKE)
        def wake() -> None:
            # A busy poller goes on to the next study by itself.
            if not self._busy.locked():
                self.work()

        signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps our own logging
        title = getproctitle()  # which Celery replaces with its own
        signals.worker_ready.connect(lambda **_: setproctitle(title), weak=False)
        poller = threading.Thread(target=self._poll, args=[stopping], daemon=True)
        poller.start()
        # One study at a time in one process: nothing is forked, so no client is ever shared with a child.
        quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        try:
            app.worker_main(["--quiet", "worker", "--pool=solo", f"--queues={self._stage}", *quiet])
        finally:
            stopping.set()
            poller.join(self._runtime.settings.lease_seconds)
