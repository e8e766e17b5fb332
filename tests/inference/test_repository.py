"""A version's label stands for every file that decides its answers."""

import json
import os
import re
import shutil

import numpy as np
import onnx
import pytest

from lungscreen import assess_nodule
from lungscreen.errors import SetupError
from lungscreen.imaging.phantom import Ball, add_balls
from lungscreen.imaging.volume import Volume
from lungscreen.inference.backend import open_backend
from lungscreen.inference.engine import Network
from lungscreen.inference.onnx_header import read_header
from lungscreen.inference.publishing import calibrate, publish
from lungscreen.inference.repository import current_version, current_versions, shipped_models
from lungscreen.inference.signatures import SIGNATURES
from tests.support.models import TILE, as_released_in_0_3, change_weights
from tests.support.servers import command

GARBAGE = {
    "words": lambda content: b"not what it should be",
    "empty": lambda content: b"",
    "cut off": lambda content: content[: len(content) // 2],
    "noise": lambda content: np.random.default_rng(0).bytes(len(content)),
}


@pytest.mark.parametrize("garbage", GARBAGE)
@pytest.mark.parametrize(
    ("model", "name"), [("finder", "model.onnx"), ("finder", "int8.onnx"), ("outliner", "calibration.json")]
)
def test_garbage_in_a_file_that_runs_is_an_error_that_names_it(site, tmp_path, model, name, garbage):
    path = site(model) / name
    backend = open_backend(models=site.path)
    backend.refresh()
    written = path.stat()
    path.write_bytes(GARBAGE[garbage](path.read_bytes()))
    os.utime(path, ns=(written.st_atime_ns, written.st_mtime_ns))
    for use in (lambda: backend.version(model), backend.refresh, lambda: publish(site.path, tmp_path / "live")):
        with pytest.raises(SetupError, match=name):
            use()
    assert not (tmp_path / "live").exists()


@pytest.mark.parametrize("text", ["[1]", '{"logit_shift": "1"}', '{"logit_shift": true}', '{"logit_shift": NaN}'])
def test_a_calibration_holds_only_finite_numbers(site, text):
    (site("outliner") / "calibration.json").write_text(text)
    with pytest.raises(SetupError, match="finite number"):
        open_backend(models=site.path).calibration("outliner")


def test_another_networks_file_is_refused(site):
    shutil.copy(shipped_models() / "outliner" / "1" / "model.onnx", site("verifier"))
    with pytest.raises(SetupError, match=r"has the tensors input uint8 \[-1, 24, 24, 24, 1\]"):
        open_backend(models=site.path).refresh()


def test_an_int8_file_runs_only_beside_the_model_that_it_was_made_from(site):
    folder = site("finder")
    change_weights(folder / "model.onnx")
    with pytest.raises(SetupError, match="was not made from"):
        open_backend(models=site.path).infer("finder", TILE)


def test_other_int8_weights_change_the_label_with_the_answer(site, backend):
    change_weights(site("finder") / "int8.onnx")
    changed = open_backend(models=site.path)
    assert changed.version("finder") != backend.version("finder")
    assert not np.allclose(changed.infer("finder", TILE), backend.infer("finder", TILE))


def test_files_that_change_after_they_were_named_do_not_run_under_that_name(site):
    folder = site("ct2rep")
    backend = open_backend(models=site.path)
    before = backend.refresh()
    change_weights(folder / "model.onnx")
    with pytest.raises(SetupError, match="changed while"):
        backend.version("ct2rep")
    assert backend.refresh()["ct2rep"] == backend.version("ct2rep") != before["ct2rep"]


def test_the_outliners_calibration_changes_sizes_and_only_its_own_label(site, backend):
    (site("outliner") / "calibration.json").write_text('{"reader_long_margin_mm": 2}')
    own = open_backend(models=site.path)
    ball = add_balls(Volume.from_array(np.full((40, 40, 40), -850), 1.0, -20.0), [Ball((0, 0, 0), 10)])
    before, after = (assess_nodule(ball, (0, 0, 0), each).long_mm for each in (backend, own))
    assert after - before == pytest.approx(2 - backend.calibration("outliner")["reader_long_margin_mm"], abs=0.11)
    assert [model for model, _ in own.refresh().items() - backend.refresh().items()] == ["outliner"]


def test_a_repository_of_0_3_runs_with_the_shipped_calibration_and_without_its_unproven_int8(site, backend):
    site("finder", "outliner")
    as_released_in_0_3(site.path)
    old = open_backend(models=site.path)
    assert old.refresh().keys() == SIGNATURES.keys()
    assert old.calibration("outliner") == backend.calibration("outliner")
    assert old.version("finder") != backend.version("finder")
    assert np.array_equal(old.infer("finder", TILE), Network(site.path / "finder" / "1" / "model.onnx")(TILE))


def test_a_model_folder_without_a_model_is_not_replaced_by_the_shipped_one(site):
    (site("ann") / "model.onnx").unlink()
    with pytest.raises(SetupError, match="ann is missing"):
        open_backend(models=site.path).refresh()


def test_publish_compares_whole_versions_and_leaves_a_whole_repository(site, tmp_path):
    live, outliner, finder = tmp_path / "live", site("outliner"), site("finder")
    (outliner / "calibration.json").unlink()
    assert publish(site.path, live).keys() == SIGNATURES.keys()
    assert (live / "outliner" / "1" / "calibration.json").exists()
    assert publish(shipped_models(), live) == {}

    calibrate(outliner, {"logit_shift": 0.125})
    (finder / "int8.onnx").unlink()
    published = publish(site.path, live)
    assert {model: label[0] for model, label in published.items()} == {"finder": "2", "outliner": "2"}
    assert json.loads((live / "outliner" / "2" / "calibration.json").read_text())["logit_shift"] == 0.125
    assert published["outliner"] in (live / "outliner" / "config.pbtxt").read_text()

    (live / "finder" / "2" / "model.onnx").write_bytes(b"damaged")
    assert publish(site.path, live) == {"finder": "3" + published["finder"][1:]}


def test_publishing_a_live_repository_to_itself_mends_its_configs(site):
    site("outliner")
    as_released_in_0_3(site.path)
    assert "outliner" not in publish(site.path, site.path)
    assert current_version(site.path, "outliner").label in (site.path / "outliner" / "config.pbtxt").read_text()


def test_doctor_checks_a_partial_repository_and_names_a_misspelt_calibration(site):
    (site("outliner") / "calibration.json").write_text('{"logit_shfit": 1}')
    said = " ".join(command("doctor", models=site.path).stdout.split())
    assert re.search(r"Models\W+ok", said) and "logit_shfit" in said


def test_headers_are_read_as_the_onnx_package_reads_them():
    for version in current_versions(shipped_models()).values():
        path = version.folder / version.cpu_file
        model, header = onnx.load(path), read_header(path.read_bytes())
        values = [*model.graph.input, *model.graph.output]
        assert [(tensor.name, list(tensor.shape)) for tensor in header.inputs + header.outputs] == [
            (value.name, [size.dim_value or -1 for size in value.type.tensor_type.shape.dim]) for value in values
        ]
        assert header.metadata == {entry.key: entry.value for entry in model.metadata_props}
