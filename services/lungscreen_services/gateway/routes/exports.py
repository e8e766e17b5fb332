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
from lungscreen_services.platform.database.schema import StudyRow
from lungscreen_services.workflow.studies import SIGNED, settled_result

router = APIRouter(prefix="/v1", tags=["exports"])


def _signed(session: Session) -> Iterator[tuple[StudyRow, Result]]:
    query = select(StudyRow).where(*SIGNED).order_by(StudyRow.signed_at)
    for row in session.scalars(query.execution_options(yield_per=200)):
        yield row, settled_result(session, row)


@router.get("/registry.csv", response_class=Response)
def registry(caller: Clinician, runtime: Service) -> Response:
    exported(runtime, caller, None, "registry.csv")
    table = io.StringIO()
    with runtime.database.read() as session:
        rows = (
            registry_row(result, runtime.site.institution, row.outcome, row.outcome_date)
            for row, result in _signed(session)
        )
        write_csv(table, COLUMNS, rows)
    # The mark at the start makes spreadsheets read the names as UTF-8.
    return Response(
        table.getvalue().encode("utf-8-sig"), media_type="text/csv", headers={"Content-Disposition": "attachment"}
    )


@router.get("/corrections.zip", response_class=Response)
def corrections(caller: Administrator, runtime: Service) -> Response:
    exported(runtime, caller, None, "corrections.zip")

    def exams(session: Session) -> Iterator[tuple[Result, Result, dict[int, NoduleView]]]:
        for row, result in _signed(session):
            yield (
                result,
                Result.model_validate_json(str(row.model_result)),
                runtime.files(row).views(result),
            )

    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile(dir=runtime.data) as archive:
            with runtime.database.read() as session:
                write_corrections(archive, exams(session))
            archive.seek(0)
            yield from iter(lambda: archive.read(2**20), b"")

    return StreamingResponse(chunks(), media_type="application/zip", headers={"Content-Disposition": "attachment"})
