"""All of a report's DICOM objects. The PDF and the key images are for archives that show neither SEG nor SR."""

import io
from collections.abc import Collection, Iterator

import highdicom
import numpy as np
from PIL import Image
from pydicom import Dataset, uid

from lungscreen.imaging.dicom.headers import quietly
from lungscreen.nodules.painting import painted
from lungscreen.reporting import coded
from lungscreen.reporting.content import nodule_title
from lungscreen.reporting.dicom.common import SERIES, concept, identity, stamp
from lungscreen.reporting.dicom.seg import segmentation
from lungscreen.reporting.dicom.sr import measurement_report
from lungscreen.reporting.issue import Issue
from lungscreen.reporting.pictures import captioned, key_images


def _encapsulated_pdf(issue: Issue) -> Dataset:
    pdf = issue.files["report.pdf"]
    dataset = highdicom.base.SOPClass(
        issue.result.study_uid,
        sop_class_uid=uid.EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
        **identity(issue, "pdf"),
    )
    dataset.ConversionType, dataset.BurnedInAnnotation, dataset.AcquisitionDateTime = "WSD", "YES", None
    dataset.DocumentTitle = f"Lung screening report, {issue.stage}"
    dataset.ConceptNameCodeSequence = [concept(coded.REPORT)]
    dataset.VerificationFlag = "VERIFIED" if issue.result.signature else "UNVERIFIED"
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocument, dataset.EncapsulatedDocumentLength = pdf + bytes(len(pdf) % 2), len(pdf)
    return stamp(dataset, issue, "pdf")


def _key_images(issue: Issue) -> Iterator[Dataset]:
    for nodule in issue.result.nodules:
        title = f"{nodule.number}. {nodule_title(nodule)}, Lung-RADS {nodule.category} ({issue.stage})"
        strip = Image.open(io.BytesIO(key_images(nodule, painted(issue.views[nodule.number], nodule.strokes))))
        image = highdicom.sc.SCImage(
            np.asarray(captioned(strip, title, issue.result.notice)),
            "RGB",
            8,
            "PATIENT",
            issue.result.study_uid,
            patient_orientation=("L", "P"),
            **identity(issue, "key", nodule.number),
        )
        # Three planes side by side have no one orientation.
        image.PatientOrientation, image.BurnedInAnnotation, image.BodyPartExamined = [], "NO", "CHEST"
        yield stamp(image, issue, "key")


def dicom_objects(issue: Issue, kinds: Collection[str] = tuple(SERIES)) -> dict[str, Dataset]:
    """By file name. An exam without nodules has no SEG or key images, and a NIfTI no SEG or SR."""
    objects, stack = {}, issue.stack
    with quietly():
        if stack and {"seg", "sr"} & set(kinds):
            seg, slices = segmentation(issue, stack) if issue.result.nodules else (None, [])
            if seg and "seg" in kinds:
                objects["seg.dcm"] = seg
            if "sr" in kinds:
                objects["sr.dcm"] = measurement_report(issue, stack, seg, slices)
        if "pdf" in kinds:
            objects["pdf.dcm"] = _encapsulated_pdf(issue)
        if "key" in kinds:
            objects |= {f"key-{image.InstanceNumber}.dcm": image for image in _key_images(issue)}
    return objects


def dicom_bytes(dataset: Dataset) -> bytes:
    buffer = io.BytesIO()
    with quietly():
        dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
