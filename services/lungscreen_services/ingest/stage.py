import uuid

from sqlalchemy.orm import Session

from lungscreen.errors import InputError, RefusedError
from lungscreen.imaging.studies import find_studies
from lungscreen.nodules.given import check_owners, read_given
from lungscreen_services.runtime.context import Runtime
from lungscreen_services.runtime.jobs import Commit, Job
from lungscreen_services.runtime.plans import save_plan
from lungscreen_services.runtime.schema import StudyRow
from lungscreen_services.runtime.studies import enqueue, finish, identify, new_study


def handle(runtime: Runtime, job: Job) -> Commit:
    store = runtime.store
    studies = sorted(find_studies([store.upload(job.id)]), key=lambda study: study.refusal is not None)
    for file in store.given_nodules(job.id).glob("*"):
        try:
            check_owners(read_given(file), studies)
        except InputError as error:
            raise RefusedError(str(error)) from error
    # The first study takes the upload's id. The others' ids follow from it, so a second try makes no more rows.
    ids = [job.id, *(uuid.uuid5(uuid.UUID(job.id), str(index)).hex for index in range(1, len(studies)))]
    for study_id, study in zip(ids, studies, strict=True):
        if not study.refusal:
            save_plan(store, study_id, job.id, study)

    def commit(session: Session, first: StudyRow) -> None:
        for study_id, study in zip(ids, studies, strict=True):
            row = first if study_id == job.id else new_study(study_id, job.id, first.lung_rads_version)
            session.add(row)
            identify(row, study.uid, study.patient, study.exam)
            if study.refusal:
                finish(row, "refused", study.refusal)
            else:
                enqueue(row, "preprocessing")

    return commit
