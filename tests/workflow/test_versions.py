"""Copies, revisions, amendments, deliveries and batches."""

import time

import pytest
from sqlalchemy import update

from lungscreen_services.delivery import server
from lungscreen_services.platform.database.study_schema import JobRow, VersionRow
from tests.support.clinic import scan
from tests.support.listeners import Web
from tests.support.peers import SECRET
from tests.support.servers import write_site


@pytest.fixture
def sending(own_clinic, tmp_path, monkeypatch):
    """A clinic with a FHIR server and a webhook that both take drafts, and a way to empty its outbox."""
    reports = []
    monkeypatch.setattr(server, "send_report", lambda name, peer, issue, title: reports.append(issue.result))
    with Web() as web:
        early = {"url": web.url, "preliminary": True}
        destinations = {"records": {"kind": "fhir", **early}, "hook": {"kind": "webhook", "secret": SECRET, **early}}
        clinic = own_clinic(
            site=write_site(tmp_path / "site.toml", patient_id_system="urn:x", destinations=destinations)
        )

        def deliver():
            for name, destination in clinic.runtime.site.all_destinations.items():
                while server.Courier(clinic.runtime, name, destination).deliver_one():
                    pass
            return reports, web.bodies("/")

        yield clinic, deliver


def test_any_earlier_version_is_a_copy(clinic, who):
    first = clinic.send(who, "2025", 0)
    revision = clinic.send(who, "2025", 20)
    clinic.edit(revision, "describe", comment="Read")
    again = clinic.state(clinic.send(who, "2025", 0))
    assert (again["id"], again["copy_of"], again["superseded_by"]) == (first, first, revision)
    [standing] = clinic.post("worklist", {"search": who, "show": "open"})["studies"]
    assert (standing["id"], standing["category"]) == (revision, "4B")


def test_a_draft_that_is_dismissed_for_a_fetched_prior_puts_that_on_the_worklist(clinic, who):
    wrong = clinic.send(who, "2025", 20)
    fetched = clinic.upload(scan(f"RIGHT{who}", "2025", 20, uid=f"{who}2025"))
    with clinic.runtime.database.write() as session:
        session.get_one(VersionRow, fetched).reference = True
    clinic.work()
    clinic.post(f"studies/{wrong}/dismiss")
    listed = clinic.post("worklist", {"search": f"RIGHT{who}", "show": "open"})["studies"]
    assert [study["id"] for study in listed] == [fetched]


def test_edits_are_undone_step_by_step_and_an_amendment_is_cancelled(clinic, who):
    study_id = clinic.send(who, "2025", 9, 5)
    drafted = clinic.state(study_id)["result"]
    rejected = clinic.edit(study_id, "reject", nodule=1)["result"]
    clinic.edit(study_id, "history", pack_years=40)
    state = clinic.edit(study_id, "correct", nodule=2, long_mm=16, short_mm=16)
    assert [(step["kind"], step["category_before"]) for step in state["undo"]] == [
        ("reject", "4A"),
        ("history", "2"),
        ("correct", "2"),
    ]
    assert clinic.act(study_id, "undo", steps=2)["result"] == rejected
    assert clinic.act(study_id, "undo")["result"] == drafted

    signed = clinic.act(study_id, "sign")
    clinic.act(study_id, "amend", reason="In error")
    assert (
        clinic.client.post(f"/v1/studies/{study_id}/undo", json={"revision": signed["revision"] + 1}).status_code == 409
    )
    clinic.edit(study_id, "history", pack_years=40)
    cancelled = clinic.act(study_id, "cancel-amendment")
    assert cancelled == signed | {"revision": cancelled["revision"]} and clinic.patient(study_id)["fact_entries"] == []


def test_every_signed_report_of_an_exam_opens_from_any_of_its_versions(clinic, who):
    first = clinic.signed(who, "2025", 0)
    unwanted = clinic.send(who, "2025", 5)
    assert clinic.act(unwanted, "cancel-amendment")["superseded_by"] == first
    revised = clinic.signed(who, "2025", 9)
    listed = [(each["number"], each["study_id"], each["category"]) for each in clinic.state(first)["signed_reports"]]
    assert listed == [(0, first, "1"), (1, revised, "4A")]
    assert clinic.get(f"studies/{revised}/signed/0")["result"] == clinic.state(first)["result"]
    assert clinic.lists(who) == [("overdue", revised)]


def test_a_preliminary_report_never_follows_a_signed_one_or_holds_a_readers_words(sending, who):
    clinic, deliver = sending
    study_id = clinic.send(who, "2025", 20)
    deliver()
    clinic.edit(study_id, "describe", comment="Not yet signed")
    clinic.post("patients", [{"id": who, "pack_years": 30}])
    clinic.work()
    deliver()
    clinic.act(study_id, "sign")
    clinic.send(who, "2025", 0)
    reports, events = deliver()
    assert [(report.status, report.comment) for report in reports] == [("draft", ""), ("signed", "Not yet signed")]
    assert [event["result"] and event["result"]["status"] for event in events] == ["draft", None, "signed", None]


def test_a_draft_that_is_dismissed_for_its_wrong_id_is_not_sent_and_leaves_no_facts(sending, who):
    clinic, deliver = sending
    wrong = clinic.send(who, "2025", 9)
    clinic.edit(wrong, "history", pack_years=40)
    clinic.send(f"RIGHT{who}", "2025", 9, uid=f"{who}2025")
    clinic.post(f"studies/{wrong}/dismiss")
    assert [report.patient.id for report in deliver()[0]] == [f"RIGHT{who}"]
    assert clinic.facts(clinic.send(who, "2026", 0))["pack_years"] is None


def test_a_clock_that_is_set_back_changes_no_order(sending, who, monkeypatch):
    clinic, deliver = sending
    clock = time.time
    first = clinic.send(who, "2025", 0)
    monkeypatch.setattr(time, "time", lambda: clock() - 3600)
    revision = clinic.signed(who, "2025", 9)
    assert clinic.state(first)["superseded_by"] == revision
    monkeypatch.setattr(time, "time", lambda: clock() - 7200)
    clinic.act(revision, "amend", reason="Later")
    clinic.act(revision, "sign")
    assert [(report.status, bool(report.amendment)) for report in deliver()[0]][-2:] == [
        ("signed", False),
        ("signed", True),
    ]


def test_retry_sends_once_however_often_it_is_clicked_and_a_dropped_delivery_goes_again(sending, who):
    clinic, deliver = sending
    clinic.signed(who, "2025", 9)
    [waiting] = [each for each in clinic.get("deliveries") if each["destination"] == "records"]
    assert (waiting["patient_id"], waiting["exam_date"]) == (who, "2025-03-01")
    clinic.post(f"deliveries/{waiting['id']}/drop")
    assert deliver()[0] == [] and [each["id"] for each in clinic.get("deliveries?show=dropped")] == [waiting["id"]]
    for action, count in (("retry", 1), ("retry", 1), ("resend", 2)):
        clinic.post(f"deliveries/{waiting['id']}/{action}")
        assert len(deliver()[0]) == count


def test_a_batch_knows_its_whole_list_and_cancelled_is_not_failed(clinic, who):
    batch_id = clinic.post("batches", {"uploads": ["a.zip", "b.txt", "c.zip", "d.zip", "e.zip"]})["id"]
    route = f"batches/{batch_id[:8]}"
    clinic.upload(b"no scan", "b.txt", batch=batch_id)
    clinic.upload(scan(who, "2025", 0), "a.zip", batch=batch_id)
    clinic.work()
    progress = clinic.post(f"{route}/refusals", {"label": "c.zip", "reason": "it cannot be read"})
    assert (progress["state"], progress["ended"], progress["total"]) == ("running", 3, 5)
    waiting = clinic.upload(scan(who, "2026", 0), "d.zip", batch=batch_id)
    assert clinic.post(f"{route}/cancel")["statuses"] == {"draft": 1, "refused": 2, "cancelled": 2}
    items = clinic.get(f"{route}/summary")
    assert [item["label"][0] for item in items] == list("abcde") and clinic.state(waiting)["status"] == "cancelled"
    assert clinic.state(items[1]["id"])["file_name"] == "b.txt"


@pytest.mark.parametrize("action", ["resume", "cancel"])
def test_a_study_that_is_paused_just_as_its_nodules_are_found_is_not_held_for_ever(clinic, who, action):
    batch_id = clinic.post("batches", {})["id"]
    study_id = clinic.upload(scan(who, "2025", 5), batch=batch_id)
    clinic.work(2)
    clinic.post(f"batches/{batch_id}/pause")
    with clinic.runtime.database.write() as session:  # as on PostgreSQL, when the pause waits for the worker's commit
        session.execute(update(JobRow).filter_by(study_id=study_id).values(held=True))
    clinic.post(f"batches/{batch_id}/{action}")
    clinic.work()
    assert clinic.state(study_id)["status"] == "draft"
