"""Sorts an upload into studies, and ranks each one's series."""

import uuid
from contextlib import ExitStack

from sqlalchemy.orm import Session

from lungscreen.errors import InputError, RefusedError
from lungscreen.imaging.studies import find_studies
from lungscreen.nodules.annotations import check_owners
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.schema import StudyRow
from lungscreen_services.workers.archives import repack_tars
from lungscreen_services.workflow.completion import settle
from lungscreen_services.workflow.jobs import Commit, Job, awaits_images
from lungscreen_services.workflow.orders import seek_prior
from lungscreen_services.workflow.studies import add_sibling, enqueue, finish, identify
from lungscreen_services.workflow.study_files import save_plan


def handle(runtime: Runtime, job: Job) -> Commit:
    files, settings, plan_name = runtime.files(job.row), runtime.settings, f"plan-{job.lease}.json"
    with ExitStack() as stack:
        upload = stack.enter_context(files.upload())
        if not job.row.inbox_id and repack_tars(runtime, files.upload_key, upload):
            upload = stack.enter_context(files.upload())
        studies = sorted(find_studies([upload]), key=lambda study: study.refusal is not None)
    try:
        if given := files.given():
            check_owners(given, studies)
    except InputError as error:
        raise RefusedError(str(error)) from error
    if job.row.inbox_id:  # an inbox holds one study, so anything else is a damaged file of it
        studies = studies[:1]
    # The first study takes the upload's id. The others' ids follow from it, so a second try makes no more rows.
    ids = [job.id, *(uuid.uuid5(uuid.UUID(job.id), str(index)).hex for index in range(1, len(studies)))]
    for study_id, study in zip(ids, studies, strict=True):
        if not study.refusal:
            save_plan(runtime.store, study_id, plan_name, study, upload)

    def commit(session: Session, first: StudyRow) -> None:
        for study_id, study in zip(ids, studies, strict=True):
            row = first if study_id == job.id else add_sibling(session, first, "ingest", id=study_id)
            if study.patient.id or not row.inbox_id:
                identify(row, study.uid, study.patient, study.exam)
            if not study.refusal:
                row.plan_name = plan_name
                waits = seek_prior(session, runtime.site, row, study.patient)
                enqueue(row, "preprocessing", at=now(session) + settings.prior_wait_seconds if waits else 0.0)
            elif not awaits_images(session, row, study.refusal, settings.incomplete_seconds):
                finish(row, "refused", study.refusal)
                if row is not first:
                    settle(session, runtime.site, row)

    return commit
