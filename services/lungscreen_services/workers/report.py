"""Renders the draft, and makes it the study's result."""

from sqlalchemy.orm import Session

from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import now
from lungscreen_services.platform.database.study_schema import JobRow, VersionRow
from lungscreen_services.workflow.jobs import Claim, Commit
from lungscreen_services.workflow.report_rendering import render_draft
from lungscreen_services.workflow.studies import store_draft
from lungscreen_services.workflow.study_files import StudyFiles
from lungscreen_services.workflow.versions import as_revision


def handle(runtime: Runtime, claim: Claim) -> Commit:
    with runtime.database.read() as session:
        result = as_revision(session, claim.version, claim.draft.result)
    draft = claim.draft.changed(result=result)
    StudyFiles(runtime, claim.version).save_report(claim.lease, render_draft(runtime, claim.version, draft))

    def write(session: Session, version: VersionRow, job: JobRow) -> None:
        store_draft(version, draft, claim.lease)
        version.drafted_at = version.drafted_at or now(session)
        if not (version.edits or version.signed_at):
            version.model_result = version.result
            version.model_category = version.category

    return Commit(write)
