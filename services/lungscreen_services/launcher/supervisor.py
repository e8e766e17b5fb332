"""Child processes that are restarted when they end, and never outlive their parent."""

import ctypes
import logging
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.process import BaseProcess

STOP_SECONDS = 6.0
LONGEST_PAUSE_SECONDS = 10.0
PR_SET_PDEATHSIG = 1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
log = logging.getLogger(__name__)


def _as_child(task: Callable[[], int | None]) -> None:
    os.setsid()  # so that Ctrl-C reaches only the parent, which stops the children in order
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    try:
        sys.exit(task())
    except Exception:  # multiprocessing would print its text, which may quote a patient's data
        log.exception("the process ended")
        sys.exit(1)


@dataclass
class Child:
    """A fork, so it starts at once and shares the code that the parent has loaded. The parent must have no threads."""

    name: str
    task: Callable[[], int | None]
    restarts: int = 0
    _process: BaseProcess | None = None
    _started: float = 0.0
    _pause: float = 0.25

    def keep_running(self) -> None:
        if self._process and self._process.is_alive():
            return
        lived = time.monotonic() - self._started
        if self._process:
            if lived < self._pause:
                return
            log.warning("%s ended with status %s, and starts again", self.name, self._process.exitcode)
            self.restarts += 1
            self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS) if lived < 2 * LONGEST_PAUSE_SECONDS else 0.25
        self._process = multiprocessing.get_context("fork").Process(target=_as_child, args=[self.task])
        self._process.start()
        self._started = time.monotonic()


def stop(children: Sequence[Child]) -> None:
    processes = [child._process for child in children if child._process]
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()
