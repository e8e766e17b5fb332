import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungscreen import Volume, assess_nodule, read_volume
from lungscreen.nodules.composition import interior_hu, measured_flags
from lungscreen.nodules.core import faint_core_mm, measure_core
from lungscreen.nodules.tissue import Tissue
from lungscreen.training.cubes import load_cubes
from tests.support.lesions import ball, outline, scanned, tube, wall

few = settings(max_examples=15)
directions = st.tuples(st.floats(-1, 1), st.floats(0.2, 1), st.floats(-1, 1)).map(np.array)
techniques = st.sampled_from([{"slices": 1}, {"slices": 3}, {"slices": 1, "sharp": True, "noise_hu": 80}])


def flags(diameter, *parts, contrast=False, **technique):
    return measured_flags(Tissue(scanned(*parts, **technique), outline(diameter)), contrast, calcification=1.0)


@few
@given(st.floats(12, 25), st.integers(-100, 100), techniques)
def test_the_interior_is_clear_of_the_rim(diameter, hu, technique):
    tissue = Tissue(scanned((ball(diameter), hu), **technique), outline(diameter))
    assert interior_hu(tissue) == pytest.approx(hu, abs=20)


@few
@given(st.floats(5, 20), st.integers(900, 1500), techniques, st.booleans())
def test_a_ball_of_calcium_is_flagged(diameter, hu, technique, contrast):
    assert flags(diameter, (ball(diameter), hu), contrast=contrast, **technique) == ["calc_complete"]


@settings(max_examples=40)
@given(st.floats(6, 20), st.integers(0, 200), techniques | st.just({"slices": 7}))
def test_soft_tissue_is_never_flagged_however_enhanced_sharpened_or_blurred(diameter, hu, technique):
    assert flags(diameter, (ball(diameter), hu), **technique) == []


@few
@given(st.floats(9, 20), st.floats(0.2, 0.5), st.floats(0, 1), st.sampled_from([-100, 1200]), techniques)
def test_partial_fat_or_calcium_is_not_flagged(diameter, part, off_center, hu, technique):
    center = (off_center * (1 - part) * diameter / 2, 0, 0)
    assert flags(diameter, (ball(diameter), 40), (ball(part * diameter, center), hu), **technique) == []


@few
@given(st.floats(2, 5), directions)
def test_an_enhanced_vessel_is_not_calcium(width, direction):
    assert flags(6, (tube(width, direction), 450), (ball(6), 450)) == []


@pytest.mark.parametrize(("glass", "hu"), [(False, 350), (True, 1200)], ids=["blood pool", "calcium in ground glass"])
def test_what_only_resembles_a_granuloma_is_not_flagged(glass, hu):
    assert flags(16, (ball(16), -550), (ball(6 if glass else 16), hu)) == []


def test_an_outline_of_only_the_calcium_in_a_mass_is_not_flagged():
    assert flags(6, (ball(24), 40), (ball(6), 1200)) == []


@pytest.mark.parametrize("diameter", [16, 30])
def test_a_pleural_lipoma_is_category_1_and_a_pleural_tumour_4b(diameter):
    lipoma, tumour = (
        assess_nodule(scanned((ball(diameter), hu), (wall(diameter / 4), 45)), (0, 0, 0)) for hu in (-95, 30)
    )
    assert (lipoma.measured_flags, lipoma.category) == (["fat"], "1")
    assert lipoma.interior_hu == pytest.approx(-95, abs=10)
    assert tumour.measured_flags == [] and tumour.category in ("4A", "4B")


def test_tissue_with_air_in_it_is_not_fat():
    air = np.kron(np.random.default_rng(0).random((40, 40, 40)) < 0.15, np.ones((2, 2, 2), bool))
    assert flags(22, (ball(22) & ~air, 35)) == []


@few
@given(st.floats(14, 22), st.floats(1.5, 3.5), directions, st.sampled_from([1, 3]))
def test_a_vessel_through_ground_glass_is_no_core(diameter, width, direction, slices):
    tissue = Tissue(scanned((ball(diameter), -600), (tube(width, direction), 40), slices=slices), outline(diameter))
    assert measure_core(tissue).mean_mm == faint_core_mm(tissue) == 0


@few
@given(st.floats(6, 10), st.floats(1.5, 3), directions)
def test_a_core_on_a_vessel_keeps_its_size(core, width, direction):
    scan = scanned((ball(20), -600), (tube(width, direction), 40), (ball(core), 30))
    assert measure_core(Tissue(scan, outline(20))).mean_mm == pytest.approx(core, abs=1.3)


@few
@given(st.floats(14, 24), st.floats(1, 4), st.sampled_from([0, 5]))
def test_chest_wall_in_the_outline_is_no_core(diameter, overlap, core):
    parts = (ball(diameter), -600), (ball(core, (-2, 0, 0)), 30), (wall(diameter / 2 - overlap), 60)
    assert measure_core(Tissue(scanned(*parts), outline(diameter))).mean_mm == pytest.approx(core, abs=0.7)


def test_ground_glass_on_the_ribs_of_a_real_scan_has_no_core(data):
    nodule = assess_nodule(read_volume(data / "volumes" / "LIDC-IDRI-0002.nii.gz"), (60.19, 72.26, -102.72))
    assert (nodule.type, nodule.core_mm, nodule.category) == ("non_solid", 0, "2")


@pytest.mark.parametrize(
    ("series", "point", "expected"),
    [("NLST-100026", (113, 56, -204), ["calc_complete"]), ("CPTAC-C3N-00247", (-83, -192, -195), [])],
    ids=["granuloma", "cancer on a sharp kernel"],
)
def test_real_scans_are_not_clipped(data, series, point, expected):
    volume = read_volume(data / "series" / series / "images.zip")
    box = volume.grid.box_of(volume.grid.around(point, 1, 90))
    nodule = assess_nodule(Volume(volume.hu[box], volume.grid.cropped(box)), point)
    assert nodule.measured_flags == expected and nodule.interior_hu > 20


def test_clipped_cubes_of_granulomas_are_flagged_and_their_lookalikes_are_not(data):
    cubes = load_cubes(data, (2,))

    def flagged(name):
        [row] = np.flatnonzero(cubes.table["nodule_id"] == f"LIDC-IDRI-{name}")
        return assess_nodule(cubes.volume(row), (0, 0, 0)).measured_flags

    assert flagged("0648-1-3") == ["calc_complete"]
    assert flagged("0576-1-3") == []  # four readers saw no calcium; the kernel is sharp
    assert flagged("0362-1-2") == []  # rated malignant, and evenly at -118 HU
