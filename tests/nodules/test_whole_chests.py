"""Real chests with the faults that rules could not survive. The shipped models learnt from these series, so those tests
keep faults mended and measure nothing; the changed copies of scans 0001 and 0003 are unseen."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from lungscreen import Volume, find_nodules, read_volume, screen, segment_lungs
from lungscreen.anatomy.airless import airless_parts
from lungscreen.anatomy.chest import Chest
from lungscreen.anatomy.lobes import Lobes
from lungscreen.imaging.dicom.structure_set import StructureSet
from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.phantom import Ball, add_balls
from lungscreen.imaging.studies import only_study
from lungscreen.pipeline.stages import Options, analyse
from lungscreen.training.evaluation.exams import LOBE_POINTS
from tests.support.scans import free_places, nearest

SERIES = [
    *("NLST-101287", "CPTAC-C3N-00247", "LCTSC-S1-101", "Lung-Dx-A0001", "Lung-Dx-A0126-thin", "LungCT-R168"),
    *("LIDC-IDRI-0004", "QIN-LSC-0009", "QIN-LSC-0014", "QIN-LSC-0064", "QIN-LUNG-01-0007", "QIN-LUNG-01-0013"),
]
NODULE_OF_0003 = (-46.95, -29.89, -169.78)


@pytest.fixture(scope="module")
def lungs_of(real_volumes):
    return cache(lambda name: segment_lungs(real_volumes[name]))


def distances(volume, point):
    z, y, x = np.ix_(*(np.arange(size, dtype=np.float32) for size in volume.hu.shape))
    (k, j, i), (dx, dy, dz) = volume.grid.to_index(point).astype(np.float32), volume.spacing_mm
    return np.sqrt(((z - k) * dz) ** 2 + ((y - j) * dy) ** 2 + ((x - i) * dx) ** 2)


def summary(result):
    return (
        result.lung_rads.category,
        result.unseen_lung,
        [(n.lobe, n.category) for n in result.nodules if n.mean_mm >= 8],
    )


@pytest.mark.parametrize("name", SERIES)
def test_tumours_are_reported_plain_anatomy_is_not_and_the_lungs_are_whole(data, backend, name):
    result, imagery = analyse(only_study(data / "series" / name / "images.zip"), Options(), backend)
    assert result.unseen_lung == []
    for row in pd.read_csv(data / "series" / "findings.csv").query("series == @name").itertuples():
        found = nearest(result.nodules, (row.x_mm, row.y_mm, row.z_mm), max(row.about_mm / 2, 4))
        if row.kind == "tumour":
            assert found.category in ("4A", "4B") and not found.outside_lung
            assert found.mean_mm == pytest.approx(row.about_mm, rel=0.3)
        else:
            assert found is None, row.what
    assert name != "LIDC-IDRI-0004" or result.lung_rads.category in ("1", "2")

    lobes = Lobes.of(imagery.region.sides, imagery.region.windowed, backend)
    points = pd.read_csv(LOBE_POINTS).query("series == @name")
    called = [lobes.place(point).lobe for point in points[["x_mm", "y_mm", "z_mm"]].to_numpy(float)]
    assert (points["lobe"] != called).sum() <= 1


def test_the_lungs_agree_with_a_radiotherapy_plans_contours(data):
    folder = data / "series" / "LCTSC-S1-101"
    volume, contours = read_volume(folder / "images.zip"), StructureSet(folder / "contours.dcm")
    drawn, ours = contours.mask("Lung_R", volume.grid) | contours.mask("Lung_L", volume.grid), segment_lungs(volume)
    assert 2 * (drawn & ours).sum() / (drawn.sum() + ours.sum()) > 0.97


def test_a_tracheostomy_changes_nothing(tmp_path, real_volumes, real_drafts, backend):
    volume = real_volumes["0003"]
    organs = Chest.of(volume, backend).lungs.anatomy.organs
    airway = organs.grid.to_mm(np.argwhere(organs.values == 3))
    x, y, z = airway[int(0.9 * len(airway))]
    k, j, i = volume.grid.nearest_voxel((x, y, z))
    hu = volume.hu.copy()
    hu[k - 2 : k + 3, :j, i - 6 : i + 7] = -1000
    result = screen(write_series(Volume(hu, volume.grid), tmp_path, "stoma"))
    assert summary(result) == summary(real_drafts["0003"][0])


def test_a_nodule_in_dense_lung_is_found_as_before(tmp_path, real_volumes, real_drafts, lungs_of):
    volume = real_volumes["0003"]
    hazy = (distances(volume, NODULE_OF_0003) < 45) & lungs_of("0003") & (volume.hu < 0)
    result = screen(write_series(Volume(np.where(hazy, volume.hu // 2, volume.hu), volume.grid), tmp_path, "dense"))
    assert summary(result) == summary(real_drafts["0003"][0])


def test_a_mass_of_97_mm_on_the_diaphragm_and_wall_is_in_the_lung_and_4b(tmp_path, real_volumes, lungs_of):
    volume, lungs = real_volumes["0001"], lungs_of("0001")
    right = volume.grid.to_mm(np.argwhere(lungs[::2, ::4, :220:4]) * (2, 4, 4))
    center = np.quantile(right, 0.5, axis=0) + (-20, 35, -55)
    inside = (distances(volume, center) < 48.5) & lungs
    filled = ndimage.binary_dilation(inside) & (volume.hu < 30)
    diseased = Volume(
        np.where(filled, np.random.default_rng(0).normal(35, 15, filled.shape), volume.hu).astype(np.int16), volume.grid
    )
    assert segment_lungs(diseased)[inside].mean() > 0.8
    mass = nearest(screen(write_series(diseased, tmp_path, "mass")).nodules, center, 35)
    assert mass.category == "4B" and mass.side == "right" and 60 < mass.long_mm < 120


def test_cavities_and_faint_ground_glass_are_found(real_volumes, lungs_of):
    volume = real_volumes["0001"]
    places = free_places(volume, lungs_of("0001"), 6, apart=45)
    walls = [Ball(place, diameter) for place, diameter in zip(places, (14, 22, 36), strict=False)]
    hollows = [Ball(wall.center_mm, wall.diameter_mm - 7, -980) for wall in walls]
    hu = add_balls(volume, walls + hollows).hu
    for place, diameter in zip(places[3:], (9, 14, 22), strict=True):
        haze = np.clip(0.5 + (diameter / 2 - distances(volume, place)) / 3, 0, 1)
        hu = hu - 0.25 * haze * np.minimum(hu, 0)
    found = find_nodules(Volume.from_array(hu, volume.spacing_mm, volume.origin_mm))
    assert all(nearest(found, place, 5) for place in places)


def test_the_faint_ground_glass_of_scan_0002_is_found(data):
    assert nearest(screen(data / "volumes" / "LIDC-IDRI-0002.nii.gz").nodules, (60.19, 72.26, -102.72), 10)


def test_a_lung_half_full_of_fluid_is_never_a_complete_exam(real_volumes, lungs_of, backend):
    volume = real_volumes["0001"]
    fluid = ndimage.binary_dilation(lungs_of("0001")) & (volume.hu < 10)
    fluid[:, :330] = fluid[:, :, 256:] = False
    lungs = Chest.of(Volume(np.where(fluid, np.int16(10), volume.hu), volume.grid), backend).lungs
    assert lungs.unseen == () and "of the right lung is airless" in next(airless_parts(lungs.anatomy, []))


class Blind:
    def detect(self, field):
        return []

    def versions(self):
        return {}


def test_a_mass_that_the_detector_misses_is_never_category_1(data, backend):
    result, _ = analyse(only_study(data / "series" / "LungCT-R168" / "images.zip"), Options(detector=Blind()), backend)
    assert result.nodules == [] and result.lung_rads.category == "0"
    assert "is airless: a mass, consolidation or fluid" in result.unseen_lung[0]
