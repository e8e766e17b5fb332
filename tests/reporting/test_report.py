import io
import json
import re

import pypdf
import pytest

from lungscreen import InputError
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.nodules.imagery import Imagery
from lungscreen.records import Result
from lungscreen.reporting.content import report_content
from lungscreen.reporting.letter import render_letter
from lungscreen.reporting.rendering import render
from tests.support.needs import ROOT
from tests.support.reports import pdf_text, scored, signed

ODD_NAME = '<b>Ünï & "Тест" #panic("x") {{ 7*7 }} *$=1'


def texts(files):
    return [files["report.txt"].decode(), files["report.html"].decode(), pdf_text(files["report.pdf"])]


def test_every_format_says_the_same(phantom_draft):
    result = phantom_draft[0]
    files = render(*phantom_draft)
    assert Result.model_validate_json(files["result.json"]) == result
    for text in texts(files):
        for words in (
            "4A",
            result.lung_rads.rule,
            "Low-dose CT in 3 months",
            "Due 2024-05-29",
            "Spiculation",
            "Not a cleared",
        ):
            assert words in text
        assert all(f"{nodule.long_mm:.1f} × {nodule.short_mm:.1f} mm" in text for nodule in result.nodules)
    pages = pypdf.PdfReader(io.BytesIO(files["report.pdf"])).pages
    assert sum(len(page.images) for page in pages) == files["report.html"].count(b"data:image/png") == 4
    assert b"http" not in files["report.html"].split(b"base64")[0]


def test_the_result_has_the_published_fields(phantom_draft):
    result = json.loads(render(*phantom_draft)["result.json"])
    assert (result["format"], result["status"]) == (1, "draft")
    assert {"version", "category", "rule", "management"} <= set(result["lung_rads"]) and {"ann", "missing"} <= set(
        result["risk"]
    )
    nodule = result["nodules"][0]
    assert {
        "center_mm",
        "score",
        "lobe",
        "type",
        "long_mm",
        "short_mm",
        "mean_mm",
        "solid_mm",
        "volume_mm3",
        "change",
        "category",
        "brock",
        "suspicion",
    } <= set(nodule)
    assert set(nodule["hsnet"]) == {"malignancy", "calcification", "margin", "subtlety", "texture", "sphericity"}
    assert set(nodule["sccnn"]) == {"malignancy", "lobulation", "spiculation", "subtlety"}
    assert {"location", "texture", "margin"} <= set(nodule["ct2rep"]) and len(nodule["radiomics"]) == 107
    assert len(result["models"]) == 10


def test_a_name_stays_text(phantom_draft):
    result, imagery = phantom_draft
    text, html, pdf = texts(render(result.changed(patient=result.patient.changed(name=ODD_NAME[:-2])), imagery))
    assert ODD_NAME[:-2] in text and ODD_NAME[:-2] in pdf
    assert "&lt;b&gt;Ünï &amp;" in html and "{{ 7*7 }}" in html


def test_missing_lung_is_stated_beside_a_4a(phantom_draft):
    result, imagery = phantom_draft
    cut = add_guideline(result.changed(unseen_lung=["the apex of the left lung is outside the scan"]), Policy())
    assert all("4A" in text and "Incomplete: the apex of the left lung" in text for text in texts(render(cut, imagery)))


def test_a_site_replaces_templates_one_by_one(phantom_draft, tmp_path):
    (tmp_path / "report.txt").write_text("Site: {{ report.category }} {{ result.nodules | length }}")
    (tmp_path / "report.typ").write_text("Site PDF: #json(bytes(sys.inputs.data)).report.category")
    text, html, pdf = texts(render(*phantom_draft, tmp_path))
    assert (text, pdf) == ("Site: 4A 3", "Site PDF: 4A") and "Lung cancer screening CT" in html


@pytest.mark.parametrize(("name", "text"), [("report.html", "{{ report.nothing }}"), ("report.typ", "#nothing")])
def test_a_faulty_template_is_named(phantom_draft, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=name):
        render(*phantom_draft, tmp_path)


def test_templates_that_were_copied_from_the_release_still_tell_everything(phantom_draft):
    result, imagery = phantom_draft
    more = [result.nodules[2].changed(number=number) for number in (4, 5)]
    result = scored(result, nodules=result.nodules + more, other_findings=["thyroid_nodule"], flags=["awaiting_prior"])
    imagery = Imagery(imagery.region, imagery.views | dict.fromkeys((4, 5), imagery.views[3]))
    released = ROOT / "tests/formats/templates-0.3.0"
    files = render(result, imagery, released)
    for text in texts(files):
        assert all(words in text for words in ("4A", "Thyroid: nodule", "an earlier CT is awaited", "Due 2024-05-29"))
    assert files["report.html"].count(b"data:image/png") == 1 + len(result.nodules)
    assert "another scan in 3 months, in May 2024" in render_letter(signed(result), released)


def test_a_page_has_the_clinical_sections_and_keeps_the_scores_for_the_appendix(phantom_draft):
    result, imagery = phantom_draft
    patient = result.patient.changed(smoking="former", pack_years=35, years_quit=4, family_history=True)
    referral = result.referral.changed(screening=True, baseline_screen=True, ordering_practitioner="Test referrer")
    result = scored(result, patient=patient, referral=referral, exam=result.exam.changed(dlp_mgy_cm=52.4))
    for text in texts(render(result, imagery)):
        body, appendix = re.split("(?i)appendix: the", text)
        for words in (
            "Baseline lung cancer screening. Referred by Test referrer.",
            "Former smoker, 35 pack-years, quit 4 years ago. Family history of lung cancer.",
            "DLP 52 mGy·cm",
            "No earlier CT was compared",
            "Coronary calcium, aorta,",
            *(f"Series {nodule.series_number}, image {nodule.image_number}" for nodule in result.nodules),
        ):
            assert words in body
        for name in ("Spiculation:", "Calcium:", "HSNet; SCCNN:", "CT2Rep:", "Brock:", "Finder:"):
            assert name not in body
            assert appendix.count(name) == len(result.nodules)


def test_hundreds_of_small_nodules_are_a_table_without_pictures(phantom_draft):
    result, imagery = phantom_draft
    small = [result.nodules[2].changed(number=number, image_number=1000 + number) for number in range(4, 381)]
    result = scored(result, nodules=result.nodules + small)
    files = render(result, imagery)
    assert [nodule.number for nodule in report_content(result).nodules if not nodule.in_table] == [2, 1]
    assert len(files["report.pdf"]) < 2 * 2**20
    for name in ("report.txt", "report.html"):
        assert len(re.findall(rb"\b1/1\d{3}\b", files[name])) == len(small)


def test_a_long_impression_runs_on_to_the_next_page(phantom_draft):
    comment = "\n".join(f"Remark {number}." for number in range(120))
    text = pdf_text(render(phantom_draft[0].changed(comment=comment), phantom_draft[1])["report.pdf"])
    assert re.findall(r"Remark (\d+)\.", text) == list(map(str, range(120)))
    assert "Next step: Low-dose CT" in text
