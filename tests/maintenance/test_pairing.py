"""A store and its database recognise each other, and a missing store is an outage."""

import os
import shutil

import pytest

from lungscreen.errors import UnavailableError
from lungscreen_services.cli.main import main
from lungscreen_services.platform.storage.pairing import MismatchError
from lungscreen_services.platform.storage.store import files_in
from lungscreen_services.workflow.inbox import receive
from tests.support.released import gateway_of, recorded, runtime_of, unpack
from tests.support.scans import save, small_series
from tests.support.servers import KEY, Service, command, free_port, wait_for


def maintenance(data):
    for words in (["purge", "--days", "0"], ["erase", "GROWING"], ["backup", str(data.parent / "backup.tar")]):
        yield main([*words, "--data", str(data)])


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("database", ["new", "another"])
def test_nothing_runs_on_another_database(paired, database, stored, tmp_path, capsys):
    data = stored.data
    if not paired:
        (data / "studies" / "installation").unlink()
    (data / "lungscreen.sqlite").write_bytes(b"")
    if database == "another":
        shutil.copy(unpack(tmp_path / "other", "0001") / "lungscreen.sqlite", data)
    before = files_in(data / "studies")
    for path in before.values():
        os.utime(path, (0, 0))
    assert all(maintenance(data))
    assert " ".join(capsys.readouterr().err.split()).count("do not belong together") == 3
    assert files_in(data / "studies") == before and not (tmp_path / "backup.tar").exists()


def test_no_service_starts_on_a_mismatch(stored):
    (stored.data / "lungscreen.sqlite").unlink()
    outcome = command("serve", "--data", stored.data, "--port", free_port())
    assert outcome.returncode and "do not belong together" in " ".join(outcome.stderr.split())


def test_an_upgrade_without_its_store_pairs_nothing_and_waits_for_it(tmp_path):
    store = unpack(tmp_path, "0001") / "studies"
    store.rename(tmp_path / "unmounted")
    store.mkdir()
    runtime = runtime_of(tmp_path)
    with pytest.raises(UnavailableError, match="missing"):
        runtime.store.write("a", b"")
    (tmp_path / "unmounted").rename(store)
    runtime.store.check()


def test_a_new_database_takes_only_a_bucket_that_nobody_has(tmp_path, seaweed):
    bucket = seaweed.bucket("paired")
    runtime_of(tmp_path / "first", **bucket).store.check()
    runtime_of(tmp_path / "first", **bucket).store.check()
    with pytest.raises(MismatchError):
        runtime_of(tmp_path / "second", **bucket).store.check()


@pytest.mark.parametrize("mount_point", [False, True])
def test_a_missing_store_is_an_outage_everywhere(mount_point, stored, tmp_path, capsys):
    client = gateway_of(stored, KEY)
    report = f"/v1/studies/{recorded()['studies']['amended']}/report.pdf"
    store = stored.data / "studies"
    client.get(report).raise_for_status()
    store.rename(tmp_path / "unmounted")
    if mount_point:
        store.mkdir()

    answers = [client.get(report), client.post("/v1/studies", content=b"scan")]
    answers.append(client.post("/v1/erasures", json={"patient_id": "GROWING"}))
    assert [(each.status_code, "store is missing" in each.text) for each in answers] == [(503, True)] * 3
    with pytest.raises(UnavailableError):
        receive(stored, next(save(small_series(), tmp_path / "series").iterdir()).read_bytes())
    assert all(maintenance(stored.data))
    assert " ".join(capsys.readouterr().err.split()).count("store is missing") == 3
    assert files_in(store) == {}

    (tmp_path / "unmounted").rename(store)
    client.get(report).raise_for_status()


def test_a_study_waits_for_a_missing_store_and_health_says_so(stored, tmp_path):
    held = recorded()["studies"]["held"]
    store = stored.data / "studies"
    with Service(tmp_path) as service:
        store.rename(tmp_path / "unmounted")
        service.client.post(f"/v1/studies/{held}/urgent").raise_for_status()
        wait_for(lambda: "store is missing" in (service.state(held)["reason"] or ""), "the study to wait")
        ready = service.client.get("/readyz")
        assert ready.status_code == 503 and "store is missing" in ready.text
        assert service.client.get("/v1/operations").json()["problems"] == ready.json()["problems"]
        assert service.client.get("/metrics").is_success
        (tmp_path / "unmounted").rename(store)
        assert service.finished(held)["status"] == "draft"
