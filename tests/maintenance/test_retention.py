"""What a purge removes, and what it leaves."""

import io
import os
import shutil

import pytest
from pydicom import uid

from lungscreen.errors import UnavailableError
from lungscreen_services.platform.storage.store import files_in, study_key
from lungscreen_services.workflow.inbox import receive
from lungscreen_services.workflow.retention import KeptLungs, purge
from tests.support.released import folder_of, holds, recorded, runtime_of, unpack
from tests.support.scans import small_series


def having(data, pattern):
    return {name for name in recorded()["studies"] if any(folder_of(data, name).glob(pattern))}


def age(folder):
    for path in files_in(folder).values():
        os.utime(path, (0, 0))


@pytest.mark.parametrize(
    ("kept", "lost"),
    [
        (KeptLungs.ALL, set()),
        (KeptLungs.FOR_COMPARISON, set()),  # the one replaced version's patient has an open study
        (KeptLungs.NONE, {"prior", "amended", "cancer", "acknowledged", "undelivered", "shared_earlier"}),
    ],
)
def test_uploads_go_reports_stay_and_the_lungs_go_only_when_asked(stored, kept, lost):
    lungs = having(stored.data, "*/region.npy")
    reports = set(stored.data.rglob("report.pdf"))
    assert purge(stored, "test", 100_000, kept) == 0
    assert purge(stored, "test", 0, kept) == 10
    assert purge(stored, "test", 0, kept) == 0
    assert lungs - having(stored.data, "*/region.npy") == lost
    assert set(stored.data.rglob("report.pdf")) == reports
    uploads = having(stored.data, "upload/*")
    assert uploads >= {"edited", "amending", "held", "refused"} and not uploads & {"amended", "copy", "replaced"}


def test_a_lone_dose_report_goes_when_it_is_old(stored):
    [report] = small_series(PatientID="LONELY")[:1]
    report.SOPClassUID = report.file_meta.MediaStorageSOPClassUID = uid.XRayRadiationDoseSRStorage
    report.save_as(file := io.BytesIO(), enforce_file_format=True)
    assert receive(stored, file.getvalue()).outcome == "stored"
    purge(stored, "test", 1)
    assert holds(stored.data / "studies", "LONELY")
    purge(stored, "test", 0)
    assert not holds(stored.data / "studies", "LONELY") and holds(stored.data / "studies", "PUSHED26")
    assert receive(stored, file.getvalue()).outcome == "stored"


def test_the_next_purge_finishes_one_that_was_cut_short_and_takes_leftovers(stored, monkeypatch):
    def down(key):
        raise UnavailableError("the object store does not answer")

    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(stored.store, "delete", down)
        purge(stored, "test", 0)
    leftovers = [study_key("a" * 32, "upload", "body"), study_key(recorded()["studies"]["cancer"], "plan-lost.json")]
    for key in leftovers:
        stored.store.write(key, b"")
    age(stored.data / "studies")
    stored.store.write(young := study_key("b" * 32, "upload", "body"), b"")
    lungs = having(stored.data, "*/region.npy")
    assert purge(stored, "test", 0) == 9
    keys = set(stored.store.study_keys())
    assert young in keys and not keys & set(leftovers) and having(stored.data, "*/region.npy") == lungs
    assert len(having(stored.data, "upload/*")) == 10


def test_a_database_put_back_to_an_earlier_day_costs_no_file(stored, tmp_path):
    shutil.copy(unpack(tmp_path / "earlier") / "lungscreen.sqlite", stored.data)
    later = [study_key("a" * 32, "reports", "1", "report.pdf"), study_key("b" * 32, "upload", "body")]
    runtime = runtime_of(stored.data)
    for key in later:
        runtime.store.write(key, b"")
    age(stored.data / "studies")
    purge(runtime, "test", 100_000)
    assert set(later) <= set(runtime.store.study_keys())
