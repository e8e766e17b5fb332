"""Real servers on loopback, started with the commands that users type."""

import io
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
KEY = "a-key-for-tests"
PASSWORD = "a password for tests"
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
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.1)
    return value


def zipped(*folders):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for index, folder in enumerate(folders):
            for file in sorted(folder.iterdir()):
                archive.write(file, f"{index}/{file.name}")
    return buffer.getvalue()


class Process:
    def __init__(self, log, arguments, **settings):
        self.log, self.arguments = log, list(map(str, arguments))
        self.settings = {f"LUNGSCREEN_{name.upper()}": str(value) for name, value in settings.items()}

    def is_ready(self):
        return True

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*COMMAND, *self.arguments], env=os.environ | self.settings, stdout=log, stderr=log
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
    def __init__(self, folder):
        port, self.metrics_port = free_port(), free_port()
        self.url = f"127.0.0.1:{port}"
        super().__init__(folder / "triton.log", ["triton", "--port", port, "--metrics-port", self.metrics_port])

    def is_ready(self):
        try:
            open_backend(self.url).check()
        except LungscreenError:
            return False
        return True


class Service(Process):
    def __init__(self, folder, command="serve", **settings):
        program("redis-server", "valkey-server")
        port, self.data = free_port(), folder / "data"
        self.url = f"http://127.0.0.1:{port}"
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
        return next(child for child in self.children() if words in " ".join(child.cmdline()))

    def submit(self, *folders, **query):
        response = self.client.post("/v1/studies", content=zipped(*folders), params=query)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def state(self, study_id):
        return self.client.get(f"/v1/studies/{study_id}").raise_for_status().json()

    def finished(self, study_id):
        return wait_for(lambda: (state := self.state(study_id))["stage"] is None and state, "the study")

    def log_in(self, username, *roles):
        user = {"username": username, "name": f"Test {username}", "password": PASSWORD, "roles": roles}
        assert self.client.post("/v1/users", json=user).status_code in (201, 409)
        login = self.client_with(None).post("/v1/session", json={"username": username, "password": PASSWORD})
        return self.client_with(login.json()["token"])
