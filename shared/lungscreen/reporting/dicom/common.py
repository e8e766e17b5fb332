"""What all our DICOM objects share: whose they are, who made them, and the images that they refer to."""

import re
from typing import Any

from highdicom.sr import CodedConcept
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.valuerep import DSfloat

from lungscreen.imaging.dicom.headers import Frame
from lungscreen.reporting.concepts import Code
from lungscreen.reporting.issued import IssuedReport

MAKER = "lungscreen"
SERIES = {"seg": (901, "outlines"), "sr": (902, "measurements"), "pdf": (903, "report"), "key": (904, "key images")}


def concept(code: Code) -> CodedConcept:
    return CodedConcept(*code)


def short_text(text: str) -> str:
    """As one value of at most 64 bytes."""
    return re.sub(r"[\\\x00-\x1f]", " ", text).encode()[:64].decode(errors="ignore")


def identity(issued: IssuedReport, kind: str, number: int = 1) -> dict[str, Any]:
    """The arguments that each of highdicom's constructors takes."""
    return {
        "series_instance_uid": issued.uid(f"{kind} series"),
        "series_number": SERIES[kind][0],
        "sop_instance_uid": issued.uid(f"{kind} {number}"),
        "instance_number": number,
        "manufacturer": MAKER,
        "specific_character_set": "ISO_IR 192",
    }


def source_image(issued: IssuedReport, frame: Frame, instance_uid: str | None = None) -> Dataset:
    """As much of a slice's header as highdicom reads. The patient is left blank, and `stamp` fills it in."""
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    for keyword in ("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID"):
        setattr(image, keyword, None)
    image.StudyDate = image.StudyTime = None
    image.SOPClassUID = uid.CTImageStorage if instance_uid else frame.sop_class_uid
    image.SOPInstanceUID = instance_uid or frame.sop_instance_uid
    image.Modality = "CT"
    image.StudyInstanceUID = issued.result.study_uid
    image.SeriesInstanceUID = issued.result.technique.series_uid
    image.FrameOfReferenceUID = issued.result.technique.frame_of_reference_uid or issued.lasting_uid("frame")
    image.PositionReferenceIndicator = None
    image.Rows, image.Columns = frame.size
    image.SliceThickness = issued.result.technique.thickness_mm or 1
    for keyword, values in (
        ("ImagePositionPatient", frame.position),
        ("ImageOrientationPatient", frame.orientation),
        ("PixelSpacing", frame.pixel_spacing),
    ):
        setattr(image, keyword, [DSfloat(value, auto_format=True) for value in values])
    return image


def frame_number(frame: Frame) -> int | None:
    return None if frame.sop_class_uid in (uid.CTImageStorage, uid.SecondaryCaptureImageStorage) else frame.index + 1


def stamp(dataset: Dataset, issued: IssuedReport, kind: str) -> Dataset:
    """Every time in it is the report's own, so that a retry sends the same bytes."""
    result = issued.result
    patient = issued.study.patient
    exam = issued.study.exam
    values = {
        "PatientID": patient.id,
        "PatientName": patient.name,
        "PatientBirthDate": patient.birth_date and f"{patient.birth_date:%Y%m%d}",
        "PatientSex": patient.sex,
        "AccessionNumber": exam.accession_number,
        "StudyID": exam.study_id,
        "StudyDate": exam.date and f"{exam.date:%Y%m%d}",
        "StudyTime": exam.time if re.fullmatch(r"(\d\d){1,3}(\.\d{1,6})?", exam.time or "") else None,
        "SeriesDescription": f"lungscreen {SERIES[kind][1]}, {issued.stage}",
        "ManufacturerModelName": MAKER,
        "SoftwareVersions": [result.software, *(short_text(" ".join(model)) for model in result.models.items())],
    }
    optional = {
        "IssuerOfPatientID": patient.issuer,
        "StudyDescription": exam.description,
        "InstitutionName": issued.sender.institution and short_text(issued.sender.institution),
    }
    # The scanner's times have no zone either, so ours are local like them.
    local = issued.at.astimezone()
    for event in ("InstanceCreation", "Content", "Series"):
        values |= {f"{event}Date": f"{local:%Y%m%d}", f"{event}Time": f"{local:%H%M%S}"}
    for keyword, value in {**values, **{keyword: value for keyword, value in optional.items() if value}}.items():
        setattr(dataset, keyword, value)
    for keyword in ("ContributingEquipmentSequence", "DateOfSecondaryCapture", "TimeOfSecondaryCapture"):
        dataset.pop(keyword, None)
    return dataset
