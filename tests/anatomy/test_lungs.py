import numpy as np
import pytest

from lungscreen import RefusedError, Volume, screen, segment_lungs
from lungscreen.anatomy.chest import Chest, load_chest
from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.phantom import Ball, add_balls, chest_phantom
from lungscreen.imaging.studies import only_study
from lungscreen.inference.backend import open_backend
from tests.support.scans import marked_nodules

BACKEND = open_backend()


def chest_of(volume):
    return Chest.of(volume, BACKEND)


def part(volume, z=slice(None), y=slice(None), x=slice(None)):
    box = tuple(slice(*axis.indices(size)[:2]) for axis, size in zip((z, y, x), volume.hu.shape, strict=True))
    return Volume(volume.hu[box].copy(), volume.grid.cropped(box))


def test_real_lungs_are_whole_and_hold_their_nodules(data, real_volumes):
    for name, volume in real_volumes.items():
        lungs = segment_lungs(volume)
        assert 3000 < lungs.sum() * volume.grid.voxel_mm3 / 1000 < 6500
        assert all(lungs[volume.grid.nearest_voxel(center)] for center, _, _ in marked_nodules(data, name))
        assert chest_of(volume).lungs.unseen == ()


def test_a_nodule_on_the_pleura_is_inside_and_the_trachea_is_not(phantom):
    volume = add_balls(phantom, [Ball((130, 4, -15), 18)])
    lungs = segment_lungs(volume)
    assert lungs[volume.grid.nearest_voxel((130, 4, -15))]
    assert not lungs[volume.grid.nearest_voxel((0, -4, 110))]


@pytest.mark.parametrize(
    ("cut", "named"),
    [
        ({"z": slice(0, 100)}, "apex of the right"),
        ({"z": slice(62, None)}, "base of the left"),
        ({"x": slice(0, 390)}, "edge of the left"),
    ],
)
def test_lung_outside_the_scan_is_named(real_volumes, cut, named):
    assert any(named in words for words in chest_of(part(real_volumes["0001"], **cut)).lungs.unseen)


def test_lung_outside_a_round_field_of_view_is_named(real_volumes):
    volume, (y, x) = real_volumes["0001"], np.ogrid[:512, :512]
    padded = np.where((y - 256) ** 2 + (x - 256) ** 2 > 165**2, np.int16(-1024), volume.hu)
    assert "edge of the right lung" in chest_of(Volume(padded, volume.grid)).lungs.unseen[0]


def test_a_sliver_outside_the_scan_is_let_pass(real_volumes):
    volume = real_volumes["0001"]
    levels = np.flatnonzero(segment_lungs(volume).any(axis=(1, 2)))
    assert chest_of(part(volume, slice(levels[0] + 1, levels[-1]))).lungs.unseen == ()


def test_a_cut_scan_is_category_0_unless_a_nodule_is_4a_or_worse(tmp_path, phantom, real_volumes):
    low = screen(write_series(part(phantom, slice(0, 85)), tmp_path / "low", "low"))
    assert (low.lung_rads.category, len(low.unseen_lung)) == ("0", 2)
    suspicious = screen(write_series(part(real_volumes["0001"], slice(62, None)), tmp_path / "high", "high"))
    assert suspicious.lung_rads.category == "4B" and suspicious.lung_rads.incomplete and suspicious.unseen_lung


def test_one_airless_lung_is_never_a_complete_exam(phantom):
    hu = phantom.hu.copy()
    hu[:, :, 165:][segment_lungs(phantom)[:, :, 165:]] = 30
    assert "left lung is absent" in chest_of(Volume(hu, phantom.grid)).lungs.unseen[0]


@pytest.mark.parametrize("gas_mm", [0, 45, 90], ids=["solid", "sinus", "stomach"])
def test_no_lungs_in_view_is_an_error_not_a_negative(tmp_path, gas_mm):
    air = Volume.from_array(np.full((80, 110, 110), -1000), 2.0, (-110, -110, -80))
    head = add_balls(air, [Ball((0, 0, 0), 180, 700), Ball((0, 0, 0), 168), Ball((0, -20, 0), gas_mm or 1, -1000)])
    with pytest.raises(RefusedError, match="no lungs"):
        screen(write_series(head, tmp_path, "head"))


def test_the_series_with_whole_lungs_beats_a_thinner_one_without(tmp_path, phantom):
    write_series(part(phantom, slice(0, 105)), tmp_path / "cut", "cut", StudyInstanceUID="1.2.3", SliceThickness=1)
    write_series(phantom, tmp_path / "whole", "whole", StudyInstanceUID="1.2.3", SliceThickness=3)
    result = screen(tmp_path)
    assert (result.technique.thickness_mm, result.unseen_lung) == (3, [])
    assert [series.reason for series in result.passed_over] == ["it does not show the whole lungs"]


def test_slices_too_far_apart_are_refused(tmp_path):
    with pytest.raises(RefusedError, match=r"8\.0 mm apart"):
        screen(write_series(chest_phantom(spacing_mm=(2, 2, 8)), tmp_path, "thick"))


def test_thin_slices_are_refused_only_when_nodules_could_hide_between_them(tmp_path):
    with pytest.raises(RefusedError, match=r"gaps between the slices: 1 mm every 5\.0 mm"):
        screen(write_series(chest_phantom(spacing_mm=(2, 2, 5)), tmp_path / "sparse", "sparse", SliceThickness=1))
    dense = write_series(chest_phantom(spacing_mm=(3, 3, 1)), tmp_path / "dense", "dense")
    assert load_chest(only_study(dense), BACKEND).technique.thickness_mm == 1
