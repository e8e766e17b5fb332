"""Every format gives the same through `run`, `submit` and REST."""

import json

import numpy as np

from lungscreen_services.cli.main import main
from tests.support.formats import ball, brighter, tarred, write_with_itk
from tests.support.scans import exam, small_chest
from tests.support.servers import KEY, zipped


def submitted(service, monkeypatch, capsys, *words):
    monkeypatch.setenv("LUNGSCREEN_API_KEY", KEY)
    main(["submit", *map(str, words), "--wait", "--json", "--url", service.url])
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_submit_sends_tars_headers_with_their_data_and_broken_zips(service, monkeypatch, capsys, tmp_path):
    folder = exam(tmp_path, "TARRED")
    (tmp_path / "cut.zip").write_bytes(zipped(folder)[:50_000])
    paths = tarred(folder, tmp_path / "scan.tgz", "w"), write_with_itk(small_chest(), tmp_path / "META.mhd")
    tar, meta, cut = submitted(service, monkeypatch, capsys, *paths, tmp_path / "cut.zip")
    assert [(state["patient_id"], state["category"]) for state in (tar, meta)] == [("TARRED", "4A"), ("META", "4A")]
    assert "zip is truncated" in cut["reason"]

    chest = small_chest()
    mask = write_with_itk(chest, tmp_path / "mask.nhdr", ball(chest.grid, (-45, 12, -18), 4).astype(np.uint8))
    [state] = submitted(service, monkeypatch, capsys, exam(tmp_path, "MASKED"), "--nodules", mask)
    assert [nodule["source"] for nodule in state["result"]["nodules"]] == ["mask"]


def test_a_form_with_a_header_its_data_and_points_in_ras(service, tmp_path):
    name = "1.3.6.1.4.1.14519.5.2.1.6279.6001.100225287222365663678666836860"
    write_with_itk(small_chest(), tmp_path / f"{name}.mhd", compress=True)
    files = [("files", (file.name, file.read_bytes())) for file in tmp_path.iterdir()]
    files.append(("nodules", ("a.csv", f"seriesuid,coordX,coordY,coordZ\n{name},45,-12,-18\n")))
    state = service.finished(service.client.post("/v1/studies?coordinates=ras", files=files).json()["id"])
    assert (state["patient_id"], state["category"], state["result"]["nodules"][0]["side"]) == (name, "4A", "right")


def test_erasing_one_patient_of_a_tar_leaves_the_others_data(service, tmp_path):
    chests = {"GONE": brighter(small_chest(), 1), "KEPT": brighter(small_chest(), 2)}
    for name, chest in chests.items():
        write_with_itk(chest, tmp_path / "cohort" / f"{name}.mhd")
    body = tarred(tmp_path / "cohort", tmp_path / "cohort.tar", "w").read_bytes()
    first = service.finished(service.client.post("/v1/studies", content=body).json()["id"])
    service.finished(first["related"][0])
    assert service.run("erase", "GONE", "--data", service.data).returncode == 0
    [stored] = service.data.glob(f"**/{first['id']}/upload/body")
    assert [chest.hu.tobytes() in stored.read_bytes() for chest in chests.values()] == [False, True]
