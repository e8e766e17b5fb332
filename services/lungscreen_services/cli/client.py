"""Calls to a running service."""

import time
from typing import Any

import httpx

from lungscreen.errors import InputError, SetupError, UnavailableError
from lungscreen_services.cli.terminal import say
from lungscreen_services.platform.config.settings import load_settings

OUTAGE_SECONDS = 120


class Client:
    def __init__(self, url: str | None) -> None:
        settings = load_settings()
        if settings.api_key is None:
            raise SetupError("set LUNGSCREEN_API_KEY to the service's key")
        headers = {"Authorization": f"Bearer {settings.api_key.get_secret_value()}"}
        # With a transport of its own, it ignores the environment's proxies, which must not see patients' images.
        self._http = httpx.Client(
            base_url=url or settings.url, headers=headers, timeout=300, transport=httpx.HTTPTransport()
        )
        self._has_answered = False

    def _answer(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Waits for as long as the service asks, and through a restart. A study sent twice is still reported once."""
        silent_since = None
        while True:
            try:
                response = self._http.request(method, path, **options)
            except httpx.TransportError as error:
                silent_since = silent_since or time.monotonic()
                may_repeat = method == "GET" or path == "/v1/studies"
                if not (self._has_answered and may_repeat) or time.monotonic() - silent_since > OUTAGE_SECONDS:
                    cause = f"no answer from {self._http.base_url}: is `lungscreen serve` running? ({error})"
                    raise UnavailableError(cause) from error
                time.sleep(2)
                continue
            self._has_answered = True
            silent_since = None
            pause = response.headers.get("retry-after", "")
            if response.status_code not in (429, 503) or not pause.isdecimal():
                return response
            say(f"Waiting: {_detail(response)}", stderr=True)
            time.sleep(int(pause))

    def call(self, method: str, path: str, **options: Any) -> Any:
        response = self._answer(method, path, **options)
        if response.status_code == 401:
            raise SetupError("the service does not accept the key in LUNGSCREEN_API_KEY")
        if not response.is_success:
            raise InputError(f"the service answered {response.status_code}: {_detail(response)}")
        return response.json() if _is_json(response) else response.content


def _is_json(response: httpx.Response) -> bool:
    return response.headers.get("content-type") == "application/json"


def _detail(response: httpx.Response) -> str:
    return str(response.json().get("detail")) if _is_json(response) else ""
