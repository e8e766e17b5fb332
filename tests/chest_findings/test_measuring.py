import io

import numpy as np
import pytest
from PIL import Image as Bitmap
from scipy import ndimage

from lungscreen import Volume
from lungscreen.anatomy.organs import Organ
from lungscreen.anatomy.sides import LEFT
from lungscreen.chest_findings.agatston import lesion_at
from lungscreen.chest_findings.measuring import add_chest_findings
from lungscreen.chest_findings.picture import LOW, draw_emphysema
from lungscreen.chest_findings.reading import statements
from lungscreen.imaging.resampling import resample_labels
from lungscreen.imaging.volume import Image
from lungscreen.nodules.imagery import Region
from lungscreen.records import Result, Technique

THICK = "Lung-Dx-A0126-thick"
THIN = "Lung-Dx-A0126-thin"
EMPHYSEMATOUS = "QIN-LSC-0009"


def changed(volume, hu):
    return Volume.from_array(hu, volume.spacing_mm, volume.origin_mm)


def noisy(volume, grain_pixels):
    noise = np.random.default_rng(0).standard_normal(volume.hu.shape, np.float32)
    noise = ndimage.gaussian_filter(noise, (0, grain_pixels, grain_pixels))
    return changed(volume, volume.hu + noise * (60 / noise.std()))


def with_holes(chest):
    """Blocks of air 15 mm wide through the left lung, and their share of both lungs in per cent."""
    volume = chest.volume
    sides = resample_labels(chest.region.sides, volume.grid) * (volume.hu < -500)
    z, y, x = np.indices(volume.hu.shape, sparse=True)
    holes = sides == LEFT
    for index, step in zip((x, y, z), volume.spacing_mm, strict=True):
        holes &= index * step % 25 < 15
    return changed(volume, np.where(holes, -1000, volume.hu)), 100 * holes.sum() / np.count_nonzero(sides)


def test_a_sharp_thin_series_and_a_soft_thick_one_agree(measured):
    thin, thick = (measured(name).result.chest_findings for name in (THIN, THICK))
    assert thin[0].value == pytest.approx(thick[0].value, abs=2)
    assert thin[0].perc15_hu == pytest.approx(thick[0].perc15_hu, abs=8)
    assert measured(THIN).result.technique.noise_hu > 80 > 10 > measured(THICK).result.technique.noise_hu
    [sharp], [soft] = thin[1].lesions, thick[1].lesions
    assert sharp.center_mm == pytest.approx(soft.center_mm, abs=5)
    assert sharp.agatston == pytest.approx(soft.agatston, rel=0.35)


@pytest.mark.parametrize("grain_pixels", [0, 1])
@pytest.mark.parametrize(("name", "grade"), [(THICK, "none"), (EMPHYSEMATOUS, "moderate")])
def test_added_noise_is_measured_and_hardly_moves_the_score(measured, name, grade, grain_pixels):
    chest = measured(name)
    result = chest.with_pixels(noisy(chest.volume, grain_pixels))
    assert result.technique.noise_hu == pytest.approx(60, rel=0.12)
    assert result.chest_findings[0].value == pytest.approx(chest.result.chest_findings[0].value, abs=2)
    assert result.chest_findings[0].grade == grade


def test_holes_are_measured_in_their_own_lobes_and_drawn_on_their_side(measured):
    chest = measured(THICK)
    volume, percent = with_holes(chest)
    finding = chest.with_pixels(volume).chest_findings[0]
    assert 0.6 * percent < finding.value < percent
    assert {lobe for lobe, density in finding.lobes.items() if density.grade != "none"} == {"LUL", "LLL"}
    assert chest.with_pixels(noisy(volume, 0)).chest_findings[0].value == pytest.approx(finding.value, abs=2)

    picture = np.asarray(Bitmap.open(io.BytesIO(draw_emphysema(finding, Region(volume, chest.region.sides)))))
    columns = (picture == LOW).all(axis=2).sum(axis=0)
    assert columns[:150].sum() < 50 and columns[220:350].sum() > 500


def test_airways_do_not_count(measured):
    chest = measured(THICK)
    everywhere = Image(np.where(chest.organs.values == LEFT, Organ.AIRWAY, chest.organs.values), chest.organs.grid)
    result = add_chest_findings(Result(study_uid="1"), with_holes(chest)[0], everywhere, chest.lobes)
    assert result.chest_findings[0].value < 0.5


def test_incomplete_lungs_have_no_score(measured):
    chest = measured(THICK)
    result = chest.with_pixels(chest.volume, unseen_lung=["the apex of the left lung is outside the scan"])
    assert (result.chest_findings[0].value, statements(result)[0].text) == (None, "not assessed")


def test_without_a_heart_there_is_emphysema_and_no_calcium(measured):
    chest = measured(EMPHYSEMATOUS)
    organs = Image(np.where(chest.organs.values == Organ.HEART, Organ.BODY, chest.organs.values), chest.organs.grid)
    result = add_chest_findings(Result(study_uid="1"), chest.volume, organs, chest.lobes)
    emphysema, calcium = result.chest_findings
    assert emphysema.value == pytest.approx(chest.result.chest_findings[0].value, abs=2)
    assert (result.technique.contrast_seen, calcium.not_measured) == (None, "the heart was not found")


def test_contrast_by_the_aorta_or_by_the_header_rules_out_a_calcium_score(measured):
    plain = measured(THICK)
    stated = plain.with_pixels(plain.volume, technique=Technique(contrast=True))
    for result, seen in ((measured(EMPHYSEMATOUS).result, True), (stated, False)):
        assert result.technique.contrast_seen is seen
        assert (result.chest_findings[1].lesions, result.chest_findings[1].smoothing_mm) == ([], None)


@pytest.mark.parametrize("name", [THIN, THICK])
def test_a_proposal_is_not_a_finding_and_a_click_gives_the_same_lesion(measured, name):
    chest = measured(name)
    calcium = chest.result.chest_findings[1]
    assert (calcium.value, calcium.grade, statements(chest.result)[1].text) == (None, None, "not assessed")
    clicked = lesion_at(chest.volume, calcium.lesions[0].center_mm, calcium.smoothing_mm)
    assert clicked.changed(number=1, source="proposed") == calcium.lesions[0]
