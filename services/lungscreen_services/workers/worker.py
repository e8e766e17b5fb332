"""A Celery worker for one stage. The workers also take turns to be the sweeper."""

import os
import threading

from celery import signals
from setproctitle import getproctitle, setproctitle

from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.queue.leases import logging_faults
from lungscreen_services.platform.queue.names import task_name
from lungscreen_services.workers.performing import perform
from lungscreen_services.workflow.sweeper import SWEEP_SECONDS, sweep_in_turn


def _keep_house(runtime: Runtime, stage: str, heartbeat: threading.Event) -> None:
    """Once for each of Celery's heartbeats, which stop when it no longer takes tasks; and in between, for the sweep."""

    def once() -> None:
        if heartbeat.is_set():
            heartbeat.clear()
            runtime.queues.mark_alive(stage)
            runtime.store.clear_scratch()
        sweep_in_turn(runtime)

    while True:
        heartbeat.wait(2 * SWEEP_SECONDS)
        logging_faults(stage, once)


def run_worker(runtime: Runtime, stage: str) -> None:
    app = runtime.queues.celery

    @app.task(name=task_name(stage))
    def run_stage(job_id: int) -> None:
        logging_faults(stage, lambda: perform(runtime, stage, job_id))

    heartbeat = threading.Event()
    title = getproctitle()  # which Celery replaces with its own
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps our own logging
    signals.worker_ready.connect(lambda **_: setproctitle(title), weak=False)
    signals.heartbeat_sent.connect(lambda **_: heartbeat.set(), weak=False)
    threading.Thread(target=_keep_house, args=[runtime, stage, heartbeat], daemon=True).start()
    # One study at a time, in a thread: nothing is forked, and the worker still answers `celery inspect`.
    pool = ["--pool=threads", "--concurrency=1", "--without-gossip", "--without-mingle"]
    app.worker_main(["--quiet", "worker", f"--queues={stage}", f"--hostname={stage}-{os.getpid()}@%h", *pool])
