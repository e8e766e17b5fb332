import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungscreen import Volume, assess_nodule, screen, segment_lungs
from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.phantom import DEMO_NODULES, Ball, add_balls
from lungscreen.imaging.volume import Grid, Image
from lungscreen.nodules.measuring import measure_axes
from tests.support.scans import free_places, nearest


def in_plain_lung(ball, slice_mm=1.0):
    grid = Grid.around((0.2, 0.1, 0.3), 1, 64).respaced((0.7, 0.7, slice_mm))
    volume = add_balls(Volume(np.full(grid.shape, -850, np.int16), grid), [ball])
    return Volume.from_array(
        volume.hu + np.random.default_rng(0).normal(0, 25, grid.shape), grid.spacing_mm, grid.origin_mm
    )


@given(st.floats(3, 15), st.floats(0.5, 1), st.floats(0, np.pi), st.floats(0.5, 1))
def test_the_axes_of_an_ellipse_are_measured_below_voxel_size(radius, ratio, angle, pixel_mm):
    grid = Grid.around((0.3, 0.1, 0), 1, 40).respaced((pixel_mm, pixel_mm, 40))
    x, y, _ = np.moveaxis(grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    reach = np.hypot(x * np.cos(angle) + y * np.sin(angle), (y * np.cos(angle) - x * np.sin(angle)) / ratio)
    axes = measure_axes(Image(np.clip(0.5 + (radius - reach) / 4, 0, 1), grid))
    assert (axes.long_mm, axes.short_mm) == pytest.approx((2 * radius, 2 * radius * ratio), abs=0.35)
    assert np.linalg.norm(np.subtract(*axes.long_axis)) == pytest.approx(axes.long_mm, abs=0.03)


def test_the_phantoms_nodules_are_found_and_nothing_else(phantom_draft):
    result = phantom_draft[0]
    found = [nearest(result.nodules, ball.center_mm, 1) for ball in DEMO_NODULES]
    assert len(result.nodules) == 3
    assert [nodule.mean_mm for nodule in found] == pytest.approx(
        [ball.diameter_mm for ball in DEMO_NODULES], abs=1, rel=0.1
    )
    assert [(n.type, n.lobe, n.category) for n in found] == [
        ("solid", "RUL", "4A"),
        ("part_solid", "LLL", "3"),
        ("solid", "RLL", "2"),
    ]
    assert (result.lung_rads.category, str(result.lung_rads.follow_up_date)) == ("4A", "2024-05-29")


@pytest.mark.parametrize("diameter", [4, 7, 12, 25])
def test_a_solid_ball_keeps_its_size_from_thin_to_thick_slices(diameter):
    thin, thick = (assess_nodule(in_plain_lung(Ball((0, 0, 0), diameter), mm), (1, 0, 0)) for mm in (1.0, 2.5))
    assert thin.mean_mm == pytest.approx(diameter, abs=0.5, rel=0.06)
    assert thick.mean_mm == pytest.approx(thin.mean_mm, abs=0.5, rel=0.03)
    assert thin.volume_mm3 == pytest.approx(np.pi / 6 * diameter**3, rel=0.2)
    assert thin.type == thick.type == "solid"


@pytest.mark.parametrize(("diameter", "core"), [(12, 3.5), (16, 5.5), (18, 7), (22, 10)])
def test_a_solid_core_is_measured(diameter, core):
    nodule = assess_nodule(in_plain_lung(Ball((0, 0, 0), diameter, -580, core)), (0, 0, 0))
    assert (nodule.type, nodule.solid_mm) == ("part_solid", pytest.approx(core, abs=0.5))


def test_small_nodules_in_a_real_lung_are_reported_or_one_key_away(real_volumes, tmp_path):
    volume = real_volumes["0001"]
    places = free_places(volume, segment_lungs(volume), 12, apart=25)
    balls = [Ball(place, diameter) for place, diameter in zip(places, [3.5, 4, 5] * 4, strict=True)]
    result = screen(write_series(add_balls(volume, balls), tmp_path, "small"))
    assert all(nearest(result.nodules, ball.center_mm) for ball in balls if ball.diameter_mm >= 4)
    assert all(nearest(result.nodules + result.near_misses, ball.center_mm) for ball in balls)


@pytest.mark.parametrize(("diameter", "hu"), [(8, -600), (14, -600), (15, -450), (20, -400)])
def test_pure_ground_glass_is_non_solid(diameter, hu):
    nodule = assess_nodule(in_plain_lung(Ball((0, 0, 0), diameter, hu)), (0, 0, 0))
    assert (nodule.type, nodule.solid_mm, nodule.category) == ("non_solid", 0, "2")
    assert nodule.mean_hu == pytest.approx(hu, abs=30)


@pytest.mark.parametrize(("center", "diameter"), [((-75, 45, -160), 60), ((-80, 40, -150), 40), ((-92, 30, -150), 50)])
def test_a_mass_beyond_the_cube_is_found_once_measured_and_4b(tmp_path, real_volumes, center, diameter):
    result = screen(write_series(add_balls(real_volumes["0001"], [Ball(center, diameter)]), tmp_path, "mass"))
    [mass] = [nodule for nodule in result.nodules if nearest([nodule], center, diameter / 2)]
    assert (mass.mean_mm, mass.type, mass.category) == (pytest.approx(diameter, rel=0.15), "solid", "4B")
