"""In and out of a real Orthanc, and from DCMTK."""

import base64
import hmac
import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pydicom
import pytest
import requests
import trustme
from dicomweb_client import DICOMwebClient
from pydicom import uid

from lungscreen.errors import UnavailableError
from lungscreen.imaging.dicom.writing import write_series
from lungscreen_services.platform.config.site import DimsePeer
from lungscreen_services.platform.connectors.dimse import DimseClient
from lungscreen_services.platform.storage.store import study_key
from lungscreen_services.workflow.outbox import exam_key
from tests.support.needs import program
from tests.support.peers import SECRET, listens
from tests.support.scans import exam, save
from tests.support.servers import KEY, Process, free_port, wait_for, write_site

OURS = [("DOC", 1), ("OT", 1), ("SEG", 1), ("SR", 1)]


def dcmtk(tool, port, *arguments):
    # pynetdicom installs programs of the same names.
    options = [
        Path(program("dcmdump")).with_name(tool),
        "-aec",
        "LUNGSCREEN",
        "127.0.0.1",
        *map(str, (port, *arguments)),
    ]
    return subprocess.run(options, env={"TCP_NODELAY": "1"}, capture_output=True, text=True, check=False)


def push(hospital, *files):
    sent = dcmtk("storescu", hospital.port, "--required", *files)
    assert sent.returncode == 0, sent.stderr


def delivered(service, state):
    def all_done():
        deliveries = service.client.get("/v1/deliveries", params={"study_id": state["id"]}).json()
        return all(delivery["done_at"] for delivery in deliveries) and deliveries

    return wait_for(all_done, "the deliveries")


def pull(service, **item):
    batch = service.client.post("/v1/batches", json={"items": [item]}).raise_for_status().json()
    return service.client.get(f"/v1/batches/{batch['id']}/summary").json()[0]["id"]


def test_storescu_sends_a_real_scan_its_prior_is_pulled_and_the_signed_report_goes_everywhere(
    hospital, service, orthanc, real_scans, real_volumes, data, tmp_path
):
    patient = {"PatientID": "LIDC-IDRI-0001", "StudyDescription": "CT CHEST"}
    orthanc.add(write_series(real_volumes["0001"], tmp_path / "prior", "prior", StudyDate="19990101", **patient))
    orthanc.add(exam(tmp_path, "LIDC-IDRI-0001", "19990601", StudyDescription="CT HEAD", AccessionNumber="H"))
    orthanc.add(real_scans["0001"])
    strays = [data / "dicom_quirks" / name for name in ("localizer", "exam_summary")]
    push(
        hospital, "--propose-jls-lossless", *strays, *real_scans["0001"].iterdir(), *data.glob("scans/*-readers/sr_0*")
    )
    draft = wait_for(lambda: (state := service.draft_of("LIDC-IDRI-0001"))["prior_id"] and state, "the comparison")
    result = draft["result"]
    assert (result["comparison"]["date"], result["nodules"][0]["change"]) == ("1999-01-01", "stable")
    assert service.state(draft["prior_id"])["reference"] and len(service.studies("LIDC-IDRI-0001")) == 2

    def bundles(path):
        return [body for body in hospital.web.bodies(path) if result["study_uid"] in json.dumps(body)]

    delivered(service, draft)
    assert orthanc.modalities(result["study_uid"]) == [("CT", 133)] and not bundles("/fhir") and bundles("/early")
    assert {(event["status"], event["result"]) for event in bundles("/hook")} == {("draft", None)}

    delivered(service, service.sign(draft))
    assert orthanc.modalities(result["study_uid"]) == [("CT", 133), *OURS]
    assert (
        len(bundles("/fhir")) == 1 and len([m for m in hospital.mllp.received if m["PID.3"] == "LIDC-IDRI-0001"]) == 1
    )
    _, headers, body = [each for each in hospital.web.received if each[0] == "/hook"][-1]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert (
        headers["webhook-signature"]
        == f"v1,{base64.b64encode(hmac.digest(SECRET.encode(), signed, 'sha256')).decode()}"
    )
    assert json.loads(body)["result"]["status"] == "signed"
    download = service.client.get(f"/v1/studies/{draft['id']}/export/fhir.json").json()
    assert download["identifier"] == bundles("/fhir")[0]["identifier"]

    # An archive that forwards everything sends it all back, ours included.
    [study] = orthanc.client.post("/tools/lookup", content=result["study_uid"]).json()
    orthanc.client.post("/modalities/lungscreen/store", content=study["ID"]).raise_for_status()
    assert len(service.studies("LIDC-IDRI-0001")) == 2


def test_a_prior_that_is_here_with_whole_lungs_is_not_pulled_whatever_its_category(service, orthanc, tmp_path):
    earlier = exam(tmp_path, "HELD", "20250301")
    held = service.finished(service.submit(earlier))
    edits = {"revision": held["revision"], "edit": {"action": "describe", "flags": ["suspected_infection"]}}
    service.log_in("editor", "reader").post(f"/v1/studies/{held['id']}/edits", json=edits).raise_for_status()
    assert "incomplete" in service.finished(held["id"])["alerts"]
    orthanc.add(earlier)
    assert service.finished(service.submit(exam(tmp_path, "HELD")))["prior_id"] == held["id"]
    assert not (service.data / "studies" / study_key(exam_key(held["result"]["study_uid"], "HELD"))).exists()


def test_orthanc_sends_by_c_store_and_by_stow_rs(service, orthanc, tmp_path):
    study = orthanc.add(exam(tmp_path, "PUSHED", SpecificCharacterSet="ISO_IR 100", PatientName="Ñandú^Éxample"))
    orthanc.client.post("/modalities/lungscreen/store", content=study).raise_for_status()
    study = orthanc.add(exam(tmp_path, "STOWED"))
    orthanc.client.post("/dicom-web/servers/lungscreen/stow", json={"Resources": [study]}).raise_for_status()
    assert service.draft_of("PUSHED")["patient_name"] == "Ñandú, Éxample"
    assert service.draft_of("STOWED")["category"] == "4A"


def test_only_listed_callers_are_let_in(hospital):
    outcomes = [dcmtk("echoscu", hospital.port, "-aet", title) for title in ("ECHOSCU", "STRANGER", "FAR")]
    assert [each.returncode for each in outcomes] == [0, 1, 1] and "Not Recognized" in outcomes[2].stderr


def test_a_cut_off_study_waits_and_late_images_amend_a_signed_report(hospital, service, orthanc, tmp_path):
    files = sorted(exam(tmp_path, "LATE").iterdir())
    push(hospital, *files[:20], *files[22:60])
    wait_for(lambda: "gap" in (service.studies("LATE")[0]["reason"] or ""), "the gap")
    push(hospital, *files[20:22])
    wait_for(lambda: "waiting for more images: the apex" in (service.studies("LATE")[0]["reason"] or ""), "the cut")
    partial = service.draft_of("LATE")
    assert partial["alerts"] == ["incomplete"]
    first = service.sign(partial)

    push(hospital, *files)
    whole = service.draft_of("LATE")
    assert (whole["alerts"], whole["result"]["amendment"]["number"]) == (["amendment"], 1)
    assert service.state(first["id"])["result"] == first["result"]
    delivered(service, service.sign(whole))
    assert [m["OBR.25"] for m in hospital.mllp.received if m["PID.3"] == "LATE"] == ["F", "C"]
    assert service.client.get("/v1/registry.csv").text.count("LATE26") == 1

    changed, recoded = pydicom.dcmread(files[5]), pydicom.dcmread(files[6])
    changed.PixelData = bytes(len(changed.PixelData))
    recoded.compress(uid.RLELossless, generate_instance_uid=False)
    with requests.Session() as session:
        session.trust_env, session.auth = False, ("anyone", KEY)
        answer = DICOMwebClient(f"{service.url}/dicomweb", session).store_instances([changed, recoded])
    assert [item.get("WarningReason") for item in answer.ReferencedSOPSequence] == [0xB000, None]
    assert list(service.client.get("/v1/operations").json()["quarantined"].values()) == [1]
    assert len(service.studies("LATE")) == 2


def test_a_dose_report_gives_the_dlp(hospital, service, tmp_path):
    files = sorted(exam(tmp_path, "DOSED").iterdir())
    report = pydicom.dcmread(files[0], stop_before_pixels=True)
    report.SOPClassUID = report.file_meta.MediaStorageSOPClassUID = uid.XRayRadiationDoseSRStorage
    report.SOPInstanceUID, report.SeriesInstanceUID, report.Modality = "2.25.11", "2.25.12", "SR"
    part, total, name, value = (pydicom.Dataset() for _ in range(4))
    report.ContentSequence, part.ContentSequence, name.CodeValue, value.NumericValue = [part], [total], "113813", "48.5"
    total.ValueType, total.ConceptNameCodeSequence, total.MeasuredValueSequence = "NUM", [name], [value]
    push(hospital, *save([report], tmp_path / "dose").iterdir(), *files)
    assert service.draft_of("DOSED")["result"]["exam"]["dlp_mgy_cm"] == 48.5


@pytest.mark.parametrize("archive", ["pacs", "web"])
def test_a_pull_by_accession_and_one_that_matches_two_patients(service, orthanc, archive, tmp_path):
    patient = f"PULL{archive}"
    orthanc.add(exam(tmp_path, patient))
    for other in ("ONE", "TWO"):
        orthanc.add(exam(tmp_path, other + archive, AccessionNumber="SHARED"))
    found, shared, absent = (
        pull(service, accession=each, archive=archive) for each in (f"{patient}26", "SHARED", "NO")
    )
    state = service.finished(found)
    assert (state["patient_id"], state["category"]) == (patient, "4A")
    assert "several patients" in service.finished(shared)["reason"]
    assert "no study with this accession" in service.finished(absent)["reason"]
    again = pull(service, study_uid=state["result"]["study_uid"], archive=archive)
    assert service.finished(again)["id"] == state["id"] and len(service.studies(patient)) == 1


def test_a_request_names_only_what_is_configured(service):
    for item in (
        {"accession": "A", "archive": "http://127.0.0.1:1"},
        {"accession": "A"},
        {"accession": "*", "archive": "pacs"},
        {"path": "../site.toml"},
        {"path": "/etc"},
        {"url": "http://127.0.0.1:1"},
    ):
        assert service.client.post("/v1/batches", json={"items": [item]}).status_code == 422


def test_with_orthanc_killed_in_mid_transfer_nothing_is_lost_or_doubled(hospital, service, orthanc, tmp_path):
    orthanc.add(exam(tmp_path, "OUTAGE", "20250301", mm=6))
    orthanc.add(exam(tmp_path, "OUTAGE", "20250401", PatientBirthDate="19400101", AccessionNumber="NAMESAKE"))
    receiver, inboxes = service.child("receiver"), set(service.data.glob("studies/*/*/upload"))
    study_id = service.submit(exam(tmp_path, "OUTAGE", PatientBirthDate="19600101"))

    def arrived():
        new = set(service.data.glob("studies/*/*/upload")) - inboxes
        return max((len(list(folder.iterdir())) for folder in new), default=0)

    wait_for(lambda: arrived() > 1, "the prior's first images", pause=0.005)
    receiver.suspend()
    assert arrived() < 90
    orthanc.stop()
    receiver.resume()
    waiting = service.finished(study_id)
    assert (
        waiting["result"]["flags"] == ["awaiting_prior"] and "2025-03-01 is awaited" in waiting["report"]["warnings"][1]
    )

    orthanc.start()
    draft = wait_for(lambda: (state := service.finished(study_id))["prior_id"] and state, "the redraft")
    assert (draft["alerts"], draft["result"]["flags"], draft["category"]) == (["growing"], [], "4B")

    orthanc.stop()
    hospital.mllp.code = "AE"
    hospital.mllp.reason = "OUTAGE is unknown"
    service.sign(draft)

    def errors():
        return {delivery["destination"]: delivery["error"] for delivery in service.client.get("/v1/deliveries").json()}

    wait_for(lambda: set(errors()) == {"pacs", "web", "ris"} and all(errors().values()), "the first tries")
    assert errors()["ris"] == "ris refuses the message with AE: OUTAGE is unknown"
    assert "OUTAGE is unknown" not in service.log.read_text()
    hospital.mllp.code = "AA"
    orthanc.start()
    for delivery in delivered(service, draft):
        if delivery["destination"] in ("pacs", "web"):
            service.client.post(f"/v1/deliveries/{delivery['id']}/resend").raise_for_status()
    delivered(service, draft)
    assert orthanc.modalities(draft["result"]["study_uid"]) == OURS
    control_ids = [message["MSH.10"] for message in hospital.mllp.received if message["PID.3"] == "OUTAGE"]
    assert len(control_ids) > 1 and len(set(control_ids)) == 1


def test_the_receiver_speaks_tls_and_demands_a_certificate(tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    tls = {"ca": tmp_path / "ca.pem", "certificate": tmp_path / "own.pem"}
    site = write_site(tmp_path / "site.toml", receiver={"port": port, "callers": ["ECHOSCU"], "tls": tls})
    arguments = ["receiver", "--data", tmp_path / "data"]
    with Process(tmp_path / "log", arguments, site=site, redis_url=f"redis://127.0.0.1:{free_port()}"):
        wait_for(lambda: listens(port), "the receiver")
        idle = socket.create_connection(("127.0.0.1", port))
        secure = ["+tls", tmp_path / "own.pem", tmp_path / "own.pem", "+cf", tmp_path / "ca.pem"]
        with ThreadPoolExecutor() as pool:
            tries = pool.map(
                lambda options: dcmtk("echoscu", port, *options).returncode, (secure, [], ["+tla", *secure[3:]])
            )
        assert list(tries) == [0, 1, 1]
        idle.close()
        peer = DimsePeer(kind="dicom", host="127.0.0.1", port=port, ae_title="LUNGSCREEN", tls=tls)
        DimseClient("peer", peer, "ECHOSCU").check()
        with pytest.raises(UnavailableError):
            DimseClient("peer", peer.changed(tls=peer.tls.changed(ca=None)), "ECHOSCU").check()
