"""An erasure leaves nothing of the patient, and all of everyone else."""

import pytest

from lungscreen_services.workflow.backup import back_up
from tests.support.released import gateway_of, holds, move_to_postgres, recorded, runtime_of, unpack
from tests.support.servers import KEY

STUDIES = recorded()["studies"]


@pytest.fixture
def client(stored):
    return gateway_of(stored, KEY)


def erase(client, **body):
    return client.post("/v1/erasures", json=body)


def state(client, name):
    return client.get(f"/v1/studies/{STUDIES[name]}")


def patient(client, name):
    return f"/v1/patients/{state(client, name).json()['patient_ref']}"


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_every_patient_can_be_erased_and_leaves_no_trace(kind, stored, tmp_path, request):
    if kind == "postgres":
        data = unpack(tmp_path / "moved")
        url = move_to_postgres(data, request.getfixturevalue("postgres").database("erased"))
        stored = runtime_of(data, api_key=KEY, database_url=url)
    client = gateway_of(stored, KEY)
    counts = {"GROWING": 3, "REVISED": 3, "MISTYPED": 2, "AMENDING": 1, "PUSHED": 1, "WAITING": 1, "NOEXAM": 0}
    assert {name: erase(client, patient_id=name).json() for name in counts} == {
        name: {"studies": count} for name, count in counts.items()
    }
    back_up(stored, "test", stored.data / "backup.tar")
    assert {name: holds(stored.data, name) for name in counts} == {name: [] for name in counts}
    assert client.get(f"/v1/studies/{STUDIES['cancer']}/report.pdf").is_success
    assert "nothing is stored" in erase(client, patient_id="GROWING").text


def test_an_upload_that_was_refused_for_mixed_ids_loses_their_images(stored, client):
    assert erase(client, patient_id="MIXEDTWO").json() == {"studies": 1}
    assert holds(stored.data, "MIXEDTWO") == [] and holds(stored.data, "PHANTOM^MIXEDONE")


@pytest.mark.parametrize("by", ["only", "patient_ref"])
def test_a_namesake_keeps_their_studies_and_facts(by, stored, client):
    assert "people who differ" in erase(client, patient_id="SHARED").text
    for name, pack_years in (("shared_earlier", 31), ("shared_later", 42)):
        client.post(f"{patient(client, name)}/facts", json={"pack_years": pack_years}).raise_for_status()
    gone = patient(client, "shared_later")
    body = {"patient_id": "SHARED", "only": [STUDIES["shared_later"]]}
    assert erase(client, **body if by == "only" else {by: gone.rpartition("/")[2]}).json() == {"studies": 1}
    assert (client.get(gone).status_code, state(client, "shared_later").status_code) == (404, 404)
    assert holds(stored.data, "19550505") == holds(stored.data, "1955-05-05") == []
    assert client.get(patient(client, "shared_earlier")).json()["facts"]["pack_years"] == 31


def test_one_exam_goes_and_the_patients_recall_falls_back_on_the_other(client):
    assert erase(client, patient_id="GROWING", only=[STUDIES["amended"]]).json() == {"studies": 2}
    record = client.get(patient(client, "prior")).json()
    assert (record["facts"]["pack_years"], record["outcomes"]) == (35, [])
    assert [recall["id"] for recall in record["recalls"]] == [STUDIES["prior"]]


def test_a_person_goes_under_all_of_their_ids(stored, client):
    other = state(client, "acknowledged").json()["patient_ref"]
    client.post(f"{patient(client, 'cancer')}/merge", json={"other_ref": other}).raise_for_status()
    assert erase(client, patient_ref=other).json() == {"studies": 2}
    assert holds(stored.data, "WORKUP26") == holds(stored.data, "CANCER26") == []
    assert [erase(client, **body).status_code for body in ({"patient_ref": other}, {})] == [404, 422]
