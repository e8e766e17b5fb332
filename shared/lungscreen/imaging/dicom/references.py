"""How a SEG or an RTSTRUCT says which scan it was drawn on."""

from collections.abc import Iterator
from dataclasses import dataclass

import pydicom

from lungscreen.imaging.dicom.description import describe_exam, usable_uid
from lungscreen.imaging.studies import Study

# From the top level of either kind of object down to the items that name a series.
SEQUENCES = (
    *("ReferencedSeriesSequence", "StudiesContainingOtherReferencedInstancesSequence"),
    *("ReferencedFrameOfReferenceSequence", "RTReferencedStudySequence", "RTReferencedSeriesSequence"),
)


def _items(dataset: pydicom.Dataset) -> Iterator[pydicom.Dataset]:
    for keyword in SEQUENCES:
        for item in dataset.get(keyword) or ():
            yield item
            yield from _items(item)


@dataclass(frozen=True)
class References:
    patient_id: str | None
    study_uid: str | None
    series_uids: frozenset[str]
    frame_of_reference_uid: str | None

    @classmethod
    def of(cls, dataset: pydicom.Dataset) -> "References":
        items = list(_items(dataset))
        frames = (usable_uid(item, "FrameOfReferenceUID") for item in (dataset, *items))
        return cls(
            describe_exam(dataset)[0].id,
            usable_uid(dataset, "StudyInstanceUID"),
            frozenset(filter(None, (usable_uid(item, "SeriesInstanceUID") for item in items))),
            next(filter(None, frames), None),
        )

    def point_to(self, study: Study) -> bool:
        """Programs often file what they draw under a new study, so its own study UID counts last."""
        techniques = [series.technique for series in study.series]
        series_uids = {each.series_uid for each in techniques} | {each.series_uid for each in study.passed_over}
        if self.series_uids & series_uids:
            return True
        frames = {technique.frame_of_reference_uid for technique in techniques} - {None}
        same_patient = self.patient_id == study.patient.id
        if self.frame_of_reference_uid and frames:
            return self.frame_of_reference_uid in frames and (same_patient or self.study_uid == study.uid)
        return self.study_uid == study.uid if self.study_uid else same_patient or not self.patient_id
