"""STOW-RS."""

from pathlib import Path

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse

from lungscreen.errors import RefusedError
from lungscreen_services.gateway.auth.access import Service, Submitter
from lungscreen_services.gateway.routes.trail import record
from lungscreen_services.gateway.uploads import content_type, receive_parts
from lungscreen_services.workflow.inbox import check_size, receive

CANNOT_UNDERSTAND = 0xC000
SET_ASIDE = 0xB000
BODY: dict[str, object] = {"requestBody": {"content": {'multipart/related; type="application/dicom"': {}}}}
STUDY_UID = {"name": "study_uid", "in": "path", "required": True, "schema": {"type": "string"}}
router = APIRouter(prefix="/dicomweb", tags=["DICOMweb"])


def _element(vr: str, *values: object) -> dict[str, object]:
    return {"vr": vr, "Value": list(values)}


@router.post("/studies", openapi_extra=BODY)
@router.post("/studies/{study_uid}", name="store_instances_of_study", openapi_extra={**BODY, "parameters": [STUDY_UID]})
async def store_instances(request: Request, caller: Submitter, runtime: Service) -> JSONResponse:
    """Instances gather by study, as those of C-STORE do."""
    kind, options = content_type(request)
    if kind != b"multipart/related" or options.get(b"type", b"application/dicom").lower() != b"application/dicom":
        raise HTTPException(415, 'send multipart/related; type="application/dicom"')
    taken: list[dict[str, object]] = []
    failed: list[dict[str, object]] = []

    def take(path: Path) -> None:
        try:
            check_size(path.stat().st_size)
            receipt = receive(runtime, path.read_bytes(), request.path_params.get("study_uid"))
        except RefusedError as error:
            failed.append({"00081197": _element("US", CANNOT_UNDERSTAND), "00000902": _element("LO", str(error)[:64])})
            runtime.metrics.instances.labels("refused").inc()
            return
        runtime.metrics.instances.labels(receipt.outcome).inc()
        warning = {"00081196": _element("US", SET_ASIDE)} if receipt.outcome == "quarantined" else {}
        names = {
            "00081150": _element("UI", receipt.sop_class_uid),
            "00081155": _element("UI", receipt.sop_instance_uid),
        }
        taken.append({**names, **warning})

    with runtime.store.scratch() as folder:
        await receive_parts(request, lambda number, headers: folder / "part", take)
    if not taken and not failed:
        raise HTTPException(400, "the body holds no instance")
    await to_thread.run_sync(record, runtime, caller.username, "submit", None, f"{len(taken)} instances by STOW-RS")
    lists = {"00081199": taken, "0008119A": failed}
    status = 409 if not taken else 202 if failed or any("00081196" in each for each in taken) else 200
    answer = {tag: _element("SQ", *items) for tag, items in lists.items() if items}
    return JSONResponse(answer, status, media_type="application/dicom+json")
