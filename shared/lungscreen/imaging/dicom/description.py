"""Who was scanned, and how. A value that is absent or malformed is unknown; it never stops a study."""

import contextlib
import math
import re
from datetime import date
from typing import Any

import pydicom

from lungscreen.identifiers import is_placeholder
from lungscreen.imaging.dicom.headers import PARSE_ERRORS, frame_group, plain, whole_number
from lungscreen.records import Exam, Patient, Technique

NO_CONTRAST = ("", "NONE", "NO", "N", "NA", "N/A", "0")
TOTAL_DLP = "113813"


def _text(dataset: pydicom.Dataset, keyword: str) -> str | None:
    value: Any = None
    with contextlib.suppress(*PARSE_ERRORS):
        value = dataset.get(keyword)
    if isinstance(value, pydicom.multival.MultiValue):
        value = " ".join(map(str, value))
    return None if value is None else " ".join(str(value).split()) or None


def _number(dataset: pydicom.Dataset, keyword: str) -> float | None:
    with contextlib.suppress(ValueError):
        value = (
            float(plain(dataset, keyword) or "nan") if keyword != "CTDIvol" else float(_text(dataset, keyword) or "")
        )
        return round(value, 3) if math.isfinite(value) else None
    return None


def _date(dataset: pydicom.Dataset, *keywords: str) -> date | None:
    for keyword in keywords:
        with contextlib.suppress(ValueError):
            day = date.fromisoformat(plain(dataset, keyword).replace(".", "")[:8])
            if 1850 < day.year < 3000:
                return day
    return None


def _time(dataset: pydicom.Dataset) -> str | None:
    time = plain(dataset, "StudyTime")
    return time if re.fullmatch(r"[\d:.]+", time) else None


def usable_uid(dataset: pydicom.Dataset, keyword: str) -> str | None:
    value = plain(dataset, keyword)
    return None if is_placeholder(value) else value


def describe_exam(dataset: pydicom.Dataset) -> tuple[Patient, Exam]:
    exam = Exam(
        date=_date(dataset, "StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate"),
        time=_time(dataset),
        study_id=_text(dataset, "StudyID"),
        accession_number=_text(dataset, "AccessionNumber"),
        description=_text(dataset, "StudyDescription"),
    )
    sex = plain(dataset, "PatientSex").upper()
    stated_age = re.fullmatch(r"(\d{1,3})Y", plain(dataset, "PatientAge"))
    patient = Patient(
        id=_text(dataset, "PatientID"),
        issuer=_text(dataset, "IssuerOfPatientID"),
        name=_text(dataset, "PatientName"),
        birth_date=_date(dataset, "PatientBirthDate"),
        sex="F" if sex == "F" else "M" if sex == "M" else None,
        age=int(stated_age[1]) if stated_age and 0 < int(stated_age[1]) <= 120 else None,
    )
    return patient.aged_at(exam.date), exam


def describe_technique(dataset: pydicom.Dataset, frame: int = 0) -> Technique:
    agent = (_text(dataset, "ContrastBolusAgent") or "").upper()
    return Technique(
        series_uid=plain(dataset, "SeriesInstanceUID"),
        series_number=whole_number(dataset, "SeriesNumber"),
        frame_of_reference_uid=usable_uid(dataset, "FrameOfReferenceUID"),
        series_description=_text(dataset, "SeriesDescription"),
        scanner=" ".join(filter(None, (_text(dataset, "Manufacturer"), _text(dataset, "ManufacturerModelName"))))
        or None,
        kernel=_text(frame_group(dataset, frame, "CTReconstructionSequence"), "ConvolutionKernel"),
        thickness_mm=_number(frame_group(dataset, frame, "PixelMeasuresSequence"), "SliceThickness"),
        kvp=_number(frame_group(dataset, frame, "CTXRayDetailsSequence"), "KVP"),
        ctdi_vol_mgy=_number(frame_group(dataset, frame, "CTExposureSequence"), "CTDIvol"),
        contrast=agent not in NO_CONTRAST or bool(dataset.get("ContrastBolusAgentSequence")),
    )


def total_dlp(dose_report: pydicom.Dataset) -> float | None:
    """From the accumulated part of a CT dose report (TID 10012)."""
    with contextlib.suppress(*PARSE_ERRORS):
        for item in (item for part in dose_report.ContentSequence for item in part.get("ContentSequence", ())):
            if item.get("ValueType") == "NUM" and item.ConceptNameCodeSequence[0].CodeValue == TOTAL_DLP:
                value = _number(item.MeasuredValueSequence[0], "NumericValue")
                return value if value and value > 0 else None
    return None
