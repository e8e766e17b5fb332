"""One service in one process."""

import importlib
from argparse import Namespace
from functools import partial

from lungscreen_services.platform.config.settings import load_settings
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.observability.logs import configure_logging
from lungscreen_services.platform.observability.metrics import Gauges
from lungscreen_services.platform.queue.leases import patiently


def _runtime(arguments: Namespace) -> Runtime:
    configure_logging()
    runtime = Runtime(arguments.data, load_settings())
    _ = runtime.queues, runtime.store, runtime.metrics, patiently(lambda: runtime.database)
    runtime.store.refuse_mismatch()
    return runtime


def _export_metrics(runtime: Runtime, gauges: Gauges = tuple) -> None:
    if runtime.settings.metrics_port:
        runtime.metrics.serve(runtime.settings.metrics_host, runtime.settings.metrics_port, gauges)


def gateway(arguments: Namespace) -> None:
    from lungscreen_services.gateway.app import run_gateway
    from lungscreen_services.gateway.auth.access import make_first_key
    from lungscreen_services.gateway.routes.operations import gauges

    runtime = _runtime(arguments)
    if runtime.settings.api_key is None and (key := make_first_key(runtime.database)):
        print(f"API key, shown only this once: {key}", flush=True)
    _export_metrics(runtime, partial(gauges, runtime))
    run_gateway(runtime, arguments.port)


def worker(arguments: Namespace) -> None:
    from lungscreen_services.workers.worker import run_worker

    runtime = _runtime(arguments)
    _export_metrics(runtime)
    run_worker(runtime, arguments.stage)


def server(arguments: Namespace) -> None:
    runtime = _runtime(arguments)
    module = importlib.import_module(f"lungscreen_services.{arguments.service}.server")
    _export_metrics(runtime)
    module.run(runtime)
