"""All of a report's DICOM objects. The PDF and the key images are for archives that show neither SEG nor SR."""

import io
from collections.abc import Collection, Iterator

import highdicom
import numpy as np
from PIL import Image
from pydicom import Dataset, uid

from lungscreen.imaging.dicom.headers import quietly
from lungscreen.records.words import joined
from lungscreen.reporting import concepts
from lungscreen.reporting.dicom.common import SERIES, concept, identity, stamp
from lungscreen.reporting.dicom.seg import segmentation
from lungscreen.reporting.dicom.sr import measurement_report
from lungscreen.reporting.issued import IssuedReport
from lungscreen.reporting.pictures import captioned, key_images


def _encapsulated_pdf(issued: IssuedReport) -> Dataset:
    pdf = issued.files["report.pdf"]
    dataset = highdicom.base.SOPClass(
        issued.result.study_uid,
        sop_class_uid=uid.EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
        **identity(issued, "pdf"),
    )
    dataset.ConversionType = "WSD"
    dataset.BurnedInAnnotation = "YES"
    dataset.AcquisitionDateTime = None
    dataset.DocumentTitle = f"{issued.report.title}, {issued.stage} report"
    dataset.ConceptNameCodeSequence = [concept(concepts.REPORT)]
    dataset.VerificationFlag = "VERIFIED" if issued.result.signature else "UNVERIFIED"
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocument = pdf + bytes(len(pdf) % 2)
    dataset.EncapsulatedDocumentLength = len(pdf)
    return stamp(dataset, issued, "pdf")


def _key_images(issued: IssuedReport) -> Iterator[Dataset]:
    reported = {nodule.number: nodule for nodule in issued.report.nodules}
    for nodule in issued.result.nodules:
        words = reported[nodule.number]
        title = joined(f"Nodule {nodule.number}: {words.title}", words.category and f"Lung-RADS {words.category}")
        strip = Image.open(io.BytesIO(key_images(nodule, issued.views[nodule.number])))
        image = highdicom.sc.SCImage(
            np.asarray(captioned(strip, title, joined(words.position, issued.stage), issued.result.notice)),
            "RGB",
            8,
            "PATIENT",
            issued.result.study_uid,
            patient_orientation=("L", "P"),
            **identity(issued, "key", nodule.number),
        )
        # Three planes side by side have no one orientation.
        image.PatientOrientation = []
        image.BurnedInAnnotation = "NO"
        image.BodyPartExamined = "CHEST"
        yield stamp(image, issued, "key")


def dicom_objects(issued: IssuedReport, kinds: Collection[str] = tuple(SERIES)) -> dict[str, Dataset]:
    """By file name. An exam without nodules has no SEG or key images, and a NIfTI no SEG or SR."""
    objects = {}
    stack = issued.stack
    with quietly():
        if stack and {"seg", "sr"} & set(kinds):
            seg, slices = segmentation(issued, stack) if issued.result.nodules else (None, [])
            if seg and "seg" in kinds:
                objects["seg.dcm"] = seg
            if "sr" in kinds:
                objects["sr.dcm"] = measurement_report(issued, stack, seg, slices)
        if "pdf" in kinds:
            objects["pdf.dcm"] = _encapsulated_pdf(issued)
        if "key" in kinds:
            objects |= {f"key-{image.InstanceNumber}.dcm": image for image in _key_images(issued)}
    return objects


def dicom_bytes(dataset: Dataset) -> bytes:
    buffer = io.BytesIO()
    with quietly():
        dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
