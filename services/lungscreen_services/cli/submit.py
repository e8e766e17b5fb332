"""`lungscreen submit`: send studies to a running service."""

import json
import tempfile
import time
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import httpx

from lungscreen.errors import InputError, RefusedError, SetupError, UnavailableError
from lungscreen.imaging.sources import walk
from lungscreen_services.cli.terminal import print_table, say
from lungscreen_services.runtime.settings import load_settings

POLL_SECONDS = 0.25


def _call(client: httpx.Client, method: str, path: str, **options: Any) -> Any:
    try:
        response = client.request(method, path, **options)
    except httpx.TransportError as error:
        raise UnavailableError(f"no answer from {client.base_url}: is `lungscreen serve` running? ({error})") from error
    if response.status_code == 401:
        raise SetupError("the service does not accept the key in LUNGSCREEN_API_KEY")
    if not response.is_success:
        is_ours = response.headers.get("content-type") == "application/json"
        raise InputError(
            f"the service answered {response.status_code}: {response.json().get('detail') if is_ours else ''}"
        )
    return response.json()


@contextmanager
def _as_files(path: Path) -> Iterator[list[tuple[str, tuple[str, IO[bytes]]]]]:
    """Zips go as they are, since the service opens no zip inside a zip. Everything else goes in one."""
    with ExitStack() as stack:
        bundle = stack.enter_context(tempfile.TemporaryFile())
        files: list[tuple[str, tuple[str, IO[bytes]]]] = []
        with zipfile.ZipFile(bundle, "w", strict_timestamps=False) as archive:
            for file in walk(path):
                if zipfile.is_zipfile(file):
                    files.append(("files", ("study.zip", stack.enter_context(file.open("rb")))))
                else:
                    archive.write(file, file.relative_to(path if path.is_dir() else path.parent))
        yield [("files", ("study.zip", bundle)), *files] if archive.namelist() or not files else files


def _upload(client: httpx.Client, path: Path, arguments: Namespace) -> dict[str, Any]:
    try:
        with _as_files(path) as files:
            extra = [("nodules", (arguments.nodules.name, arguments.nodules.read_bytes()))] if arguments.nodules else []
            query = {"lung_rads": arguments.lung_rads} if arguments.lung_rads else {}
            return _call(client, "POST", "/v1/studies", files=[*files, *extra], params=query) | {"status": "queued"}
    except (RefusedError, InputError) as error:
        return {"status": "refused", "reason": str(error)}


def _finished(client: httpx.Client, study_id: str) -> dict[str, Any]:
    while (state := _call(client, "GET", f"/v1/studies/{study_id}"))["status"] in ("queued", "running"):
        time.sleep(POLL_SECONDS)
    return state


def submit(arguments: Namespace) -> int:
    settings = load_settings()
    if settings.api_key is None:
        raise SetupError("set LUNGSCREEN_API_KEY to the service's key")
    headers = {"Authorization": f"Bearer {settings.api_key.get_secret_value()}"}
    url = arguments.url or settings.url
    # With a transport of its own, the client ignores the environment's proxies, which must not see patients' images.
    with httpx.Client(base_url=url, headers=headers, timeout=300, transport=httpx.HTTPTransport()) as client:
        if arguments.patients:
            _call(client, "POST", "/v1/patients/table", content=arguments.patients.read_bytes())
        states = []
        for path in arguments.paths:
            states.append((path, state := _upload(client, path, arguments)))
            if not arguments.json:
                say(
                    f"{state['id']}  {path}" if "id" in state else f"{path}: refused: {state['reason']}",
                    "id" not in state,
                )
        if arguments.wait:
            states = [(path, _finished(client, state["id"]) if "id" in state else state) for path, state in states]
            states += [(path, _finished(client, other)) for path, state in states for other in state.get("related", ())]
    if arguments.json:
        print(*(json.dumps(state) for _, state in states), sep="\n")
    elif arguments.wait:
        rows = [
            (s.get("patient_id") or path, s["status"], s.get("category"), s["reason"] or s["summary"])
            for path, s in states
        ]
        print_table(("Patient", "Status", "Lung-RADS", "Finding"), rows)
    return int(any(state["status"] in ("refused", "failed") for _, state in states))
