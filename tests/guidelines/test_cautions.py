import pytest

from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.records import Caution, Override, Patient, Technique


def codes(result):
    return [caution.code for caution in result.cautions]


def test_a_cancer_that_steps_down_by_diameter_shows_its_doubling_time(ball, scored):
    result = scored(ball(13.6, volume_mm3=1330), before={3: ball(12.5, volume_mm3=1026)})
    assert (result.lung_rads.category, codes(result)) == ("3", ["fast_doubling", "volume_disagrees"])
    assert "240 days" in result.cautions[0].text


@pytest.mark.parametrize(("then", "now", "months"), [(4, 4.5, 3), (10, 10.6, 3), (10, 11, 24)])
def test_small_slight_or_slow_growth_is_not_fast(ball, scored, then, now, months):
    assert "fast_doubling" not in codes(scored(ball(now), before={months: ball(then)}))


@pytest.mark.parametrize(
    ("mm", "fields", "expected"),
    [
        (10, {}, []),
        (14, {"spiculation": 0.57, "suspicion": 0.92}, ["suspicious_features"]),
        (14, {"spiculation": 0.57, "suspicion": 0.92, "flags": ["suspicious_features"]}, []),
        (30, {"suspicion": 0.92}, []),
        (10, {"score": 0.53}, ["uncertain_finding"]),
        (10, {"score": 0.53, "corrected": ["accepted"]}, []),
        (4, {"score": 0.53}, []),
        (8.0, {}, ["uncertain_finding"]),
        (7.9, {}, ["uncertain_finding"]),
        (7.5, {"volume_mm3": 300}, ["volume_disagrees"]),
        (7, {"other_plane_mm": 10.5}, ["other_plane"]),
        (7, {"other_plane_mm": 8.2}, []),
        (4, {"flags": ["suspicious_features"]}, ["questionable_entry"]),
    ],
)
def test_the_cautions_of_one_nodule(ball, scored, mm, fields, expected):
    assert codes(scored(ball(mm, **fields))) == expected


def test_doubts_that_cannot_change_the_exam_are_left_out(ball, scored):
    assert codes(scored(ball(20), ball(8, score=0.53), ball(7.5, volume_mm3=300))) == []


def test_a_prompt_is_kept_apart_from_the_fact(ball, scored):
    [caution] = scored(ball(14, spiculation=0.57, suspicion=0.92)).cautions
    assert "4X" in caution.prompt and "4X" not in caution.text


def test_patches_in_several_lobes_may_be_infection_but_a_cancer_with_small_nodules_is_not(ball, scored):
    patches = [ball(10, type="non_solid", lobe=lobe) for lobe in ("RUL", "RLL", "LLL")]
    assert codes(scored(*patches)) == ["possible_infection"]
    assert codes(scored(ball(25), *(ball(5, lobe=lobe) for lobe in ("RUL", "RLL", "LLL")), patches[0])) == []
    assert codes(scored(*[ball(3, change="new")] * 7)) == ["possible_infection"]


@pytest.mark.parametrize(
    ("technique", "patient", "count"),
    [
        ({"thickness_mm": 2.5, "ctdi_vol_mgy": 3.0, "noise_hu": 60, "aorta_hu": 200, "contrast": True}, {}, 0),
        ({"thickness_mm": 3, "ctdi_vol_mgy": 4.0, "noise_hu": 115, "aorta_hu": 200}, {}, 4),
        ({"ctdi_vol_mgy": 4.0}, {"weight_kg": 110}, 0),
    ],
)
def test_technique(scored, technique, patient, count):
    assert codes(scored(technique=Technique(**technique), patient=Patient(**patient))) == ["technique"] * count


def test_scoring_again_keeps_the_scans_own_cautions_and_doubles_none(scored):
    result = scored(technique=Technique(thickness_mm=5), cautions=[Caution(code="technique", text="Mirrored?")])
    assert len(result.cautions) == 2 and add_guideline(result, Policy()) == result


def test_s_without_a_finding_is_questioned(scored):
    assert codes(scored(flags=["significant_other"])) == ["questionable_entry"]
    assert codes(scored(flags=["significant_other"], comment="Adrenal mass.")) == []


@pytest.mark.parametrize(("guideline", "words"), [("lung-rads", "no growth by diameter"), ("fleischner", "too little")])
def test_the_rule_does_not_deny_the_growth_that_a_caution_tells(ball, scored, guideline, words):
    result = scored(ball(13.6, volume_mm3=1330), before={3: ball(12.5, volume_mm3=1026)}, guideline=guideline)
    assert "fast_doubling" in codes(result) and words in result.recommendation.rule


def test_an_exam_that_a_reader_raised_has_that_caution_alone(ball, scored):
    override = Override(category="4B", reason="Hilar nodes", instead_of="2")
    assert codes(scored(ball(4), override=override)) == ["overridden"]
