"""One test for each geometric fault."""

import copy
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset, uid

from lungscreen import RefusedError, Volume, read_volume
from lungscreen.imaging.orientation import align_to_lps
from lungscreen.imaging.studies import only_study
from tests.support.scans import same_volume, save, small_series, small_volume


@pytest.mark.parametrize("numbers", [[8, 1, 3, 2, 7, 5, 4, 6], [1] * 8, [None] * 8])
def test_slices_are_ordered_by_position_alone(tmp_path, numbers):
    series = small_series()
    for dataset, number in zip(series, numbers, strict=True):
        dataset.InstanceNumber = number
    assert same_volume(read_volume(save([series[i] for i in (3, 0, 7, 5, 1, 2, 6, 4)], tmp_path)), small_volume())


@pytest.mark.parametrize(("flip_x", "flip_y", "swap"), list(itertools.product([False, True], repeat=3)))
def test_head_or_feet_first_supine_or_prone_give_the_same_volume(tmp_path, flip_x, flip_y, swap):
    volume, series = small_volume(), small_series()
    for level, dataset in enumerate(series):
        pixels = volume.hu[level, :: -1 if flip_y else 1, :: -1 if flip_x else 1]
        across, down = [-1 if flip_x else 1, 0, 0], [0, -1 if flip_y else 1, 0]
        dataset.set_pixel_data(np.ascontiguousarray(pixels.T if swap else pixels), "MONOCHROME2", 16)
        dataset.ImageOrientationPatient = down + across if swap else across + down
        dataset.PixelSpacing = [0.7, 0.8] if swap else [0.8, 0.7]
        dataset.ImagePositionPatient = volume.grid.to_mm([level, 11 * flip_y, 9 * flip_x]).round(3).tolist()
    assert same_volume(read_volume(save(series, tmp_path)), volume)


@given(st.permutations([0, 1, 2]), st.tuples(*[st.sampled_from([-1, 1])] * 3), st.tuples(*[st.floats(0.3, 5)] * 3))
def test_any_order_of_axes_keeps_each_voxel_at_its_place(order, signs, steps):
    values, affine = np.arange(60).reshape(3, 4, 5), np.eye(4)
    affine[:3, :3], affine[:3, 3] = np.eye(3)[:, order] * signs * steps, (5, -7, 11)
    aligned = align_to_lps(values, affine, 0)
    for index in ((0, 0, 0), (2, 1, 4), (1, 3, 2)):
        assert aligned.values[aligned.grid.nearest_voxel((affine @ (*index, 1))[:3])] == values[index]


def test_exact_copies_are_dropped_even_under_a_new_uid(tmp_path):
    series = small_series()
    renamed = copy.deepcopy(series[4])
    renamed.SOPInstanceUID = uid.generate_uid()
    assert same_volume(read_volume(save([*series, series[2], renamed], tmp_path)), small_volume())


def test_two_different_slices_at_one_position_are_refused(tmp_path):
    series, other = small_series(), small_series()[3]
    other.PixelData = series[0].PixelData
    with pytest.raises(RefusedError, match=r"two different slices lie at one position, z = -92\.5"):
        read_volume(save([*series, other], tmp_path))


def test_of_two_acquisitions_the_first_is_used_and_the_rule_recorded(tmp_path):
    volume = small_volume()
    second = small_series(volume=Volume(volume.hu + 9, volume.grid), AcquisitionNumber=2)
    study = only_study(save([*second, *small_series(AcquisitionNumber=1)], tmp_path))
    assert same_volume(study.read(), volume)
    assert "number 1" in study.series[0].stack.notes[0]


@pytest.mark.parametrize(
    ("missing", "where"), [([3], "-95.0 and -90.0"), ([1], "-100.0 and -95.0"), ([5, 6], "-90.0 and -82.5")]
)
def test_a_gap_is_refused_and_named(tmp_path, missing, where):
    with pytest.raises(RefusedError, match=f"gap.*z = {where}"):
        read_volume(save([dataset for i, dataset in enumerate(small_series()) if i not in missing], tmp_path))


def _at_heights(heights):
    series = small_series()
    for dataset, z in zip(series, heights, strict=True):
        dataset.ImagePositionPatient = [-10, 20, z]
    return series


def test_mixed_steps_are_refused(tmp_path):
    with pytest.raises(RefusedError, match="uneven"):
        read_volume(save(_at_heights([0, 2.5, 5, 7.5, 10, 12.5, 13.75, 15]), tmp_path))


def test_rounded_positions_and_orientations_are_within_tolerance(tmp_path):
    series = _at_heights([round(0.625 * level, 1) for level in range(8)])
    for index, dataset in enumerate(series):
        dataset.ImageOrientationPatient = [1, 1e-5 * index, 0, -1e-5 * index, 0.99999, 0]
    volume = read_volume(save(series, tmp_path))
    assert np.array_equal(volume.hu, small_volume().hu)
    assert volume.spacing_mm[2] == pytest.approx(0.625, abs=0.01)


def test_thickness_is_never_taken_for_the_spacing(tmp_path):
    assert read_volume(save(small_series(SliceThickness=5, SpacingBetweenSlices=7), tmp_path)).spacing_mm[2] == 2.5


def test_each_slice_has_its_own_rescale(tmp_path):
    series = small_series()
    for dataset, (slope, intercept) in zip(
        series, itertools.cycle([(1, -1024), (0.5, -2000), (0.25, -9000)]), strict=False
    ):
        dataset.set_pixel_data(((dataset.pixel_array - intercept) / slope).astype(np.uint16), "MONOCHROME2", 16)
        dataset.RescaleSlope, dataset.RescaleIntercept = slope, intercept
    assert same_volume(read_volume(save(series, tmp_path)), small_volume())


@pytest.mark.parametrize(
    ("stored", "kind", "declared"), [(-32768, "i2", None), (-2000, "i2", -2000), (63536, "u2", 63536)]
)
def test_padding_is_air_without_overflow(tmp_path, stored, kind, declared):
    series = small_series(RescaleIntercept=-1024)
    for dataset in series:
        pixels = np.full((12, 10), 1064, kind)
        pixels[0] = stored
        dataset.set_pixel_data(pixels, "MONOCHROME2", 16)
        if declared:
            dataset.add_new("PixelPaddingValue", "SS" if declared < 0 else "US", declared)
    hu = read_volume(save(series, tmp_path)).hu
    assert (hu[:, 0] == -1024).all() and (hu[:, 1:] == 40).all()


def test_bits_above_those_stored_are_ignored(tmp_path):
    series = small_series()
    for dataset in series:
        dataset.PixelData = (dataset.pixel_array.view("u2") & 0x0FFF | 0x4000).tobytes()
        dataset.BitsStored, dataset.HighBit = 12, 11
    assert same_volume(read_volume(save(series, tmp_path)), small_volume())


@pytest.mark.parametrize("degrees", [-20, 8])
def test_gantry_tilt_is_corrected_from_the_positions(tmp_path, degrees):
    ball, down = (
        np.array([20, 30, 42]),
        np.array([0, np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]).round(6),
    )
    level, row, column = np.indices((80, 60, 40))[..., None]
    hu = np.where(np.linalg.norm(level * [0, 0, 1] + row * down + column * [1, 0, 0] - ball, axis=-1) < 8, 0, -1000)
    series = small_series(
        volume=Volume.from_array(hu, 1.0), ImageOrientationPatient=[1, 0, 0, *down], GantryDetectorTilt=0
    )
    volume = read_volume(save(series, tmp_path))
    inside = volume.grid.to_mm(np.argwhere(volume.hu > -500))
    assert inside.mean(axis=0) == pytest.approx(ball, abs=0.2)
    assert np.cov(inside.T) == pytest.approx(np.eye(3) * 8**2 / 5, abs=0.6)


def _group(**sequences):
    group = Dataset()
    for name, attributes in sequences.items():
        item = Dataset()
        item.update(attributes)
        setattr(group, name, [item])
    return group


def _enhanced(order):
    series = small_series(SOPClassUID=uid.EnhancedCTImageStorage)
    dataset, hu = series[0], small_volume().hu
    dataset.PerFrameFunctionalGroupsSequence = [
        _group(
            PlanePositionSequence={"ImagePositionPatient": series[level].ImagePositionPatient},
            PixelValueTransformationSequence={"RescaleSlope": 1, "RescaleIntercept": -level},
        )
        for level in order
    ]
    measures, orientation = (
        {"PixelSpacing": [0.8, 0.7], "SliceThickness": 9},
        {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
    )
    dataset.SharedFunctionalGroupsSequence = [
        _group(PixelMeasuresSequence=measures, PlaneOrientationSequence=orientation)
    ]
    dataset.set_pixel_data(np.stack([hu[level] + level for level in order]), "MONOCHROME2", 16)
    for keyword in (
        "ImagePositionPatient",
        "ImageOrientationPatient",
        "PixelSpacing",
        "RescaleSlope",
        "RescaleIntercept",
    ):
        delattr(dataset, keyword)
    return dataset


def test_multi_frame_geometry_comes_from_the_per_frame_groups(tmp_path):
    assert same_volume(read_volume(save([_enhanced([7, 2, 0, 1, 3, 6, 5, 4])], tmp_path) / "0.dcm"), small_volume())


def test_a_missing_spacing_is_refused_not_defaulted(tmp_path):
    dataset = _enhanced(range(8))
    del dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].PixelSpacing
    with pytest.raises(RefusedError, match="PixelSpacing"):
        read_volume(save([dataset], tmp_path))


@given(st.booleans(), st.sampled_from([12, 16]), st.sampled_from([-3000, -2048, -1024, -1, 0, 500]), st.booleans())
def test_every_stored_value_becomes_its_hu_without_overflow(tmp_path_factory, signed, bits, intercept, implicit):
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    stored, datasets = np.linspace(low, high, 120).astype(int).reshape(12, 10), small_series()[:2]
    for dataset in datasets:
        dataset.PixelData, dataset.BitsStored = (stored % 2**bits).astype("<u2").tobytes(), bits
        dataset.PixelRepresentation, dataset.RescaleIntercept = int(signed), intercept
        if implicit:
            dataset.file_meta.TransferSyntaxUID = "1.2.840.10008.1.2"
    volume = read_volume(save(datasets, tmp_path_factory.mktemp("words")))
    assert np.array_equal(volume.hu[1], np.clip(stored + intercept, -1024, 32767))
