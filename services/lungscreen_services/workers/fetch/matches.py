"""Choosing among what an archive has."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median_low

from pydicom import Dataset

from lungscreen.errors import RefusedError
from lungscreen.follow_up.identity import disagreements
from lungscreen.imaging.dicom.description import describe_exam
from lungscreen.imaging.dicom.headers import plain
from lungscreen.records import Exam, Patient
from lungscreen_services.platform.connectors.archive_client import ArchiveClient
from lungscreen_services.workflow.retrievals import Order, PriorSearch

EARLIEST = date(1900, 1, 1)
DAY = timedelta(days=1)
CHEST = re.compile(r"chest|thora|lung|pulm|ldct|torso|\bcap\b", re.IGNORECASE)
ELSEWHERE = re.compile(r"head|brain|skull|sinus|neck|spine|abdom|pelvi|knee|ankle|wrist|shoulder", re.IGNORECASE)


@dataclass(frozen=True)
class ArchivedStudy:
    archive: ArchiveClient
    found: Dataset
    patient: Patient
    exam: Exam

    @property
    def uid(self) -> str:
        return plain(self.found, "StudyInstanceUID")

    @property
    def may_be_ct(self) -> bool:
        return "CT" in (plain(self.found, "ModalitiesInStudy") or "CT").split("\\")

    @property
    def may_be_chest(self) -> bool:
        description = self.exam.description or ""
        return bool(CHEST.search(description) or not ELSEWHERE.search(description))


def _find(archive: ArchiveClient, **keys: str) -> list[ArchivedStudy]:
    matches = (ArchivedStudy(archive, found, *describe_exam(found)) for found in archive.find(keys))
    return [match for match in matches if re.fullmatch(r"[0-9][0-9.]*", match.uid)]


def ordered_studies(archive: ArchiveClient, order: Order) -> list[ArchivedStudy]:
    """Archives match loosely, or ignore a key, so each answer is compared again here."""
    if order.study_uid:
        matches = [m for m in _find(archive, StudyInstanceUID=order.study_uid) if m.uid == order.study_uid]
    else:
        found = _find(archive, AccessionNumber=str(order.accession))
        matches = [m for m in found if (m.exam.accession_number or "").casefold() == str(order.accession).casefold()]
    what = "study UID" if order.study_uid else "accession number"
    if not matches:
        raise RefusedError(f"{order.archive} has no study with this {what}")
    patients = [match.patient for match in matches]
    if any(one.id != other.id or disagreements(one, other) for one in patients for other in patients):
        raise RefusedError(f"this {what} matches several patients in {order.archive}")
    if not (scans := {match.uid: match for match in matches if match.may_be_ct}):
        raise RefusedError(f"the study with this {what} is not a CT")
    return sorted(scans.values(), key=lambda match: (not match.may_be_chest, match.uid))


def _between(archive: ArchiveClient, patient_id: str, first: date, last: date, longest: int = 0) -> list[ArchivedStudy]:
    """All of a patient's studies on these days.

    An archive may cut its answer short in silence, and Orthanc's pages end there too. So an answer counts as whole
    only when a longer one has been seen; any other is asked for again in parts.
    """
    if first > last:
        return []
    found = _find(archive, PatientID=patient_id, StudyDate=f"{first:%Y%m%d}-{last:%Y%m%d}")
    matches = [match for match in found if match.exam.date and first <= match.exam.date <= last]
    if not matches or len(matches) < longest or first == last:
        return matches
    middle = date.fromordinal(median_low(match.exam.date.toordinal() for match in matches if match.exam.date))
    for start, end in ((first, middle - DAY), (middle, middle), (middle + DAY, last)):
        matches += _between(archive, patient_id, start, end, max(longest, len(found)))
    return list({match.uid: match for match in matches}.values())


def earlier_studies(archives: Collection[ArchiveClient], search: PriorSearch) -> Iterator[ArchivedStudy]:
    """The patient's CTs that may show the chest, latest first."""
    patient = search.patient
    if re.search(r"[*?\\]", str(patient.id)):  # as wildcards they would list other patients
        return
    matches = [
        match
        for archive in archives
        for match in _between(archive, str(patient.id), EARLIEST, max(search.before, EARLIEST) - DAY)
        # Under another name it is fetched all the same, and a reader is asked who is who.
        if match.patient.id == patient.id and not disagreements(match.patient.changed(name=None), patient)
        if match.may_be_ct and match.may_be_chest
    ]
    yield from sorted(matches, key=lambda match: (match.exam.date or date.min, match.uid), reverse=True)
