"""STOW-RS: the request, and what its response says was stored."""

import json
import secrets
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import requests
from pydicom import Dataset

from lungscreen.errors import SetupError
from lungscreen.imaging.dicom.headers import PARSE_ERRORS
from lungscreen.reporting.dicom.objects import dicom_bytes
from lungscreen_services.platform.connectors.http import failure
from lungscreen_services.platform.connectors.statuses import ALREADY_STORED, status_error

PARTLY_OR_NOT_STORED = 409
PROCESSING_FAILURE = 0x0110


def stow_request(objects: Sequence[Dataset]) -> tuple[bytes, dict[str, str]]:
    """The body and its headers."""
    boundary = secrets.token_hex(16)
    opening = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
    body = b"".join(opening + dicom_bytes(each) + b"\r\n" for each in objects) + f"--{boundary}--\r\n".encode()
    content_type = f'multipart/related; type="application/dicom"; boundary={boundary}'
    return body, {"Content-Type": content_type, "Accept": "application/dicom+json"}


def _as_json_model(item: ElementTree.Element) -> dict[str, Any]:
    def values(attribute: ElementTree.Element) -> list[object]:
        return [_as_json_model(value) if attribute.get("vr") == "SQ" else value.text for value in attribute]

    return {each.attrib["tag"]: {"vr": each.attrib["vr"], "Value": values(each)} for each in item}


def _read(body: bytes) -> Dataset:
    """By its content, since servers label it in many ways, and some answer in XML whatever is asked for."""
    try:
        if body.lstrip().startswith(b"<"):
            return Dataset.from_json(_as_json_model(ElementTree.fromstring(body)))
        model = json.loads(body)
        return Dataset.from_json(model[0] if isinstance(model, list) else model)
    except (*PARSE_ERRORS, ElementTree.ParseError):
        return Dataset()


def check_stored(name: str, objects: Sequence[Dataset], response: requests.Response) -> None:
    """An object is stored only if the response names it so, whatever the HTTP status."""
    if not response.ok and response.status_code != PARTLY_OR_NOT_STORED:
        raise failure(name, response.status_code)
    answer = _read(response.content)
    stored = {item.get("ReferencedSOPInstanceUID") for item in answer.get("ReferencedSOPSequence", [])}
    reasons = []
    for item in (*answer.get("FailedSOPSequence", []), *answer.get("OtherFailuresSequence", [])):
        reason = item.get("FailureReason")
        if reason in ALREADY_STORED:
            stored.add(item.get("ReferencedSOPInstanceUID"))
        else:
            stored.discard(item.get("ReferencedSOPInstanceUID"))
            reasons.append(reason if isinstance(reason, int) else PROCESSING_FAILURE)
    if not (missing := sum(each.SOPInstanceUID not in stored for each in objects)):
        return
    share = f"{missing} of {len(objects)} objects"
    if reasons:
        raise status_error(name, f"STOW-RS of {share}", reasons[0])
    raise SetupError(f"{name} answers HTTP {response.status_code} without naming {share} as stored: check its url")
