"""The report's words. The phantom has a part-solid nodule (1, category 3) and solid ones (2, 4A; 3, category 2)."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungscreen.records import ExamFlag, Flag, Override, Result
from lungscreen.reporting.content import report_content
from lungscreen.reporting.impression import impression_of, summary_of
from lungscreen.reporting.letter import render_letter
from tests.support.needs import ROOT
from tests.support.reports import edited, followed_up, scored, signed


@pytest.fixture(scope="module")
def draft(phantom_draft):
    return phantom_draft[0]


def lines(result, role=None):
    return [line.text for line in impression_of(result) if role in (None, line.role)]


def spiculated(nodule):
    return nodule.changed(sccnn=nodule.sccnn.changed(spiculation=0.8), suspicion=0.9)


def test_an_impression_says_what_where_and_what_next(draft):
    nodule = draft.nodules[1]
    assessment, lead, rest, rule, *_, step, risk = lines(draft)
    assert assessment == "Lung-RADS v2022 category 4A: suspicious."
    assert (
        lead == f"{nodule.mean_mm} mm solid nodule, right upper lobe (nodule 2; series 1, image {nodule.image_number})."
    )
    assert rest == f"2 other nodules of up to {draft.nodules[0].mean_mm} mm, category 3 or lower."
    assert draft.lung_rads.rule in rule
    assert step == "Next step: Low-dose CT in 3 months. PET/CT is an option. Due 2024-05-29."
    assert re.findall(r"[\d.]+ %", " ".join(lines(draft))) == [f"{100 * draft.risk.ann:.0f} %"]
    assert "within a year" in risk
    assert summary_of(draft).endswith("(nodule 2), and 2 more.")


def test_signing_takes_away_the_prompts_and_nothing_else(draft):
    result = scored(draft, nodules=[spiculated(draft.nodules[1]).changed(other_lobe="RML")])
    before, after = (report_content(each).model_dump_json() for each in (result, signed(result)))
    assert "Consider category 4X." in before and "Near a fissure" in before
    assert "4X" not in after and "Near a fissure" not in after
    assert lines(signed(result)) == lines(result)
    assert any("a spiculated margin" in line for line in lines(result, "warning"))


def test_a_stable_diameter_does_not_hide_a_fast_doubling(draft):
    then = scored(draft, nodules=[draft.nodules[1].changed(volume_mm3=1026)])
    result = followed_up(then, then.nodules[0].changed(volume_mm3=1330))
    [finding] = lines(result, "finding")
    assert re.search("Larger by volume only: was .*1,026 mm³ on 2024-02-29; now .*1,330 mm³", finding)
    assert finding.endswith("Volume doubling time 240 days.")
    assert any("240 days" in line for line in lines(result, "warning"))


def test_a_readers_size_gives_one_doubling_time(draft):
    then = scored(draft, nodules=[draft.nodules[1].changed(mean_mm=10, volume_mm3=700)])
    result = followed_up(then, then.nodules[0].changed(mean_mm=12, volume_mm3=905, corrected=["size"]))
    assert re.findall(r"(\d+) days", " ".join(lines(result))) == ["114", "114"]


def test_a_rejected_nodule_is_not_called_resolved(draft):
    result = followed_up(draft, draft.nodules[2]).changed(rejected=[draft.nodules[1]])
    assert re.search(r"Resolved: [^:]*nodule 1\)\. Reported before, .*nodule 2\)\.", report_content(result).comparison)


@pytest.mark.parametrize(
    ("spiculation", "label", "flags", "words"),
    [
        (0.8, "sharp", [], "The margin looks spiculated."),
        (0.1, "spiculated", [], ""),
        (0.1, "sharp", [], "The margin looks smooth."),
        (0.1, "sharp", ["suspicious_features"], "Further signs of cancer."),
        (0.8, "spiculated", ["calc_central"], "Central calcification."),
        (0.8, "spiculated", ["benign_shape"], "Shaped like a lymph node."),
    ],
)
def test_a_margin_gainsays_neither_the_models_nor_the_reader(draft, spiculation, label, flags, words):
    nodule = draft.nodules[1]
    scores = {"sccnn": nodule.sccnn.changed(spiculation=spiculation), "ct2rep": nodule.ct2rep.changed(margin=label)}
    assert (
        report_content(scored(draft, nodules=[nodule.changed(flags=flags, **scores)])).nodules[0].description == words
    )


@pytest.mark.parametrize("flag", ["infection", "proven_benign", "suspicious_features"])
def test_no_risk_stands_against_the_readers_word(draft, flag):
    report = report_content(scored(draft, nodules=[draft.nodules[1].changed(flags=[flag])]))
    assert report.impression[-1].text.startswith("No cancer risk is given")
    assert "ANN, lung cancer within a year" in report.appendix[0].text


def test_an_override_is_told_once_with_its_reason(draft):
    override = Override(
        category="2", reason="As on an outside CT", instead_of="4A", nodules=dict.fromkeys((1, 2, 3), "suspicious")
    )
    text = " ".join(lines(scored(draft, override=override)))
    assert text.startswith("Lung-RADS v2022 category 2")
    assert "category 4A by the rules" in text
    assert text.count("As on an outside CT") == 1


def test_s_names_its_finding(draft):
    aneurysm = {"action": "assess", "kind": "aorta", "grade": "aneurysm", "value": 52, "significant": True}
    result = edited(
        draft, aneurysm, {"action": "assess", "kind": "pleura", "grade": "plaques"}, {"action": "rest_normal"}
    )
    assert lines(result, "other_finding") == [
        "Significant other finding. Aorta: aneurysm (diameter 52 mm). Referral to cardiology or vascular surgery."
    ]
    chest = {paragraph.title: paragraph.text for paragraph in report_content(result).chest}
    assert (chest["Pleura"], chest["Not assessed"]) == ("Plaques.", "Coronary calcium.")
    assert "thyroid" in chest["No significant finding"]
    ticked = scored(draft, flags=["significant_other"], other_findings=["bronchiectasis"])
    assert lines(ticked, "other_finding") == ["Significant other finding. Bronchiectasis."]


def test_what_was_not_looked_at_is_never_called_clear(draft):
    unseen = lines(scored(draft, nodules=[], unseen_lung=["the left apex is outside the scan"]))
    assert unseen[1:3] == [
        "No nodules in the lung that could be assessed.",
        "Incomplete: the left apex is outside the scan.",
    ]
    assert "%" not in unseen[-1]
    assert any("did not search the lungs" in line for line in lines(scored(draft, searched=False), "warning"))


def test_a_draft_of_the_release_is_signed_without_its_prompts():
    result = Result.model_validate_json((ROOT / "tests/formats/result-1.json").read_bytes())
    first, *others = (nodule.changed(notes=["Looks spiculated: consider 4X."]) for nodule in result.nodules)
    disputed = first.changed(as_outlined={"long_mm": 21, "short_mm": 19, "mean_mm": 20, "volume_mm3": 4000})
    report = report_content(signed(result.changed(nodules=[disputed, *others]))).model_dump_json()
    assert "4X" not in report and "Outlined as 20.0 mm" in report


def test_infection_hides_no_category_3_among_the_rest(draft):
    part_solid, *others = draft.nodules
    result = scored(draft, nodules=[part_solid, *(nodule.changed(flags=["infection"]) for nodule in others)])
    assert lines(result, "finding")[-1].endswith("1 likely infection, the rest category 3.")


def test_a_mass_outside_a_guideline_is_due_without_delay(draft):
    mass = draft.nodules[1].changed(long_mm=40, short_mm=40, mean_mm=40)
    result = scored(draft, nodules=[mass], chosen_guideline="fleischner", patient={"known_cancer": True})
    assert "Work-up" in lines(result, "rule")[0] and "without delay" in lines(result, "next_step")[0]


def test_a_report_signed_under_the_release_keeps_all_that_it_said():
    result = Result.model_validate_json((ROOT / "tests/formats/result-1.json").read_bytes())
    nodules = [nodule.changed(notes=["Sized by volume it would be category 3."]) for nodule in result.nodules]
    thick = result.technique.changed(thickness_mm=5)
    flags = ["significant_other"]
    old = signed(result).changed(nodules=nodules, technique=thick, other_findings=["renal_nodule"], flags=flags)
    report = report_content(old)
    assert (report.category, report.management) == ("4A", result.lung_rads.management)
    assert all(nodule.notes == nodules[0].notes for nodule in report.nodules)
    assert "thicker than screening allows" in report.technique
    assert [paragraph.title for paragraph in report.chest] == ["Kidneys"]
    assert any("Kidneys: focal lesion" in line for line in lines(old, "other_finding"))


@given(
    guideline=st.sampled_from(["lung-rads", "fleischner", "bts"]),
    flags=st.lists(st.lists(st.sampled_from(Flag), max_size=2, unique=True), max_size=3),
    exam_flags=st.lists(st.sampled_from(ExamFlag), unique=True),
    is_follow_up=st.booleans(),
)
def test_any_reading_makes_whole_sentences_with_every_caution(draft, guideline, flags, exam_flags, is_follow_up):
    nodules = [nodule.changed(flags=own) for nodule, own in zip(draft.nodules, flags, strict=False)]
    result = followed_up(draft, *nodules) if is_follow_up else draft.changed(nodules=nodules)
    result = signed(scored(result, flags=exam_flags, chosen_guideline=guideline))
    texts = lines(result)
    assert all(text.endswith(".") and not re.search(r"None|False|\.\.|  |_", text) for text in texts)
    assert {caution.text for caution in result.cautions} <= set(texts)
    assert any(result.recommendation.text in text for text in texts)
    assert not re.search("None|Lung-RADS", render_letter(result))
