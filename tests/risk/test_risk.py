from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper, save

from lungscreen.errors import SetupError
from lungscreen.follow_up.doubling import doubling_days
from lungscreen.inference.backend import open_backend
from lungscreen.inference.publishing import new_version
from lungscreen.risk.ann import ann_risks
from lungscreen.risk.brock import brock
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


def test_the_ann_ranks_what_the_comparison_found(backend):
    nodule = RiskNodule(10, 10, "solid", "smooth", "RUL")
    findings = [
        {"preexisting": True, "grew": False, "denser": False},
        {},
        {"preexisting": True, "grew": True, "denser": False},
        {"preexisting": True, "grew": True, "denser": True},
    ]
    screens = [Screen((replace(nodule, **found),), 65, False, previous=(nodule,)) for found in findings]
    risks = ann_risks(screens, backend)
    assert (risks[1:] > 2 * risks[:-1]).all()


def test_small_nodules_beside_the_largest_lower_the_risk_as_in_the_trial(backend):
    """There, three of them change the odds by 0.32 (0.17 to 0.60) under 10 mm, and 0.66 (0.34 to 1.31) from 15 mm."""
    small = tuple(RiskNodule(mm, mm, "solid", "smooth", lobe) for mm, lobe in ((4, "RLL"), (5, "LLL"), (6, "RML")))

    def odds_ratio(mm):
        largest = RiskNodule(mm, mm, "solid", "smooth", "RUL")
        risks = ann_risks([Screen((largest,), 65, False), Screen((largest, *small), 65, False)], backend)
        alone, with_small = risks / (1 - risks)
        return with_small / alone

    assert 0.17 < odds_ratio(7) < 0.6
    assert 0.34 < odds_ratio(20) < 1.31


def linear_ann(repository, weights):
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["input", "weights"], ["output"])],
        "ann",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, ["batch", len(weights)])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, ["batch", 1])],
        [numpy_helper.from_array(np.float32(weights)[:, None], "weights")],
    )
    with new_version(repository, "ann", 1) as folder:
        save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), folder / "model.onnx")
    return open_backend(models=repository)


def test_an_ann_without_the_comparisons_inputs_gets_its_twenty_in_their_order(tmp_path):
    nodule = RiskNodule(12, 4, "part_solid", "spiculated", "RUL", preexisting=True, grew=True)
    screen = Screen((nodule,), 72, True, previous=(replace(nodule, long_mm=4),))
    four, eight, twelve = np.log([2, 3, 4])
    inputs = [1, 1, np.log(2), 1 / 3, 0, eight, 0, twelve, four, 1, 0, 1, eight, eight]
    inputs += [1, four, eight - four, 0, 2 * np.log(2), 0]
    weights = np.arange(1, 21) / 1000
    assert ann_risks([screen], linear_ann(tmp_path, weights)) == pytest.approx([weights @ inputs], abs=1e-5)


def test_an_ann_of_unknown_inputs_is_refused_with_what_to_do(tmp_path):
    with pytest.raises(SetupError, match=r"takes 7 inputs.*lungscreen train ann"):
        ann_risks([Screen(())], linear_ann(tmp_path, np.ones(7)))
