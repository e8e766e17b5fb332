"""Rendering a study's report, with the pictures of its prior."""

from contextlib import suppress

from lungscreen.errors import InputError
from lungscreen.imaging.volume import Volume
from lungscreen.reporting.prior_images import PriorImages
from lungscreen.reporting.rendering import render
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import VersionRow
from lungscreen_services.workflow.drafts import Draft
from lungscreen_services.workflow.patients import SettledExam
from lungscreen_services.workflow.study_files import StudyFiles
from lungscreen_services.workflow.versions import standing_report


def prior_images(runtime: Runtime, draft: Draft) -> PriorImages | None:
    """The earlier sizes are in the result, so a prior that has been erased or purged costs only its pictures."""
    if not (draft.prior_id and draft.result.comparison and draft.result.nodules):
        return None
    with runtime.database.read() as session:
        version = session.get(VersionRow, draft.prior_id)
        if version is None:
            return None
        report = standing_report(session, version)
        prior = SettledExam(version, report if report and report.study_id == version.id else None).draft()
    files = StudyFiles(runtime, version)

    def read_lungs() -> Volume | None:
        with suppress(InputError):
            return files.region().volume
        return None

    with suppress(InputError):
        return PriorImages(prior.result, files.views(prior.result, prior.views), read_lungs)
    return None


def render_draft(runtime: Runtime, version: VersionRow, draft: Draft) -> dict[str, bytes]:
    """The report's files by name. It reads the store, so call it outside any write transaction."""
    imagery = StudyFiles(runtime, version).imagery(draft.result, draft.views)
    return render(draft.result, imagery, runtime.settings.templates, prior_images(runtime, draft))
