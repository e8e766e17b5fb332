"""Batches and RabbitMQ."""

import csv
import json
import shutil
from collections import Counter

from tests.support.scans import exam
from tests.support.servers import wait_for, zipped

REQUESTS, EVENTS = "lungscreen.requests", "lungscreen.events"


def test_one_list_of_folders_zips_and_accession_numbers_gives_one_table(hospital, service, orthanc, tmp_path):
    orthanc.add(exam(tmp_path, "LISTED"))
    (tmp_path / "b.zip").write_bytes(zipped(exam(tmp_path, "=ZIPPED", mm=0)))
    shared, local = exam(hospital.folder / "incoming", "SHARED"), exam(tmp_path, "LOCAL")
    (hospital.folder / "incoming" / "leak").symlink_to(local)
    lines = [
        ";LISTED26;PACS;",
        f"{shared.name};;;incoming",
        "leak;;;incoming",
        f"{local.name};;;",
        "b.zip;;;",
        "typo;;;",
    ]
    (tmp_path / "list.csv").write_text("\n".join(["Tonight", "Path;Accession number;Archive;Folder", *lines]))
    tables = []
    for _ in range(2):
        done = service.run("submit", "--list", tmp_path / "list.csv", "--wait", "--summary", tmp_path / "out.csv")
        assert done.returncode == 1, done.stderr
        tables.append(list(csv.DictReader((tmp_path / "out.csv").open(encoding="utf-8-sig"))))
    assert [(row["patient_id"], row["category"] or row["reason"]) for row in tables[0]] == [
        ("LISTED", "4A"),
        ("SHARED", "4A"),
        ("", "a link leads out of the folder incoming"),
        ("LOCAL", "4A"),
        ("'=ZIPPED", "1"),
        ("", "there is no such file or folder"),
    ]
    assert [row["label"].rpartition("/")[2] for row in tables[0]][-2:] == ["b.zip", "typo"]
    assert [one["id"] == two["id"] for one, two in zip(*tables, strict=True)] == [True, True, False, True, True, True]


def test_a_batch_pauses_is_overtaken_retries_and_cancels(hospital, service, tmp_path):
    source = exam(hospital.folder / "incoming", "BACKLOG")
    batch_id = service.client.post("/v1/batches", json={"items": [{"path": source.name}] * 1000}).json()["id"]

    def steer(action=None):
        route = f"/v1/batches/{batch_id}"
        return (service.client.post(f"{route}/{action}") if action else service.client.get(route)).json()

    wait_for(lambda: steer()["ended"], "the first of the batch")
    assert service.finished(service.submit(exam(tmp_path, "HURRY"), urgent=True))["alerts"] == ["urgent"]
    assert steer()["ended"] < 100 and steer("pause")["state"] == "paused"
    wait_for(
        lambda: not any(stage["studies"] for stage in service.client.get("/v1/operations").json()["stages"].values()),
        "rest",
    )
    service.finished(service.submit(exam(tmp_path, "MEANWHILE")))
    paused = steer()["ended"]
    service.finished(service.submit(exam(tmp_path, "MEANWHILE")))
    assert steer()["ended"] == paused
    assert service.run("batch", batch_id, "resume").returncode == 0
    wait_for(lambda: steer()["ended"] > paused, "the batch to go on")
    assert steer("cancel")["statuses"]["cancelled"] > 800 and len(service.studies("BACKLOG", "open")) == 1

    batch_id = service.client.post("/v1/batches", json={}).json()["id"]
    steer("pause")
    study_id = service.submit(exam(tmp_path, "RETRIED"), batch=batch_id)
    [folder] = service.data.glob(f"studies/*/{study_id}")
    (folder / "reports").touch()  # so that the report cannot be stored
    steer("resume")
    assert "the report stage failed" in service.finished(study_id)["reason"]
    (folder / "reports").unlink()
    assert steer("retry")["statuses"] == {"queued": 1} and service.finished(study_id)["category"] == "4A"
    shutil.rmtree(source)


def test_rabbitmq_requests_events_and_dead_letters_survive_its_death(hospital, service):
    rabbit, events = hospital.rabbit, {}
    names = [exam(hospital.folder / "incoming", f"AMQP{number}").name for number in range(4)]
    requests = [{"path": name, "request_id": name} for name in names]
    malformed = [b"\xff not JSON", {"accession": "A", "archive": "nowhere"}, {"MARKED": 1}]
    consumer = service.child("consumer")
    consumer.suspend()  # so that one is in flight, and not acknowledged
    rabbit.publish(REQUESTS, *malformed, *requests, requests[0])
    rabbit.stop()
    consumer.resume()
    rabbit.start()

    def answered():
        events.update({event["id"]: event for event in map(json.loads, rabbit.drain(EVENTS)) if event["request_ids"]})
        return len(events) >= len(names)

    wait_for(answered, "the events", pause=0.5)
    assert Counter((*event["request_ids"], event["status"]) for event in events.values()) == {
        (n, "draft"): 1 for n in names
    }
    assert (
        len(service.studies("AMQP")) == 4 and len(rabbit.drain(f"{REQUESTS}.dead")) == 3 and not rabbit.drain(REQUESTS)
    )


def test_doctor_passes_and_says_how_to_mend_what_does_not(hospital, service):
    healthy = service.run("doctor", "--data", service.data)
    assert healthy.returncode == 0 and "Archive pacs" in healthy.stdout, healthy.stdout
    hospital.orthanc.stop()
    ill = service.run("doctor")
    hospital.orthanc.start()
    assert ill.returncode == 1 and ill.stdout.count("FAILED") == 4 and "firewall" in ill.stdout


def test_no_patient_fact_reached_the_log_or_the_metrics(service):
    shown = service.log.read_text() + service.client.get("/metrics").text
    facts = {study[key] for study in service.studies() for key in ("patient_id", "accession_number") if study[key]}
    assert [fact for fact in {*facts, "MARKED"} if len(fact) > 3 and fact in shown] == []
