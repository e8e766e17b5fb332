"""What a task does: claim its job, run the stage, and commit what came of it."""

import errno
import logging
import time
from collections.abc import Callable

from sqlalchemy.orm import Session

from lungscreen.errors import LungscreenError, RefusedError, UnavailableError
from lungscreen.pipeline.stage_names import Stage
from lungscreen.pipeline.stages import SCORING, WITH_MODELS
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import JobKind, JobRow, VersionRow, VersionState
from lungscreen_services.platform.queue.leases import ending_if_hung, patiently, renewing
from lungscreen_services.platform.queue.names import FETCH
from lungscreen_services.platform.storage.store import study_key
from lungscreen_services.workers import fetch, ingest, preprocessing, report, scoring
from lungscreen_services.workflow.inbox import awaits_images
from lungscreen_services.workflow.jobs import MAX_ATTEMPTS, Claim, Commit, claim, fail, renew, retry_later, under_lease
from lungscreen_services.workflow.studies import move_job
from lungscreen_services.workflow.study_files import REPORTS

RETRY_SECONDS = 2.0
SLOWER_FETCH = 6  # an archive may take this many stages' time
HANDLERS: dict[str, Callable[[Runtime, Claim], Commit]] = {
    FETCH: fetch.handle,
    Stage.INGEST: ingest.handle,
    Stage.PREPROCESSING: preprocessing.handle,
    **dict.fromkeys(SCORING, scoring.handle),
    Stage.REPORT: report.handle,
}
log = logging.getLogger(__name__)


def _start_again(session: Session, version: VersionRow, job: JobRow) -> None:
    job.working = job.models = None
    move_job(session, job, Stage.PREPROCESSING)


def _on_one_set_of_models(runtime: Runtime, held: Claim) -> Commit:
    """If other models go live while a study is under way, it starts again on them."""
    stage = held.job.stage
    if stage not in WITH_MODELS:
        return HANDLERS[stage](runtime, held)
    live = runtime.backend.refresh()
    if stage != Stage.PREPROCESSING and held.job.models != live:
        return Commit(_start_again)
    try:
        commit = HANDLERS[stage](runtime, held)
    except LungscreenError:
        if runtime.backend.refresh() == live:
            raise
        return Commit(_start_again)
    if runtime.backend.refresh() != live:
        return Commit(_start_again)

    def pinned(session: Session, version: VersionRow, job: JobRow) -> None:
        job.models = live
        commit.write(session, version, job)

    return Commit(pinned, commit.locks)


def _after_error(runtime: Runtime, error: Exception) -> Commit:
    def write(session: Session, version: VersionRow, job: JobRow) -> None:
        if isinstance(error, RefusedError):
            if not awaits_images(session, version, str(error), runtime.settings.incomplete_seconds):
                fail(version, job, VersionState.REFUSED, str(error))
        elif isinstance(error, UnavailableError):
            # An outage is not the study's fault, so it waits for as long as that lasts.
            job.attempts -= 1
            retry_later(session, job, RETRY_SECONDS, f"waiting: {error}")
        elif job.attempts < MAX_ATTEMPTS:
            retry_later(session, job, RETRY_SECONDS)
        else:
            cause = error if isinstance(error, LungscreenError) else getattr(error, "strerror", None)
            fail(version, job, VersionState.FAILED, f"the {job.stage} stage failed: {cause or type(error).__name__}")

    return Commit(write)


def _run(runtime: Runtime, held: Claim) -> tuple[VersionRow | None, str]:
    """The version as it was committed, and the kind of any fault."""
    stage = held.job.stage
    context = {"study": held.version.id, "stage": stage}
    started = time.perf_counter()
    try:
        with ending_if_hung(runtime.settings.stage_timeout_seconds * (SLOWER_FETCH if stage == FETCH else 1)):
            commit = _on_one_set_of_models(runtime, held)
        if version := under_lease(runtime, held, commit):
            runtime.metrics.stage_seconds.labels(stage).observe(seconds := time.perf_counter() - started)
            log.info("done", extra={**context, "seconds": round(seconds, 3)})
        return version, "input"
    except Exception as error:  # whatever one study raises is recorded on it, and the worker goes on
        is_fault = not isinstance(error, RefusedError)
        log.log(logging.WARNING if is_fault else logging.INFO, "not done", extra=context, exc_info=is_fault)
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        fault = UnavailableError("the disk is full") if is_full else error
    version = patiently(lambda: under_lease(runtime, held, _after_error(runtime, fault)))
    if isinstance(fault, UnavailableError):
        time.sleep(RETRY_SECONDS / 4)  # the next study would meet the same outage
    return version, type(fault).__name__


def _clear_if_erased(runtime: Runtime, held: Claim) -> None:
    with runtime.database.read() as session:
        if session.get(VersionRow, held.version.id):
            return
    for name in (f"plan-{held.lease}.json", f"imagery-{held.lease}", held.version.imagery_name, REPORTS):
        runtime.store.delete(study_key(held.version.id, name))


def perform(runtime: Runtime, stage: str, job_id: int) -> None:
    if (held := patiently(lambda: claim(runtime, job_id, stage))) is None:
        return
    with renewing(lambda: renew(runtime, held), runtime.settings.lease_seconds / 4):
        version, cause = _run(runtime, held)
    if version is None:
        _clear_if_erased(runtime, held)
    elif version.state != VersionState.PROCESSING and held.job.kind == JobKind.DRAFT:
        runtime.metrics.count_ending(version, stage, cause)
