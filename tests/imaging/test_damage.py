"""Damaged pixels are named, and never give a negative exam."""

import numpy as np
import pytest

from lungscreen import RefusedError, Volume, screen
from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.inspection import Inspection
from lungscreen.imaging.phantom import Ball, add_balls, chest_phantom
from lungscreen.imaging.volume import Grid, Image
from tests.support.formats import ball
from tests.support.scans import small_chest

LUNGS = Image(np.ones((45, 40, 80), np.uint8), Grid((45, 40, 80), (2, 2, 2), (-79, -39, -44)))
SLAB = np.s_[40:46]  # from z = -10.4 to -2.4 mm


def noise(low, high):
    return lambda part: np.random.default_rng(0).integers(low, high, part.shape)


def spoilt(volume, where, how):
    hu = volume.hu.copy()
    hu[where] = how(hu[where]) if callable(how) else how
    return Volume.from_array(hu, volume.spacing_mm, volume.origin_mm)


@pytest.mark.parametrize(
    ("where", "how", "named"),
    [
        (SLAB, 0, "blank"),
        (SLAB, -1024, "blank"),
        (SLAB, noise(-1024, 3000), "noise"),
        (SLAB, noise(-900, -800), "noise"),
        (SLAB, lambda part: part + 1024, "not in Hounsfield units"),
        (SLAB, lambda part: part - 500, "not in Hounsfield units"),
        (SLAB, lambda part: part + 55, "out of keeping"),
        (SLAB, lambda part: np.roll(part, 20, axis=2), "out of keeping"),
        (np.s_[39:46], lambda part: part[0], "repeated"),
        (np.s_[39:47], lambda part: np.linspace(part[0], part[-1], 8).round(), "filled in"),
        (np.s_[40:46, :50], -1024, "partly blank"),
        (np.s_[40:46, 40:62, 30:52], 0, "partly blank"),
        (np.s_[40:46, 15:85, 5:75], noise(-1024, 3000), "partly noise"),
    ],
)
def test_damage_is_named_with_its_place(where, how, named):
    unseen = Inspection(spoilt(small_chest(), where, how)).with_lungs(LUNGS).unseen
    assert any(f"from z = -10.4 to -2.4 mm are {named}" in words for words in unseen), unseen


def test_damage_clear_of_the_lungs_is_only_noted():
    soundness = Inspection(spoilt(small_chest(), np.s_[:3], 0)).with_lungs(LUNGS)
    assert soundness.unseen == ()
    assert soundness.doubts == ("Clear of the lungs, the slices from z = -74.4 to -71.2 mm are blank.",)


@pytest.mark.parametrize(
    "how",
    [lambda hu: hu + 300, lambda hu: hu + 1024, lambda hu: hu - 300, lambda hu: hu // 2, lambda hu: (hu + 1024) // 6],
)
def test_values_that_are_not_hounsfield_units_are_refused(how):
    with pytest.raises(RefusedError, match="not Hounsfield units"):
        Inspection(spoilt(small_chest(), np.s_[:], how))


def test_even_masses_airways_resampled_slices_and_drawings_are_no_damage():
    chest = small_chest()
    doubled = Volume.from_array(chest.hu.repeat(2, axis=0), (1.3, 1.3, 0.8), chest.origin_mm)
    for volume in (
        add_balls(chest, [Ball((-45, 0, 0), 50, hu=0), Ball((45, 0, 0), 22, hu=-870)]),
        spoilt(chest, np.s_[70:76, :50, 73:81], -1000),
        doubled,
        chest_phantom(spacing_mm=(2, 2, 4), noise_hu=0),
    ):
        assert Inspection(volume).with_lungs(LUNGS).unseen == ()


@pytest.mark.parametrize(("where", "category"), [(np.s_[29:42], "0"), (np.s_[55:58], "4A")])
def test_damage_gives_category_0_unless_a_suspicious_nodule_lies_elsewhere(tmp_path, where, category):
    result = screen(write_series(spoilt(small_chest(), where, 0), tmp_path, "blank"))
    assert result.lung_rads.category == category
    assert result.lung_rads.incomplete and "are blank" in result.unseen_lung[0]


@pytest.mark.parametrize(("z", "mm", "dropped"), [(-6, 8, True), (2, 6, True), (3, 24, False), (14, 6, False)])
def test_a_finding_in_damage_or_a_small_one_at_its_edge_is_an_artefact(z, mm, dropped):
    soundness = Inspection(spoilt(small_chest(), SLAB, 0)).with_lungs(LUNGS)
    grid = Grid.around((-45, 0, z), 30)
    assert soundness.is_artefact(Image(ball(grid, grid.center_mm, mm / 2), grid)) == dropped


def test_a_sound_series_beats_a_thinner_damaged_one(tmp_path):
    study = {"StudyInstanceUID": "1.2.3"}
    write_series(spoilt(small_chest(), SLAB, 0), tmp_path / "thin", "thin", **study)
    write_series(small_chest(), tmp_path / "thick", "thick", SliceThickness=3, **study)
    result = screen(tmp_path)
    assert (result.technique.thickness_mm, result.unseen_lung) == (3, [])
    assert "are blank" in result.passed_over[0].reason
