"""Triton's configs against what NVIDIA's backend demands of them."""

import json
import warnings

import onnx
import pytest
from google.protobuf import json_format, text_format
from tritonclient.grpc import model_config_pb2

from lungscreen.errors import SetupError
from lungscreen.inference import known_answers
from lungscreen.inference.backend import open_backend
from lungscreen.inference.cuda import CudaNetwork
from lungscreen.inference.engine import Network
from lungscreen.inference.publishing import calibrate
from lungscreen.inference.repository import current_version, shipped_models
from lungscreen.inference.signatures import SIGNATURES
from lungscreen_services.launcher.triton_rules import faults, parameters_of
from tests.support.models import TILE, as_released_in_0_3, change_weights
from tests.support.servers import Triton, command, free_port

NAMES = ("config", "configs/gpu", "configs/tensorrt")


def parsed(text):
    config = text_format.Parse(text, model_config_pb2.ModelConfig())
    return json_format.MessageToDict(config, preserving_proto_field_name=True)


def configs_of(folder):
    return [parsed((folder / f"{name}.pbtxt").read_text()) for name in NAMES]


def accelerators(config):
    listed = config.get("optimization", {}).get("execution_accelerators", {}).get("gpu_execution_accelerator", [])
    return {accelerator["name"]: accelerator["parameters"] for accelerator in listed}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize("model", SIGNATURES)
def test_the_shipped_configs_suit_their_files_and_nvidias_backend(model):
    version = current_version(shipped_models(), model)
    content = version.read("model.onnx")
    with warnings.catch_warnings(action="ignore"):  # without a GPU, this runs the GPU's code on the CPU
        shape = SIGNATURES[model].input_shape_of(version.header)
        answer = CudaNetwork(content)(known_answers.known_input(SIGNATURES[model], shape))
    for config in configs_of(shipped_models() / model):
        parameters = parameters_of(config)
        assert list(faults(config, content)) == [] and "dynamic_batching" in config and config["model_warmup"]
        assert (parameters["version"], json.loads(parameters["calibration"])) == (version.label, version.calibration)
        assert known_answers.is_known_answer(answer, json.loads(parameters["known_answer"]))


@pytest.mark.parametrize("model", SIGNATURES)
def test_a_gpu_keeps_float32_and_builds_one_engine_for_all_batches(model):
    signature, (plain, gpu, tensorrt) = SIGNATURES[model], configs_of(shipped_models() / model)
    for config in (gpu, tensorrt):
        assert (config["instance_group"][0]["kind"] == "KIND_GPU") == signature.is_image
        if signature.is_image:
            assert accelerators(config)["cuda"]["use_tf32"] == "0"
            assert parameters_of(config)["cudnn_conv_algo_search"] == "1"
    sizes = plain["input"][0]["dims"]
    assert "tensorrt" not in accelerators(gpu)
    assert ("tensorrt" in accelerators(tensorrt)) == (signature.is_image and "-1" not in sizes)
    if options := accelerators(tensorrt).get("tensorrt"):
        assert options["trt_profile_min_shapes"] == "x".join(["input:1", *sizes])
        assert options["trt_profile_max_shapes"] == "x".join([f"input:{signature.max_batch}", *sizes])
        assert options["trt_engine_cache_enable"] == "1"
        assert current_version(shipped_models(), model).digest[:8] in options["trt_engine_cache_path"]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("dims: [24, 24, 24, 1]", "dims: [-1, 24, 24, 1]", "input has the dims"),
        ("FP32, dims: [24, 24, 24, 1]", "FP32, dims: [-1, -1, -1, 1]", "output has the dims"),
        ("FP32, dims: [24, 24, 24, 1]", "FP32, dims: [24, 24, 24]", "output has the dims"),
        ("TYPE_UINT8", "TYPE_FP32", "input is TYPE_FP32"),
        ('name: "output"', 'name: "logits"', "no output named"),
        ("input [", 'input [{ name: "input", data_type: TYPE_UINT8, dims: [24, 24, 24, 1] }, ', "has 2 inputs"),
        ('name: "input"', 'name: "input", optional: true', "nor optional"),
        ('"FP16"', '"BF16"', "does not take precision_mode"),
        ("trt_engine_cache_enable", "trt_cache", "does not take trt_cache"),
        ('name: "cuda"', 'name: "rocm"', "no gpu_execution_accelerator"),
        ('string_value: "1"', 'string_value: "HEURISTIC"', "cudnn_conv_algo_search cannot be"),
        ("dynamic_batching {}", 'default_model_filename: "other.onnx"', "must be model.onnx"),
    ],
)
def test_a_config_that_nvidias_backend_refuses_has_a_fault(site, old, new, fault):
    folder = site("outliner")
    edit(path := folder.parent / "configs" / "tensorrt.pbtxt", old, new)
    [found] = faults(parsed(path.read_text()), (folder / "model.onnx").read_bytes())
    assert fault in found


def test_triton_does_not_start_on_what_nvidia_refuses_nor_on_a_config_that_misleads(site):
    finder, outliner, ann = (site(model) for model in ("finder", "outliner", "ann"))
    edit(finder.parent / "config.pbtxt", "FP32, dims: [-1,", "FP32, dims: [16,")
    edit(outliner.parent / "config.pbtxt", 'logit_shift\\": ', 'logit_shift\\": 0, \\"other\\": ')
    too_new = onnx.load(ann / "model.onnx")
    too_new.ir_version = 99
    onnx.save(too_new, ann / "model.onnx")
    done = command("triton", "--port", free_port(), "--metrics-port", free_port(), models=site.path)
    assert done.returncode != 0
    for words in ("would not load finder: output has the dims", "is not that of the files", "IR version: 99"):
        assert words in done.stderr


def test_triton_names_the_files_that_it_serves_from_a_partial_or_old_repository(site, tmp_path, monkeypatch):
    site("finder", "outliner")
    as_released_in_0_3(site.path)
    calibrate(site("verifier"), {"sharpness": 3})
    swapped = site("ct2rep")
    label = current_version(site.path, "ct2rep").label
    change_weights(swapped / "model.onnx")
    # The weights of another version under this one's config, as a server that hashes nothing would take them.
    edit(swapped.parent / "config.pbtxt", label, current_version(site.path, "ct2rep").label)
    change_weights(site("ann") / "model.onnx")

    local = open_backend(models=site.path)
    with Triton(tmp_path, models=site.path) as server:
        remote = open_backend(server.url)
        assert remote.refresh() == local.refresh()
        assert remote.calibration("verifier")["sharpness"] == 3
        assert remote.calibration("outliner") == local.calibration("outliner") != {}
        assert remote.infer("finder", TILE) == pytest.approx(Network(site.path / "finder/1/model.onnx")(TILE), abs=1e-4)
        assert "ann/config.pbtxt is not for version" in server.log.read_text()

        monkeypatch.setattr(known_answers, "HASHING_SERVER", "another server")
        assert open_backend(server.url).version("verifier") == local.version("verifier")
        with pytest.raises(SetupError, match="ct2rep does not give the known answer"):
            open_backend(server.url).version("ct2rep")
