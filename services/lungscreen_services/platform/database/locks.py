"""A transaction that holds locks must be short, so nothing in it may wait for a disk or another machine."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

EVERYTHING = 0x6C756E67
MAX_LOCKS = 500  # PostgreSQL has room for a few thousand in all
_is_locked: ContextVar[bool] = ContextVar("is_locked", default=False)


def lock_statement(names: Collection[str] | None) -> str:
    """For PostgreSQL; None locks everything. All take their locks in one order, so no two wait for each other."""
    if names is None or len(names) > MAX_LOCKS:
        return f"SELECT pg_advisory_xact_lock({EVERYTHING})"
    keys = sorted({int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:7]) for name in names})
    locks = [f"pg_advisory_xact_lock_shared({EVERYTHING})", *(f"pg_advisory_xact_lock({key})" for key in keys)]
    return "; ".join(f"SELECT {lock}" for lock in locks)


@contextmanager
def holding_locks() -> Iterator[None]:
    token = _is_locked.set(True)
    try:
        yield
    finally:
        _is_locked.reset(token)


def refuse_under_lock(what: str) -> None:
    if _is_locked.get():
        raise RuntimeError(f"{what} may not be called inside a transaction that writes")
