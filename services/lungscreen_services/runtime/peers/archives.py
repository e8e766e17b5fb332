"""One interface to an archive, whichever protocol it speaks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from pydicom import Dataset

from lungscreen_services.runtime.site import DicomwebPeer, DimsePeer

RETURN_KEYS = (
    *("StudyInstanceUID", "StudyDate", "StudyDescription", "AccessionNumber", "ModalitiesInStudy"),
    *("PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    "NumberOfStudyRelatedInstances",
)
MAX_MATCHES = 1000
TIMEOUT_S = 30


class ArchiveClient(Protocol):
    def check(self) -> None: ...

    def find(self, keys: Mapping[str, str]) -> list[Dataset]:
        """Studies, with the RETURN_KEYS that the archive knows."""

    def retrieve(self, study: Dataset, take: Callable[[bytes], object]) -> None:
        """Returns once all of a found study has gone to `take`, or to our receiver."""

    def store(self, objects: Sequence[Dataset]) -> None: ...


def open_archive(name: str, peer: DimsePeer | DicomwebPeer, our_title: str) -> ArchiveClient:
    if isinstance(peer, DimsePeer):
        from lungscreen_services.runtime.peers.dimse import DimseClient

        return DimseClient(name, peer, our_title)
    from lungscreen_services.runtime.peers.dicomweb import DicomwebClient

    return DicomwebClient(name, peer)
