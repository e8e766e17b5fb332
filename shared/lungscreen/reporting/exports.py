"""A report's files for other systems, by format. Each library loads only when its format is asked for."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from lungscreen.reporting.issued import IssuedReport

DicomObject = Literal["seg", "sr", "pdf", "key"]
DICOM_FORMATS: tuple[DicomObject, ...] = get_args(DicomObject)
FORMATS = (*DICOM_FORMATS, "fhir", "hl7")
EXPORTED_NAMES = r"(seg|sr|pdf|key-\d+)\.dcm|fhir\.json|oru\.hl7"


def export(issued: IssuedReport, formats: Collection[str] = FORMATS) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    if set(formats) & set(DICOM_FORMATS):
        from lungscreen.reporting.dicom.objects import dicom_bytes, dicom_objects

        files |= {name: dicom_bytes(dataset) for name, dataset in dicom_objects(issued, formats).items()}
    if "fhir" in formats:
        from lungscreen.reporting.fhir import fhir_bundle

        files["fhir.json"] = fhir_bundle(issued)
    if "hl7" in formats:
        from lungscreen.reporting.hl7v2 import oru_message

        files["oru.hl7"] = str(oru_message(issued)).encode()
    return files
