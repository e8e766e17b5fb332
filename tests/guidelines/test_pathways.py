import csv
import json
from datetime import date
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungscreen.follow_up.tracks import continuing
from lungscreen.records import EarlierNodule, GuidelineName, Override, Patient, Referral, Urgency
from lungscreen_services.cli.main import main

HEADER = "id,guideline,type,long_mm,volume_mm3,prior_long_mm,months_since_prior\n"
GAPS = [{"unseen_lung": ["the apex"]}, {"flags": ["awaiting_prior"]}, {"flags": ["suspected_infection"]}]


def test_the_reference_cases(data, capsys):
    path = data.parent / "reference" / "guideline_cases.csv"
    assert main(["guideline", str(path)]) == 0
    answers = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    expected = {row["id"]: row["expected"] for row in csv.DictReader(path.read_text().splitlines())}
    assert {row["id"]: row["action"] for row in answers} == expected
    assert all(row["rule"] for row in answers)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,nice,solid,7,,,", "guideline"),
        ("1,bts,solid,,,,", "is empty"),
        ("1,bts,solid,9,,,", "Brock"),
        ("1,bts,solid,7,,6,", "months_since_prior"),
        ("1,bts,solid,,150,6,3", "both"),
        ("1,fleischner,part_solid,9,,,", "solid_mm"),
    ],
)
def test_a_row_that_cannot_be_advised_names_its_cause(tmp_path, capsys, row, cause):
    (tmp_path / "cases.csv").write_text(HEADER + row)
    assert main(["guideline", str(tmp_path / "cases.csv")]) == 2
    out, error = capsys.readouterr()
    assert not out and cause in error and "line 2" in error


@pytest.mark.parametrize(
    ("guideline", "mm", "before", "action", "due"),
    [
        ("fleischner", 7, {}, "CT_6_12_CT_18_24", date(2025, 9, 10)),
        ("fleischner", 7, {8: 7}, "CT_18_24", date(2026, 1, 10)),
        ("fleischner", 7, {20: 7, 12: 7}, "NONE", None),
        ("fleischner", 8, {20: 6, 12: 7}, "WORKUP", date(2025, 3, 10)),
        ("fleischner", 35, {}, "WORKUP", date(2025, 3, 10)),
        ("bts", 7, {}, "CT_3", date(2025, 6, 10)),
        ("bts", 7, {3: 7}, "CT_12", date(2025, 12, 10)),
        ("bts", 7, {12: 7, 9: 7}, "NONE", None),
        ("bts", 7.7, {3: 7}, "WORKUP", date(2025, 3, 10)),
        ("bts", 20, {}, "PET_CT", date(2025, 3, 10)),
        ("lung-rads", 7, {}, "CT_6", date(2025, 9, 10)),
    ],
)
def test_an_exam_gets_its_action_and_due_date(ball, scored, guideline, mm, before, action, due):
    earlier = {months: ball(size) for months, size in before.items()}
    advice = scored(ball(mm), ball(3, type="non_solid"), guideline=guideline, before=earlier).recommendation
    assert (advice.guideline, advice.action, advice.due_date, advice.nodule) == (guideline, action, due, 1)


@given(
    st.sampled_from(get_args(GuidelineName)),
    st.lists(st.tuples(st.integers(2, 40), st.sampled_from(["solid", "non_solid"])), max_size=3),
    st.sampled_from([*GAPS, {"searched": False}]),
)
def test_a_partial_analysis_never_ends_follow_up_nor_hides_a_nodule(ball, scored, guideline, sizes, gap):
    nodules = [ball(mm, type=kind) for mm, kind in sizes]
    whole = scored(*nodules, guideline=guideline).recommendation
    partial = scored(*nodules, guideline=guideline, **gap).recommendation
    assert partial.due_date and not partial.optional and partial.action != "NONE"
    assert partial.urgency.rank >= whole.urgency.rank
    assert partial.due_date <= (whole.due_date or date.max)


def test_run_takes_a_guideline(phantom_folder, tmp_path, capsys):
    assert main(["run", str(phantom_folder), "--out", str(tmp_path), "--json", "--guideline", "BTS"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["recommendation"]["guideline"], result["lung_rads"]["category"]) == ("bts", "4A")


def test_a_mass_outside_the_scope_of_fleischner_is_still_urgent(ball, scored):
    advice = scored(ball(35), guideline="fleischner", patient=Patient(known_cancer=True)).recommendation
    assert (advice.action, advice.urgency, advice.due_months) == ("NOT_APPLICABLE", Urgency.WORKUP, 0)


def test_discharge_does_not_end_screening(ball, scored):
    advice = scored(ball(4), guideline="bts", referral=Referral(screening=True)).recommendation
    assert (advice.action, advice.due_months) == ("NONE", 12)


def test_a_new_small_nodule_is_followed_by_bts(ball, scored):
    assert scored(ball(4.5, change="new"), guideline="bts").recommendation.action == "CT_3"


def test_management_fits_the_finding(ball, scored):
    airway = ball(5, form="airway", flags=["segmental_or_proximal"])
    assert "bronchoscopy" in scored(airway, before={3: airway}).lung_rads.management
    assert "bronchoscopy" in scored(airway, guideline="bts").recommendation.rule
    assert "1 month" in scored(ball(12, change="new")).lung_rads.management
    assert "1 month" not in scored(ball(20)).lung_rads.management
    assert "smaller" in scored(ball(15), before={3: ball(20)}).lung_rads.rule


def test_a_nodule_that_outlasts_an_infection_does_not_step_down(ball, scored):
    assert scored(ball(9), before={3: ball(9, flags=["infection"])}).lung_rads.category == "4A"


def part_solid(ball, core_mm):
    return ball(14, type="part_solid", core_mm=core_mm, core_volume_mm3=30)


def test_slow_growth_is_seen_in_a_core_and_after_an_earlier_jump(ball, scored):
    cores = {24: part_solid(ball, 3), 12: part_solid(ball, 4.3)}
    assert scored(part_solid(ball, 5.6), before=cores).lung_rads.category == "4B"
    for first in (2, 9):
        before = {36: ball(first), 30: ball(5), 24: ball(5), 12: ball(6.2)}
        assert scored(ball(7.4), before=before).lung_rads.category == "4B"


def test_ground_glass_that_a_reader_raised_does_not_fall_back_by_itself(ball, scored):
    raised = ball(20, type="non_solid", override=Override(category="4B", reason="Bubbly", instead_of="2"))
    assert scored(ball(20, type="non_solid"), before={3: raised}).lung_rads.category == "4B"


def test_a_benign_mark_ends_when_small_steps_add_up(ball, scored):
    benign = {"flags": ["proven_benign"]}
    history = scored(ball(9), before={24: ball(9, **benign), 12: ball(10.2, **benign)}).nodules[0].history
    earlier = EarlierNodule(
        track_uid="1", number=1, lobe="RLL", form="nodule", history=history, expected_mm=(0, 0, 0), **benign
    )
    assert continuing(ball(10.4), earlier).flags == ["proven_benign"]
    assert continuing(ball(11.4), earlier).flags == []


def test_given_nodules_that_are_all_benign_make_no_negative_exam(ball, scored):
    result = scored(ball(9, measured_flags=["calc_complete"], interior_hu=600), searched=False)
    assert (result.nodules[0].category, result.lung_rads.category) == ("1", "0")


@pytest.mark.parametrize("guideline", ["fleischner", "bts"])
def test_further_signs_of_cancer_outrank_an_infection_mark_or_are_questioned(ball, scored, guideline):
    marked = scored(ball(12, flags=["suspicious_features", "infection"]), guideline=guideline)
    assert marked.recommendation.action == "WORKUP"
    benign = scored(ball(12, flags=["suspicious_features", "calc_central"]), guideline=guideline)
    assert "questionable_entry" in [caution.code for caution in benign.cautions]


def test_a_cavitary_nodule_has_its_risk_and_its_doubling_time(ball, scored):
    cavity = {"form": "cyst", "flags": ["cavitary"]}
    assert scored(ball(22, **cavity), guideline="bts").recommendation.action == "PET_CT"
    assert scored(ball(13.6, **cavity), before={3: ball(12.5, **cavity)}).cautions[0].code == "fast_doubling"


def test_bts_does_not_merely_watch_a_mass_or_a_large_new_nodule(ball, scored):
    for result in (
        scored(ball(35), *[ball(3)] * 60, guideline="bts"),
        scored(ball(35), before={12: ball(35)}, guideline="bts"),
        scored(ball(9, change="new"), guideline="bts"),
    ):
        assert result.recommendation.action == "PET_CT"


def test_bts_sees_growth_in_the_longest_diameter_and_against_a_readers_size(ball, scored):
    longer = ball(9.5, type="non_solid", long_mm=11)
    assert scored(longer, before={12: ball(8, type="non_solid")}, guideline="bts").recommendation.action == "WORKUP"
    flat = ball(10.2, volume_mm3=300)
    assert scored(flat, before={12: ball(8, corrected=["size"])}, guideline="bts").recommendation.action == "WORKUP"


def test_follow_up_ends_neither_early_nor_for_a_nodule_that_is_called_growing(ball, scored):
    glass = ball(8, type="non_solid")
    assert scored(glass, before={41: glass}, guideline="bts").recommendation.due_months == 7
    result = scored(ball(10.8), before={20: ball(9)}, guideline="fleischner")
    assert (result.nodules[0].change, result.recommendation.action) == ("growing", "REPEAT_CT")
    assert "no growth" not in result.recommendation.rule


def test_a_large_nodule_is_no_lymph_node(ball, scored):
    node = {"flags": ["benign_shape", "perifissural"]}
    actions = [scored(ball(mm, **node), guideline="fleischner").recommendation.action for mm in (9, 20)]
    assert actions == ["NONE", "CT_3_PET_OR_BIOPSY"]


def test_a_4b_that_another_guideline_only_watches_has_a_caution(ball, scored):
    result = scored(part_solid(ball, 10), guideline="bts")
    assert result.recommendation.action == "CT_3"
    assert any("would work it up as category 4B" in caution.text for caution in result.cautions)
