import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from lungscreen import InputError, Volume
from lungscreen.chest_findings.agatston import lesion_at
from lungscreen.chest_findings.calcium import as_accepted, cac_drs
from lungscreen.chest_findings.slabs import slabs_of, smoothed
from lungscreen.records import CalciumLesion, ChestFinding

CLICK = (10.5, 10.5, 12.5)


def block(hu, side_mm=4, slice_mm=3.0, pixel_mm=0.5):
    """A square column, 6 mm high, in blood."""
    values = np.full((round(30 / slice_mm), *[round(50 / pixel_mm)] * 2), 40)
    across = slice(round(10 / pixel_mm), round((10 + side_mm) / pixel_mm))
    values[round(12 / slice_mm) : round(18 / slice_mm), across, across] = hu
    return Volume.from_array(values, (pixel_mm, pixel_mm, slice_mm))


@pytest.mark.parametrize(("hu", "weight"), [(130, 1), (199, 1), (200, 2), (299, 2), (300, 3), (399, 3), (400, 4)])
@pytest.mark.parametrize(("slice_mm", "pixel_mm"), [(3, 0.5), (1, 1), (1.5, 0.5), (0.6, 0.5)])
def test_a_lesion_scores_its_area_times_its_weight_on_any_grid(hu, weight, slice_mm, pixel_mm):
    lesion = lesion_at(block(hu, 4, slice_mm, pixel_mm), CLICK, 0)
    assert (lesion.agatston, lesion.volume_mm3, lesion.peak_hu) == (2 * 16 * weight, 96, hu)


def test_each_slab_has_its_own_weight_and_thick_ones_count_for_more():
    values = np.zeros((6, 30, 30))
    values[2:4, 10:13, 10:13] = 150
    values[3, 11, 11] = 450
    assert lesion_at(Volume.from_array(values, (1, 1, 5)), (11, 11, 10), 0).agatston == (9 + 9 * 4) * 5 / 3


@pytest.mark.parametrize(
    ("volume", "point", "cause"),
    [
        (block(129), CLICK, "no calcium"),
        (block(500, side_mm=0.5), CLICK, "no calcium"),
        (block(500), (30, 30, 12), "no calcium"),
        (block(500, side_mm=30), CLICK, "bone"),
        (block(500), (900, 0, 0), "outside"),
    ],
)
def test_a_click_on_what_is_no_plaque_says_why(volume, point, cause):
    with pytest.raises(InputError, match=cause):
        lesion_at(volume, point, 0)


def test_a_click_just_beside_a_lesion_finds_it():
    assert lesion_at(block(500), (8, 11, 12), 0) == lesion_at(block(500), CLICK, 0)


@pytest.mark.parametrize(
    ("scores", "band"), [([], "A0"), ([0.3], "A1"), ([99.4], "A1"), ([50, 49.5], "A2"), ([299], "A2"), ([300], "A3")]
)
def test_the_bands(scores, band):
    at = (0, 0, 0)
    lesions = [
        CalciumLesion(number=1, center_mm=at, box_mm=(at, at), agatston=score, volume_mm3=1, peak_hu=200)
        for score in scores
    ]
    assert cac_drs(as_accepted(ChestFinding(kind="coronary_calcium", lesions=lesions))) == band


@given(st.sampled_from([0.6, 1.0, 1.25, 2.5, 5.0]), st.integers(0, 20), st.integers(0, 8))
def test_slabs_hold_the_value_at_their_place_wherever_the_box_lies(slice_mm, z, x):
    k, _, i = np.indices((40, 4, 12))
    volume = Volume.from_array(10 * k + i, (0.7, 0.7, slice_mm), (5, -3, 100))
    slabs = slabs_of(volume, 3.0, (slice(z, z + 6), slice(1, 3), slice(x, 12)))
    places = volume.grid.to_index(slabs.grid.to_mm(np.argwhere(slabs.values > -1)))
    assert slabs.values.ravel() == pytest.approx(places @ (10, 0, 1), abs=1e-3)


@pytest.mark.parametrize("step", [1, 2, 3])
def test_smoothing_is_a_gaussian_in_millimetres(step):
    volume = Volume.from_array(np.random.default_rng(0).normal(0, 100, (2, 17, 23)), (0.5, 1.0, 5))
    slabs = slabs_of(volume, 5, (slice(0, 2), slice(0, 17), slice(0, 23)))
    expected = ndimage.gaussian_filter(slabs.values, (0, 1, 2), mode="nearest", truncate=2.5)
    assert smoothed(slabs, 1.0, step).values == pytest.approx(expected[:, ::step, ::step], abs=1e-2)
