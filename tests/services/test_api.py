"""The whole service, as `lungscreen serve` runs it."""

import json
import os
import re
import stat
import subprocess
import sys

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from lungscreen.imaging.dicom.writing import write_series
from lungscreen.inference.signatures import SIGNATURES
from lungscreen.pipeline.stage_names import STAGES
from tests.support.scans import save, small_series
from tests.support.servers import COMMAND, KEY, PASSWORD, Service, zipped

OPEN = {("get", "/healthz"), ("get", "/readyz"), ("post", "/v1/session")}
OPEN |= {("get", f"/v1/session/{path}") for path in ("options", "provider", "provider/callback")}


def counts(service, name, label):
    samples = (
        s for family in text_string_to_metric_families(service.client.get("/metrics").text) for s in family.samples
    )
    return {sample.labels[label]: sample.value for sample in samples if sample.name == name}


def test_run_the_service_and_the_service_on_triton_give_the_same_result(service, triton, real_scans, tmp_path):
    done = subprocess.run(
        [*COMMAND, "run", *real_scans.values(), "--out", tmp_path / "out", "--json"], capture_output=True, check=True
    )
    expected = [json.loads(line) for line in done.stdout.splitlines()]
    assert [result["lung_rads"]["category"] for result in expected] == ["4B", "4B"]
    with Service(tmp_path, triton_url=triton.url) as on_triton:
        for each in (service, on_triton):
            ids = [each.submit(path) for path in real_scans.values()]
            assert [each.finished(study_id)["result"] for study_id in ids] == expected
            text = each.client.get(f"/v1/studies/{ids[0]}/report.txt").content
            assert text == (tmp_path / "out" / expected[0]["study_uid"] / "report.txt").read_bytes()
        assert counts(on_triton, "lungscreen_stage_seconds_count", "stage") == dict.fromkeys(STAGES, 2)
        assert set(counts(on_triton, "lungscreen_model_seconds_count", "model")) == set(SIGNATURES)
        assert set(counts(on_triton, "lungscreen_model_seconds_count", "backend")) == {"triton"}
        assert counts(on_triton, "lungscreen_queue_depth", "stage") == dict.fromkeys(STAGES, 0)


def test_every_route_but_health_and_log_in_needs_credentials(service):
    routes = [
        (method, path)
        for path, methods in service.client.get("/openapi.json").json()["paths"].items()
        for method in methods
    ]
    assert len(routes) > 30
    for client in (service.client_with(None), service.client_with("wrong")):
        answers = {
            (method, path): client.request(method, re.sub("{.*?}", "pdf", path)).status_code for method, path in routes
        }
        assert {route for route, status in answers.items() if status != 401} == OPEN


def test_multipart_files_with_given_points(service, phantom_folder):
    files = [("files", (f"../../{file.name}", file.read_bytes())) for file in phantom_folder.iterdir()]
    response = service.client.post(
        "/v1/studies?lung_rads=1.1", files=[*files, ("nodules", ("p.csv", b"x,y,z\n-96,38,-52\n"))]
    )
    state = service.finished(response.json()["id"])
    assert (response.status_code, state["status"], state["category"], state["result"]["lung_rads"]["version"]) == (
        202,
        "draft",
        "2",
        "1.1",
    )
    assert service.client.get(f"/v1/studies/{state['id']}/report.pdf").content.startswith(b"%PDF")


def test_each_study_of_an_upload_ends_by_itself(service, phantom_folder, tmp_path):
    (save(small_series("gap"), tmp_path / "gap") / "3.dcm").unlink()
    first = service.finished(
        service.submit(phantom_folder, tmp_path / "gap", save(small_series("head"), tmp_path / "head"))
    )
    reasons = sorted(service.finished(other)["reason"] for other in first["related"])
    assert first["status"] == "draft" and "no lungs" in reasons[0] and "gap" in reasons[1]


def test_bad_uploads_get_a_clear_answer_and_leave_nothing(service):
    stored = set(service.data.glob("studies/*/*"))
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    cut_short = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\nabc'
    for options, status, cause in (
        ({}, 400, "empty"),
        ({"content": cut_short, "headers": form}, 400, "cut short"),
        ({"content": b"nonsense", "headers": form}, 400, "malformed"),
        ({"content": (bytes(2**20) for _ in range(201))}, 413, "200 MiB"),
    ):
        response = service.client.post("/v1/studies", **options)
        assert response.status_code == status and cause in response.json()["detail"]
    assert set(service.data.glob("studies/*/*")) == stored
    assert (
        "no CT was found"
        in service.finished(service.client.post("/v1/studies", content=b"text").json()["id"])["reason"]
    )
    assert service.client.get("/v1/studies/unknown").status_code == 404


def test_submit_waits_and_ends_with_1_when_one_is_refused(service, phantom_folder, data, tmp_path):
    (tmp_path / "scan.zip").write_bytes(zipped(phantom_folder))
    paths = [tmp_path / "scan.zip", data / "volumes" / "LIDC-IDRI-0306.nii.gz", save(small_series(), tmp_path / "head")]
    environment = os.environ | {"LUNGSCREEN_API_KEY": KEY, "LUNGSCREEN_URL": service.url}
    done = subprocess.run(
        [*COMMAND, "submit", *paths, "--wait", "--json"], env=environment, capture_output=True, check=False
    )
    assert (done.returncode, [json.loads(line)["status"] for line in done.stdout.splitlines()]) == (
        1,
        ["draft", "draft", "refused"],
    )


def test_no_patient_fact_reaches_logs_or_metrics_and_files_are_private(service, phantom, tmp_path):
    with pytest.warns(UserWarning):
        write_series(
            phantom, tmp_path, "marked", PatientName="MARKED^NAME", PatientID="MARKED-ID", FrameOfReferenceUID="MARKED"
        )
    assert service.finished(service.submit(tmp_path))["patient_name"] == "MARKED, NAME"
    assert service.client.post("/v1/worklist", json={"search": "name marked-id"}).json()["total"] == 1
    assert "MARKED" not in service.log.read_text() + service.client.get("/metrics").text
    assert not [path for path in service.data.rglob("*") if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]


def test_everything_listens_and_connects_on_loopback_alone(service):
    connections = [connection for child in service.children() for connection in child.net_connections()]
    assert sum(connection.status == psutil.CONN_LISTEN for connection in connections) == 2
    assert {
        address.ip for connection in connections for address in (connection.laddr, connection.raddr) if address
    } == {"127.0.0.1"}
    assert "://" not in service.client.get("/docs").text + service.client.get("/").text


def test_log_ins_end_lock_and_resist_other_sites(service):
    token_client, browser = service.log_in("temporary", "coordinator"), service.client_with(None)
    assert token_client.get("/v1/users").status_code == 403
    browser.post("/v1/session", json={"username": " Temporary", "password": PASSWORD})
    assert browser.post("/v1/worklist", json={}).status_code == 401
    assert browser.post("/v1/worklist", json={}, headers={"X-Lungscreen-Page": "1"}).status_code == 200
    assert token_client.delete("/v1/session").status_code == 204 and token_client.get("/v1/session").status_code == 401
    guesses = [
        browser.post("/v1/session", json={"username": "temporary", "password": "guess"}).status_code for _ in range(6)
    ]
    assert guesses == [401] * 5 + [429]
    [user] = [user for user in service.client.get("/v1/users").json() if user["username"] == "temporary"]
    service.client.patch(f"/v1/users/{user['id']}", json={"roles": []})
    assert browser.get("/v1/session").status_code == 401
    assert browser.post("/v1/session", json={"username": "temporary", "password": PASSWORD}).status_code == 401


def test_celery_inspect_shows_each_stages_task(service):
    environment = os.environ | {"LUNGSCREEN_REDIS_URL": (service.data / "redis.url").read_text()}
    command = [
        sys.executable,
        "-m",
        "celery",
        "--app",
        "lungscreen_services.platform.queue.app",
        "inspect",
        "registered",
    ]
    done = subprocess.run([*command, "--json", "--timeout", "5"], env=environment, capture_output=True, check=True)
    tasks = {worker.partition("-")[0]: names for worker, names in json.loads(done.stdout).items()}
    assert tasks == {stage: [f"lungscreen.{stage}"] for stage in STAGES}


def test_every_answer_is_typed_and_every_operation_has_an_id_of_its_own(service):
    document = service.client.get("/openapi.json").json()
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    assert len({operation["operationId"] for operation in operations}) == len(operations)
    assert '"additionalProperties": true' not in json.dumps(document["components"])
