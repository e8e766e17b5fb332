"""Inference on a Triton server, over gRPC."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from tritonclient import grpc as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from lungscreen.errors import SetupError, UnavailableError
from lungscreen.inference import known_answers
from lungscreen.inference.interface import Backend, Observer, Served
from lungscreen.inference.repository import own_calibration, shipped_models
from lungscreen.inference.signatures import SIGNATURES
from lungscreen.inference.versions import parse_calibration

TIMEOUT_S = 120.0
CONFIG_TIMEOUT_S = 5.0
PASSING_FAULTS = ("StatusCode.UNAVAILABLE", "StatusCode.DEADLINE_EXCEEDED", "StatusCode.CANCELLED")
MEND = "run `lungscreen publish` again, and restart Triton"
CHANNEL_OPTIONS = [
    ("grpc.max_send_message_length", 2**31 - 1),
    ("grpc.max_receive_message_length", 2**31 - 1),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.enable_http_proxy", 0),
]


def _tolerance(config: Any) -> float:
    accelerators = config.optimization.execution_accelerators.gpu_execution_accelerator
    is_halved = any(accelerator.name == "tensorrt" for accelerator in accelerators)
    return known_answers.HALF_PRECISION_TOLERANCE if is_halved else known_answers.TOLERANCE


def _is_live(client: Any) -> bool:
    """A server that is shutting down calls its models unknown, which is an outage and no fault in the set-up."""
    try:
        return bool(client.is_server_live(client_timeout=CONFIG_TIMEOUT_S))
    except InferenceServerException:
        return False


class TritonBackend(Backend):
    def __init__(self, url: str, observer: Observer | None = None) -> None:
        super().__init__(observer)
        self._url = url
        self._clients: dict[int, Any] = {}
        self._served: dict[str, Served] = {}

    @contextmanager
    def _client(self) -> Iterator[Any]:
        # A channel hangs when it is used across a fork, so each process opens its own on first use.
        if os.getpid() not in self._clients:
            self._clients[os.getpid()] = triton.InferenceServerClient(self._url, channel_args=CHANNEL_OPTIONS)
        try:
            yield self._clients[os.getpid()]
        except InferenceServerException as error:
            if error.status() in PASSING_FAULTS or not _is_live(self._clients[os.getpid()]):
                raise UnavailableError(f"Triton at {self._url} does not answer") from error
            raise SetupError(f"Triton at {self._url} refused the request: {error.message()}") from error

    def _ask(self, model: str) -> Served:
        with self._client() as client:
            config = client.get_model_config(model, client_timeout=CONFIG_TIMEOUT_S).config
            server = client.get_server_metadata(client_timeout=CONFIG_TIMEOUT_S).name
        on_gpu = any(group.kind == group.KIND_GPU for group in config.instance_group)
        parameters = {name: str(value.string_value) for name, value in config.parameters.items()}
        calibration = parse_calibration(parameters.get("calibration", "{}"), f"Triton's calibration of {model}")
        if "version" not in parameters or own_calibration(shipped_models(), model).keys() - calibration.keys():
            raise SetupError(f"Triton's config of {model} lacks its version or calibration: {MEND}")
        max_batch = max(int(config.max_batch_size), 1)
        device = "gpu" if on_gpu else "cpu"
        served = Served(parameters["version"], max_batch, tuple(config.input[0].dims), device, calibration)
        if server != known_answers.HASHING_SERVER:
            self._check_answer(model, served, json.loads(parameters.get("known_answer", "[]")), _tolerance(config))
        return served

    def _check_answer(self, model: str, served: Served, known: list[float], tolerance: float) -> None:
        batch = known_answers.known_input(SIGNATURES[model], served.input_shape)
        if not known_answers.is_known_answer(self._request(model, served.version, batch), known, tolerance):
            raise SetupError(f"Triton's {model} does not give the known answer of version {served.version}: {MEND}")

    def refresh(self) -> dict[str, str]:
        self._served = served = {model: self._ask(model) for model in SIGNATURES}
        return {model: each.version for model, each in served.items()}

    def served(self, model: str) -> Served:
        return self._served.get(model) or self._served.setdefault(model, self._ask(model))

    def _run(self, model: str, batch: np.ndarray) -> np.ndarray:
        return self._request(model, self.version(model), batch)

    def _request(self, model: str, version: str, batch: np.ndarray) -> np.ndarray:
        tensor = triton.InferInput("input", batch.shape, np_to_triton_dtype(batch.dtype))
        tensor.set_data_from_numpy(batch)
        # By number, so that a server which has moved to another version refuses, and does not answer with that one.
        number = version.partition("-")[0]
        with self._client() as client:
            return np.array(client.infer(model, [tensor], number, client_timeout=TIMEOUT_S).as_numpy("output"))
