from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungscreen.follow_up.second_look import is_still_there, was_there
from lungscreen.follow_up.subtraction import subtract
from lungscreen.nodules.finding import Found
from lungscreen.nodules.views import NoduleView
from tests.support.lesions import ball, outline, scanned, tube

HERE = np.zeros(3)
VESSELS = (tube(3, np.array([1, 0.3, 0.2])) | np.roll(tube(2, np.array([0.1, 1, 1])), 11, axis=2), 40)


def faint(long_mm):
    return Found(center_mm=(0.0, 0.0, 0.0), score=0.05, long_mm=long_mm)


@settings(max_examples=12)
@given(st.floats(8, 18), st.floats(0.5, 1), st.sampled_from([1, 3, 5]), st.floats(-1, 1))
def test_subtraction_finds_the_tissue_that_was_added(diameter, before, slices, error_mm):
    today = NoduleView(scanned(VESSELS, (ball(diameter), 30)), outline(diameter))
    prior = scanned(VESSELS, (ball(before * diameter), 30), slices=slices, seed=1)
    assert subtract(today, prior, HERE + error_mm).absent == pytest.approx(1 - before**3, abs=0.25)


@pytest.mark.parametrize(("diameter", "hu"), [(9, 30), (18, 30), (18, -550)])
@pytest.mark.parametrize("remains", [False, True])
def test_a_vanished_nodule_is_not_the_vessel_at_its_place(backend, diameter, hu, remains):
    nodule = ball(diameter), hu
    prior, today = scanned(nodule, VESSELS), scanned(*[nodule] * remains, VESSELS, slices=3, seed=1)
    old = SimpleNamespace(history=[SimpleNamespace(long_mm=diameter, center_mm=HERE)], expected_mm=HERE + 0.6)
    assert is_still_there(faint(diameter), old, prior, today, backend) == remains


@pytest.mark.parametrize("was", [False, True])
def test_a_new_nodule_is_not_the_vessel_that_was_at_its_place(was):
    nodule, vessel = (ball(7), 30), (tube(2, np.array([1, 0.3, 0.2])), 40)
    today, prior = NoduleView(scanned(nodule, vessel), outline(7)), scanned(*[nodule] * was, vessel, seed=1)
    assert was_there(faint(7), SimpleNamespace(long_mm=7, mean_mm=7), today, prior, HERE) == was
