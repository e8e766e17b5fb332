"""The measurements as a Comprehensive SR after TID 1500."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import cast

import numpy as np
from highdicom import sr
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from lungscreen.identifiers import derived_uid
from lungscreen.imaging.dicom.stacking import Stack
from lungscreen.records import Nodule, Point, Result
from lungscreen.reporting import coded, concepts
from lungscreen.reporting.coded import Amount, Fact
from lungscreen.reporting.concepts import Code
from lungscreen.reporting.dicom.common import MAKER, concept, frame_number, identity, short_text, source_image, stamp
from lungscreen.reporting.dicom.seg import stack_indices
from lungscreen.reporting.issued import IssuedReport, version_uid

UNITS = {
    "1": "no units",
    "%": "percent",
    "mm": "millimeter",
    "mm3": "cubic millimeter",
    "d": "day",
    "mo": "month",
    "[hnsf'U]": "Hounsfield unit",
}
CONTAINS = sr.RelationshipTypeValues.CONTAINS


def _line(stack: Stack, ends: tuple[Point, Point]) -> sr.CoordinatesForMeasurement:
    indices = stack_indices(stack, np.array(ends))
    frame = stack.frames[int(np.clip(np.rint(indices[:, 0].mean()), 0, len(stack.frames) - 1))]
    number = frame_number(frame)
    image = sr.SourceImageForRegion(frame.sop_class_uid, frame.sop_instance_uid, [number] if number else None)
    # Image coordinates are column then row, from the first pixel's corner.
    return sr.CoordinatesForMeasurement("POLYLINE", np.maximum(indices[:, :0:-1] + 0.5, 0), image)


def _content(facts: Iterable[Fact], lines: dict[Code, sr.CoordinatesForMeasurement]) -> list[sr.ContentItem]:
    items: list[sr.ContentItem] = []
    for name, value in facts:
        if isinstance(value, Amount):
            unit = concept(Code(value.unit, "UCUM", UNITS.get(value.unit, value.unit)))
            drawn = [lines[name]] if name in lines else None
            items.append(
                cast(sr.ContentItem, sr.Measurement(concept(name), value.value, unit, referenced_coordinates=drawn)[0])
            )
        elif isinstance(value, Code):
            items.append(sr.CodeContentItem(concept(name), concept(value), CONTAINS))
        elif isinstance(value, date):
            items.append(sr.DateContentItem(concept(name), value, CONTAINS))
        else:
            items.append(sr.TextContentItem(concept(name), value, CONTAINS))
    return items


def _nodule_group(
    result: Result, stack: Stack, seg: Dataset, segment: int, nodule: Nodule, levels: Sequence[int]
) -> sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    frames = [stack.frames[level] for level in levels]
    sources = [
        sr.SourceImageForSegmentation(f.sop_class_uid, f.sop_instance_uid, [n] if (n := frame_number(f)) else None)
        for f in frames
    ]
    group = sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(nodule.track_uid, f"Nodule {nodule.number}"),
        referenced_segment=sr.ReferencedSegment(seg.SOPClassUID, seg.SOPInstanceUID, segment, source_images=sources),
        finding_type=concept(concepts.NODULE),
        finding_sites=[sr.FindingSite(concept(concepts.LOBE_CODES[str(nodule.lobe)]))],
    )
    lines = {
        concepts.LONG_AXIS: _line(stack, nodule.long_axis_mm),
        concepts.SHORT_AXIS: _line(stack, nodule.short_axis_mm),
    }
    group[0].ContentSequence.extend(_content(coded.nodule_facts(nodule, result), lines))
    return group


def _group(
    issued: IssuedReport, name: str, site: Code, facts: Iterable[Fact]
) -> sr.MeasurementsAndQualitativeEvaluations:
    """One that has no outline."""
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(issued.lasting_uid(name.lower()), name), finding_sites=[sr.FindingSite(concept(site))]
    )
    group[0].ContentSequence.extend(_content(facts, {}))
    return group


def _predecessor(issued: IssuedReport) -> list[Dataset] | None:
    if issued.previous is None:
        return None
    earlier = Dataset()
    earlier.StudyInstanceUID = issued.previous.study_uid
    earlier.SOPClassUID = uid.ComprehensiveSRStorage
    earlier.SeriesInstanceUID = version_uid(issued.previous, "sr series")
    earlier.SOPInstanceUID = version_uid(issued.previous, "sr 1")
    return [earlier]


def measurement_report(
    issued: IssuedReport, stack: Stack, seg: Dataset | None, slices: Sequence[Sequence[int]]
) -> Dataset:
    result = issued.result
    signature = result.signature
    exam = _group(issued, "Exam", concepts.LUNG, coded.exam_facts(result, issued.report))
    chest = [_group(issued, finding.title, finding.site, finding.facts) for finding in coded.chest_findings(result)]
    groups = [
        _nodule_group(result, stack, seg, segment, nodule, levels)
        for segment, (nodule, levels) in enumerate(zip(result.nodules, slices, strict=True), 1)
        if seg
    ]
    device = sr.DeviceObserverIdentifyingAttributes(derived_uid(MAKER.encode()), result.software, MAKER)
    observer = sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device))
    content = sr.MeasurementReport(observer, concept(coded.procedure_of(result)), [*groups, *chest, exam])
    images = {frame.sop_instance_uid: frame for frame in stack.frames}
    report = sr.ComprehensiveSR(
        [*(source_image(issued, frame) for frame in images.values()), *([seg] if seg else [])],
        content[0],
        is_complete=True,
        is_final=bool(signature),
        is_verified=bool(signature),
        verifying_observer_name=short_text(re.sub("[=^]", " ", signature.name)) if signature else None,
        verifying_organization=short_text(issued.sender.institution or "Not stated"),
        previous_versions=_predecessor(issued),
        **identity(issued, "sr"),
    )
    if signature:
        report.VerifyingObserverSequence[0].VerificationDateTime = f"{issued.at:%Y%m%d%H%M%S%z}"
    scheme = Dataset()
    scheme.CodingSchemeDesignator = concepts.OURS
    scheme.CodingSchemeName = MAKER
    report.CodingSchemeIdentificationSequence = [scheme]
    return stamp(report, issued, "sr")
