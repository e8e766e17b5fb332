import multiprocessing
import subprocess
import sys
import warnings

import httpx
import numpy as np
import pytest

from lungscreen.errors import SetupError, UnavailableError
from lungscreen.inference.backend import open_backend
from lungscreen.inference.cuda import CudaNetwork
from lungscreen.inference.local import LocalBackend
from lungscreen.inference.repository import current_version, newest_model_file, shipped_models
from lungscreen.inference.signatures import SIGNATURES, example_shape
from lungscreen.training.cubes import load_cubes
from tests.support.servers import free_port


def inputs(model, count):
    shape = example_shape(SIGNATURES[model].input_shape_of(current_version(shipped_models(), model).header))
    scale = 200 if SIGNATURES[model].input_type is np.uint8 else 1
    return (np.random.default_rng(0).random((count, *shape)) * scale).astype(SIGNATURES[model].input_type)


def test_the_models_weigh_under_40_mb():
    files = list(shipped_models().glob("*/*/model.onnx"))
    assert len(files) == len(SIGNATURES) and sum(file.stat().st_size for file in files) < 40e6


@pytest.mark.parametrize("model", SIGNATURES)
def test_triton_answers_like_this_process_at_every_batch_size(triton, backend, model):
    remote, limit = open_backend(triton.url), SIGNATURES[model].max_batch
    assert (remote.served(model).max_batch, remote.version(model)) == (limit, backend.version(model))
    assert remote.calibration(model) == backend.calibration(model)
    for count in (0, 1, limit, limit + 1):
        answer = remote.infer(model, inputs(model, count))
        assert len(answer) == count
        np.testing.assert_allclose(answer, backend.infer(model, inputs(model, count)), atol=1e-4)


def test_it_is_nvidias_server_that_answers(triton):
    open_backend(triton.url).check()
    assert (
        'nv_inference_request_success{model="ct2rep"'
        in httpx.get(f"http://127.0.0.1:{triton.metrics_port}/metrics", trust_env=False).text
    )


def _check_after_fork(url):
    remote = open_backend(url)
    child = multiprocessing.get_context("fork").Process(target=remote.check)
    child.start()
    child.join(60)
    sys.exit(child.exitcode != 0)


def test_a_backend_made_before_a_fork_works_after_it(triton):
    code = f"from tests.inference.test_backends import _check_after_fork as check; check({triton.url!r})"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_an_absent_server_is_an_outage():
    with pytest.raises(UnavailableError):
        open_backend(f"127.0.0.1:{free_port()}").check()


def test_a_missing_or_broken_model_is_an_error_never_an_empty_finding(tmp_path, monkeypatch):
    with pytest.raises(SetupError, match="missing"):
        open_backend(models=tmp_path).check()
    monkeypatch.setattr(LocalBackend, "_run", lambda self, model, batch: np.full((1, 13), np.nan))
    with pytest.raises(SetupError, match="invalid answer"):
        open_backend().check()


def test_screening_needs_no_training_library_and_opens_no_connection(phantom_folder, tmp_path):
    code = f"""
import sys
import warnings
attempts = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and attempts.append(event))
from lungscreen_services.cli.main import main
assert main(["run", {str(phantom_folder)!r}, "--out", {str(tmp_path)!r}]) == 0
loaded = {{"tensorflow", "keras", "radiomics", "pandas", "openvino_telemetry"}} & set(sys.modules)
assert not attempts and not loaded, (attempts, loaded)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_the_finder_in_integers_finds_what_onnx_runtime_does_in_floats(data, backend):
    cubes = load_cubes(data, (3,)).images[:60, ..., None]
    with warnings.catch_warnings(action="ignore"):  # without a GPU, this runs the GPU's code on the CPU
        floats = CudaNetwork(newest_model_file(shipped_models(), "finder"))
    error = backend.infer("finder", cubes).max(axis=(1, 2, 3, 4)) - floats(cubes).max(axis=(1, 2, 3, 4))
    assert 0 < np.abs(error).mean() < 0.15
