"""One exam that arrives more than once, and models that change under way."""

import shutil

import onnx
import pydicom
from pydicom import uid

from lungscreen.inference.publishing import publish
from lungscreen.inference.repository import shipped_models
from lungscreen.inference.signatures import SIGNATURES
from tests.support.scans import exam, save
from tests.support.servers import Service, Triton, command, wait_for


def test_a_copy_makes_no_report_even_when_compressed_otherwise(service, tmp_path):
    folder = exam(tmp_path, "COPIED")
    datasets = [pydicom.dcmread(file) for file in folder.iterdir()]
    for dataset in datasets:
        dataset.compress(uid.JPEGLSLossless, generate_instance_uid=False)
    ids = [service.submit(each) for each in (folder, folder, save(datasets, tmp_path / "compressed"))]
    assert len({service.finished(each)["id"] for each in ids}) == len(service.studies("COPIED")) == 1
    assert service.client.get(f"/v1/studies/{ids[2]}/report.pdf").is_success


def test_other_voxels_replace_a_draft_but_less_lung_does_not(service, tmp_path):
    first = service.finished(service.submit(exam(tmp_path, "REVISED", mm=0)))
    second = service.finished(service.submit(folder := exam(tmp_path, "REVISED")))
    assert (first["category"], second["category"]) == ("1", "4A")
    assert service.state(first["id"])["superseded_by"] == second["id"]
    reader = service.log_in("reader", "reader")
    assert reader.post(f"/v1/studies/{first['id']}/sign", json={"revision": first["revision"]}).status_code == 409

    for file in sorted(folder.iterdir())[60:]:
        file.unlink()
    partial = service.finished(service.submit(folder))
    assert {study["id"] for study in service.studies("REVISED", "open")} == {second["id"], partial["id"]}
    reader.post(f"/v1/studies/{partial['id']}/dismiss").raise_for_status()
    assert service.draft_of("REVISED")["id"] == second["id"]


def retrained(folder):
    """The shipped weights in other bytes."""
    shutil.copytree(shipped_models(), folder)
    for path in folder.glob("*/*/model.onnx"):
        model = onnx.load(path)
        model.doc_string = "retrained"
        onnx.save(model, path)
        path.with_name("int8.onnx").unlink(missing_ok=True)
    return folder


def test_models_go_live_and_back_with_no_study_lost_or_mixed(tmp_path):
    live, new = tmp_path / "live", retrained(tmp_path / "new")
    assert "hsnet is now 1-" in command("publish", "shipped", "--to", live).stdout
    triton = Triton(tmp_path, models=live)

    def generations(service, name, change):
        """A study that has been searched when the models change."""
        paused = service.child("worker radiomics")
        paused.suspend()
        study_id = service.submit(exam(tmp_path, name))
        wait_for(lambda: service.state(study_id)["stage"] == "radiomics", "the search")
        change()
        paused.resume()
        models = service.finished(study_id)["result"]["models"]
        return len(models), {version.partition("-")[0] for version in models.values()}

    def go_back():
        publish(shipped_models(), live)
        triton.stop()
        triton.start()

    with Service(tmp_path, models=live, lease_seconds=2) as service:
        assert generations(service, "FORWARD", lambda: publish(new, live)) == (len(SIGNATURES), {"2"})
    with triton, Service(tmp_path, triton_url=triton.url, lease_seconds=2) as service:
        assert generations(service, "BACK", go_back) == (len(SIGNATURES), {"3"})
