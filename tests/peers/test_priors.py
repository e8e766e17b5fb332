"""The latest earlier CT is found in an archive that cuts its answers short."""

from datetime import date, timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset

from lungscreen.records import Patient
from lungscreen_services.platform.config.site import DicomwebPeer, DimsePeer
from lungscreen_services.platform.connectors.archives import open_archive
from lungscreen_services.workers.fetch.matches import earlier_studies
from lungscreen_services.workflow.retrievals import PriorSearch
from tests.support.peers import Orthanc
from tests.support.scans import save, small_series
from tests.support.servers import free_port

SEARCH = PriorSearch(patient=Patient(id="P"), before=date(2019, 3, 1))


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limited")
    with Orthanc(folder / "orthanc", free_port(), LimitFindResults=2) as orthanc:
        for year in range(2010, 2021):
            orthanc.add(save(small_series(str(year), PatientID="P", StudyDate=f"{year}0301")[:1], folder / str(year)))
        yield orthanc


@pytest.mark.parametrize("kind", ["dicom", "dicomweb"])
def test_orthanc_with_a_limit_on_its_results(orthanc, kind):
    peers = {
        "dicom": DimsePeer(kind="dicom", host="127.0.0.1", port=orthanc.port, ae_title="ORTHANC"),
        "dicomweb": DicomwebPeer(kind="dicomweb", url=f"{orthanc.url}/dicom-web"),
    }
    found = earlier_studies([open_archive("pacs", peers[kind], "LUNGSCREEN")], SEARCH)
    assert [match.exam.date.year for match in found] == list(range(2018, 2009, -1))


def test_orthanc_names_what_it_stored_the_first_time_and_the_second(orthanc, objects):
    archive = open_archive("pacs", DicomwebPeer(kind="dicomweb", url=f"{orthanc.url}/dicom-web"), "LUNGSCREEN")
    archive.store(objects)
    archive.store(objects)
    assert orthanc.modalities(objects[0].StudyInstanceUID) == [("CT", 2)]


@given(st.lists(st.integers(-3, 40), unique=True), st.integers(1, 8), st.booleans())
def test_any_limit_and_order_and_an_archive_that_ignores_dates(days_ago, limit, ignores_dates):
    studies = [Dataset() for _ in days_ago]
    for study, days in zip(studies, days_ago, strict=True):
        study.update({"PatientID": "P", "StudyInstanceUID": f"2.25.{days + 3}"})
        study.StudyDate = f"{SEARCH.before - timedelta(days):%Y%m%d}"

    def find(keys):
        first, last = keys["StudyDate"].split("-")
        return studies if ignores_dates else [each for each in studies if first <= each.StudyDate <= last][:limit]

    found = earlier_studies([SimpleNamespace(find=find)], SEARCH)
    assert [(SEARCH.before - match.exam.date).days for match in found] == sorted(days for days in days_ago if days > 0)
