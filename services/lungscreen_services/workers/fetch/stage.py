import logging
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.errors import RefusedError, SetupError, UnavailableError
from lungscreen.pipeline.stage_names import Stage
from lungscreen_services.platform.connectors.archive_client import ArchiveClient
from lungscreen_services.platform.connectors.archives import open_archive
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import (
    JobRow,
    Priority,
    RetrievalRow,
    RetrievalState,
    VersionRow,
    VersionState,
)
from lungscreen_services.platform.queue.names import FETCH
from lungscreen_services.workers.fetch.folders import copy_files
from lungscreen_services.workers.fetch.matches import ArchivedStudy, earlier_studies, ordered_studies
from lungscreen_services.workflow.inbox import last_arrival, receive
from lungscreen_services.workflow.jobs import Claim, Commit, under_lease
from lungscreen_services.workflow.locks import batch_lock, patient_lock
from lungscreen_services.workflow.outbox import exam_key
from lungscreen_services.workflow.patients import STANDING
from lungscreen_services.workflow.reconciling import reconcile_study
from lungscreen_services.workflow.retrievals import Order, PriorSearch
from lungscreen_services.workflow.studies import add_sibling, describe, move_job
from lungscreen_services.workflow.study_files import StudyFiles

log = logging.getLogger(__name__)


def _archive(runtime: Runtime, name: str) -> ArchiveClient:
    return open_archive(name, runtime.site.archives[name], runtime.site.ae_title)


def _to_ingest(session: Session, version: VersionRow, job: JobRow) -> None:
    assert version.retrieval is not None
    version.retrieval.state = RetrievalState.FETCHED
    move_job(session, job, Stage.INGEST)


def _prior(runtime: Runtime, claim: Claim, search: PriorSearch) -> ArchivedStudy:
    archives = [_archive(runtime, name) for name in runtime.site.prior_archives]
    others = select(VersionRow).filter_by(hospital_id=search.patient.id, lungs_removed=False).where(*STANDING)
    with runtime.database.read() as session:
        held = session.scalars(others.where(VersionRow.id != claim.version.id)).all()
    for found in earlier_studies(archives, search):
        versions = [version for version in held if version.study_uid == found.uid]
        if any(version.shows_whole_lungs for version in versions):
            raise RefusedError("the latest earlier CT is here already")
        if not any(each.reference and each.state in (VersionState.DRAFT, VersionState.REFUSED) for each in versions):
            return found
    raise RefusedError("the archives hold no earlier CT of the chest")


def _check_own_side(runtime: Runtime) -> None:
    """An archive reports our outage as a failure of its own."""
    runtime.check_disk()
    if runtime.site.receiver and runtime.queues.problems(["receiver"]):
        raise UnavailableError("our receiver is not running")


def _retrieve(runtime: Runtime, study: ArchivedStudy) -> bool:
    def take(data: bytes) -> None:
        with suppress(RefusedError):  # ingest will name the gap, if it leaves one
            receive(runtime, data, study.uid)

    try:
        is_complete = study.archive.retrieve(study.found, take)
    except SetupError:
        _check_own_side(runtime)
        raise
    if not is_complete:
        _check_own_side(runtime)
    return is_complete


def _pull(runtime: Runtime, claim: Claim, study: ArchivedStudy, others: list[ArchivedStudy]) -> Commit:
    inbox_id = exam_key(study.uid, study.patient.id)

    def expect(session: Session, version: VersionRow, job: JobRow) -> None:
        """So that the images, when they come, are known to be this study's."""
        assert version.retrieval is not None
        for other in others if version.inbox_id is None else ():
            order = Order(study_uid=other.uid, archive=Order.model_validate_json(version.retrieval.request).archive)
            sibling = add_sibling(session, version, FETCH, retrieval=RetrievalRow(request=order.model_dump_json()))
            describe(sibling, None, other.patient, other.exam)
        version.inbox_id = inbox_id
        version.retrieval.state = RetrievalState.FOUND
        describe(version, study.uid, study.patient, study.exam)
        reconcile_study(session, version)

    locks = {patient_lock(study.patient.id, study.uid)}
    if claim.version.batch_id and others:
        locks.add(batch_lock(claim.version.batch_id))
    if not under_lease(runtime, claim, Commit(expect, locks)):
        return Commit(_to_ingest)
    # What is left out twice is seldom a CT image. If it is one, ingest names the gap.
    if not (_retrieve(runtime, study) or _retrieve(runtime, study)):
        log.warning("the archive leaves out some of the study's instances", extra={"study": claim.version.id})
    with runtime.database.read() as session:
        if last_arrival(session, inbox_id) is None:
            raise SetupError(f"no CT image came: is {runtime.site.ae_title} at this receiver's address in the archive?")
    return Commit(_to_ingest)


def handle(runtime: Runtime, claim: Claim) -> Commit:
    runtime.check_disk()
    retrieval = claim.version.retrieval
    assert retrieval is not None
    if retrieval.prior_for:
        return _pull(runtime, claim, _prior(runtime, claim, PriorSearch.model_validate_json(retrieval.request)), [])
    if claim.job.priority != Priority.URGENT:
        runtime.check_queue()
    order = Order.model_validate_json(retrieval.request).at(runtime.site)
    if order.path:
        with runtime.store.writing(StudyFiles(runtime, claim.version).upload_key) as folder:
            copy_files(runtime, order, folder)
        return Commit(_to_ingest)
    first, *others = ordered_studies(_archive(runtime, str(order.archive)), order)
    return _pull(runtime, claim, first, others)
