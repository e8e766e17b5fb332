"""Limits on how often one caller may ask."""

import math
import threading
import time

from fastapi import HTTPException

MAX_CALLERS = 50_000


class RateLimit:
    """A bucket for each caller, that holds a minute's allowance and refills evenly."""

    def __init__(self, per_minute: int, what: str) -> None:
        self._per_minute = per_minute
        self._what = what
        self._lock = threading.Lock()
        self._full_at: dict[str, float] = {}

    def take(self, caller: str) -> None:
        moment = time.monotonic()
        cost = 60 / self._per_minute
        with self._lock:
            full_at = max(self._full_at.get(caller, 0.0), moment) + cost
            if (wait := full_at - moment - 60) > 1e-6:
                message = f"more than {self._per_minute:,} {self._what} a minute"
                raise HTTPException(429, message, {"Retry-After": str(math.ceil(wait))})
            if len(self._full_at) >= MAX_CALLERS:
                del self._full_at[next(iter(self._full_at))]
            self._full_at[caller] = full_at

    def give_back(self, caller: str) -> None:
        with self._lock:
            self._full_at[caller] = self._full_at.get(caller, 0.0) - 60 / self._per_minute
