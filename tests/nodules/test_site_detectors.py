import json
import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from lungscreen import screen
from lungscreen.errors import SetupError
from lungscreen.imaging.phantom import DEMO_NODULES
from lungscreen.nodules.site_detectors import EntryPointDetector, load_detector
from lungscreen.pipeline.stages import Options
from lungscreen_services.cli.main import main
from tests.support.needs import ROOT
from tests.support.scans import nearest


@pytest.fixture
def install(tmp_path, monkeypatch):
    def installed(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        (record := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (record / "entry_points.txt").write_text(f"[lungscreen.detectors]\n{name} = {name}:detect\n")
        monkeypatch.syspath_prepend(tmp_path)

    return installed


def test_the_docs_example_takes_the_finders_place(install, phantom_folder, tmp_path, monkeypatch):
    install("blobs", re.search(r"```python\n(.*?)```", (ROOT / "docs" / "detectors.md").read_text(), re.S)[1])
    monkeypatch.setenv("LUNGSCREEN_DETECTOR", "blobs")
    assert main(["run", str(phantom_folder), "--out", str(tmp_path / "out")]) == 0
    result = json.loads(next(tmp_path.glob("out/*/result.json")).read_text())
    assert result["models"]["detector"] == "blobs-1.0" and "finder" not in result["models"]
    [nodule] = [each for each in result["nodules"] if np.allclose(each["center_mm"], DEMO_NODULES[0].center_mm, atol=1)]
    assert (nodule["score"], nodule["category"]) == (0.9, "4A")


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("crashes", "raise KeyError('Jane')", "failed with KeyError$"),
        ("garbled", "return [(1, 2, 3)]", "must yield"),
        ("percent", "return [((0, 0, 0), 90)]", "not from 0 to 1"),
        ("indices", "return [((200, 300, 400), 0.9)]", "outside the scan"),
    ],
)
def test_a_faulty_detector_fails_the_study(install, phantom_folder, name, body, words):
    install(name, f"def detect(volume, lungs):\n    {body}\n")
    with pytest.raises(SetupError, match=words):
        screen(phantom_folder, Options(detector=EntryPointDetector(name)))


def test_an_onnx_model_takes_the_finders_place(phantom_folder, tmp_path):
    """It answers to a dense ball of about 12 mm with lung all around it."""
    radius = np.linalg.norm(np.indices((7, 7, 7)) - 3, axis=0) * 3
    core, shell = radius < 5, radius > 8
    kernel = ((core / core.sum() - 2 * shell / shell.sum()) / 50).astype(np.float32)[None, None]
    weights = [numpy_helper.from_array(kernel, "kernel"), numpy_helper.from_array(np.float32([-29]), "bias")]
    nodes = [
        helper.make_node("Conv", ["hu", "kernel", "bias"], ["logits"], pads=[9] * 6, dilations=[3] * 3),
        helper.make_node("Sigmoid", ["logits"], ["chances"]),
    ]
    hu, chances = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, *"zyx"]) for name in ("hu", "chances"))
    graph = helper.make_graph(nodes, "balls", [hu], [chances], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), tmp_path / "balls.onnx")
    result = screen(phantom_folder, Options(detector=load_detector(str(tmp_path / "balls.onnx"))))
    assert nearest(result.nodules, DEMO_NODULES[0].center_mm, 1).category == "4A"
    assert not nearest(result.nodules, DEMO_NODULES[2].center_mm)
    assert re.fullmatch(r"balls-\w{8}", result.models["detector"])


@pytest.mark.parametrize(("name", "words"), [("nowhere", "no entry point"), ("nowhere.onnx", "not a usable ONNX")])
def test_a_detector_that_is_not_there_is_named(name, words):
    with pytest.raises(SetupError, match=words):
        load_detector(name)
