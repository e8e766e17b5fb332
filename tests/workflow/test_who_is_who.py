import csv
import io


def decide(clinic, study_id, other_id, same):
    clinic.post(f"studies/{study_id}/namesakes", {"other_id": other_id, "same_patient": same})
    clinic.work()
    return clinic.state(study_id)


def registry_row(clinic, study_id):
    rows = csv.DictReader(io.StringIO(clinic.client.get("/v1/registry.csv").content.decode("utf-8-sig")))
    return next(row for row in rows if row["study_uid"] == clinic.state(study_id)["result"]["study_uid"])


def test_correcting_a_mistyped_sex_joins_the_exams_at_once_and_undoing_it_parts_them(clinic, who):
    earlier = clinic.send(who, "2024", 5, PatientSex="M")
    later = clinic.send(who, "2025", 9, PatientSex="F")
    assert clinic.state(later)["alerts"] == ["check prior"]
    clinic.edit(earlier, "history", sex="F")
    assert (clinic.state(later)["prior_id"], clinic.state(later)["alerts"]) == (earlier, ["growing"])
    clinic.act(earlier, "undo")
    assert (clinic.state(later)["prior_id"], clinic.facts(earlier)["sex"]) == (None, "M")


def test_an_amendment_that_corrects_the_sex_can_be_signed_after_an_import(clinic, who):
    study_id = clinic.signed(who, "2025", 9, PatientSex="M")
    clinic.act(study_id, "amend", reason="Wrong sex")
    clinic.edit(study_id, "history", sex="F")
    clinic.post("patients", [{"id": who, "sex": "F", "pack_years": 30}])
    clinic.work(20)
    assert clinic.due() == []
    patient = clinic.act(study_id, "sign")["result"]["patient"]
    assert (patient["sex"], patient["pack_years"]) == ("F", 30)


def test_another_patient_takes_back_all_that_the_same_patient_brought(clinic, who):
    earlier = clinic.send(who, "2024", 5, PatientBirthDate="19500101")
    clinic.edit(earlier, "history", smoking="current", family_history=True)
    later = clinic.send(who, "2025", 9, PatientBirthDate="19600101")
    alone = clinic.state(later)["result"]["risk"]
    assert decide(clinic, later, earlier, True)["result"]["patient"]["smoking"] == "current"
    state = decide(clinic, later, earlier, False)
    assert (state["result"]["patient"]["smoking"], state["result"]["risk"], state["alerts"]) == (None, alone, [])

    decide(clinic, later, earlier, True)
    clinic.act(later, "sign")
    decide(clinic, later, earlier, False)
    assert registry_row(clinic, later)["smoking"] == ""


def test_a_decision_holds_for_later_exams(clinic, who):
    one = clinic.send(who, "2022", 5, PatientName="Test^One")
    other = clinic.send(who, "2023", 5, PatientName="Sample^Two")
    assert "another name" in clinic.state(other)["result"]["not_compared"][0]
    [namesake] = clinic.get(f"studies/{other}/namesakes")
    assert (namesake["id"], namesake["differs_in"], namesake["same_patient"]) == (one, ["name"], None)
    decide(clinic, other, one, False)
    third = clinic.state(clinic.send(who, "2024", 5, PatientName="TEST^ONE"))
    assert (third["prior_id"], third["alerts"]) == (one, [])
    decide(clinic, other, one, True)
    fourth = clinic.state(clinic.send(who, "2025", 5, PatientName="Sample^Two"))
    assert (fourth["prior_id"], fourth["alerts"], len(fourth["result"]["nodules"][0]["history"])) == (
        third["id"],
        [],
        3,
    )


def test_an_exam_with_other_lungs_leaves_both_on_the_lists_until_a_person_has_spoken(clinic, who):
    earlier = clinic.signed(who, "2020", 7)
    odd = clinic.signed(who, "2021", 0, lungs=1)
    assert clinic.lists(who) == sorted([("overdue", earlier), ("overdue", odd)])
    assert clinic.get(f"studies/{odd}/namesakes")[0]["differs_in"] == ["lungs"]
    decide(clinic, odd, earlier, True)
    assert clinic.lists(who) == [("overdue", odd)]
    decide(clinic, odd, earlier, False)
    assert len(clinic.lists(who)) == 2 and clinic.ref(odd) != clinic.ref(earlier)
    assert clinic.state(clinic.send(who, "2022", 7))["prior_id"] == earlier


def test_the_doubt_about_lungs_outlasts_a_revision_of_the_prior(clinic, who):
    clinic.signed(who, "2020", 7)
    odd = clinic.signed(who, "2021", 0, lungs=1)
    revised = clinic.signed(who, "2020", 9)
    assert clinic.lists(who) == sorted([("overdue", revised), ("overdue", odd)])
    assert [each["id"] for each in clinic.get(f"studies/{odd}/namesakes")] == [revised]
    decide(clinic, odd, revised, True)
    assert clinic.lists(who) == [("overdue", odd)]


def test_a_merge_stays_with_the_patient_who_was_named_when_another_is_undone(clinic, who):
    names = {"2022": "Test^One", "2023": "Sample^Two", "2024": "Example^Three"}
    one, two, three = (clinic.send(who, year, 5, PatientName=name) for year, name in names.items())
    decide(clinic, two, one, True)
    decide(clinic, three, two, True)
    decide(clinic, two, one, False)
    assert clinic.ref(one) != clinic.ref(two) == clinic.ref(three)


def test_a_draft_under_a_wrong_id_can_be_dismissed_once_it_has_come_under_the_right_one(clinic, who):
    wrong = clinic.send(who, "2024", 12)
    later = clinic.send(who, "2025", 0)
    assert clinic.client.post(f"/v1/studies/{wrong}/dismiss").status_code == 409
    right = clinic.send(f"RIGHT{who}", "2024", 12, uid=f"{who}2024")
    assert clinic.state(wrong)["other_versions"] == [right]
    assert clinic.post(f"studies/{wrong}/dismiss")["superseded_by"] == right
    clinic.work()
    assert clinic.state(later)["prior_id"] is None


def test_patients_are_merged_across_ids_and_split_and_each_is_undone(clinic, who):
    first = clinic.signed(who, "2023", 5)
    second = clinic.send(f"OLD{who}", "2024", 5)
    third = clinic.send(who, "2025", 5)
    ref = clinic.ref(first)

    def after(path, body=None):
        record = clinic.post(f"patients/{ref}/{path}", body)
        clinic.work()
        return record["decisions"][-1]["id"], clinic.state(third)["prior_id"]

    merge, prior_id = after("merge", {"other_ref": clinic.ref(second)})
    assert prior_id == second and clinic.patient(second)["patient_ids"] == [f"OLD{who}", who]
    assert after(f"decisions/{merge}/undo")[1] == after(f"decisions/{merge}/undo")[1] == first
    clinic.edit(third, "history", pack_years=50)
    split, prior_id = after("split", {"study_ids": [third]})
    assert prior_id is None and clinic.patient(first)["facts"]["pack_years"] is None
    assert after(f"decisions/{split}/undo")[1] == first and clinic.patient(first)["facts"]["pack_years"] == 50


def test_the_newest_entry_of_a_fact_wins_whether_imported_or_typed(clinic, who):
    assert clinic.post("patients", [{"id": who, "pack_years": 10, "age": 60}])["unknown_ids"] == [who]
    study_id = clinic.send(who, "2025", 5)
    clinic.post("patients", [{"id": who, "pack_years": 20, "age": 61}])
    assert (clinic.facts(study_id)["pack_years"], clinic.facts(study_id)["age"]) == (20, 61)
    clinic.edit(study_id, "history", pack_years=30)
    clinic.post("patients", [{"id": who, "smoking": "former"}])
    assert clinic.facts(study_id)["pack_years"] == clinic.facts(clinic.send(who, "2026", 5))["pack_years"] == 30
    clinic.post(f"patients/{clinic.ref(study_id)}/facts", {"pack_years": None})
    assert (clinic.facts(study_id)["pack_years"], clinic.facts(study_id)["smoking"]) == (None, "former")


def test_facts_entered_after_signing_reach_the_registry_and_leave_the_report(clinic, who):
    study_id = clinic.signed(who, "2025", 5)
    report = clinic.state(study_id)["result"]
    record = clinic.post(f"patients/{clinic.ref(study_id)}/facts", {"smoking": "current"})
    assert [(entry["fields"], entry["actor"]) for entry in record["fact_entries"]] == [(["smoking"], "r")]
    assert registry_row(clinic, study_id)["smoking"] == "current" and clinic.state(study_id)["result"] == report


def test_an_import_names_every_bad_row_unknown_id_and_unread_column(clinic, who):
    study_id = clinic.send(who, "2025", 5, PatientSex="F")
    refused = clinic.client.post("/v1/patients/table", content="id,age\nA,old\nB,60\nC,300\n")
    assert [line.split(":")[0] for line in refused.json()["detail"].splitlines()] == [
        "the table, line 2",
        "the table, line 4",
    ]
    table = f"MRN,Sex,Smoker,Family history of lung cancer\n{who},male,yes,no\nNOBODY,,yes,no\n"
    summary = clinic.client.post("/v1/patients/table", content=table).json()
    assert (summary["unknown_ids"], summary["unread_columns"]) == (
        ["NOBODY"],
        ["Smoker", "Family history of lung cancer"],
    )
    assert [unused["patient_id"] for unused in summary["not_used"]] == [who]
    assert clinic.facts(study_id)["sex"] == "F" and "were not used" in clinic.state(study_id)["result"]["notes"][0]
