"""Editing, signing, priors and recalls, through the REST API."""

import csv
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import pytest

from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.phantom import Ball, add_balls
from tests.support.servers import wait_for


@pytest.fixture(scope="module")
def reader(service):
    return service.log_in("reader", "reader")


@pytest.fixture
def visit(service, phantom, tmp_path, request):
    """Screens the phantom as this test's own patient, so many days ago."""

    def screen(days_ago, balls=(), **attributes):
        day = f"{date.today() - timedelta(days_ago):%Y%m%d}"
        patient = request.node.name[-50:]
        write_series(
            add_balls(phantom, balls), tmp_path / day, patient + day, PatientID=patient, StudyDate=day, **attributes
        )
        return service.finished(service.submit(tmp_path / day))

    return screen


def act(client, state, action, **body):
    return client.post(f"/v1/studies/{state['id']}/{action}", json={"revision": state["revision"], **body})


def done(response):
    assert response.is_success, response.text
    return response.json()


def lists_of(service, state):
    lists = service.client.get("/v1/recalls").json()
    return [name for name, members in lists.items() if state["id"] in [recall["id"] for recall in members["recalls"]]]


def test_signing_freezes_and_an_amendment_keeps_the_original(service, reader, visit):
    draft = visit(10, PatientName="=1+1^<i>")
    path = f"/v1/studies/{draft['id']}"
    assert act(service.client, draft, "sign").status_code == 403
    assert act(service.client, draft, "edits", edit={"action": "reject", "nodule": 2}).status_code == 403
    edited = done(act(reader, draft, "edits", edit={"action": "reject", "nodule": 2}))
    assert "category 3" in reader.get(f"{path}/report.txt").text and act(reader, draft, "sign").status_code == 409
    signed = done(act(reader, edited, "sign"))
    original = reader.get(f"{path}/report.pdf").content
    assert (signed["status"], signed["result"]["signature"]["name"], lists_of(service, signed)) == (
        "signed",
        "Test reader",
        ["later"],
    )
    assert "amendment" in act(reader, signed, "edits", edit={"action": "accept", "nodule": 2}).json()["detail"]
    assert act(reader, signed, "amend", reason=" ").status_code == 422

    reopened = done(act(reader, signed, "amend", reason="Rejected in error"))
    amended = done(act(reader, done(act(reader, reopened, "edits", edit={"action": "accept", "nodule": 2})), "sign"))
    assert amended["category"] == "4A" and "Amendment 1: Rejected in error" in reader.get(f"{path}/report.txt").text
    assert (
        reader.get(f"{path}/report.pdf?signed=0").content
        == original
        != reader.get(f"{path}/report.pdf?signed=1").content
    )
    assert reader.get(f"{path}/model-result").json() == draft["result"]
    assert [event["kind"] for event in reader.get(f"{path}/events").json()] == ["edit", "sign", "amend", "edit", "sign"]

    registry = csv.DictReader(io.StringIO(reader.get("/v1/registry.csv").content.decode("utf-8-sig")))
    [row] = [row for row in registry if row["study_uid"] == draft["result"]["study_uid"]]
    assert (row["patient_name"], row["category"], row["signed_by"]) == ("'=1+1, <i>", "4A", "Test reader")
    assert "&lt;i&gt;" in reader.get(f"{path}/letter.html").text


def test_of_two_readers_on_one_revision_exactly_one_succeeds(service, reader, visit):
    draft, second = visit(5), service.log_in("second", "reader")
    with ThreadPoolExecutor(2) as pool:
        answers = list(
            pool.map(
                lambda client, n: act(client, draft, "edits", edit={"action": "reject", "nodule": n}),
                (reader, second),
                (1, 2),
            )
        )
    assert sorted(answer.status_code for answer in answers) == [200, 409]
    assert len(service.state(draft["id"])["result"]["rejected"]) == 1


def test_a_late_prior_redrafts_keeps_edits_and_counts_as_signed(service, reader, visit):
    later = visit(3, [Ball((-96, 38, -52), 9)])
    later = done(act(reader, later, "edits", edit={"action": "correct", "nodule": 1, "lobe": "LUL"}))
    assert later["category"] == "4A"
    earlier = visit(400)
    later = wait_for(lambda: (state := service.finished(later["id"]))["prior_id"] and state, "the redraft")
    assert (later["category"], later["alerts"], later["result"]["nodules"][0]["lobe"]) == ("4B", ["growing"], "LUL")

    # The reader finds that it was as large a year ago, and signs that.
    earlier = done(
        act(reader, earlier, "edits", edit={"action": "correct", "nodule": 3, "long_mm": 9.2, "short_mm": 9})
    )
    done(act(reader, earlier, "sign"))
    later = service.finished(later["id"])
    assert (later["category"], later["alerts"], later["result"]["comparison"]["signed"]) == ("3", [], True)
    assert lists_of(service, earlier) == ["awaiting_report"]

    later = done(act(reader, later, "edits", edit={"action": "match", "nodule": 3, "earlier": None}))
    assert later["category"] == "4B" and "Resolved: 9.1 mm" in later["report"]["comparison"]
    later = done(act(reader, later, "edits", edit={"action": "match", "nodule": 4, "earlier": 3}))
    later = done(act(reader, later, "edits", edit={"action": "reject", "nodule": 2}))
    later = done(act(reader, later, "edits", edit={"action": "add", "center_mm": [-82, -8, 62]}))
    added = later["result"]["nodules"][1]
    assert (added["source"], added["number"]) == ("reader", 2)
    assert added["track_uid"] == earlier["result"]["nodules"][1]["track_uid"]
    signed = done(act(reader, later, "sign"))
    visit(200)
    assert service.state(signed["id"]) == signed and lists_of(service, earlier) == []


def test_a_mismatch_goes_to_a_person(service, reader, visit):
    earlier = done(act(reader, visit(500, PatientBirthDate="19500101"), "sign"))
    later = visit(1, PatientBirthDate="19510101")
    assert (later["prior_id"], later["alerts"], lists_of(service, earlier)) == (None, ["check prior"], ["overdue"])
    [namesake] = reader.get(f"/v1/studies/{later['id']}/namesakes").json()
    assert (namesake["id"], namesake["differs_in"]) == (earlier["id"], ["birth date"])
    done(reader.post(f"/v1/studies/{later['id']}/namesakes", json={"other_id": earlier["id"], "same_patient": True}))
    later = service.finished(later["id"])
    assert (later["prior_id"], later["alerts"], later["category"]) == (earlier["id"], [], "3")


def test_4b_stays_on_top_until_acknowledged_then_follows_its_outcome(service, reader, visit):
    draft = visit(330, [Ball((-82, -8, 62), 20)])
    path, open_studies = f"/v1/studies/{draft['id']}", service.client.post("/v1/worklist", json={}).json()["studies"]
    assert open_studies[0]["category"] == "4B" and lists_of(service, draft) == []
    done(act(reader, done(act(reader, draft, "edits", edit={"action": "reject", "nodule": 3})), "sign"))
    done(service.client.put(f"{path}/outcome", json={"outcome": "benign"}))
    assert lists_of(service, draft) == ["urgent"]
    done(service.client.post(f"{path}/acknowledge"))
    for outcome, name in ((None, "work_up"), ("benign", "due"), ("lung_cancer", "closed")):
        done(service.client.put(f"{path}/outcome", json={"outcome": outcome}))
        assert lists_of(service, draft) == [name]

    statistics = service.client.get("/v1/statistics").json()
    assert statistics["categories"]["4B"] >= 1 and statistics["months"][-1]["edited"] >= 1
    with zipfile.ZipFile(io.BytesIO(service.client.get("/v1/corrections.zip").content)) as archive:
        row = list(csv.DictReader(io.StringIO(archive.read("corrections.csv").decode())))[-1]
        cube = np.load(archive.open(row["cube"]))
        assert row["verdict"] == "rejected" and cube["image"].shape == (40, 40, 40) and cube["mask"][20, 20, 20] > 200


def test_facts_by_table_or_api_reach_unsigned_drafts(service, visit):
    draft = visit(2)
    table = f"Patient ID;Age;Sex\n{draft['patient_id']};71;male\n"
    assert done(service.client.post("/v1/patients/table", content=table))["patients"] == 1
    done(service.client.post("/v1/patients", json=[{"id": draft["patient_id"], "emphysema": True}]))
    result = wait_for(
        lambda: (r := service.finished(draft["id"])["result"])["patient"]["emphysema"] and r, "the redraft"
    )
    assert (result["patient"]["age"], result["risk"]["missing"]) == (71, ["family_history"])
    assert "line 2" in service.client.post("/v1/patients/table", content="patient_id,age\n1,old\n").json()["detail"]
