"""Real servers on loopback, started with the commands that users type."""

import contextlib
import io
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import time
import zipfile

import httpx
import psutil

from lungscreen.errors import LungscreenError
from lungscreen.inference.backend import open_backend
from tests.support.needs import program

COMMAND = [sys.executable, "-m", "lungscreen_services"]
PATIENCE_SECONDS = int(os.environ.get("TEST_PATIENCE", 180))
KEY = "a-key-for-tests"
PASSWORD = "a password for tests"
_ports = itertools.cycle(range(_first := 10_000 + os.getpid() % 100 * 200, _first + 200))
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def launch_chromium(playwright):
    return playwright.chromium.launch(
        executable_path=program("chromium", "chromium-browser", "google-chrome"), args=QUIET
    )


def free_port():
    """Below the range that outgoing connections take theirs from, so that it stays free while a server restarts."""
    for port in _ports:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def wait_for(condition, what, seconds=PATIENCE_SECONDS, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(pause)
    return value


def zipped(*folders):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for index, folder in enumerate(folders):
            for file in sorted(folder.iterdir()):
                archive.write(file, f"{index}/{file.name}")
    return buffer.getvalue()


def write_site(path, **entries):
    def toml(value):
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + " }"
        return json.dumps(value, default=str, ensure_ascii=False)

    path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in entries.items()))
    return path


def environment_of(**settings):
    return os.environ | {f"LUNGSCREEN_{name.upper()}": str(value) for name, value in settings.items()}


def command(*arguments, **settings):
    arguments = [*COMMAND, *map(str, arguments)]
    return subprocess.run(arguments, env=environment_of(**settings), capture_output=True, text=True, check=False)


class Process:
    def __init__(self, log, arguments, **settings):
        self.log, self.arguments = log, list(map(str, arguments))
        self.settings = settings

    def is_ready(self):
        return True

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*COMMAND, *self.arguments], env=environment_of(**self.settings), stdout=log, stderr=log
            )
        try:
            wait_for(lambda: self.process.poll() is not None or self.is_ready(), self.arguments[0], 240)
            assert self.process.poll() is None, self.log.read_text()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        return self.process.wait(60)

    __enter__ = start

    def __exit__(self, *exception):
        self.stop()


class Triton(Process):
    def __init__(self, folder, **settings):
        port, self.metrics_port = free_port(), free_port()
        self.url = f"127.0.0.1:{port}"
        super().__init__(
            folder / "triton.log", ["triton", "--port", port, "--metrics-port", self.metrics_port], **settings
        )

    def is_ready(self):
        try:
            open_backend(self.url).check()
        except LungscreenError:
            return False
        return True


class Service(Process):
    def __init__(self, folder, command="serve", **settings):
        program("redis-server", "valkey-server")
        folder.mkdir(exist_ok=True)
        self.port = port = free_port()
        self.url, self.data = f"http://127.0.0.1:{port}", folder / "data"
        super().__init__(
            folder / f"{command}.log", [command, "--data", self.data, "--port", port], **{"api_key": KEY, **settings}
        )
        self.client = self.client_with(KEY)

    def client_with(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def is_ready(self):
        try:
            return self.client.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, words):
        def named():
            with contextlib.suppress(psutil.NoSuchProcess):
                return next((child for child in self.children() if words in " ".join(child.cmdline())), None)

        return wait_for(named, words)

    def submit(self, *folders, **query):
        response = self.client.post("/v1/studies", content=zipped(*folders), params=query)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def state(self, study_id):
        return self.client.get(f"/v1/studies/{study_id}").raise_for_status().json()

    def finished(self, study_id):
        return wait_for(lambda: (state := self.state(study_id))["stage"] is None and state, "the study")

    def studies(self, search="", show="all"):
        return self.client.post("/v1/worklist", json={"search": search, "show": show}).json()["studies"]

    def draft_of(self, search):
        """Once the worklist has exactly one, and nothing else is under way for it."""
        [found] = wait_for(
            lambda: (all := self.studies(search, "open")) and not any(s["stage"] for s in all) and all, search
        )
        return self.state(found["id"])

    def sign(self, state):
        self._reader = getattr(self, "_reader", None) or self.log_in("signer", "reader")
        response = self._reader.post(f"/v1/studies/{state['id']}/sign", json={"revision": state["revision"]})
        assert response.is_success, response.text
        return response.json()

    def run(self, *arguments):
        """A command, as this service's operator or client would type it."""
        return command(*arguments, **self.settings, url=self.url)

    def log_in(self, username, *roles):
        user = {"username": username, "name": f"Test {username}", "password": PASSWORD, "roles": roles}
        assert self.client.post("/v1/users", json=user).status_code in (201, 409)
        login = self.client_with(None).post("/v1/session", json={"username": username, "password": PASSWORD})
        return self.client_with(login.json()["token"])
