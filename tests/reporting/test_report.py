import io
import json
from datetime import UTC, datetime

import pypdf
import pytest

from lungscreen import InputError
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.records import Result, Signature
from lungscreen.reporting.letter import render_letter
from lungscreen.reporting.rendering import render

ODD_NAME = '<b>Ünï & "Тест" #panic("x") {{ 7*7 }} *$=1'


def pdf_text(data):
    return " ".join(" ".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages).split())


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
    assert sum(len(page.images) for page in pages) == files["report.html"].count(b"data:image/png") == 5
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


def test_a_letter_needs_a_signature_and_speaks_plainly(phantom_draft):
    with pytest.raises(InputError, match="signed"):
        render_letter(phantom_draft[0])
    letter = render_letter(
        phantom_draft[0].changed(status="signed", signature=Signature(name="Test reader", at=datetime.now(UTC)))
    )
    assert "another scan in 3 months, in May 2024" in letter and "Lung-RADS" not in letter
