"""Series that de-identifiers, converters and scanners have left untidy."""

import imagecodecs
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate

from lungscreen import RefusedError, Volume, read_volume
from lungscreen.imaging.studies import find_studies, only_study
from tests.support.formats import brighter
from tests.support.scans import same_volume, save, small_chest, small_series, small_volume

STUDY = {"StudyInstanceUID": "1.2.3"}


@pytest.mark.parametrize("word", ["removed", "0", ""])
def test_patients_with_one_word_for_every_uid_stay_apart(tmp_path, word):
    volumes = {"a": small_volume(), "b": brighter(small_volume(), 1)}
    with pydicom.config.disable_value_validation():
        for name, volume in volumes.items():
            series = small_series(volume=volume, StudyInstanceUID=word, SeriesInstanceUID=word, StudyTime=word)
            for dataset in series:
                dataset.SOPInstanceUID = word or "none"
            save(series, tmp_path / name)
    studies = find_studies([tmp_path])
    assert [same_volume(study.read(), volumes[study.origin.name]) for study in studies] == [True, True]
    assert [study.uid for study in studies] == [only_study(tmp_path / name).uid for name in volumes]
    assert len({frame.sop_instance_uid for study in studies for frame in study.series[0].stack.frames}) == 16


@pytest.mark.parametrize("keywords", [["SeriesInstanceUID"], ["SeriesInstanceUID", "StudyInstanceUID"]])
def test_a_uid_for_each_slice(tmp_path, keywords):
    slices = small_series("thin", **STUDY) + small_series("thick", small_volume(5), SliceThickness=5, **STUDY)
    for dataset in slices:
        dataset.update({keyword: uid.generate_uid() for keyword in keywords})
    study = only_study(save(slices, tmp_path))
    assert len(study.series) == 2 and same_volume(study.read(), small_volume())


@pytest.mark.parametrize(
    "changes",
    [
        {"ImageOrientationPatient": [1, 0, 0, 0, 0, -1]},
        {"PixelSpacing": [2, 2]},
        {"ImageType": ["DERIVED", "SECONDARY", "OTHER"]},
        {"ImageType": ["DERIVED", "SECONDARY", "OTHER"], "ImagePositionPatient": None},
    ],
)
def test_a_reference_picture_in_the_series_changes_nothing(tmp_path, changes):
    picture = small_series(volume=brighter(small_volume(), 5), SliceThickness=0.5)[2]
    picture.update({"SOPInstanceUID": uid.generate_uid(), **changes})
    study = only_study(save([picture, *small_series()], tmp_path))
    assert study.series[0].technique.thickness_mm == 2.5 and same_volume(study.read(), small_volume())


def test_secondary_captures_are_read_if_they_have_geometry_and_named_if_not(tmp_path):
    volume = small_volume(40)
    series = small_series(volume=volume, SOPClassUID=uid.SecondaryCaptureImageStorage)
    assert same_volume(read_volume(save(series, tmp_path)), volume)
    for dataset in series:
        del dataset.ImagePositionPatient
    assert ["without a CT's position" in study.refusal for study in find_studies([save(series, tmp_path)])] == [True]


@pytest.mark.parametrize(
    ("first", "second", "used"),
    [
        (slice(0, 8), slice(4, 94), slice(0, 94)),
        (slice(40, 94), slice(0, 41), slice(0, 94)),
        (slice(30, 94), slice(0, 60), slice(0, 94)),
        (slice(0, 40), slice(7, 94), slice(7, 94)),
    ],
    ids=["short first", "shared slice", "overlap in the lungs", "phases"],
)
def test_overlapping_acquisitions_give_the_whole_lungs(tmp_path, first, second, used):
    chest = Volume.from_array(small_chest().hu[:, ::3, ::3], (3.9, 3.9, 1.6))
    one = small_series(volume=chest, AcquisitionNumber=1)[first]
    other = small_series(volume=brighter(chest, 2), AcquisitionNumber=2)[second]
    study = only_study(save(one + other, tmp_path))
    assert np.abs(study.read().hu - chest.hu[used]).max() <= 2
    assert "2 acquisitions" in study.series[0].stack.notes[0]


@pytest.mark.parametrize(
    "marks",
    [
        {"ImageType": ["ORIGINAL", "PRIMARY", "AXIAL", "MAT_REMOVED"]},
        {"ImageType": ["DERIVED", "PRIMARY", "AXIAL", "VNC"]},
        {"RescaleType": "Z_EFF"},
        {"RescaleType": "mg/ml"},
        {"RescaleType": "US", "MultienergyCTAcquisition": "YES"},
        {"SeriesDescription": "Chest iodine map"},
    ],
)
def test_multi_energy_maps_are_never_screened(tmp_path, marks):
    assert "multi-energy map" in only_study(save(small_series(**marks), tmp_path)).refusal


@pytest.mark.parametrize(
    ("marks", "word"), [({"LossyImageCompression": "01"}, "lossy"), ({"SeriesDescription": "50keV"}, "monoenergetic")]
)
def test_lossy_and_monoenergetic_series_rank_lower_and_say_so(tmp_path, marks, word):
    plain = small_series("plain", SliceThickness=3, RescaleType="US", SeriesDescription="with iodine", **STUDY)
    first, second = only_study(save(small_series("thin", **marks, **STUDY) + plain, tmp_path)).series
    assert (first.technique.thickness_mm, first.stack.notes) == (3, ())
    assert word in second.stack.notes[0]


@given(st.booleans(), st.sampled_from([12, 13, 16]), st.booleans())
def test_a_signed_image_in_an_unsigned_stream(tmp_path_factory, jpeg_ls, precision, header_agrees):
    import jpeg_ls as charls

    series = small_series(BitsStored=precision if header_agrees else 16)
    for dataset, plane in zip(series, small_volume().hu, strict=True):
        words = plane.view("u2") & (2**precision - 1)
        if jpeg_ls:
            stream = bytes(charls.encode_buffer(words.tobytes(), *words.shape, 1, precision))
        else:
            stream = imagecodecs.jpeg2k_encode(words, codecformat="j2k", bitspersample=precision, reversible=True)
        dataset.add_new("PixelData", "OB", encapsulate([stream]))
        dataset.file_meta.TransferSyntaxUID = uid.JPEGLSLossless if jpeg_ls else uid.JPEG2000Lossless
    assert same_volume(read_volume(save(series, tmp_path_factory.mktemp("signed"))), small_volume())


@pytest.mark.parametrize("preamble", [b"", bytes(128) + b"DICM"])
def test_big_endian_without_file_meta(tmp_path, preamble):
    for index, dataset in enumerate(small_series()):
        dataset.PixelData = dataset.pixel_array.astype(">i2").tobytes()
        del dataset.file_meta
        pydicom.dcmwrite(path := tmp_path / str(index), dataset, implicit_vr=False, little_endian=False)
        path.write_bytes(preamble + path.read_bytes())
    assert same_volume(read_volume(tmp_path), small_volume())


def test_slices_of_two_sizes_in_like_numbers_are_refused(tmp_path):
    with pytest.raises(RefusedError, match="differ in size"):
        read_volume(save(small_series()[:4] + small_series(PixelSpacing=[1, 1])[4:], tmp_path))
