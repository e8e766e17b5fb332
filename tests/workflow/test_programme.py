"""Recalls, outcomes, search and the audit."""

import time
from datetime import date

import pytest
from sqlalchemy import event

from tests.support.clinic import scan


def outcome(clinic, study_id, kind, on, /, **fields):
    record = clinic.post(f"patients/{clinic.ref(study_id)}/outcomes", {"outcome": kind, "on": on, **fields})
    clinic.work()
    return record


def worked_up(clinic, who, day="2020"):
    study_id = clinic.signed(who, day, 20)
    assert clinic.lists(who) == [("urgent", study_id)]
    assert clinic.post(f"studies/{study_id}/acknowledge") == clinic.post(f"studies/{study_id}/acknowledge")
    return study_id


@pytest.mark.parametrize("kind", ["lung_cancer", "died"])
def test_a_final_outcome_is_not_forgotten_when_a_later_exam_is_signed(clinic, who, kind):
    first = worked_up(clinic, who)
    outcome(clinic, first, kind, "2020-05-01", study_id=first)
    later = clinic.signed(who, "2021", 0)
    assert clinic.lists(who) == [("closed", later)] and clinic.patient(later)["next_due"] is None


def test_a_work_up_lasts_until_its_outcome_which_the_next_exam_shows(clinic, who):
    first = worked_up(clinic, who)
    later = clinic.signed(who, "20200601", 0)
    draft = clinic.send(who, "2021", 0)
    assert clinic.lists(who) == [("work_up", first)]
    for _ in range(2):
        record = outcome(
            clinic, first, "benign", "2020-07-01", study_id=first, procedure="biopsy", method="percutaneous"
        )
    [entry] = record["outcomes"]
    assert (entry["on"], entry["procedure"], clinic.lists(who)) == (
        "2020-07-01",
        "biopsy",
        [("awaiting_report", later)],
    )
    assert "2020-03-01 was benign" in clinic.state(draft)["result"]["notes"][0]
    clinic.call("DELETE", f"patients/{record['ref']}/outcomes/{entry['id']}")
    clinic.work()
    assert clinic.state(draft)["result"]["notes"] == [] and clinic.lists(who) == [("work_up", first)]


def test_amending_a_comment_leaves_a_benign_work_up_where_it_was(clinic, who):
    study_id = worked_up(clinic, who, f"{date.today():%Y%m%d}")
    clinic.call("PUT", f"studies/{study_id}/outcome", {"outcome": "benign"})
    clinic.act(study_id, "amend", reason="A word")
    clinic.edit(study_id, "describe", comment="A word")
    clinic.act(study_id, "sign")
    assert clinic.lists(who) == [("later", study_id)]


def test_a_cancer_of_years_ago_does_not_end_a_new_work_up(clinic, who):
    outcome(clinic, clinic.signed(who, "2019", 0), "other_cancer", "2019-06-01")
    study_id = worked_up(clinic, who, "2023")
    assert clinic.lists(who) == [("work_up", study_id)]
    outcome(clinic, study_id, "lung_cancer", "2023-04-01")
    assert clinic.lists(who) == [("closed", study_id)]


def test_a_work_up_that_an_amendment_asks_for_needs_an_outcome_of_its_own(clinic, who, monkeypatch):
    study_id = clinic.signed(who, f"{date.today():%Y%m%d}", 9)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda clock=time.time: clock() + 3600)
        clinic.call("PUT", f"studies/{study_id}/outcome", {"outcome": "benign"})
    clinic.act(study_id, "amend", reason="Measured again")
    clinic.edit(study_id, "correct", nodule=1, long_mm=20, short_mm=20)
    clinic.act(study_id, "sign")
    assert clinic.post(f"studies/{study_id}/acknowledge")["state"] == "work_up"
    assert clinic.call("PUT", f"studies/{study_id}/outcome", {"outcome": "benign"})["state"] == "scheduled"


@pytest.mark.parametrize("kind", ["benign", "died"])
def test_the_outcome_of_an_exam_with_other_lungs_ends_no_other_work_up(clinic, who, kind):
    first = worked_up(clinic, who)
    odd = clinic.signed(who, "2021", 0, lungs=1)
    outcome(clinic, odd, kind, "2021-05-01", study_id=odd)
    assert ("work_up", first) in clinic.lists(who)


def test_a_ct_by_another_guideline_takes_nobody_out_of_screening(clinic, who):
    screen = clinic.signed(who, "2020", 0)
    other = clinic.upload(scan(who, "20200901", 0), guideline="fleischner")
    clinic.work()
    clinic.act(other, "sign")
    assert clinic.lists(who) == [("overdue", screen)]


def test_someone_who_left_is_recalled_again_once_they_come_back_and_contacts_are_kept(clinic, who):
    first = clinic.signed(who, "2020", 0)
    clinic.post(f"patients/{clinic.ref(first)}/contacts", {"kind": "letter", "on": "2021-02-01"})
    [recall] = outcome(clinic, first, "left_programme", "2021-06-01")["recalls"]
    assert (recall["state"], recall["last_contact"]) == ("closed", "2021-02-01")
    later = clinic.signed(who, "2022", 0)
    assert clinic.lists(who) == [("overdue", later)]


def test_the_guideline_leads_the_worklist_and_the_recall(clinic, who):
    study_id = clinic.upload(scan(who, "2020", 4), guideline="fleischner")
    clinic.post("patients", [{"id": who, "high_risk": False, "age": 60}])
    clinic.work()
    assert (clinic.state(study_id)["guideline"], clinic.state(study_id)["urgency"]) == ("fleischner", "none")
    clinic.act(study_id, "sign")
    assert clinic.lists(who) == [("closed", study_id)]
    clinic.act(study_id, "amend", reason="A screen after all")
    assert clinic.edit(study_id, "guideline", guideline="lung-rads")["badge"] == "2"
    clinic.act(study_id, "sign")
    assert clinic.lists(who) == [("overdue", study_id)]


def test_search_folds_accents_puts_an_exact_id_first_and_stays_in_its_index(clinic):
    exact = clinic.signed("77-12", "2020", 0, PatientName="Müller^Test", SpecificCharacterSet="ISO_IR 192")
    longer = clinic.send("77-123", "2021", 0, PatientName="Mullers^Test")

    def found(search):
        return [study["id"] for study in clinic.post("worklist", {"search": search})["studies"]]

    assert found("muller") == [longer, exact] and found("77-12") == [exact, longer]
    assert found("MUELLER test") == found("müller 2020-03") == [exact] and found("%") == found("uller") == []
    assert [each["patient_id"] for each in clinic.post("patients/search", {"search": "7712"})] == ["77-12", "77-123"]
    assert clinic.lists("muller") == [("overdue", exact)]

    engine = clinic.runtime.database.engine
    if engine.name != "sqlite":  # PostgreSQL reads so small a table whole
        return
    asked = []
    event.listen(engine, "before_cursor_execute", note := lambda *call: asked.append(call[2:4]))
    for path, body in (("worklist", {}), ("worklist", {"show": "done"}), ("patients/search", {}), ("recalls", {})):
        clinic.post(path, {"search": "muller", **body})
    event.remove(engine, "before_cursor_execute", note)
    with engine.connect() as connection:
        searches = [(sql, values) for sql, values in asked if "search_terms" in sql]
        steps = [
            row[3]
            for sql, values in searches
            for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values)
        ]
    assert steps and not [step for step in steps if step.startswith("SCAN") or "versions_by" in step]


def test_a_number_is_found_without_its_prefix_or_leading_zeros(clinic):
    study_id = clinic.send("MRN00047110", "2020", 0, AccessionNumber="CT26X0088123")
    for search in ("47110", "047110", "00047110", "mrn00047", "MRN 47110", "88123", "26x0088123"):
        assert [study["id"] for study in clinic.post("worklist", {"search": search})["studies"]] == [study_id], search


def test_a_long_id_of_many_parts_is_found_whole(clinic):
    patient_id = "a1b2c3d4-e5f6-a7b8-c9d0-e1f2a3b4c5d6"
    study_id = clinic.send(patient_id, "2020", 0)
    assert [study["id"] for study in clinic.post("worklist", {"search": patient_id})["studies"]] == [study_id]


def test_a_row_counts_the_cautions_of_its_draft(clinic, who):
    clinic.send(who, "20250101", 6)
    study_id = clinic.send(who, "20250120", 14)
    row = clinic.post("worklist", {"search": who})["studies"][0]
    assert row["caution_count"] == len(clinic.state(study_id)["result"]["cautions"]) > 0


def test_an_administrator_sees_who_viewed_a_patient(clinic, who):
    study_id = clinic.send(who, "2025", 0)
    clinic.client.get(f"/v1/studies/{study_id}/report.txt")
    views = clinic.get(f"patients/{clinic.patient(study_id)['ref']}/views")
    assert {(each["actor"], each["action"], each["detail"]) for each in views} == {
        ("r", "view", ""),
        ("r", "view", "patient"),
        ("r", "export", "report.txt"),
    }


def test_the_audit_counts_positives_cancers_and_adherence(own_clinic):
    clinic = own_clinic()
    clinic.signed("RETURNS", "2020", 0)
    clinic.signed("RETURNS", "20210401", 0)
    clinic.signed("STAYS-AWAY", "2020", 7)
    outcome(clinic, clinic.signed("FOUND", "2020", 20), "lung_cancer", "2020-04-15", stage="IA2", t="T1b")
    outcome(clinic, clinic.signed("MISSED", "2020", 0), "lung_cancer", "2020-12-01")
    audit = clinic.get("programme-audit?period=year&last=2020-12-31")
    assert audit["total"] == {
        **{"name": "All", "screens": 4, "positive": 2, "positive_rate": 0.5, "cancers": 1, "cancers_per_1000": 250},
        **{"interval_cancers": 1, "predictive_value": 0.5, "due": 3, "attended": 2, "adherence": 0.6667},
    }
    assert audit["readers"] == [audit["total"] | {"name": "Test reader"}]
    assert [each["name"] for each in clinic.get("programme-audit")["periods"]] == ["2020-Q1", "2021-Q2"]
