"""Inference on a Triton server, over gRPC."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from tritonclient import grpc as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from lungscreen.errors import SetupError, UnavailableError
from lungscreen.inference.backend import Backend, Observer

TIMEOUT_S = 120.0
CONFIG_TIMEOUT_S = 5.0
PASSING_FAULTS = ("StatusCode.UNAVAILABLE", "StatusCode.DEADLINE_EXCEEDED", "StatusCode.CANCELLED")
CHANNEL_OPTIONS = [
    ("grpc.max_send_message_length", 2**31 - 1),
    ("grpc.max_receive_message_length", 2**31 - 1),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.enable_http_proxy", 0),
]


class TritonBackend(Backend):
    def __init__(self, url: str, observer: Observer | None = None) -> None:
        super().__init__(observer)
        self._url = url
        self._clients: dict[int, Any] = {}

    @contextmanager
    def _client(self) -> Iterator[Any]:
        # A channel hangs when it is used across a fork, so each process opens its own on first use.
        if os.getpid() not in self._clients:
            self._clients[os.getpid()] = triton.InferenceServerClient(self._url, channel_args=CHANNEL_OPTIONS)
        try:
            yield self._clients[os.getpid()]
        except InferenceServerException as error:
            if error.status() in PASSING_FAULTS:
                raise UnavailableError(f"Triton at {self._url} does not answer") from error
            raise SetupError(f"Triton at {self._url} refused the request: {error.message()}") from error

    def _config(self, model: str) -> Any:
        with self._client() as client:
            return client.get_model_config(model, client_timeout=CONFIG_TIMEOUT_S).config

    def max_batch(self, model: str) -> int:
        return max(int(self._config(model).max_batch_size), 1)

    def version(self, model: str) -> str:
        return str(self._config(model).parameters["version"].string_value)

    def _run(self, model: str, batch: np.ndarray) -> np.ndarray:
        tensor = triton.InferInput("input", batch.shape, np_to_triton_dtype(batch.dtype))
        tensor.set_data_from_numpy(batch)
        with self._client() as client:
            return np.array(client.infer(model, [tensor], client_timeout=TIMEOUT_S).as_numpy("output"))
