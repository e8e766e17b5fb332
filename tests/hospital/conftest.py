from types import SimpleNamespace

import pytest

from tests.support.listeners import Mllp, Web
from tests.support.peers import SECRET, Orthanc, Rabbit
from tests.support.servers import KEY, Service, free_port, write_site


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    """One archive, reached both ways, a broker, three record systems and a folder."""
    folder, port = tmp_path_factory.mktemp("hospital"), free_port()
    (folder / "incoming").mkdir()
    with Web() as web, Mllp() as mllp, Rabbit(folder / "rabbit") as rabbit:
        service = Service(
            folder,
            site=folder / "site.toml",
            quiet_seconds=2,
            incomplete_seconds=6,
            lease_seconds=4,
            prior_wait_seconds=12,
        )
        ours = {"Servers": {"lungscreen": [f"{service.url}/dicomweb/", "orthanc", KEY]}}
        orthanc = Orthanc(folder / "orthanc", port, DicomWeb=ours)
        pacs = {"kind": "dicom", "host": "127.0.0.1", "port": orthanc.port, "ae_title": "ORTHANC"}
        dicomweb = {"kind": "dicomweb", "url": f"{orthanc.url}/dicom-web"}
        write_site(
            folder / "site.toml",
            institution="Test hospital",
            patient_id_system="urn:oid:2.25.7",
            receiver={"port": port, "callers": ["ORTHANC@127.0.0.0/8", "STORESCU", "ECHOSCU", "FAR@192.0.2.1"]},
            archives={"pacs": pacs, "web": {**dicomweb, "priors": False}},
            folders={"incoming": folder / "incoming"},
            destinations={
                "pacs": {**pacs, "objects": ["seg", "sr"]},
                "web": {**dicomweb, "objects": ["pdf", "key"]},
                "records": {"kind": "fhir", "url": f"{web.url}/fhir", "token": "a-token"},
                "ris": {"kind": "hl7", "host": "127.0.0.1", "port": mllp.port},
                "early": {"kind": "fhir", "url": f"{web.url}/early", "preliminary": True},
                "hook": {"kind": "webhook", "url": f"{web.url}/hook", "secret": SECRET},
            },
            amqp={"url": rabbit.url},
        )
        with orthanc, service:
            yield SimpleNamespace(**locals())


@pytest.fixture
def service(hospital):
    return hospital.service


@pytest.fixture
def orthanc(hospital):
    return hospital.orthanc
