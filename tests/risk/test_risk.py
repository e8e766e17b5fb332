from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungscreen.risk.ann import ann_risks
from lungscreen.risk.brock import brock
from lungscreen.risk.doubling import doubling_days
from lungscreen.risk.screens import RiskNodule, Screen


@pytest.mark.parametrize(
    ("nodule", "count", "facts", "percent"),
    [
        (RiskNodule(8, None, "solid", "smooth", "RLL"), 1, (62, False, False, False), 1.716),
        (RiskNodule(15, None, "part_solid", "spiculated", "RUL"), 2, (70, True, True, True), 67.340),
        (RiskNodule(12, None, "non_solid", "smooth", "LUL"), 5, (55, True, False, False), 8.770),
    ],
)
def test_brock_gives_the_worked_values(nodule, count, facts, percent):
    span = brock(Screen((nodule,) * count, *facts), nodule)
    assert 100 * span.low == 100 * span.high == pytest.approx(percent, abs=0.0006)


@given(
    st.integers(50, 80),
    st.booleans(),
    st.booleans(),
    st.booleans(),
    st.floats(3, 40),
    st.sets(st.sampled_from(["age", "female", "family_history", "emphysema"]), min_size=1),
)
def test_a_missing_fact_widens_brock_to_a_span_around_the_truth(age, female, family, emphysema, size, unknown):
    nodule = RiskNodule(size, None, "solid", "smooth", "RUL")
    screen = Screen((nodule,), age, female, family, emphysema)
    span = brock(replace(screen, **dict.fromkeys(unknown)), nodule)
    assert span.low <= brock(screen, nodule).low <= span.high and span.low < span.high


def test_doubling_time():
    assert doubling_days(100, 150, 90) == pytest.approx(153.9, abs=0.05)
    assert doubling_days(100, 100, 90) is None
    assert doubling_days(150, 100, 90) < 0


def test_the_ann_rises_with_size_and_growth(backend):
    def solid(mm):
        return (RiskNodule(mm, mm, "solid", "smooth", "RUL"),)

    none, small, medium, large = ann_risks(
        [Screen(nodules, 65, False) for nodules in ((), solid(5), solid(10), solid(25))], backend
    )
    assert none < 0.003 and none < small < medium < large and large > 0.1
    stable, grown = ann_risks([Screen(solid(10), 65, False, previous=solid(mm)) for mm in (10, 6)], backend)
    assert grown > 2 * stable


def test_the_ann_averages_over_missing_facts(backend):
    screen = Screen((RiskNodule(14, 12, "solid", "spiculated", "LUL"),))
    known = ann_risks(
        [replace(screen, age=age, female=female) for age in range(55, 75) for female in (False, True)], backend
    )
    assert known.min() < ann_risks([screen], backend)[0] < known.max()
    assert screen.missing == ["age", "sex", "family_history", "emphysema"]
