"""Our DICOM, FHIR and HL7, as other people's programs read them."""

import html
import io
import json
import re
import subprocess
from dataclasses import replace

import highdicom
import hl7
import hl7apy.parser
import numpy as np
import pydicom
import pytest
import SimpleITK
from fhirclient.models.bundle import Bundle
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom.sr.codedict import codes

from lungscreen.imaging.dicom.writing import ct_slices, write_series
from lungscreen.imaging.phantom import Ball, add_balls
from lungscreen.imaging.studies import only_study
from lungscreen.nodules.annotations import read_annotations
from lungscreen.pipeline.stages import Options, analyse
from lungscreen.records import Amendment, Category, ChestFinding
from lungscreen.reporting.concepts import CATEGORY_CODES
from lungscreen.reporting.exports import export
from lungscreen.reporting.hl7v2 import oru_message
from lungscreen.reporting.issued import IssuedReport
from lungscreen.reporting.rendering import render
from lungscreen.reporting.sender import Sender
from lungscreen_services.cli.main import main
from tests.support.needs import program
from tests.support.reports import SIGNATURE, edited, pdf_text, scored
from tests.support.scans import exam, save, small_chest


def issue_of(study, result, imagery, **fields):
    return IssuedReport(result, study, imagery.views, render(result, imagery), Sender("Test hospital"), **fields)


def screened(path, backend, **options):
    study = only_study(path)
    return issue_of(study, *analyse(study, Options(**options), backend))


def errors_in(files, folder):
    lines = []
    for name in (name for name in files if name.endswith(".dcm")):
        (folder / name).write_bytes(files[name])
        checked = subprocess.run([program("dciodvfy"), folder / name], capture_output=True, check=False)
        lines += [f"{name}: {line}" for line in checked.stderr.decode(errors="replace").splitlines() if "Error" in line]
    return lines


def read(data):
    return pydicom.dcmread(io.BytesIO(data))


def resources(files, kind):
    Bundle(bundle := json.loads(files["fhir.json"]), strict=True)
    return [entry["resource"] for entry in bundle["entry"] if entry["resource"]["resourceType"] == kind]


@pytest.fixture(scope="module")
def real(real_scans, real_drafts):
    result, imagery = real_drafts["0003"]
    signed = result.changed(status="signed", signature=SIGNATURE)
    issue = issue_of(only_study(real_scans["0003"]), signed, imagery)
    return issue, export(issue)


def test_dciodvfy_finds_no_error_and_a_retry_gives_the_same_bytes(real, tmp_path):
    issue, files = real
    assert len(files) == 5 + len(issue.result.nodules) and errors_in(files, tmp_path) == []
    assert export(issue) == files
    for dataset in (read(data) for name, data in files.items() if name.endswith(".dcm")):
        assert (dataset.StudyInstanceUID, dataset.PatientID) == (issue.result.study_uid, "LIDC-IDRI-0003")
        assert f"hsnet {issue.result.models['hsnet']}" in dataset.SoftwareVersions
    assert read(files["pdf.dcm"]).EncapsulatedDocument.rstrip(b"\0") == issue.files["report.pdf"]


def masks_by_gdcm(data, volume, folder):
    """Each segment on the volume's grid, placed by each frame's position and orientation alone."""
    (folder / "seg.dcm").write_bytes(data)
    planes, seg = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(folder / "seg.dcm")), read(data)
    shared = seg.SharedFunctionalGroupsSequence[0]
    directions = np.reshape(shared.PlaneOrientationSequence[0].ImageOrientationPatient, (2, 3))[::-1]
    steps = directions * np.array(shared.PixelMeasuresSequence[0].PixelSpacing)[:, None]
    masks = np.zeros((len(seg.SegmentSequence), *volume.hu.shape), bool)
    for plane, frame in zip(planes, seg.PerFrameFunctionalGroupsSequence, strict=True):
        points = np.argwhere(plane) @ steps + frame.PlanePositionSequence[0].ImagePositionPatient
        segment = (
            (frame if "SegmentIdentificationSequence" in frame else shared)
            .SegmentIdentificationSequence[0]
            .ReferencedSegmentNumber
        )
        masks[segment - 1][tuple(np.rint(volume.grid.to_index(points)).astype(int).T)] = True
    return masks


def test_the_seg_reads_back_voxel_for_voxel(real, real_volumes, tmp_path):
    (issue, files), volume = real, real_volumes["0003"]
    for nodule, mask in zip(issue.result.nodules, masks_by_gdcm(files["seg.dcm"], volume, tmp_path), strict=True):
        assert mask.any() and np.array_equal(mask, issue.views[nodule.number].mask(volume.grid))


def test_the_srs_numbers_are_the_reports_and_its_axes_lie_on_the_nodule(real, real_scans):
    issue, files = real
    report = highdicom.sr.srread(io.BytesIO(files["sr.dcm"]))
    groups = report.content.get_volumetric_roi_measurement_groups()
    assert (report.VerificationFlag, report.VerifyingObserverSequence[0].VerifyingObserverName) == (
        "VERIFIED",
        "Test reader",
    )
    slices = {
        s.SOPInstanceUID: s for s in (pydicom.dcmread(f, stop_before_pixels=True) for f in real_scans["0003"].iterdir())
    }
    for nodule, group in zip(issue.result.nodules, groups, strict=True):
        numbers = [measurement.value for measurement in group.get_measurements()[:4]]
        assert numbers == [nodule.long_mm, nodule.short_mm, nodule.mean_mm, nodule.volume_mm3]
        assert f"{numbers[0]} × {numbers[1]}" in issue.files["report.txt"].decode()
        assert group.tracking_uid == nodule.track_uid
        [line] = group.get_measurements(codes.SCT.LongAxis)[0].referenced_coordinates
        image = slices[line.ContentSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID]
        ends = highdicom.spatial.ImageToReferenceTransformer.for_image(image)(line.value)
        assert (np.abs(ends - nodule.long_axis_mm) <= [0.01, 0.01, 1.25]).all()
    assert b"RID50140" in files["sr.dcm"] and issue.result.notice.encode() in files["sr.dcm"]


def test_the_fhir_bundle_validates_and_the_hl7_message_parses(real):
    issue, files = real
    [report], [risk] = resources(files, "DiagnosticReport"), resources(files, "RiskAssessment")
    assert (report["status"], report["identifier"][0]["value"]) == ("final", issue.result.exam.accession_number)
    assert len(report["result"]) == len(resources(files, "Observation")) == 2 + len(issue.result.nodules)
    assert risk["prediction"][0]["probabilityDecimal"] == pytest.approx(100 * issue.result.risk.ann, abs=1e-3)
    text = files["fhir.json"].decode()
    assert set(re.findall('"reference":"(.*?)"', text)) <= set(re.findall('"fullUrl":"(.*?)"', text))

    message = hl7apy.parser.parse_message(files["oru.hl7"].decode())
    assert message.validate() and message.name == "ORU_R01"
    segments = hl7.parse(files["oru.hl7"].decode()).segments("OBX")
    assert [float(s[5][0]) for s in segments if "Long axis" in str(s[3])] == [n.long_mm for n in issue.result.nodules]
    assert {str(segment[11]) for segment in segments} == {"F"}


def test_hundreds_of_nodules_make_messages_that_a_record_system_takes(real):
    issue, usual = real
    nodules = [issue.result.nodules[0].changed(number=number) for number in range(1, 381)]
    pdf = bytes(len(issue.files["report.pdf"]) // len(issue.result.nodules) * len(nodules))
    many = replace(issue, result=issue.result.changed(nodules=nodules), files={**issue.files, "report.pdf": pdf})
    files = export(many, ["fhir", "hl7"])
    for name, data in files.items():
        assert len(data) < 2 * 2**20
        assert b"too large to attach" in data
        assert b"too large to attach" not in usual[name]
    assert len(resources(files, "Observation")) == 382
    assert files["oru.hl7"].count(b"^Long axis^") == 380
    assert len(resources(usual, "DiagnosticReport")[0]["presentedForm"]) == 2


def test_a_draft_is_unverified_and_an_amendment_cites_its_predecessor(real):
    issue, signed = real
    draft = export(replace(issue, result=issue.result.changed(status="draft", signature=None)))
    fewer = issue.result.changed(amendment=Amendment(number=1, reason="One less"), nodules=issue.result.nodules[:-1])
    amended = export(replace(issue, result=fewer, previous=issue.result))
    assert read(draft["sr.dcm"]).VerificationFlag == "UNVERIFIED"
    assert len({read(files["sr.dcm"]).SOPInstanceUID for files in (draft, signed, amended)}) == 3
    cited = read(amended["sr.dcm"]).PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert cited.ReferencedSOPInstanceUID == read(signed["sr.dcm"]).SOPInstanceUID
    reports = [resources(files, "DiagnosticReport")[0] for files in (draft, signed, amended)]
    assert [report["status"] for report in reports] == ["preliminary", "final", "amended"]
    assert len({report["id"] for report in reports}) == 1
    assert resources(amended, "Observation")[-1]["status"] == "entered-in-error"
    assert [hl7.parse(files["oru.hl7"].decode())["OBR.25"] for files in (draft, amended)] == ["P", "C"]


@pytest.mark.parametrize("name", ["Ñandú^Éxample", "Test^Name=試験^名前", "=1+1^<b>|&~x", "Проба^Имя"])
def test_names_survive_every_format_as_text(real, name, tmp_path):
    patient = real[0].study.patient.changed(name=name, id="A|B^C&,$")
    result = real[0].result.changed(patient=patient, nodules=real[0].result.nodules[:1], comment="a|b\r\nMSH|^~\\&")
    files = export(replace(real[0], study=replace(real[0].study, patient=patient), result=result))
    assert {str(read(data).PatientName) for file, data in files.items() if file.endswith(".dcm")} == {name}
    assert errors_in(files, tmp_path) == []
    family, given_name = re.match(r"(=?[^^]*)\^([^=]*)", name).groups()
    [person] = resources(files, "Patient")
    assert (person["name"][0]["family"], person["name"][0]["given"]) == (family, [given_name])
    assert json.loads(files["fhir.json"])["entry"][0]["request"]["ifNoneExist"].endswith("|A%5C%7CB%5EC%26%5C%2C%5C%24")
    message = hl7.parse(files["oru.hl7"].decode())
    assert (message["PID.F5.R1.C1"], message["PID.F5.R1.C2"], message["PID.F3.R1.C1"]) == (
        family,
        given_name,
        patient.id,
    )
    assert len(message.segments("MSH")) == 1


@settings(max_examples=25)
@given(st.text(st.characters(codec="utf-8"), min_size=1, max_size=30))
def test_any_text_stays_in_its_hl7_field(real, text):
    study = replace(real[0].study, patient=real[0].study.patient.changed(id=text))
    message = oru_message(replace(real[0], study=study, files={"report.txt": b"", "report.pdf": b""}))
    assert (message["PID.F3.R1.C1"], message["PID.F3.R1.C5"]) == (text, "MR")


def prone_and_feet_first(datasets):
    for dataset in datasets:
        far = np.multiply([dataset.Columns - 1, dataset.Rows - 1, 0], [*dataset.PixelSpacing[::-1], 0])
        dataset.ImagePositionPatient = np.add(dataset.ImagePositionPatient, far * [0, 1, 0]).round(4).tolist()
        dataset.ImageOrientationPatient, dataset.PixelData = [1, 0, 0, 0, -1, 0], dataset.pixel_array[::-1].tobytes()
    return datasets


def multi_frame(datasets):
    for dataset in datasets:
        dataset.AcquisitionDate, dataset.AcquisitionTime = "20260301", "090000"
    return [highdicom.legacy.LegacyConvertedEnhancedCTImage(datasets, "2.25.1", 1, "2.25.2", 1)]


@pytest.mark.parametrize("stored_as", [prone_and_feet_first, multi_frame])
def test_the_seg_follows_the_sources_own_layout(stored_as, backend, tmp_path):
    source = stored_as(list(ct_slices(small_chest(), "layout")))
    issue = screened(save(source, tmp_path / "scan"), backend)
    files, volume = export(issue), issue.study.read()
    [mask] = masks_by_gdcm(files["seg.dcm"], volume, tmp_path)
    assert np.array_equal(mask, issue.views[1].mask(volume.grid)) and errors_in(files, tmp_path) == []
    for frame in read(files["seg.dcm"]).PerFrameFunctionalGroupsSequence:
        cited = frame.DerivationImageSequence[0].SourceImageSequence[0]
        [image] = [image for image in source if image.SOPInstanceUID == cited.ReferencedSOPInstanceUID]
        if "ReferencedFrameNumber" in cited:
            image = image.PerFrameFunctionalGroupsSequence[cited.ReferencedFrameNumber - 1].PlanePositionSequence[0]
        assert image.ImagePositionPatient == frame.PlanePositionSequence[0].ImagePositionPatient


def test_the_four_readers_segs_work_as_masks_and_come_back_unchanged(data, real_scans, real_volumes, backend, tmp_path):
    paths = sorted(data.glob("scans/*-readers/seg_*"))
    issue = screened(real_scans["0001"], backend, given=[mask for path in paths for mask in read_annotations(path)])
    assert [nodule.category for nodule in issue.result.nodules] == ["4B"] * 4
    ours = masks_by_gdcm(export(issue, ["seg"])["seg.dcm"], real_volumes["0001"], tmp_path)
    theirs = [masks_by_gdcm(path.read_bytes(), real_volumes["0001"], tmp_path)[0] for path in paths]
    assert sorted(np.flatnonzero(mask).tolist() for mask in ours) == sorted(np.flatnonzero(m).tolist() for m in theirs)


def test_run_exports_what_an_exam_without_nodules_and_a_nifti_can_have(tmp_path):
    chest = small_chest()
    image = SimpleITK.GetImageFromArray(chest.hu)
    image.SetSpacing(chest.spacing_mm)
    SimpleITK.WriteImage(image, tmp_path / "chest.nii")
    for scan, names in ((exam(tmp_path, "CLEAR", mm=0), ["sr.dcm"]), (tmp_path / "chest.nii", ["key-1.dcm"])):
        assert main(["run", str(scan), "--out", str(tmp_path / names[0][0]), "--export", "all"]) == 0
        files = {path.name: path.read_bytes() for path in (tmp_path / names[0][0]).glob("*/export/*")}
        assert set(files) == {"pdf.dcm", "fhir.json", "oru.hl7", *names} and errors_in(files, tmp_path) == []
        assert resources(files, "DiagnosticReport")[0]["status"] == "preliminary"


def test_a_rerun_removes_its_stale_exports_and_nothing_else(tmp_path):
    arguments = ["run", str(exam(tmp_path, "RERUN")), "--out", str(tmp_path / "out"), "--export"]
    assert main([*arguments, "all"]) == 0
    [folder] = tmp_path.glob("out/*/export")
    (folder / "notes.txt").touch()
    assert main([*arguments, "hl7"]) == 0
    assert {path.name for path in folder.iterdir()} == {"oru.hl7", "notes.txt"}


def test_a_caution_is_in_the_impression_of_every_format(tmp_path, backend):
    calcified = add_balls(small_chest(), [Ball((-45, 12, -18), 10, 900)])
    issue = screened(write_series(calcified, tmp_path, "calcified"), backend)
    [caution] = issue.result.cautions
    assert issue.result.lung_rads.category == "1" and "all calcium" in caution.text and "not 4A" in caution.text
    files = export(issue)
    assert_impression_everywhere(issue, files)


def assert_impression_everywhere(issue, files):
    [report] = resources(files, "DiagnosticReport")
    exam_group = highdicom.sr.srread(io.BytesIO(files["sr.dcm"])).content.get_image_measurement_groups()[-1]
    [in_sr] = [item.value for item in exam_group[0].ContentSequence if item.name == codes.DCM.Impression]
    message = hl7.parse(files["oru.hl7"].decode())
    [in_hl7] = [segment[5] for segment in message.segments("OBX") if str(segment[3]).startswith("121073")]
    impressions = (
        issue.files["report.txt"].decode().partition("INDICATION")[0],
        html.unescape(issue.files["report.html"].decode().partition("Indication")[0]),
        pdf_text(issue.files["report.pdf"]).partition("Indication")[0],
        report["conclusion"],
        in_sr,
        message.unescape(str(in_hl7)),
    )
    lines = [line.text for line in issue.report.impression]
    assert {caution.text for caution in issue.result.cautions} <= set(lines)
    for text in impressions:
        assert [line for line in lines if "".join(line.split()) not in "".join(text.split())] == []


def reissued(issue, result, imagery, **fields):
    return replace(issue, result=result, files=render(result, imagery), **fields)


def test_chest_findings_are_coded_in_every_format_and_withdrawn_by_an_amendment(real, real_drafts, tmp_path):
    result = edited(
        real[0].result,
        {"action": "assess", "kind": "thyroid", "grade": "nodule", "value": 18, "significant": True},
        {"action": "assess", "kind": "bone", "grade": "osteoporosis", "value": 80},
        {"action": "assess", "kind": "liver", "grade": "normal"},
    )
    calcium = ChestFinding(kind="coronary_calcium", value=120, unit="", grade="moderate", source="reader")
    others = [finding for finding in result.chest_findings if finding.kind != calcium.kind]
    issue = reissued(real[0], result.changed(chest_findings=[*others, calcium]), real_drafts["0003"][1])
    files = export(issue, ["sr", "fhir", "hl7"])
    assert errors_in(files, tmp_path) == []
    assert hl7apy.parser.parse_message(files["oru.hl7"].decode()).validate()
    assert_impression_everywhere(issue, files)
    assert "Significant other finding. Thyroid: nodule (diameter 18 mm)" in issue.files["report.txt"].decode()

    groups = highdicom.sr.srread(io.BytesIO(files["sr.dcm"])).content.get_image_measurement_groups()
    figures = {group.tracking_identifier: [each.value for each in group.get_measurements()] for group in groups}
    assert [figures[name] for name in ("Coronary calcium", "Thyroid", "Liver", "Bones")] == [[120], [18], [], [80]]
    by_code = {each["code"]["coding"][0]["code"]: each for each in resources(files, "Observation")}
    assert by_code["THYROID"]["valueCodeableConcept"]["coding"][0]["code"] == "THYROID-NODULE"
    assert by_code["THYROID"]["bodySite"]["coding"][0]["code"] == "69748006"
    assert "AORTA" not in by_code
    assert b"|THYROID-VALUE^Diameter^99LUNGSCREEN|thyroid|18.0|mm^^UCUM" in files["oru.hl7"]
    assert all(b"RID50710" in data and b"Aorta, lymph nodes" in data for data in files.values())

    amended = real[0].result.changed(amendment=Amendment(number=1, reason="Not the thyroid"))
    again = resources(export(replace(issue, result=amended, previous=issue.result), ["fhir"]), "Observation")
    assert {each["id"]: each["status"] for each in again}[by_code["THYROID"]["id"]] == "entered-in-error"


@pytest.mark.parametrize(("guideline", "action"), [("fleischner", "CT_3_PET_OR_BIOPSY"), ("bts", "PET_CT")])
def test_another_guideline_leads_every_format(real, real_drafts, guideline, action, tmp_path):
    issue = reissued(real[0], scored(real[0].result, chosen_guideline=guideline), real_drafts["0003"][1])
    files = export(issue, ["sr", "fhir", "hl7"])
    assert errors_in(files, tmp_path) == []
    assert hl7apy.parser.parse_message(files["oru.hl7"].decode()).validate()
    assert_impression_everywhere(issue, files)
    assert all(action.encode() in data and b"RID5013" not in data for data in files.values())
    assert resources(files, "ServiceRequest")[0]["code"]["text"] == issue.result.recommendation.text
    assert not re.search("(?i)lung-rads|category", issue.files["report.txt"].decode().partition("APPENDIX")[0])


def test_a_follow_up_that_is_no_longer_due_is_revoked(real):
    result = scored(real[0].result, chosen_guideline="fleischner", nodules=[])
    [request] = resources(export(replace(real[0], result=result), ["fhir"]), "ServiceRequest")
    assert request["status"] == "revoked"
    assert "occurrenceDateTime" not in request


def test_each_category_has_its_own_radlex_id():
    ids = {"0": 50135, "1": 50136, "2": 50137, "3": 50138, "4A": 50139, "4B": 50140, "4X": 50141}
    assert {name: CATEGORY_CODES[name].value for name in Category} == {name: f"RID{n}" for name, n in ids.items()}
