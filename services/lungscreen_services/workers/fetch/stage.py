import logging
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.errors import RefusedError, SetupError, UnavailableError
from lungscreen_services.platform.connectors.archives import ArchiveClient, open_archive
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.schema import StudyRow
from lungscreen_services.platform.queue.stages import FETCH
from lungscreen_services.workers.fetch.folders import copy_files
from lungscreen_services.workers.fetch.matches import Match, earlier_studies, ordered_studies
from lungscreen_services.workflow.inbox import inbox_of, last_arrival, receive
from lungscreen_services.workflow.jobs import Commit, Job, under_lease
from lungscreen_services.workflow.orders import Order, PriorSearch
from lungscreen_services.workflow.priors import Chain
from lungscreen_services.workflow.studies import URGENT, add_sibling, enqueue, identify
from lungscreen_services.workflow.versions import is_whole

log = logging.getLogger(__name__)


def _archive(runtime: Runtime, name: str) -> ArchiveClient:
    return open_archive(name, runtime.site.archives[name], runtime.site.ae_title)


def _to_ingest(session: Session, row: StudyRow) -> None:
    enqueue(row, "ingest")


def _prior(runtime: Runtime, job: Job) -> Match:
    search = PriorSearch.model_validate_json(str(job.row.request))
    archives = [_archive(runtime, name) for name in runtime.site.prior_archives]
    with runtime.database.read() as session:
        others = select(StudyRow).filter_by(patient_id=search.patient.id, same_as=None, superseded_by=None)
        held = [row for row in session.scalars(others) if row.id != job.id and not row.lungs_removed]
    for match in earlier_studies(archives, search):
        versions = [row for row in held if row.study_uid == match.uid]
        if any(row.drafted_at and is_whole(row) for row in versions):
            raise RefusedError("the latest earlier CT is here already")
        if not any(row.reference and row.stage is None and row.status != "failed" for row in versions):
            return match
    raise RefusedError("the archives hold no earlier CT of the chest")


def _check_own_side(runtime: Runtime) -> None:
    """An archive reports our outage as a failure of its own."""
    runtime.check_disk()
    if runtime.site.receiver and runtime.queues.problems(["receiver"]):
        raise UnavailableError("our receiver is not running")


def _retrieve(runtime: Runtime, match: Match) -> bool:
    def take(data: bytes) -> None:
        with suppress(RefusedError):  # ingest will name the gap, if it leaves one
            receive(runtime, data, match.uid)

    try:
        is_complete = match.archive.retrieve(match.found, take)
    except SetupError:
        _check_own_side(runtime)
        raise
    if not is_complete:
        _check_own_side(runtime)
    return is_complete


def _pull(runtime: Runtime, job: Job, match: Match, others: list[Match]) -> Commit:
    inbox_id = inbox_of(match.uid, match.patient.id)

    def expect(session: Session, row: StudyRow) -> None:
        """So that the images, when they come, are known to be this study's."""
        for other in others if row.inbox_id is None else ():
            order = Order(study_uid=other.uid, archive=Order.model_validate_json(str(row.request)).archive)
            identify(add_sibling(session, row, FETCH, request=order.model_dump_json()), None, other.patient, other.exam)
        row.inbox_id = inbox_id
        identify(row, match.uid, match.patient, match.exam)
        Chain(session, row.patient_id).reconcile()

    if not under_lease(runtime.database, job, expect):
        return _to_ingest
    # What is left out twice is seldom a CT image. If it is one, ingest names the gap.
    if not (_retrieve(runtime, match) or _retrieve(runtime, match)):
        log.warning("the archive leaves out some of the study's instances", extra={"study": job.id})
    with runtime.database.read() as session:
        if last_arrival(session, inbox_id) is None:
            raise SetupError(f"no CT image came: is {runtime.site.ae_title} at this receiver's address in the archive?")
    return _to_ingest


def handle(runtime: Runtime, job: Job) -> Commit:
    runtime.check_disk()
    if job.row.prior_for:
        return _pull(runtime, job, _prior(runtime, job), [])
    if job.row.priority != URGENT:
        runtime.check_queue()
    order = Order.model_validate_json(str(job.row.request)).at(runtime.site)
    if order.path:
        with runtime.store.writing(runtime.files(job.row).upload_key) as folder:
            copy_files(runtime, order, folder)
        return _to_ingest
    first, *others = ordered_studies(_archive(runtime, str(order.archive)), order)
    return _pull(runtime, job, first, others)
