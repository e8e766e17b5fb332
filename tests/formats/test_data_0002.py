"""The data folder that 0.3.0 wrote gives the answers that 0.3.0 gave. Never regenerate these files."""

import csv
import hashlib
import io
import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.released import gateway_of, move_to_postgres, recorded, runtime_of, unpack

ANSWERS = recorded()["answers"]
BY_DATE = ("overdue", "due", "later")  # which of these lists a patient is on depends on the day


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def client(request, tmp_path_factory):
    data = unpack(tmp_path_factory.mktemp("released"))
    url = None
    if request.param == "postgres":
        url = move_to_postgres(data, request.getfixturevalue("postgres").database("released"))
    return gateway_of(runtime_of(data, database_url=url), recorded()["keys"]["first"])


def differences(then, now, path=""):
    """An answer may have gained fields, and nothing else."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [each for key in then for each in differences(then[key], now.get(key, "absent"), f"{path}.{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [
            each for n, pair in enumerate(zip(then, now, strict=True)) for each in differences(*pair, f"{path}[{n}]")
        ]
    return [] if then == now else [(path, then, now)]


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


@pytest.mark.parametrize("name", recorded()["studies"])
def test_a_study_keeps_its_state_result_events_and_deliveries(client, name):
    for route in (route for route in ANSWERS if recorded()["studies"][name] in route):
        then = ANSWERS[route]
        if "report" in then:  # the wording is made afresh; that of signed reports is compared byte for byte below
            then = {key: value for key, value in then.items() if key != "report"}
        assert differences(then, client.get(route).json(), route) == []


def test_signed_reports_and_images_are_the_same_bytes(client):
    expected = recorded()["sha256"]
    assert {route: hashlib.sha256(client.get(route).content).hexdigest() for route in expected} == expected


def test_the_lists_hold_what_they_held(client):
    for route in ("/v1/users", "/v1/keys", "/v1/batches", "/v1/deliveries"):
        assert differences(by_id(ANSWERS[route]), by_id(client.get(route).json()), route) == []
    for route in ("/v1/statistics", *(f"/v1/batches/{each}/summary" for each in recorded()["batches"].values())):
        assert differences(ANSWERS[route], client.get(route).json(), route) == []
    for show, then in recorded()["worklists"].items():
        now = client.post("/v1/worklist", json={"show": show}).json()["studies"]
        assert differences(by_id(then), by_id(now), show) == []


def test_recalls_and_the_registry_keep_outcomes_and_due_dates(client):
    def lists(answer):
        return {
            recall["id"]: {**recall, "list": "by date" if name in BY_DATE else name}
            for name, members in answer.items()
            for recall in members["recalls"]
        }

    then = lists(ANSWERS["/v1/recalls"])
    now = lists(client.get("/v1/recalls").json())
    assert differences(then, now) == [] and set(then) == set(now)
    tables = recorded()["registry"], client.get("/v1/registry.csv").content.decode("utf-8-sig")
    rows_then, rows_now = (list(csv.DictReader(io.StringIO(table))) for table in tables)
    readable = [row | {"patient_name": row["patient_name"].replace("^", ", ")} for row in rows_then]
    assert differences(readable, rows_now) == []
    assert list(rows_now[0])[: len(rows_then[0])] == list(rows_then[0])


def test_the_audit_trail_is_whole(client):
    then = recorded()["audit"]
    assert differences(then, client.get("/v1/audit?limit=10000").json()[-len(then) :]) == []


def test_keys_and_passwords_open_what_they_opened(client):
    def status_with(key):
        return client.get("/v1/session", headers={"Authorization": f"Bearer {key}"}).status_code

    def status_of(username):
        return client.post("/v1/session", json={"username": username, "password": recorded()["password"]}).status_code

    keys = recorded()["keys"]
    assert {name: status_with(key) for name, key in keys.items()} == {"first": 200, "sender": 200, "revoked": 401}
    assert [status_of("reader"), status_of("leaver")] == [200, 401]


def test_exams_that_were_compared_under_different_names_become_a_question(tmp_path):
    prior, later = (recorded()["studies"][name] for name in ("prior", "amended"))
    with closing(sqlite3.connect(unpack(tmp_path) / "lungscreen.sqlite")) as old, old:
        result = json.loads(old.execute("SELECT result FROM studies WHERE id = ?", [prior]).fetchone()[0])
        result["patient"]["name"] = "SAMPLE^OTHER"
        old.execute("UPDATE studies SET result = ?1, model_result = ?1 WHERE id = ?2", [json.dumps(result), prior])
        old.execute("UPDATE signed_reports SET result = ? WHERE study_id = ?", [json.dumps(result), prior])
        old.execute("UPDATE studies SET status = 'draft' WHERE id = ?", [later])
    client = gateway_of(runtime_of(tmp_path), recorded()["keys"]["first"])
    [namesake] = client.get(f"/v1/studies/{later}/namesakes").json()
    assert (namesake["id"], namesake["differs_in"], namesake["same_patient"]) == (prior, ["name"], None)
    assert client.get(f"/v1/studies/{later}").json()["status"] == "queued"
    lists = client.post("/v1/recalls", json={"search": "GROWING"}).json().values()
    assert {recall["id"] for each in lists for recall in each["recalls"]} == {prior, later}
