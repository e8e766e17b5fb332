"""Radiomics, inference, lung_rads and risk: each runs its entry in the library's table of stages."""

from sqlalchemy.orm import Session

from lungscreen.pipeline.stage_names import Stage
from lungscreen.pipeline.stages import SCORING, Resources
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import JobRow, VersionRow
from lungscreen_services.workflow.jobs import Claim, Commit, pass_on
from lungscreen_services.workflow.reading import options_for
from lungscreen_services.workflow.study_files import StudyFiles


def handle(runtime: Runtime, claim: Claim) -> Commit:
    draft = claim.draft
    files = StudyFiles(runtime, claim.version)
    options = options_for(runtime, claim.version)
    resources = Resources(options, lambda: files.views(draft.result, draft.views), lambda: runtime.backend)
    result = SCORING[Stage(claim.job.stage)](draft.result, resources)

    def write(session: Session, version: VersionRow, job: JobRow) -> None:
        pass_on(session, job, draft.changed(result=result))

    return Commit(write)
