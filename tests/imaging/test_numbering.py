"""Image numbers, and the stored scan that the viewer reads."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungscreen.guidelines.policy import Policy
from lungscreen.imaging.dicom.numbering import Numbering
from lungscreen.imaging.slice_file import SliceFile, write_slices
from lungscreen.imaging.studies import only_study
from lungscreen.nodules.imagery import NUMBERING_FILE, load_imagery, save_region, save_views
from lungscreen.review.editing import apply_edit
from lungscreen.review.edits import Add
from tests.imaging.test_dicom_geometry import _enhanced
from tests.support.scans import save, small_series, small_volume

LEVELS = [tuple(small_volume().grid.to_mm([level, 5, 5])) for level in range(8)]


def numbering_of(datasets, folder):
    return Numbering.of(only_study(save(datasets, folder)).series[0])


def test_the_number_is_the_files_own_whatever_the_order(tmp_path):
    series = small_series(SeriesNumber=302)
    for level, dataset in enumerate(series):
        dataset.InstanceNumber = None if level == 1 else 140 - 2 * level
    numbering = numbering_of(series[::-1], tmp_path)
    assert numbering.series_number == 302
    assert [numbering.image_number(point) for point in LEVELS] == [140, None, 136, 134, 132, 130, 128, 126]
    assert numbering.image_number((0, 0, 1000)) == 126


def test_a_multi_frame_file_numbers_its_frames(tmp_path):
    order = [7, 2, 0, 1, 3, 6, 5, 4]
    numbering = numbering_of([_enhanced(order)], tmp_path)
    assert [numbering.image_number(LEVELS[level]) for level in order] == list(range(1, 9))


def test_a_tilted_slice_keeps_its_number_from_front_to_back(tmp_path):
    down = np.array([0, np.cos(0.4), np.sin(0.4)])
    series = small_series(ImageOrientationPatient=[1, 0, 0, *down.round(6)])
    numbering = numbering_of(series, tmp_path)
    assert {numbering.image_number(tuple(series[3].ImagePositionPatient + mm * down)) for mm in (0, 9, 90)} == {4}


def test_found_and_added_nodules_are_numbered_and_an_older_folder_opens_without(
    phantom, phantom_draft, backend, tmp_path
):
    result, imagery = phantom_draft
    save_region(imagery.region, tmp_path)
    save_views(imagery.views.items(), tmp_path)
    add = Add(action="add", center_mm=result.nodules[0].center_mm)
    without = result.changed(nodules=result.nodules[1:])

    def added():
        return apply_edit(without, load_imagery(tmp_path, without), add, backend, None, Policy())[0].nodules[-1]

    for nodule in [*result.nodules, added()]:
        level = phantom.grid.nearest_voxel(nodule.long_axis_mm[0])[0]
        assert (nodule.series_number, nodule.image_number) == (1, level + 1)
    (tmp_path / NUMBERING_FILE).unlink()
    assert added().image_number is None


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "scan"
    write_slices(small_volume(), path)
    return path.read_bytes()


@given(st.integers(0, 10), st.integers(1, 10))
def test_any_slab_of_a_stored_scan_is_the_scans_own(stored, start, count):
    scan = SliceFile(lambda at, length: stored[at : at + length])
    assert scan.grid == small_volume().grid
    assert scan.slab(start, count) == small_volume().hu[start : start + count].tobytes()
