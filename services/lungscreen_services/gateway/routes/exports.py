"""Downloads that span all signed reports."""

import io
import tempfile
from collections.abc import Iterator

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.nodules.views import NoduleView
from lungscreen.records import Result
from lungscreen.reporting.registry import COLUMNS, registry_row
from lungscreen.review.corrections import write_corrections
from lungscreen.tables.rows import write_csv
from lungscreen_services.gateway.auth.access import Administrator, Clinician, Service
from lungscreen_services.gateway.routes.trail import exported
from lungscreen_services.platform.database.study_schema import ReportRow, VersionRow
from lungscreen_services.workflow.facts import patient_for_registry
from lungscreen_services.workflow.outcomes import FollowUp
from lungscreen_services.workflow.patients import SettledExam, file_of
from lungscreen_services.workflow.study_files import StudyFiles

FOLLOW_UP = [name for name in FollowUp.model_fields if name != "note"]
router = APIRouter(prefix="/v1", tags=["exports"])


def _signed(session: Session) -> Iterator[SettledExam]:
    query = (
        select(VersionRow, ReportRow)
        .join(ReportRow)
        .where(ReportRow.stands)
        .order_by(VersionRow.signed_at, ReportRow.id)
    )
    for version, report in session.execute(query.execution_options(yield_per=200)):
        yield SettledExam(version, report)


def _registry_row(session: Session, exam: SettledExam, facility: str | None) -> list[object]:
    """With the last outcome that was entered on the exam, or on the patient before their next one."""
    file = file_of(session, exam.version)
    result = exam.draft().result.changed(patient=patient_for_registry(file, exam))
    outcomes = [outcome for outcome in file.outcomes if file.exam_before(outcome) == exam.version.exam_id]
    if not outcomes:
        return [*registry_row(result, facility), *[None] * len(FOLLOW_UP)]
    last = outcomes[-1]
    follow_up = FollowUp.model_validate_json(last.follow_up)
    return [*registry_row(result, facility, last.kind, last.day), *(getattr(follow_up, name) for name in FOLLOW_UP)]


@router.get("/registry.csv", response_class=Response)
def registry(caller: Clinician, runtime: Service) -> Response:
    exported(runtime, caller, None, "registry.csv")
    table = io.StringIO()
    with runtime.database.read() as session:
        header = (*COLUMNS, *(f"follow_up_{name}" for name in FOLLOW_UP))
        rows = (_registry_row(session, exam, runtime.site.institution) for exam in _signed(session))
        write_csv(table, header, rows)
    # The mark at the start makes spreadsheets read the names as UTF-8.
    return Response(
        table.getvalue().encode("utf-8-sig"), media_type="text/csv", headers={"Content-Disposition": "attachment"}
    )


@router.get("/corrections.zip", response_class=Response)
def corrections(caller: Administrator, runtime: Service) -> Response:
    exported(runtime, caller, None, "corrections.zip")

    def exams(session: Session) -> Iterator[tuple[Result, Result, dict[int, NoduleView]]]:
        for exam in _signed(session):
            signed = exam.draft()
            drafted = Result.model_validate_json(str(exam.version.model_result))
            yield signed.result, drafted, StudyFiles(runtime, exam.version).views(signed.result, signed.views)

    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile(dir=runtime.data) as archive:
            with runtime.database.read() as session:
                write_corrections(archive, exams(session))
            archive.seek(0)
            yield from iter(lambda: archive.read(2**20), b"")

    return StreamingResponse(chunks(), media_type="application/zip", headers={"Content-Disposition": "attachment"})
