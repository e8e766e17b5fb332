"""Files as hospitals hold them."""

import shutil
import zipfile

import nibabel
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.fileset import FileSet

from lungscreen import RefusedError, Volume, read_volume
from lungscreen.imaging import limits
from lungscreen.imaging.studies import find_studies, only_study
from tests.support.scans import same_volume, save, small_series, small_volume

STUDY = {"StudyInstanceUID": "1.2.3"}


def test_nested_folders_without_endings_among_stray_files(tmp_path, data):
    series = small_series()
    save(series[:3], tmp_path / "a" / "b", "IM{}")
    save(series[3:], tmp_path / "c", "{}")
    (tmp_path / "c" / "notes.txt").write_text("not an image")
    (tmp_path / "c" / "._0").write_bytes(b"\x08\x00\x05\x00")
    (tmp_path / "c" / "loop").symlink_to(tmp_path)
    for name in ("DIRFILE", "localizer", "exam_summary"):
        shutil.copy(data / "dicom_quirks" / name, tmp_path / "c")
    [study] = find_studies([tmp_path])
    assert same_volume(study.read(), small_volume())


@given(st.sampled_from([b"", b"\x02\x00\x00\x00", b"\x08\x00\x05\x00"]), st.binary(max_size=300))
def test_a_stray_file_of_any_bytes_changes_nothing(tmp_path, start, rest):
    (save(small_series(), tmp_path) / "stray").write_bytes(start + rest)
    assert [study.refusal for study in find_studies([tmp_path])] == [None]


def test_a_zip_is_read_in_place_whatever_its_names(tmp_path):
    with zipfile.ZipFile(tmp_path / "scan", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in save(small_series(), tmp_path / "plain").iterdir():
            archive.writestr(f"../../{file.name}", file.read_bytes())
    assert same_volume(read_volume(tmp_path / "scan"), small_volume())


def test_a_dicomdir_stands_for_its_folder(tmp_path):
    files = FileSet()
    for dataset in small_series(PatientID="1", StudyDate="20240101", StudyTime="1200", StudyID="1"):
        files.add(dataset)
    files.write(tmp_path)
    assert same_volume(read_volume(tmp_path / "DICOMDIR"), small_volume())


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRBigEndian, None]
)
def test_other_encodings_and_no_preamble(tmp_path, syntax):
    for index, dataset in enumerate(small_series()):
        if syntax == uid.ExplicitVRBigEndian:
            dataset.PixelData = dataset.pixel_array.astype(">i2").tobytes()
        dataset.file_meta.TransferSyntaxUID = syntax
        if syntax is None:
            del dataset.file_meta
        pydicom.dcmwrite(
            tmp_path / str(index), dataset, enforce_file_format=bool(syntax), implicit_vr=None if syntax else True
        )
    assert same_volume(read_volume(tmp_path), small_volume())


@pytest.mark.parametrize("name", ["CT1_J2KR", "CT1_J2KI", "CT1_JLSL", "CT1_JPLL", "CT1_RLE", "explicit_vr_un.dcm"])
def test_each_compression_decodes_to_what_pydicom_reads(tmp_path, data, name):
    for level in range(2):
        dataset = pydicom.dcmread(data / "dicom_quirks" / name)
        dataset.ImagePositionPatient = [0, 0, level]
        dataset.save_as(tmp_path / str(level))
    hu = read_volume(tmp_path).hu[0].astype(int)
    if name.startswith("CT1"):
        # pydicom alone decodes RLE, which holds the same slice as the others.
        expected = np.maximum(pydicom.dcmread(data / "dicom_quirks" / "CT1_RLE").pixel_array - 1024, -1024)
        assert np.abs(hu - expected).mean() <= (25 if name == "CT1_J2KI" else 0)
    else:
        assert hu.shape == (512, 512) and hu[0, 0] < -990 and -200 < np.median(hu[220:290, 220:290]) < 200


def test_a_vendors_enhanced_ct(data):
    volume = read_volume(data / "dicom_quirks" / "enhanced_ct.dcm")
    assert volume.hu.shape == (2, 512, 512)
    assert volume.spacing_mm == pytest.approx((0.388672, 0.388672, 10))


def test_patients_and_series_are_never_mixed(tmp_path):
    volume = small_volume()
    other = Volume(volume.hu + 1, volume.grid)
    mixed = zip(small_series("a", PatientID="A"), small_series("b", other, PatientID="B"), strict=True)
    studies = {study.patient.id: study for study in find_studies([save([d for pair in mixed for d in pair], tmp_path)])}
    assert same_volume(studies["A"].read(), volume) and same_volume(studies["B"].read(), other)
    with pytest.raises(RefusedError, match="2 studies"):
        read_volume(tmp_path)


def test_one_study_with_two_patient_ids_is_refused(tmp_path):
    save(small_series("a", PatientID="A", **STUDY) + small_series("b", PatientID="B", **STUDY), tmp_path)
    assert "different patient IDs" in only_study(tmp_path).refusal


def test_the_thinnest_original_axial_series_wins_and_the_others_have_reasons(tmp_path):
    kinds = {
        "thick": {"SliceThickness": 5},
        "thin": {},
        "derived": {"ImageType": ["DERIVED", "PRIMARY", "AXIAL"]},
        "mip": {"ImageType": ["DERIVED", "SECONDARY", "MIP"]},
        "scout": {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]},
        "coronal": {"ImageOrientationPatient": [1, 0, 0, 0, 0, -1]},
    }
    for name, attributes in kinds.items():
        save(small_series(name, SeriesDescription=name, **STUDY, **attributes), tmp_path / name)
    study = only_study(tmp_path)
    assert [series.technique.series_description for series in study.series] == ["thin", "thick", "derived"]
    reasons = {series.reason: series.broken for series in study.passed_over}
    assert reasons == {
        "it is a projection (MIP)": False,
        "it is a scout view": False,
        "the slices are not axial": False,
    }


def test_an_mr_is_refused_by_name(tmp_path):
    assert (
        "modality is MR"
        in only_study(save(small_series(Modality="MR", SOPClassUID=uid.MRImageStorage), tmp_path)).refusal
    )


def test_the_last_slice_cut_off_anywhere_is_refused_as_truncated(tmp_path):
    last = save(small_series(), tmp_path) / "7.dcm"
    whole = last.read_bytes()
    for length in range(132, len(whole), 7):
        last.write_bytes(whole[:length])
        with pytest.raises(RefusedError, match="truncated"):
            read_volume(tmp_path)


def test_a_truncated_compressed_file_is_refused(tmp_path, real_scans):
    shutil.copytree(real_scans["0001"], tmp_path / "scan", copy_function=shutil.copyfile)
    file = tmp_path / "scan" / "050.dcm"
    file.write_bytes(file.read_bytes()[:90_000])
    with pytest.raises(RefusedError, match="truncated"):
        read_volume(tmp_path)


@given(st.lists(st.tuples(st.integers(132, 1100), st.integers(0, 255)), min_size=1, max_size=6))
def test_damaged_bytes_give_a_volume_or_a_refusal(tmp_path, damage):
    file = save(small_series(), tmp_path) / "0.dcm"
    content = bytearray(file.read_bytes())
    for at, value in damage:
        content[at % len(content)] = value
    file.write_bytes(content)
    for study in find_studies([tmp_path]):
        try:
            assert study.read().hu.shape[1:] == (12, 10)
        except RefusedError as error:
            assert str(error)


def test_missing_paths_empty_folders_and_broken_zips_are_named(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04 and no more")
    reasons = {
        study.origin.name: study.refusal
        for study in find_studies([tmp_path / n for n in ("absent", "empty", "cut.zip")])
    }
    assert "no such" in reasons["absent"] and "no CT" in reasons["empty"] and "zip is truncated" in reasons["cut.zip"]


def test_a_zip_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(1001))
    assert "limit" in only_study(tmp_path / "big.zip").refusal


def test_a_study_uid_cannot_name_a_path(tmp_path):
    with pytest.warns(UserWarning):
        save(small_series(StudyInstanceUID="../../etc"), tmp_path)
    assert only_study(tmp_path).folder_name.startswith("2.25.")


def _nifti(volume):
    affine = np.diag([*volume.spacing_mm, 1.0])
    affine[:3, 3] = volume.origin_mm
    return nibabel.Nifti1Image(volume.hu.T.astype(np.float32), np.diag([-1, -1, 1, 1]) @ affine)


@pytest.mark.parametrize("turn", [[[0, 1], [1, 1], [2, 1]], [[0, -1], [1, -1], [2, 1]], [[2, -1], [0, 1], [1, -1]]])
def test_nifti_in_any_orientation(tmp_path, turn):
    _nifti(small_volume()).as_reoriented(np.array(turn)).to_filename(tmp_path / "scan.nii.gz")
    assert same_volume(read_volume(tmp_path / "scan.nii.gz"), small_volume())


def test_nifti_without_orientation_or_cut_short_is_refused(tmp_path):
    nibabel.Nifti1Image(small_volume().hu, None).to_filename(tmp_path / "lost.nii")
    (tmp_path / "cut.nii").write_bytes(_nifti(small_volume()).to_bytes()[:900])
    for name, cause in (("lost.nii", "left cannot be told from right"), ("cut.nii", "truncated")):
        with pytest.raises(RefusedError, match=cause):
            read_volume(tmp_path / name)


def test_a_deflated_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_INFLATED_BYTES", 500)
    dataset = small_series()[0]
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    assert "deflated file unpacks to more" in only_study(save([dataset], tmp_path)).refusal
