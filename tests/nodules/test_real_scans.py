"""The two whole scans, whose patients no model has seen."""

import numpy as np
import pytest

from lungscreen import InputError, Volume, assess_nodule, find_nodules, screen
from lungscreen.imaging.dicom.writing import ct_slices
from lungscreen.training.cubes import load_cubes, read_nodule_table
from tests.support.scans import marked_nodules, nearest, save


@pytest.mark.parametrize(("name", "sides"), [("0001", ["left"]), ("0003", ["left", "left", "right"])])
def test_4b_with_every_four_reader_nodule_in_its_lung_at_its_size(data, real_drafts, name, sides):
    result = real_drafts[name][0]
    agreed = [(center, size) for center, size, readers in marked_nodules(data, name) if readers == 4]
    found = [nearest(result.nodules, center, size / 2) for center, size in agreed]
    assert result.lung_rads.category == "4B"
    assert [nodule.side for nodule in found] == sides
    assert [nodule.mean_mm for nodule in found] == pytest.approx([size for _, size in agreed], rel=0.2)
    assert len(result.nodules) - len(found) <= 3
    assert result.risk.missing[:2] == ["age", "sex"]


@pytest.mark.parametrize("name", ["0028", "0293", "0306"])
def test_a_nodule_free_scan_is_no_positive_screen(data, name):
    assert screen(data / "volumes" / f"LIDC-IDRI-{name}.nii.gz").lung_rads.category in ("1", "2")


def test_prone_and_feet_first_give_the_same_nodules_sides_and_lobes(tmp_path, real_volumes, real_drafts):
    volume = real_volumes["0003"]
    series = list(ct_slices(volume, "prone", ImageOrientationPatient=[-1, 0, 0, 0, -1, 0]))
    for level, dataset in enumerate(series):
        dataset.PixelData = volume.hu[level, ::-1, ::-1].tobytes()
        dataset.ImagePositionPatient = volume.grid.to_mm([level, 511, 511]).round(5).tolist()
    turned, upright = screen(save(series[::-1], tmp_path)), real_drafts["0003"][0]
    assert [(n.side, n.lobe, n.mean_mm) for n in turned.nodules] == [
        (n.side, n.lobe, n.mean_mm) for n in upright.nodules
    ]


def test_the_python_interface_on_a_scan(data, real_volumes, real_drafts):
    volume, drafted = real_volumes["0001"], real_drafts["0001"][0].nodules[0]
    found = find_nodules(volume, min_score=0.0)
    assert len(found) > len(real_drafts["0001"][0].nodules)
    assert [nodule.score for nodule in found] == sorted((nodule.score for nodule in found), reverse=True)
    nodule = assess_nodule(volume, found[0].center_mm)
    assert (nodule.lobe, nodule.type, nodule.category) == ("LLL", "solid", "4B")
    assert nodule.mean_mm == pytest.approx(drafted.mean_mm, abs=1)
    assert nodule.mask.shape == volume.hu.shape
    assert nodule.mask.sum() * volume.grid.voxel_mm3 == pytest.approx(nodule.volume_mm3, rel=0.1)
    assert nodule.suspicion > 0.8 and nodule.sccnn.spiculation > 0.5


def test_ratings_from_a_scans_own_voxels_are_those_from_the_cubes_that_models_learn_from(data, real_volumes):
    table = read_nodule_table(data).query("fold == 'scans' and readers == 4")
    with np.load(data / "lidc_nodules" / "fold_scans.npz") as fold:
        cubes = fold["image"] * (1324 / 255) - 1024
    apart = []
    for row in table.itertuples():
        native = assess_nodule(real_volumes[row.patient_id[-4:]], (row.x_mm, row.y_mm, row.z_mm))
        cube = assess_nodule(Volume.from_array(cubes[row.row], (1, 1, 1)), (20, 20, 20))
        pairs = zip([*native.hsnet, *native.sccnn], [*cube.hsnet, *cube.sccnn], strict=True)
        apart.append([one - other for (_, one), (_, other) in pairs])
    assert np.abs(apart).mean() < 0.03 and np.abs(apart).max() < 0.15


def test_no_unseen_nodule_of_25_mm_is_missed_however_irregular(data):
    cubes = load_cubes(data, (3,))
    cubes = cubes.where((cubes.table["readers"] >= 3) & (cubes.table["long_mm"] + cubes.table["short_mm"] >= 50))
    assert "LIDC-IDRI-0910-1-1" in set(cubes.table["nodule_id"])  # 28 mm of patchy ground glass, whose heat is faint
    for row in range(len(cubes)):
        assert nearest(find_nodules(cubes.volume(row), lungs=np.ones((40, 40, 40), bool)), (0, 0, 0), 12)


def test_the_python_interface_on_a_cube(data):
    with np.load(data / "lidc_nodules" / "fold_scans.npz") as fold:
        volume, truth = Volume.from_array(fold["image"][4] * (1324 / 255) - 1024, (1, 1, 1)), fold["mask"][4] >= 128
    assert nearest(find_nodules(volume, lungs=np.ones(truth.shape, bool)), (20, 20, 20), 2)
    nodule = assess_nodule(volume, (20, 20, 20))
    assert (nodule.lobe, nodule.ct2rep.location, nodule.type) == (None, None, "solid")
    assert 2 * (nodule.mask & truth).sum() / (nodule.mask.sum() + truth.sum()) > 0.85
    with pytest.raises(InputError, match="outside the volume"):
        assess_nodule(volume, (20, 20, 90))
