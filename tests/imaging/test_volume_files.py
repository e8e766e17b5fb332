"""NIfTI, MetaImage and NRRD, and the archives that they come in."""

import contextlib
import gzip
import io
import json
import shutil
import tarfile
import tracemalloc

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from lungscreen import RefusedError, Volume, read_volume
from lungscreen.imaging import limits, voxels
from lungscreen.imaging.inspection import Inspection
from lungscreen.imaging.studies import Study, find_studies, only_study
from tests.support.formats import tarred, write_with_itk
from tests.support.scans import same_volume, save, small_chest, small_series, small_volume

ENDINGS = st.sampled_from(["mha", "mhd", "nrrd", "nhdr", "nii", "nii.gz"])


@given(ENDINGS, st.booleans(), st.sampled_from(["LPS", "RAS", "SLA", "PIR"]), st.sampled_from(["i2", "i8", "f4"]))
def test_what_itk_writes_is_read_back(tmp_path_factory, monkeypatch, ending, compress, axes, kind):
    monkeypatch.setattr(voxels, "SLAB_VOXELS", 300)
    volume, path = small_volume(), tmp_path_factory.mktemp("itk") / f"scan.{ending}"
    study = only_study(write_with_itk(volume, path, volume.hu.astype(kind), compress, axes))
    assert study.patient.id == "scan" and same_volume(study.read(), volume)


def test_a_metaimage_with_big_endian_data_at_the_end_of_a_renamed_file(tmp_path):
    header = "NDims = 3\nDimSize = 10 12 8\nElementSpacing = .7 .8 2.5\nPosition = -10 20 -100\nHeaderSize = -1\n"
    header += "ElementByteOrderMSB = True\nElementType = MET_SHORT\nElementDataFile = old.raw\n"
    (tmp_path / "new.mhd").write_text(header)
    (tmp_path / "new.raw").write_bytes(b"a preamble" + small_volume().hu.astype(">i2").tobytes())
    assert same_volume(read_volume(tmp_path), small_volume())


@pytest.mark.parametrize("ending", ["mhd", "nhdr"])
@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_a_header_never_leads_out_of_its_folder(tmp_path, ending, way):
    header = write_with_itk(small_volume(), tmp_path / "given" / f"scan.{ending}")
    outside = header.with_suffix(".raw").rename(tmp_path / "scan.raw")
    if way == "link":
        header.with_suffix(".raw").symlink_to(outside)
    else:
        header.write_text(header.read_text().replace("scan.raw", str(outside) if way == "absolute" else "../scan.raw"))
    with pytest.raises(RefusedError, match=r"(outside its own|out of the header's) folder"):
        read_volume(header)


@given(ENDINGS, st.booleans(), st.integers(0, 450), st.binary(max_size=3))
def test_a_damaged_file_gives_a_volume_or_a_refusal(tmp_path_factory, ending, compress, at, new):
    path = write_with_itk(small_volume(), tmp_path_factory.mktemp("spoilt") / f"scan.{ending}", compress=compress)
    data = path.read_bytes()
    path.write_bytes(data[:at] + new + (data[at + len(new) :] if new else b""))
    [study] = find_studies([path])
    with contextlib.suppress(RefusedError):
        assert study.read().hu.ndim == 3


@pytest.mark.parametrize(
    ("sform", "cause"), [((1, 1, 4 / 3, 1), "3.33 in its sform, but 0.7 × 0.8 × 2.5"), ((-1, 1, 1, 1), "opposite")]
)
def test_a_nifti_that_contradicts_itself_is_refused(tmp_path, sform, cause):
    image = nibabel.load(write_with_itk(small_volume(), tmp_path / "sound.nii"))
    header = image.header.copy()
    header.set_sform(image.affine @ np.diag(sform), 1)
    header.set_data_offset(352)
    (tmp_path / "scan.nii").write_bytes(header.binaryblock + bytes(4) + small_volume().hu.tobytes())
    with pytest.raises(RefusedError, match=cause):
        read_volume(tmp_path / "scan.nii")


@pytest.mark.parametrize(("shape", "mm", "cause"), [((1000, 1000, 3100), 0.7, "voxels"), ((900,) * 3, 2, "spans")])
def test_a_huge_image_is_refused_by_its_header(tmp_path, shape, mm, cause):
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    header.set_qform(np.diag([mm, mm, mm, 1]), 1)
    (tmp_path / "huge.nii").write_bytes(header.binaryblock + bytes(4))
    with pytest.raises(RefusedError, match=f"{cause}.*the limit is"):
        read_volume(tmp_path / "huge.nii")


def test_a_volume_is_held_in_memory_once(tmp_path, monkeypatch):
    monkeypatch.setattr(voxels, "SLAB_VOXELS", 2**15)
    path = write_with_itk(small_chest(), tmp_path / "scan.nii", small_chest().hu.astype(float), axes="RAS")
    tracemalloc.start()
    volume = read_volume(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.6 * volume.hu.nbytes


def test_of_a_very_long_scan_only_the_chest_is_searched(phantom):
    hu = np.pad(phantom.hu[::2, ::4, ::4], ((400, 40), (50, 50), (50, 50)), constant_values=-1000)
    field = Inspection(Volume.from_array(hu, 4.0)).field
    assert field.extent_mm.max() < 650 and field.contains((360, 320, 1600)) and field.contains((360, 320, 1890))


def test_every_file_that_looks_like_a_scan_is_screened_or_named(tmp_path):
    for name in ("a.nii", "b.mha", "c.nrrd", "d.mhd", "a.seg.nrrd", "e.hdr"):
        write_with_itk(small_volume(), tmp_path / name)
    (tmp_path / "f.7z").write_bytes(b"7z\xbc\xaf\x27\x1c")
    (tmp_path / "g.raw").write_bytes(bytes(2**20))
    (tmp_path / "notes.txt").write_text("no scan")
    for file in list(save(small_series(), tmp_path / "h").iterdir()):
        file.write_bytes(gzip.compress(file.read_bytes()))
    studies = find_studies([tmp_path])
    assert [study.patient.id for study in studies if not study.refusal] == list("abcd")
    assert {study.origin.name for study in studies if study.refusal} == {"e.hdr", "f.7z", "g.raw", "h"}


def test_a_plan_that_was_stored_for_a_nifti_still_opens(tmp_path):
    path = str(write_with_itk(small_volume(), tmp_path / "scan.nii"))
    study = TypeAdapter(Study).validate_json(json.dumps({"uid": "1.2", "origin": path, "nifti": {"path": path}}))
    assert same_volume(study.read(), small_volume())


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
def test_a_tar_is_read_whole_or_refused(tmp_path, mode):
    folder = save(small_series(), tmp_path / "scan")
    write_with_itk(small_volume(), folder / "other" / "scan.mhd")
    whole = tarred(folder, tmp_path / "download", mode)
    assert [same_volume(study.read(), small_volume()) for study in find_studies([whole])] == [True, True]
    data = whole.read_bytes()
    for length in (8192, 8192 + 512, 8192 + 700) if mode == "w" else (len(data) - 5, len(data) - 200):
        (tmp_path / f"{length}.tar").write_bytes(data[:length])
        assert "truncated" in only_study(tmp_path / f"{length}.tar").refusal


def test_a_tars_links_are_not_followed_and_its_names_never_reach_the_disk(tmp_path):
    outside = write_with_itk(small_volume(), tmp_path / "outside.mha")
    link, stray = tarfile.TarInfo("link.mha"), tarfile.TarInfo(str(tmp_path / "written"))
    link.type, link.linkname = tarfile.SYMTYPE, str(outside)
    with tarfile.open(tmp_path / "links.tar", "w") as archive:
        archive.addfile(link)
        archive.addfile(stray, io.BytesIO())
    assert "no CT was found" in only_study(tmp_path / "links.tar").refusal
    assert not (tmp_path / "written").exists()


def test_a_tar_past_the_limit_or_inside_a_zip_is_refused(tmp_path, monkeypatch):
    (tmp_path / "outer").mkdir()
    tar = tarred(save(small_series(), tmp_path / "scan"), tmp_path / "outer" / "scan.tgz")
    assert "inside the archive" in only_study(shutil.make_archive(tmp_path / "both", "zip", tar.parent)).refusal
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 3000)
    assert "limit" in only_study(tar).refusal
