"""One interface to an archive, whichever protocol it speaks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from pydicom import Dataset

from lungscreen.errors import SetupError

RETURN_KEYS = (
    *("StudyInstanceUID", "StudyDate", "StudyDescription", "AccessionNumber", "ModalitiesInStudy"),
    *("PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    "NumberOfStudyRelatedInstances",
)
MAX_MATCHES = 1000


class ArchiveClient(Protocol):
    def check(self) -> None: ...

    def find(self, keys: Mapping[str, str]) -> list[Dataset]:
        """Studies, with the RETURN_KEYS that the archive knows. It may cut a long list short without saying so."""

    def retrieve(self, study: Dataset, take: Callable[[bytes], object]) -> bool:
        """Hands a found study to `take`, or to our receiver. False if the archive left some instances out."""

    def store(self, objects: Sequence[Dataset]) -> None: ...


def check_match_count(name: str, count: int) -> None:
    if count > MAX_MATCHES:
        raise SetupError(f"{name} has more than {MAX_MATCHES:,} matches")
