"""Writing files whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[IO[bytes]]:
    """Readers see the old file or the new one. `durable` also waits until the new one would survive a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Searches for images pass over names that start so, which matters if this process dies here.
    partial = path.with_name(f"._{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if durable:
        sync(path.parent)


def write_file(path: Path, data: bytes, durable: bool = False) -> None:
    with replacing(path, durable) as stream:
        stream.write(data)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
