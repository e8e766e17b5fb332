"""Child processes that are restarted when they end, and never outlive their parent."""

import ctypes
import logging
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

STOP_SECONDS = 6.0
LONGEST_PAUSE_SECONDS = 10.0
PR_SET_PDEATHSIG = 1
log = logging.getLogger(__name__)


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


@dataclass
class Child:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str] = field(repr=False)
    restarts: int = 0
    _process: subprocess.Popen[bytes] | None = None
    _started: float = 0.0
    _pause: float = 0.25

    def keep_running(self) -> None:
        if self._process and self._process.poll() is None:
            return
        lived = time.monotonic() - self._started
        if self._process:
            if lived < self._pause:
                return
            log.warning("%s ended with status %s, and starts again", self.name, self._process.returncode)
            self.restarts += 1
            self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS) if lived < 2 * LONGEST_PAUSE_SECONDS else 0.25
        # In its own session, so that Ctrl-C reaches only the parent, which stops the children in order.
        self._process = subprocess.Popen(
            self.command,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=_die_with_parent,
        )
        self._started = time.monotonic()


def stop(children: Sequence[Child]) -> None:
    processes = [child._process for child in children if child._process]
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        try:
            process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
