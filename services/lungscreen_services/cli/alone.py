"""`lungscreen gateway` and `lungscreen worker`: one service in one process."""

import importlib
from argparse import Namespace

from lungscreen_services.runtime.context import Runtime
from lungscreen_services.runtime.logs import configure_logging
from lungscreen_services.runtime.settings import load_settings


def _runtime(arguments: Namespace) -> Runtime:
    configure_logging()
    return Runtime(arguments.data, load_settings())


def gateway(arguments: Namespace) -> None:
    from lungscreen_services.gateway.access import make_first_key
    from lungscreen_services.gateway.app import run_gateway

    runtime = _runtime(arguments)
    if runtime.settings.api_key is None and (key := make_first_key(runtime.database)):
        print(f"API key, shown only this once: {key}", flush=True)
    run_gateway(runtime, arguments.port)


def worker(arguments: Namespace) -> None:
    from lungscreen_services.runtime.worker import Worker

    runtime = _runtime(arguments)
    stage = importlib.import_module(f"lungscreen_services.{arguments.stage}.stage")
    Worker(runtime, arguments.stage, stage.handle).run()
