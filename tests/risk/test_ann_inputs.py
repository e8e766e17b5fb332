"""A scan and a table that tell of the same nodules give the ANN the same inputs."""

from dataclasses import replace
from datetime import timedelta
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungscreen.follow_up.tracks import measurement_of
from lungscreen.records import Category, Location, NoduleType
from lungscreen.risk.ann_inputs import INPUTS, ann_inputs
from lungscreen.risk.scoring import screen_of
from lungscreen.risk.screens import RiskNodule, Screen
from lungscreen.risk.trial_tables import read_screens
from lungscreen.training.evaluation.risk_baselines import lung_rads_ranks

FINDING = st.none() | st.booleans()
SIZE = st.none() | st.sampled_from([2.0, 5.0, 8.0]) | st.floats(0.1, 1000)
NODULES = st.lists(
    st.builds(
        RiskNodule,
        SIZE,
        SIZE,
        st.sampled_from([None, *get_args(NoduleType)]),
        st.sampled_from([None, "smooth", "poorly_defined", "spiculated"]),
        st.sampled_from([None, *get_args(Location)]),
        FINDING,
        FINDING,
        FINDING,
    ),
    max_size=6,
).map(tuple)


@given(NODULES, st.none() | NODULES)
def test_the_inputs_are_bounded_whatever_the_order_and_the_lingula_is_the_left_upper_lobe(nodules, previous):
    def as_a_scan_has_them(listed):
        return listed and tuple(replace(nodule, location=nodule.lobe) for nodule in reversed(listed))

    inputs = ann_inputs(Screen(nodules, previous=previous), 60, True)
    assert len(inputs) == len(INPUTS)
    assert np.abs(inputs).max() < 3
    assert inputs == ann_inputs(Screen(as_a_scan_has_them(nodules), previous=as_a_scan_has_them(previous)), 60, True)


def test_the_table_gives_each_nodules_comparison(tmp_path):
    (tmp_path / "s.csv").write_text("participant,round\n1,1\n")
    (tmp_path / "n.csv").write_text(
        "participant,round,long_mm,Pre-existing,Grew,Denser\n1,1,8,yes,YES,no\n1,1,6,no,,\n1,1,5,,unknown\n"
    )
    [row], _ = read_screens(tmp_path / "s.csv", tmp_path / "n.csv")
    found = [(nodule.preexisting, nodule.grew, nodule.denser) for nodule in row.screen.nodules]
    assert found == [(True, True, False), (False, None, None), (None, None, None)]


@pytest.mark.parametrize(
    ("screened", "spelling", "owner"),
    [
        *((["1007", "1008"], spelling, "1007") for spelling in ("1007.0", "1,007", "1 007", "1.007e3", "001007")),
        (["007", "7"], "007", "007"),
        (["007", "07"], "7", None),
        (["1.1", "1.2"], "11", None),
    ],
)
def test_a_nodule_finds_its_participant_however_the_number_was_saved(tmp_path, screened, spelling, owner):
    (tmp_path / "s.csv").write_text("participant;round\n" + "".join(f"{each};0\n" for each in screened))
    (tmp_path / "n.csv").write_text(f"participant;round;long_mm\n{spelling};0;8\n")
    rows, strays = read_screens(tmp_path / "s.csv", tmp_path / "n.csv")
    assert [row.participant for row in rows if row.screen.nodules] == ([owner] if owner else [])
    assert len(strays) == (0 if owner else 1)


@pytest.mark.parametrize(
    ("change", "kind", "days", "then", "expected"),
    [
        ("baseline", "solid", None, {}, (None, None, None)),
        ("new", "solid", None, {}, (False, None, None)),
        ("stable", "solid", 365, {}, (True, False, False)),
        ("smaller", "solid", 365, {}, (True, False, False)),
        ("stable", "solid", 90, {}, (True, None, False)),
        ("growing", "solid", 90, {"mean_hu": -700}, (True, True, False)),
        ("growing", "part_solid", 365, {"type": "non_solid"}, (True, True, True)),
        ("stable", "non_solid", 365, {"mean_hu": -700}, (True, False, True)),
        ("stable", "non_solid", 365, {"mean_hu": -450}, (True, False, False)),
    ],
)
def test_our_comparison_is_put_in_the_trials_words(phantom_draft, change, kind, days, then, expected):
    result = phantom_draft[0]
    nodule = result.nodules[0].changed(change=change, type=kind, mean_hu=-400)
    if days:
        earlier = measurement_of(nodule, result).changed(date=result.exam.date - timedelta(days), **then)
        nodule = nodule.changed(history=[earlier])
    [recorded] = screen_of(result.changed(nodules=[nodule])).nodules
    assert (recorded.preexisting, recorded.grew, recorded.denser) == expected


@pytest.mark.parametrize(
    ("mm", "kind", "comparison", "category"),
    [
        (5, "solid", {}, "2"),
        (5, "solid", {"preexisting": False}, "3"),
        (5, "solid", {"preexisting": True, "grew": True}, "4A"),
        (12, "solid", {}, "4A"),
        (12, "solid", {"preexisting": True, "grew": False}, "2"),
        (12, "part_solid", {"grew": False, "denser": True}, "4A"),
        (12, "non_solid", {"grew": True}, "2"),
    ],
)
def test_the_baseline_follows_lung_rads_over_time(mm, kind, comparison, category):
    [rank] = lung_rads_ranks([Screen((RiskNodule(mm, mm, kind, **comparison),))])
    assert list(Category)[rank] == category
