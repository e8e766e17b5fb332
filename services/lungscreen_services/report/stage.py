import time

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from lungscreen_services.runtime.context import Runtime
from lungscreen_services.runtime.jobs import Commit, Job
from lungscreen_services.runtime.priors import Chain
from lungscreen_services.runtime.reports import render_report, save_report
from lungscreen_services.runtime.schema import Event, StudyRow
from lungscreen_services.runtime.studies import store_result


def handle(runtime: Runtime, job: Job) -> Commit:
    result = job.result
    files = render_report(runtime, job.id, result)

    def commit(session: Session, row: StudyRow) -> None:
        store_result(row, result)
        save_report(runtime, row.id, row.revision, files)
        row.drafted_at = row.drafted_at or time.time()
        if row.signed_at is None:
            row.settled_revision = row.revision
        if not session.scalar(select(exists().where(Event.study_id == row.id, Event.kind.in_(("edit", "sign"))))):
            row.model_result, row.model_category = row.result, row.category
        Chain(session, row.patient_id).reconcile()

    return commit
