"""Sorts an upload into studies, ranks each one's series, and finds its patient."""

import uuid
from contextlib import ExitStack

from sqlalchemy.orm import Session

from lungscreen.errors import InputError, RefusedError
from lungscreen.imaging.studies import Study, find_studies
from lungscreen.nodules.annotations import check_owners
from lungscreen.pipeline.stage_names import Stage
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import JobRow, VersionRow, VersionState
from lungscreen_services.workers.archives import repack_tars
from lungscreen_services.workflow.completion import complete
from lungscreen_services.workflow.identity import attach
from lungscreen_services.workflow.inbox import awaits_images
from lungscreen_services.workflow.jobs import Claim, Commit
from lungscreen_services.workflow.locks import batch_lock, patient_lock
from lungscreen_services.workflow.retrievals import seek_prior
from lungscreen_services.workflow.studies import add_sibling, describe, finish, start_job
from lungscreen_services.workflow.study_files import StudyFiles, save_plan


def _take(runtime: Runtime, session: Session, version: VersionRow, study: Study, plan_name: str) -> None:
    if study.patient.id or not version.inbox_id:
        describe(version, study.uid, study.patient, study.exam)
    if not study.refusal:
        version.plan_name = plan_name
        attach(session, version)
        seek_prior(session, runtime.site, version, study.patient)
        start_job(session, version, Stage.INGEST.next)
    elif not awaits_images(session, version, study.refusal, runtime.settings.incomplete_seconds):
        finish(version, VersionState.REFUSED, study.refusal)


def handle(runtime: Runtime, claim: Claim) -> Commit:
    files = StudyFiles(runtime, claim.version)
    with ExitStack() as stack:
        upload = stack.enter_context(files.upload())
        if not claim.version.inbox_id and repack_tars(runtime, files.upload_key, upload):
            upload = stack.enter_context(files.upload())
        studies = sorted(find_studies([upload]), key=lambda study: study.refusal is not None)
    try:
        if given := files.given():
            check_owners(given, studies)
    except InputError as error:
        raise RefusedError(str(error)) from error
    if claim.version.inbox_id:  # an inbox holds one study, so anything else is a damaged file of it
        studies = studies[:1]
    # The first study takes the upload's id. The others' ids follow from it, so a second try makes no more files.
    first_id = claim.version.id
    ids = [first_id, *(uuid.uuid5(uuid.UUID(first_id), str(index)).hex for index in range(1, len(studies)))]
    plan_name = f"plan-{claim.lease}.json"
    for study_id, study in zip(ids, studies, strict=True):
        if not study.refusal:
            save_plan(runtime.store, study_id, plan_name, study, upload)

    def write(session: Session, first: VersionRow, job: JobRow) -> None:
        for study_id, study in zip(ids, studies, strict=True):
            version = first if study_id == first_id else add_sibling(session, first, Stage.INGEST, id=study_id)
            _take(runtime, session, version, study, plan_name)
            if version is not first and not version.job:
                complete(session, runtime.site, version)

    locks = {patient_lock(study.patient.id, study.uid) for study in studies}
    if claim.version.batch_id and len(studies) > 1:
        locks.add(batch_lock(claim.version.batch_id))
    return Commit(write, locks)
