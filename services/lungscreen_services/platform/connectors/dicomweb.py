"""QIDO-RS, WADO-RS and STOW-RS as a client."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset

from lungscreen.errors import SetupError
from lungscreen.imaging.dicom.headers import PARSE_ERRORS, plain
from lungscreen_services.platform.config.site import DicomwebPeer
from lungscreen_services.platform.connectors.archive_client import RETURN_KEYS, check_match_count
from lungscreen_services.platform.connectors.credentials import logged_in
from lungscreen_services.platform.connectors.stow import check_stored, stow_request

AS_STORED = (("application/dicom", "*"),)
PAGE = 100  # Azure refuses a limit above 200
TIMEOUT_S = 300  # some servers gather a whole study before they send any of it


class DicomwebClient:
    def __init__(self, name: str, peer: DicomwebPeer) -> None:
        self._name = name
        self._peer = peer
        self._url = peer.url.rstrip("/")

    @contextmanager
    def _client(self) -> Iterator[DICOMwebClient]:
        with logged_in(self._name, self._peer) as session:
            client = DICOMwebClient(self._url, session, timeout=TIMEOUT_S)
            client.set_http_retry_params(retry=False)
            try:
                yield client
            except PARSE_ERRORS as error:
                if isinstance(error, requests.RequestException) or (isinstance(error, OSError) and error.errno):
                    raise
                raise SetupError(f"{self._name} gave an answer that cannot be read") from error

    def check(self) -> None:
        self.find({"StudyInstanceUID": "2.25.0"})

    def find(self, keys: Mapping[str, str]) -> list[Dataset]:
        """A server may send short pages, or ignore the offset, so only a page with nothing new is the last."""
        found: dict[str, Dataset] = {}
        offset = 0
        with self._client() as client:
            while True:
                page = client.search_for_studies(
                    limit=PAGE, offset=offset, fields=RETURN_KEYS, search_filters=dict(keys)
                )
                studies = {plain(study, "StudyInstanceUID"): study for study in map(Dataset.from_json, page)}
                if studies.keys() <= found.keys():
                    return list(found.values())
                found |= studies
                offset += len(page)
                check_match_count(self._name, len(found))

    def retrieve(self, study: Dataset, take: Callable[[bytes], object]) -> bool:
        count = 0
        with self._client() as client:
            for instance in client.iter_study(study.StudyInstanceUID, AS_STORED):
                instance.save_as(file := io.BytesIO())
                take(file.getvalue())
                count += 1
            return count >= int(study.get("NumberOfStudyRelatedInstances") or 0)

    def store(self, objects: Sequence[Dataset]) -> None:
        body, headers = stow_request(objects)
        with logged_in(self._name, self._peer) as session:
            response = session.post(f"{self._url}/studies", body, headers=headers, timeout=TIMEOUT_S)
        check_stored(self._name, objects, response)
