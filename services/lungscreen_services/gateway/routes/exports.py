"""Downloads that span all signed reports."""

import io
import tempfile
from collections.abc import Iterator

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from sqlalchemy.orm import Session

from lungscreen.nodules.views import NoduleView
from lungscreen.records import Result
from lungscreen.review.corrections import write_corrections
from lungscreen.tables.rows import write_csv
from lungscreen_services.gateway.auth.access import Administrator, Clinician, Service
from lungscreen_services.gateway.routes.trail import exported
from lungscreen_services.workflow.registry import HEADER, registry_rows, signed_exams
from lungscreen_services.workflow.study_files import StudyFiles

router = APIRouter(prefix="/v1", tags=["exports"])


@router.get("/registry.csv", response_class=Response)
def registry(caller: Clinician, runtime: Service) -> Response:
    exported(runtime, caller, None, "registry.csv")
    table = io.StringIO()
    with runtime.database.read() as session:
        write_csv(table, HEADER, registry_rows(session, runtime.site.institution))
    # The mark at the start makes spreadsheets read the names as UTF-8.
    return Response(
        table.getvalue().encode("utf-8-sig"), media_type="text/csv", headers={"Content-Disposition": "attachment"}
    )


@router.get("/corrections.zip", response_class=Response)
def corrections(caller: Administrator, runtime: Service) -> Response:
    exported(runtime, caller, None, "corrections.zip")

    def exams(session: Session) -> Iterator[tuple[Result, Result, dict[int, NoduleView]]]:
        for exam in signed_exams(session):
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
