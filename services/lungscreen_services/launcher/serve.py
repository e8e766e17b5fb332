"""`lungscreen serve`: the gateway, a private Redis, every worker and what the site needs, on one machine."""

import fcntl
import gc
import importlib
import os
import secrets
import shutil
import signal
import socket
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
from setproctitle import setproctitle

from lungscreen.errors import SetupError
from lungscreen.pipeline.stage_names import STAGES, Stage
from lungscreen_services.launcher.supervisor import STOP_SIGNALS, Child, stop
from lungscreen_services.platform.config.settings import PREFIX, load_settings
from lungscreen_services.platform.config.site import load_site
from lungscreen_services.platform.context import open_database
from lungscreen_services.platform.observability.logs import configure_logging
from lungscreen_services.platform.queue.names import FETCH
from lungscreen_services.platform.storage.pairing import PairedStore
from lungscreen_services.platform.storage.places import open_store

LOOPBACK = "127.0.0.1"
FALSE_STARTS = 3


def _free_port(host: str, port: int = 0) -> int:
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise SetupError(
            f"cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}; choose another port"
        ) from error


def _private_redis(data: Path) -> tuple[Child, str]:
    """It keeps nothing on disk, since the database is the record. Its password stays off the command line."""
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    if program is None:
        raise SetupError(f"redis-server is missing: install it (`apt install redis-server`), or set {PREFIX}REDIS_URL")
    port = _free_port(LOOPBACK)
    password = secrets.token_hex(24)
    config = data / "redis.conf"
    config.write_text(f'bind {LOOPBACK}\nport {port}\nrequirepass {password}\nsave ""\nlogfile {os.devnull}\ndir /\n')
    url = f"redis://:{password}@{LOOPBACK}:{port}/0"
    (data / "redis.url").write_text(url)  # for `celery inspect` and Flower
    return Child("redis", partial(os.execv, program, [program, str(config)])), url


def _is_ready(url: str) -> bool:
    try:
        return httpx.get(f"{url}/readyz", trust_env=False, timeout=1).is_success
    except httpx.TransportError:
        return False


def _load_code(extra_services: list[str]) -> None:
    """Once, for all children. It opens no connection and loads no model, since neither survives a fork."""
    modules = [f"{name}.server" for name in extra_services if name != FETCH]
    for module in ("gateway.app", "workers.worker", *modules):
        importlib.import_module(f"lungscreen_services.{module}")
    for module in ("celery.apps.worker", "celery.bin.celery", "kombu.transport.redis"):
        importlib.import_module(module)
    gc.freeze()


def _service(main: Callable[[list[str]], int], words: list[str], data: Path) -> int:
    setproctitle(f"lungscreen {' '.join(words)}")
    if words[0] != "gateway":  # all count into one folder, whose sum the gateway alone exports
        os.environ.pop(f"{PREFIX}METRICS_PORT", None)
    return main([*words, "--data", str(data)])


def serve(arguments: Namespace) -> None:
    configure_logging()
    settings = load_settings()
    data = arguments.data.resolve()
    site = load_site(settings.site)
    database = open_database(data, settings)
    database.migrate()
    PairedStore(open_store(data, settings), lambda: database).refuse_mismatch()
    database.engine.dispose()
    lock = (data / "serve.lock").open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise SetupError(f"another `lungscreen serve` is using {data}") from None
    _free_port(settings.host, arguments.port)
    if site.receiver:
        _free_port(site.receiver.host, site.receiver.port)
    shutil.rmtree(data / "metrics", ignore_errors=True)

    brokers = []
    if settings.redis_url is None:
        redis, os.environ[f"{PREFIX}REDIS_URL"] = _private_redis(data)
        brokers.append(redis)
    _load_code(site.services)
    commands = [["gateway", "--port", str(arguments.port)]]
    commands += [["worker", stage] for stage in (*STAGES, *[Stage.PREPROCESSING] * (arguments.workers - 1))]
    commands += [["worker", name] if name == FETCH else [name] for name in site.services]
    services = [Child(" ".join(words), partial(_service, arguments.main, words, data)) for words in commands]
    stopping: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, frame: stopping.append(number))

    host = {"0.0.0.0": LOOPBACK, "::": "[::1]", "::1": "[::1]"}.get(settings.host, settings.host)
    url = f"http://{host}:{arguments.port}"
    announced = False
    print(f"Starting on {url}", flush=True)
    try:
        while not stopping:
            for child in brokers + services:
                child.keep_running()
                if not announced and child.restarts >= FALSE_STARTS:
                    raise SetupError(f"{child.name} cannot start; the lines above say why")
            if not announced and (announced := _is_ready(url)):
                print(
                    f"Ready: the reading room is at {url}, and the API's docs at {url}/docs. Ctrl-C stops.", flush=True
                )
            time.sleep(0.25)
    finally:
        stop(services)
        stop(brokers)
