"""What the service adds to a report: the prior's pictures, the clinic, and the outcomes in the registry."""

import csv
import io

from lungscreen_services.workflow import report_rendering
from lungscreen_services.workflow.drafts import draft_of
from lungscreen_services.workflow.retention import KeptLungs, purge
from lungscreen_services.workflow.studies import find_study
from tests.support.clinic import scan


def table(clinic, path):
    return list(csv.DictReader(io.StringIO(clinic.client.get(f"/v1/{path}").content.decode("utf-8-sig"))))


def test_the_priors_views_reach_each_rendering_and_outlast_a_purge(own_clinic, monkeypatch):
    clinic = own_clinic()
    first = clinic.signed("P", "2025", 6.5)
    priors = []
    render = report_rendering.render
    monkeypatch.setattr(report_rendering, "render", lambda *given: priors.append(given[3]) or render(*given))
    later = clinic.send("P", "2026", 9)
    clinic.edit(later, "describe", comment="Edited")
    assert clinic.client.get(f"/v1/studies/{later}/report.txt").is_success
    result = clinic.act(later, "sign")["result"]
    assert [(prior.result.study_uid, list(prior.views)) for prior in priors] == [
        (result["comparison"]["study_uid"], [1])
    ] * 3
    assert priors[-1].lungs is not None

    purge(clinic.runtime, "test", 0, KeptLungs.NONE)
    assert clinic.state(first)["images_removed"]
    with clinic.runtime.database.read() as session:
        draft = draft_of(find_study(session, later))
    purged = report_rendering.prior_images(clinic.runtime, draft)
    assert purged.as_listed(draft.result.nodules[0]).mean_mm == 6.5
    assert purged.lungs is None


def test_the_letter_has_the_clinic_of_the_settings(own_clinic):
    clinic = own_clinic(clinic_name="Test clinic", clinic_telephone="555 0100")
    letter = clinic.client.get(f"/v1/studies/{clinic.signed('P', '2025', 6.5)}/letter.html").text
    assert "Test clinic" in letter and "call us on 555 0100" in letter


def test_the_registry_keeps_a_diagnosis_that_a_later_outcome_lacks(clinic, who):
    study = clinic.send(who, "2025", 16, PatientName="=Example^Anna^Maria")
    clinic.edit(study, "history", smoking="former", years_quit=4, height_cm=170)
    clinic.edit(study, "assess", kind="aorta", grade="aneurysm", value=52, significant=True)
    clinic.act(study, "sign")
    outcomes = f"patients/{clinic.ref(study)}/outcomes"
    cancer = {"procedure": "resection", "histology": "Adenocarcinoma", "stage": "IA2", "t": "T1b"}
    clinic.post(outcomes, {"outcome": "lung_cancer", "on": "2025-04-10", **cancer})
    clinic.post(outcomes, {"outcome": "died", "on": "2025-12-01"})
    [row] = [row for row in table(clinic, "registry.csv") if row["patient_id"] == who]
    expected = {
        "patient_name": "'=Example, Anna Maria",
        "given_name": "Anna Maria",
        "years_quit": "4.0",
        "category": "4B",
        "significant_other_kinds": "aortic_aneurysm",
        "aorta": "aneurysm",
        "aorta_value": "52.0",
        "thyroid": "",
        "outcome": "died",
        "procedure_date": "2025-04-10",
        "histology": "Adenocarcinoma",
        "stage": "IA2",
        "stage_t": "T1b",
    }
    assert {name: row[name] for name in expected} == expected


def test_a_batchs_summary_has_the_cautions_beside_the_category(clinic, who):
    batch = clinic.post("batches", {})["id"]
    study = clinic.upload(scan(who, "2025", 7.9), batch=batch)
    clinic.work()
    [row] = table(clinic, f"batches/{batch}/summary.csv")
    assert "lies at a size limit" in row["cautions"]
    assert row["cautions"] == " ".join(clinic.state(study)["report"]["warnings"])
