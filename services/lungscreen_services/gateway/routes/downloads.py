"""One study's report, in every format."""

import io
import zipfile
from typing import Literal

from fastapi import APIRouter, HTTPException, Response

from lungscreen.reporting.exports import FORMATS, export
from lungscreen_services.gateway.auth.access import Service, Viewer
from lungscreen_services.gateway.routes.trail import exported
from lungscreen_services.workflow.issued_reports import amended_result, issue_of, report_files

router = APIRouter(prefix="/v1/studies/{study_id}", tags=["studies"])
MEDIA_TYPES = {
    **{"pdf": "application/pdf", "html": "text/html", "txt": "text/plain", "zip": "application/zip"},
    **{"dcm": "application/dicom", "json": "application/fhir+json", "hl7": "application/hl7-v2"},
}
Export = Literal["seg.dcm", "sr.dcm", "pdf.dcm", "key.zip", "fhir.json", "oru.hl7", "all.zip"]


@router.get("/report.{kind}", response_class=Response)
def get_report(
    study_id: str, kind: Literal["pdf", "html", "txt"], caller: Viewer, runtime: Service, signed: int | None = None
) -> Response:
    """The current report; or with `signed`, the first signed one (0) or an amendment (1, 2, ...)."""
    name = f"report.{kind}"
    report = report_files(runtime, study_id, signed, (name,))
    exported(runtime, caller, report.version.id, name)
    return Response(report.files[name], media_type=MEDIA_TYPES[kind])


@router.get("/export/{name}", response_class=Response)
def get_export(study_id: str, name: Export, caller: Viewer, runtime: Service, signed: int | None = None) -> Response:
    """As it would be sent to an archive or record system. `key.zip` holds the key images."""
    report = report_files(runtime, study_id, signed)
    issue = issue_of(runtime, report, amended_result(runtime, report))
    stem, _, kind = name.partition(".")
    made = export(issue, {"all": FORMATS, "oru": ["hl7"]}.get(stem, [stem]))
    if not made:
        raise HTTPException(404, "an exam without nodules has no SEG or key images, and a NIfTI no SEG or SR")
    if kind == "zip":
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for member, data in made.items():
                archive.writestr(member, data)
        made = {name: buffer.getvalue()}
    exported(runtime, caller, report.version.id, name)
    return Response(made[name], 200, {"Content-Disposition": "attachment"}, MEDIA_TYPES[kind])
