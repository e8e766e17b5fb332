"""Backup, restore, retention and erasure, and a data folder from an earlier version."""

import tarfile
from pathlib import Path

import numpy as np
import pytest

from tests.support.released import holds
from tests.support.scans import exam
from tests.support.servers import Service, command, wait_for

RELEASED = Path(__file__).parents[1] / "formats" / "data-0001.tar.xz"
ITS_KEY, SIGNED, QUEUED = (
    "0WYCgxLmGr-sDvvmYr4_wmBFueA9--C0M-eellspzuY",
    "2587f5a96a544ed4a5d3d452a9f417c5",
    "3f1a0e4bb08c4c73842612c3d17f1c20",
)


def test_a_released_data_folder_opens_whole_and_moves_to_postgres_and_s3(tmp_path, postgres, seaweed):
    old, new = Service(tmp_path / "old", api_key=""), Service(tmp_path / "new", api_key="", **seaweed.bucket("moved"))
    new.settings["database_url"] = postgres.database("moved")
    with tarfile.open(RELEASED) as archive:
        archive.extractall(old.data, filter="data")
    folder = old.data / "studies" / SIGNED[:2] / SIGNED
    assert old.run("backup", "--data", old.data, tmp_path / "backup.tar").returncode == 0
    whole = (tmp_path / "backup.tar").read_bytes()
    (tmp_path / "short.tar").write_bytes(whole[: len(whole) // 2])
    outcomes = [new.run("restore", "--data", new.data, tmp_path / name) for name in ("short.tar", *["backup.tar"] * 2)]
    assert [each.returncode for each in outcomes] == [2, 0, 2], outcomes
    assert "cut short" in outcomes[0].stderr and "already holds data" in outcomes[2].stderr

    new.client = client = new.client_with(ITS_KEY)
    with new:
        signed, route = new.state(SIGNED), f"/v1/studies/{SIGNED}"
        assert (signed["status"], signed["result"]["comment"]) == ("signed", "Read in 0.1.0")
        assert signed["result"]["patient"]["pack_years"] == 30
        assert client.get(f"{route}/report.pdf?signed=0").content == (folder / "reports/3/report.pdf").read_bytes()
        assert [entry["action"] for entry in client.get(f"/v1/audit?study_id={SIGNED}").json()][-2:] == ["sign", "edit"]
        assert client.get(f"{route}/export/seg.dcm").content[128:132] == b"DICM"
        depth, rows, columns = np.load(folder / "imagery/region.npy", mmap_mode="r").shape
        last = client.get(f"{route}/voxels", params={"start": depth - 1, "count": 2}).content
        assert last == (folder / "imagery/region.npy").read_bytes()[-2 * rows * columns :]

        queued = new.finished(QUEUED)
        assert (queued["prior_id"], new.sign(queued)["status"]) == (SIGNED, "signed")
        assert client.get("/v1/statistics").json()["months"][-1]["signed"] >= 1
        assert len(client.get("/v1/recalls").json()["urgent"]["recalls"]) >= 1
        again = client.post("/v1/studies", content=(folder / "upload/body").read_bytes()).json()["id"]
        assert new.finished(again)["id"] == SIGNED
        assert new.log_in("reader", "reader").get("/v1/session").json()["roles"] == ["reader"]

        assert new.run("erase", "--data", new.data, "PHANTOM").returncode == 0
        assert new.studies() == [] and new.run("backup", "--data", new.data, tmp_path / "after.tar").returncode == 0
        assert b"PHANTOM" not in (tmp_path / "after.tar").read_bytes()


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("keeping")) as service:
        yield service


def test_after_the_daily_purge_the_next_exam_is_still_compared(tmp_path, own):
    earlier = own.sign(own.finished(own.submit(exam(tmp_path, "YEARLY", "20250301"))))
    assert own.run("purge", "--data", own.data, "--days", 0).returncode == 0
    assert not any(own.data.rglob("upload")) and not any(own.data.rglob("scan.slices"))
    later = own.finished(own.submit(exam(tmp_path, "YEARLY")))
    assert (later["prior_id"], later["category"]) == (earlier["id"], "3")
    assert own.run("erase", "--data", own.data, "YEARLY").returncode == 0


def test_retention_removes_images_keeps_reports_and_a_missing_prior_is_no_baseline(own, tmp_path):
    first = exam(tmp_path, "RETAINED", "20250301")
    signed, unsigned = own.sign(own.finished(own.submit(first))), own.finished(own.submit(exam(tmp_path, "OPEN", mm=0)))
    pdf = own.client.get(f"/v1/studies/{signed['id']}/report.pdf").content
    assert "of 0 studies" in own.run("purge", "--data", own.data, "--days", 1).stdout
    assert "of 1 studies" in own.run("purge", "--data", own.data, "--days", 0, "--remove-lungs").stdout
    assert {path.parents[1].name for path in own.data.rglob("region.npy")} == {unsigned["id"]}
    assert {path.parent.name for path in own.data.rglob("upload")} == {unsigned["id"]}
    assert own.client.get(f"/v1/studies/{signed['id']}/report.pdf").content == pdf
    assert own.client.get(f"/v1/studies/{signed['id']}/export/all.zip").is_success
    assert "retention" in own.client.get(f"/v1/studies/{signed['id']}/scene").json()["detail"]

    later = own.finished(own.submit(exam(tmp_path, "RETAINED", mm=0)))
    assert later["category"] == "0" and "images have been removed" in later["result"]["not_compared"][0]
    assert own.finished(own.submit(first))["id"] == signed["id"]
    assert (
        wait_for(lambda: (state := own.finished(later["id"]))["prior_id"] and state, "the redraft")["category"] == "1"
    )


def test_erasure_leaves_no_trace_and_spares_another_patient_of_the_same_zip(own, tmp_path):
    folders = exam(tmp_path, "FORGET", PatientName="FORGET^ME"), exam(tmp_path, "KEEP")
    own.submit(*folders)
    erased, kept = own.sign(own.draft_of("FORGET")), own.draft_of("KEEP")
    own.client.post("/v1/patients", json=[{"id": "FORGET", "pack_years": 40}]).raise_for_status()
    assert holds(own.data, "FORGET")
    assert own.run("erase", "--data", own.data, "FORGET").returncode == 0
    assert holds(own.data, "FORGET") == [] and own.client.get(f"/v1/studies/{erased['id']}").status_code == 404
    assert own.client.get("/v1/audit", params={"study_id": erased["id"]}).json()[0]["action"] == "erase"
    assert own.state(kept["id"])["result"] == kept["result"]
    [upload] = [path for path in holds(own.data, "KEEP26") if path.name == "body"]
    assert command("run", upload, "--out", tmp_path / "out", "--json").stdout.count("\n") == 1
    assert "nothing is stored" in own.run("erase", "--data", own.data, "FORGET").stderr


def test_erasure_asks_when_people_share_an_id(own, tmp_path):
    one, two = (
        own.finished(own.submit(exam(tmp_path, "TWINS", f"202{n}0301", PatientSex=s))) for n, s in enumerate("FM")
    )
    assert "people who differ" in own.client.post("/v1/erasures", json={"patient_id": "TWINS"}).json()["detail"]
    assert own.client.post("/v1/erasures", json={"patient_id": "TWINS", "only": [one["id"]]}).json() == {"studies": 1}
    assert [study["id"] for study in own.studies("TWINS")] == [two["id"]]


def test_a_command_on_a_folder_without_data_is_an_error(tmp_path):
    assert "holds no database" in command("backup", "--data", tmp_path / "typo", tmp_path / "x.tar").stderr
