import csv
import io
import json
import shutil

import nibabel
import numpy as np
import pytest
from pydicom import uid

from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.phantom import Ball, add_balls
from lungscreen_services.cli.main import main
from tests.support.needs import REFERENCE
from tests.support.scans import exam, save, small_series


@pytest.fixture
def lungscreen(capsys):
    def call(*words):
        status = main(list(map(str, words)))
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def run(lungscreen, tmp_path):
    def call(*words, out="out"):
        status, lines, errors = lungscreen("run", *words, "--out", tmp_path / out, "--json")
        return status, [json.loads(line) for line in lines.splitlines()], errors

    return call


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_every_reference_case_passes(lungscreen, data):
    cases = REFERENCE / "lung_rads_cases.csv"
    status, output, _ = lungscreen("lung-rads", cases)
    assert status == 0 and output.startswith("id,category,rule\n") and all(row["rule"] for row in rows(output))
    assert [(row["id"], row["category"]) for row in rows(output)] == [
        (row["id"], row["expected_category"]) for row in rows(cases.read_text())
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,solid,7,,", "short_mm is empty"),
        ("a,firm,7,7,", "type has 'firm'"),
        ("a,solid,7,7,calcium", "flags has 'calcium'"),
        ("a,part_solid,9,9,", "solid core"),
    ],
)
def test_a_bad_case_prints_no_table_and_names_its_line(lungscreen, tmp_path, row, cause):
    (tmp_path / "cases.csv").write_text(f"id,type,long_mm,short_mm,flags\nok,none,,,\n{row}\n")
    status, output, errors = lungscreen("lung-rads", tmp_path / "cases.csv")
    assert (status, output) == (2, "") and "cases.csv, line 3" in errors and cause in errors


def test_risk_scores_each_screen_in_order(lungscreen, tmp_path):
    (tmp_path / "s.csv").write_text("participant,round,age_at_entry,sex\n7,1,61,M\n7,0,61,M\n8,0,,\n")
    (tmp_path / "n.csv").write_text(
        "participant,round,long_mm,short_mm,attenuation,margin,lobe\n7,1,8,6,solid,smooth,RLL\n9,0,5,5,,,\n"
    )
    status, output, errors = lungscreen("risk", tmp_path / "s.csv", tmp_path / "n.csv")
    new, empty, unknown = rows(output)
    assert status == 0 and list(new) == ["participant", "round", "ann", "brock_low", "brock_high"]
    assert float(new["brock_low"]) == pytest.approx(0.01716, abs=1e-5) and float(new["brock_high"]) > 0.03
    assert float(new["ann"]) > 5 * float(empty["ann"]) and float(unknown["brock_high"]) == 0
    assert "belong to no screen, the first on line 3" in errors


def test_refused_studies_have_their_cause_and_the_rest_finish(run, tmp_path, phantom_folder):
    save(small_series("mr", Modality="MR", SOPClassUID=uid.MRImageStorage), tmp_path / "in" / "mr")
    save(small_series("head"), tmp_path / "in" / "head")
    (save(small_series("gap"), tmp_path / "in" / "gap") / "3.dcm").unlink()
    cut = save(small_series("cut"), tmp_path / "in" / "cut") / "3.dcm"
    cut.write_bytes(cut.read_bytes()[:-9])
    status, results, _ = run(tmp_path / "in", phantom_folder)
    assert status == 1 and [result["status"] for result in results] == ["refused"] * 4 + ["draft"]
    for result, cause in zip(results, ("truncated", "gap", "no lungs", "MR"), strict=False):
        assert cause in result["reason"] and "lung_rads" not in result
    for result in results:
        assert json.loads((tmp_path / "out" / result["study_uid"] / "result.json").read_text()) == result
    assert len(list((tmp_path / "out").glob("*/report.*"))) == 3


def test_points_patients_and_the_older_standard(run, tmp_path, phantom_folder):
    (tmp_path / "points.csv").write_text("X;Y;Z\n-95,5;38;-52\n")
    (tmp_path / "patients.csv").write_text("patient_id,family_history,emphysema\nPHANTOM,no,yes\n")
    status, [result], _ = run(
        phantom_folder,
        "--nodules",
        tmp_path / "points.csv",
        "--patients",
        tmp_path / "patients.csv",
        "--lung-rads",
        "1.1",
    )
    [nodule] = result["nodules"]
    assert (status, result["lung_rads"]["version"], result["lung_rads"]["category"], result["risk"]["missing"]) == (
        0,
        "1.1",
        "2",
        [],
    )
    assert nodule["mean_mm"] == pytest.approx(5, abs=1) and "not searched" in result["notes"][0]


def test_points_that_fit_no_scan_are_an_error(run, tmp_path, phantom_folder, real_scans):
    points = tmp_path / "points.csv"
    points.write_text("x_mm,y_mm,z_mm\n0,0,900\n")
    assert "line 2 of points.csv lies outside the scan" in run(phantom_folder, "--nodules", points)[1][0]["reason"]
    assert "do not say whose" in run(phantom_folder, real_scans["0001"], "--nodules", points)[2]
    points.write_text("patient_id,x_mm,y_mm,z_mm\nother,0,0,0\n")
    assert "another patient" in run(phantom_folder, "--nodules", points)[2]


def test_each_readers_seg_works_as_a_mask(run, data, real_scans, phantom_folder):
    segs = sorted((data / "scans" / "LIDC-IDRI-0001-readers").glob("seg_*"))
    assert len(segs) == 4
    for seg in segs:
        status, [result], _ = run(real_scans["0001"], "--nodules", seg)
        lead = result["nodules"][0]
        assert (status, lead["source"], lead["lobe"], lead["category"]) == (0, "mask", "LLL", "4B")
        assert lead["mean_mm"] == pytest.approx(29, rel=0.1) and lead["center_mm"] == pytest.approx(
            [56.4, 86.3, -115.8], abs=2.5
        )
    assert run(phantom_folder, "--nodules", segs[0])[0] == 2


def test_a_nifti_mask_down_to_one_voxel_or_line_is_measured(run, tmp_path, phantom, phantom_folder):
    mask, affine = np.zeros(phantom.hu.shape, np.uint8), np.diag([*phantom.spacing_mm, 1])
    z, y, x = phantom.grid.nearest_voxel((-82, -8, 62))
    mask[z - 1 : z + 2, y - 3 : y + 4, x - 3 : x + 4], mask[z - 20, y, x : x + 5], mask[z - 30, y, x] = 1, 2, 2
    affine[:3, 3] = phantom.origin_mm
    nibabel.Nifti1Image(mask.T, np.diag([-1, -1, 1, 1]) @ affine).to_filename(tmp_path / "mask.nii.gz")
    status, [result], _ = run(phantom_folder, "--nodules", tmp_path / "mask.nii.gz")
    block, line, voxel = result["nodules"]
    assert (status, block["volume_mm3"], line["long_mm"], voxel["long_mm"], voxel["volume_mm3"]) == (0, 294, 5, 1, 2)
    assert "original_glcm_Contrast" in block["radiomics"] and "original_glcm_Contrast" not in voxel["radiomics"]


def test_prior_takes_an_earlier_out_folder(run, tmp_path, phantom, phantom_folder):
    run(phantom_folder, out="first")
    grown = add_balls(phantom, [Ball((-96, 38, -52), 8.5)])
    later = write_series(grown, tmp_path / "later", "later", PatientID="PHANTOM", StudyDate="20250301")
    other = write_series(grown, tmp_path / "other", "other", PatientID="PHANTOM", StudyDate="20250101", PatientSex="M")
    _, [result], _ = run(later, "--prior", tmp_path / "first")
    assert [(nodule["change"], nodule["category"]) for nodule in result["nodules"]] == [
        ("stable", "2"),
        ("stable", "3"),
        ("growing", "4B"),
    ]
    assert result["patient"]["age"] == 66
    _, [result], _ = run(other, "--prior", tmp_path / "first")
    assert {nodule["change"] for nodule in result["nodules"]} == {"baseline"} and "another sex" in result[
        "not_compared"
    ][0]
    assert "holds no results" in run(later, "--prior", later)[2]


def test_a_refused_rerun_keeps_the_earlier_report(run, tmp_path, phantom_folder):
    _, [first], _ = run(phantom_folder)
    shutil.copytree(phantom_folder, tmp_path / "gap", ignore=shutil.ignore_patterns("0050.dcm"))
    assert run(tmp_path / "gap")[0] == 1
    folder = tmp_path / "out" / first["study_uid"]
    assert json.loads((folder / "result.json").read_text()) == first and "gap" in (folder / "refusal.json").read_text()


def test_the_demo_prints_a_table_and_the_reports_path(lungscreen, tmp_path):
    status, output, _ = lungscreen("demo", "--out", tmp_path)
    [report] = tmp_path.glob("*/report.pdf")
    assert status == 0 and str(report) in output and "12.0 mm" in output and "not found" not in output


def test_wrong_settings_do_not_pass_in_silence(lungscreen, monkeypatch):
    monkeypatch.setenv("LUNGSCREEN_SIZE_BI", "volume")
    monkeypatch.setenv("LUNGSCREEN_LUNG_RADS", "3")
    status, _, errors = lungscreen("lung-rads", "unread.csv")
    assert status == 2 and "did you mean LUNGSCREEN_SIZE_BY" in errors and "LUNGSCREEN_LUNG_RADS: " in errors


def test_another_patients_report_is_never_overwritten(run, tmp_path):
    for patient in ("A", "B", "B"):
        run(exam(tmp_path, patient, StudyInstanceUID="1.2.3"))
    reported = [json.loads(path.read_text())["patient"]["id"] for path in (tmp_path / "out").glob("*/result.json")]
    assert sorted(reported) == ["A", "B"]


def test_secondary_captures_can_be_exported(run, tmp_path):
    status, _, _ = run(exam(tmp_path, "A", SOPClassUID=uid.SecondaryCaptureImageStorage), "--export", "seg,sr")
    assert status == 0 and {path.name for path in tmp_path.glob("out/*/export/*")} == {"seg.dcm", "sr.dcm"}
