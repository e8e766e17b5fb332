"""A backup is whole or says that it is not, and a restore checks what it restores."""

import io
import json
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from lungscreen.errors import InputError, SetupError, UnavailableError
from lungscreen_services.platform.database.maintenance_lock import maintenance_lock
from lungscreen_services.platform.database.schema import new_id
from lungscreen_services.platform.storage.pairing import MismatchError
from lungscreen_services.platform.storage.store import files_in
from lungscreen_services.workflow import backup
from lungscreen_services.workflow.erasure import ErasureRequest, erase_patient
from lungscreen_services.workflow.restoring import restore
from lungscreen_services.workflow.retention import KeptLungs, purge
from tests.support.released import folder_of, gateway_of, recorded, runtime_of
from tests.support.servers import KEY

AMENDED = recorded()["studies"]["amended"]


@pytest.fixture
def tar(stored, tmp_path):
    purge(stored, "test", 0)  # for fewer files
    backup.back_up(stored, "test", tmp_path / "backup.tar")
    return tmp_path / "backup.tar"


def rewritten(source, change):
    """`change` gives a member's new content, or None to leave it out."""
    with tarfile.open(source) as old, tarfile.open(target := source.with_name(f"{new_id()}.tar"), "w") as new:
        for entry in old:
            if (data := change(entry, old.extractfile(entry).read())) is not None:
                entry.size = len(data)
                new.addfile(entry, io.BytesIO(data))
    return target


def is_its_report(entry):
    return AMENDED in entry.name and entry.name.endswith("report.pdf")


def test_a_purge_waits_for_a_backup_and_an_erasure_is_told_to(stored, tmp_path, monkeypatch):
    before = list(stored.store.study_keys())
    stored_files = backup._stored_files
    purges = []

    def with_others_trying(store):
        purges.append(pool.submit(purge, runtime_of(stored.data), "test", 0, KeptLungs.NONE))
        with pytest.raises(UnavailableError, match="is running"):
            erase_patient(stored, "test", ErasureRequest(hospital_id="GROWING"), 1)
        yield from stored_files(store)

    monkeypatch.setattr(backup, "_stored_files", with_others_trying)
    with ThreadPoolExecutor(1) as pool:
        assert backup.back_up(stored, "test", tmp_path / "backup.tar") == len(before)
    assert purges[0].result() > 0


def test_the_turn_holds_between_machines_and_ends_with_its_block(postgres, tmp_path):
    url = postgres.database("turns")
    one, two = (runtime_of(tmp_path / name, database_url=url).database for name in "ab")
    with maintenance_lock(one, 0), pytest.raises(UnavailableError, match="is running"), maintenance_lock(two, 0):
        pass
    with maintenance_lock(two, 30):
        pass


def test_a_damaged_backup_restores_no_row_and_a_sound_one_can_follow(stored, tar, tmp_path):
    damages = [
        lambda entry, data: data[:-1] + b"?" if is_its_report(entry) else data,
        lambda entry, data: data.replace(b"GROWING", b"GROWINH") if entry.name.startswith("tables") else data,
        lambda entry, data: None if is_its_report(entry) else data,
        lambda entry, data: None if entry.name.startswith("tables/outcomes") else data,
    ]
    new = tmp_path / "new"
    for damage in damages:
        with pytest.raises(InputError, match="damaged"):
            restore(runtime_of(new), "test", rewritten(tar, damage))
    restore(runtime := runtime_of(new, api_key=KEY), "test", tar)
    assert set(runtime.store.study_keys()) == set(stored.store.study_keys())
    for route in (f"/v1/studies/{AMENDED}", f"/v1/studies/{AMENDED}/report.pdf?signed=0", "/v1/registry.csv"):
        assert (
            gateway_of(runtime, KEY).get(route).content == gateway_of(stored, KEY).get(route).raise_for_status().content
        )

    (new / "studies").rename(tmp_path / "its own")
    (new / "studies").symlink_to(stored.data / "studies")
    with pytest.raises(MismatchError):  # a copy must not purge its original's store
        runtime.store.check()


def test_a_lost_database_is_restored_beside_its_store_and_beside_no_other(stored, tar, tmp_path):
    stored.database.engine.dispose()
    (stored.data / "lungscreen.sqlite").unlink()
    restore(runtime := runtime_of(stored.data, api_key=KEY), "test", tar)
    gateway_of(runtime, KEY).get(f"/v1/studies/{AMENDED}/report.pdf").raise_for_status()

    other = runtime_of(tmp_path / "other")
    other.store.check()
    other.database.engine.dispose()
    (other.data / "lungscreen.sqlite").unlink()
    with pytest.raises(InputError, match="store is in use"):
        restore(runtime_of(other.data), "test", tar)
    assert list(files_in(other.data / "studies")) == ["installation"]


def test_a_store_that_has_lost_a_report_is_backed_up_with_an_error(stored, tmp_path):
    for path in folder_of(stored.data, "amended").rglob("report.txt"):
        path.unlink()
    with pytest.raises(SetupError, match=f"has lost files of these studies: {AMENDED}$"):
        backup.back_up(stored, "test", tmp_path / "backup.tar")
    assert tarfile.is_tarfile(tmp_path / "backup.tar")


def test_a_backup_without_checksums_restores_and_what_it_lacks_is_named(tar, tmp_path):
    def as_format_1(entry, data):
        entry.pax_headers = {}
        if entry.name == "backup.json":
            return json.dumps({"format": 1, "revision": json.loads(data)["revision"]}).encode()
        if entry.name == "end":
            return json.dumps({"files": json.loads(data)["files"] - 1}).encode()
        return None if AMENDED in entry.name and entry.name.endswith("region.npy") else data

    with pytest.raises(SetupError, match=f"lacks files of these studies: {AMENDED}$"):
        restore(runtime := runtime_of(tmp_path / "new", api_key=KEY), "test", rewritten(tar, as_format_1))
    gateway_of(runtime, KEY).get(f"/v1/studies/{AMENDED}/report.pdf").raise_for_status()
