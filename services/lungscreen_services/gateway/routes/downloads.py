"""One study's report, in every format."""

import io
import zipfile
from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from sqlalchemy import select

from lungscreen.records import Result
from lungscreen.reporting.exports import FORMATS, export
from lungscreen.reporting.rendering import render
from lungscreen_services.gateway.auth.access import Service, Viewer
from lungscreen_services.gateway.routes.trail import exported
from lungscreen_services.gateway.views import find_study, result_of
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.schema import SignedReport, StudyRow
from lungscreen_services.workflow.issued_reports import issue_of

router = APIRouter(prefix="/v1/studies/{study_id}", tags=["studies"])
MEDIA_TYPES = {
    **{"pdf": "application/pdf", "html": "text/html", "txt": "text/plain", "zip": "application/zip"},
    **{"dcm": "application/dicom", "json": "application/fhir+json", "hl7": "application/hl7-v2"},
}
Export = Literal["seg.dcm", "sr.dcm", "pdf.dcm", "key.zip", "fhir.json", "oru.hl7", "all.zip"]


def _report(runtime: Runtime, study_id: str, signed: int | None, *names: str) -> tuple[StudyRow, dict[str, bytes]]:
    with runtime.database.read() as session:
        row = find_study(session, study_id)
        version = row if signed is None else session.get(SignedReport, (row.id, min(max(signed, -1), 10**6)))
        if version is None:
            raise HTTPException(404, "there is no such signed report")
        result, files = result_of(row), runtime.files(row)
    # Drafts from the stages and signed reports are files; an edited draft is rendered when it is asked for.
    if signed is not None or result.status == "signed" or row.revision == row.settled_revision:
        return row, {name: files.report(version.revision, name) for name in names}
    return row, render(result, files.imagery(result), runtime.settings.templates)


def _amended(runtime: Runtime, row: StudyRow, result: Result) -> Result | None:
    earlier = select(SignedReport.result).filter_by(number=result.amendment.number - 1 if result.amendment else -1)
    with runtime.database.read() as session:
        text = session.scalar(earlier.join(StudyRow).filter_by(study_uid=row.study_uid, patient_id=row.patient_id))
    return Result.model_validate_json(text) if text else None


@router.get("/report.{kind}", response_class=Response)
def get_report(
    study_id: str, kind: Literal["pdf", "html", "txt"], caller: Viewer, runtime: Service, signed: int | None = None
) -> Response:
    """The current report; or with `signed`, the first signed one (0) or an amendment (1, 2, ...)."""
    row, files = _report(runtime, study_id, signed, name := f"report.{kind}")
    exported(runtime, caller, row.id, name)
    return Response(files[name], media_type=MEDIA_TYPES[kind])


@router.get("/export/{name}", response_class=Response)
def get_export(study_id: str, name: Export, caller: Viewer, runtime: Service, signed: int | None = None) -> Response:
    """As it would be sent to an archive or record system. `key.zip` holds the key images."""
    row, files = _report(runtime, study_id, signed, "result.json", "report.pdf", "report.txt")
    previous = _amended(runtime, row, Result.model_validate_json(files["result.json"]))
    stem, _, kind = name.partition(".")
    made = export(issue_of(runtime, row, files, previous), {"all": FORMATS, "oru": ["hl7"]}.get(stem, [stem]))
    if not made:
        raise HTTPException(404, "an exam without nodules has no SEG or key images, and a NIfTI no SEG or SR")
    if kind == "zip":
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for member, data in made.items():
                archive.writestr(member, data)
        made = {name: buffer.getvalue()}
    exported(runtime, caller, row.id, name)
    return Response(made[name], 200, {"Content-Disposition": "attachment"}, MEDIA_TYPES[kind])
