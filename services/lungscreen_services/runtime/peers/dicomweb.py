"""QIDO-RS, WADO-RS and STOW-RS as a client."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset

from lungscreen.errors import SetupError, UnavailableError
from lungscreen.imaging.dicom.headers import PARSE_ERRORS
from lungscreen_services.runtime.peers.archives import MAX_MATCHES, RETURN_KEYS
from lungscreen_services.runtime.peers.web import credentials, failure
from lungscreen_services.runtime.site import DicomwebPeer

AS_STORED = (("application/dicom", "*"),)
TIMEOUT_S = 300  # some servers gather a whole study before they send any of it


class DicomwebClient:
    def __init__(self, name: str, peer: DicomwebPeer) -> None:
        self._name, self._peer = name, peer

    @contextmanager
    def _client(self) -> Iterator[DICOMwebClient]:
        tls = self._peer.tls
        with requests.Session() as session:
            # Neither the environment's proxy nor a redirect may take patients' data elsewhere.
            session.trust_env, session.max_redirects, session.verify = False, 0, str(tls.ca) if tls.ca else True
            session.cert = (str(tls.certificate), str(tls.key or tls.certificate)) if tls.certificate else None
            session.headers.update(credentials(self._peer))
            client = DICOMwebClient(self._peer.url.rstrip("/"), session, timeout=TIMEOUT_S)
            client.set_http_retry_params(retry=False)
            try:
                yield client
            except (requests.HTTPError, requests.TooManyRedirects) as error:
                raise failure(self._name, getattr(error.response, "status_code", 500)) from error
            except requests.JSONDecodeError as error:
                raise SetupError(f"{self._name} does not answer as DICOMweb: check its url") from error
            except requests.RequestException as error:
                raise UnavailableError(f"{self._name} does not answer, or broke off") from error
            except PARSE_ERRORS as error:
                if isinstance(error, OSError) and error.errno:
                    raise
                raise SetupError(f"{self._name} gave an answer that cannot be read") from error

    def check(self) -> None:
        self.find({"StudyInstanceUID": "2.25.0"})

    def find(self, keys: Mapping[str, str]) -> list[Dataset]:
        with self._client() as client:
            matches = client.search_for_studies(limit=MAX_MATCHES, fields=RETURN_KEYS, search_filters=dict(keys))
            return [Dataset.from_json(match) for match in matches]

    def retrieve(self, study: Dataset, take: Callable[[bytes], object]) -> None:
        count = 0
        with self._client() as client:
            for instance in client.iter_study(study.StudyInstanceUID, AS_STORED):
                instance.save_as(file := io.BytesIO())
                take(file.getvalue())
                count += 1
        if count < (expected := int(study.get("NumberOfStudyRelatedInstances") or 0)):
            raise SetupError(f"{self._name} sent {count} of the study's {expected} instances")

    def store(self, objects: Sequence[Dataset]) -> None:
        with self._client() as client:
            if failed := client.store_instances(objects).get("FailedSOPSequence"):
                raise SetupError(f"{self._name} refused {len(failed)} of {len(objects)} objects")
