"""Tar archives. A compressed one can only be read from start to end, so each is repacked as a zip."""

import bz2
import gzip
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits

DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
STREAM_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)
MAGIC_AT = slice(257, 262)


def decompressed(stream: IO[bytes]) -> IO[bytes]:
    """The stream from its start, through any compression of the whole file."""
    stream.seek(0)
    start = stream.read(8)
    stream.seek(0)
    return next((opener(stream) for magic, opener in DECOMPRESSORS.items() if start.startswith(magic)), stream)


def first_block(stream: IO[bytes]) -> bytes:
    with suppress(*STREAM_ERRORS):
        return decompressed(stream).read(tarfile.BLOCKSIZE)
    return b""


def is_tar(stream: IO[bytes]) -> bool:
    return first_block(stream)[MAGIC_AT] == b"ustar"


class _Guarded:
    """tarfile reads an extended header whole, however long it claims to be, and takes a cut for the end."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.seek = stream.seek
        self.tell = stream.tell
        self.last = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= limits.MAX_HEADER_BYTES:
            raise tarfile.ReadError
        if self.tell() > limits.MAX_UNPACKED_BYTES:
            limits.check_archive("tar", 0, self.tell())
        self.last = self._stream.read(size)
        return self.last


def repack(stream: IO[bytes], target: IO[bytes], check_room: Callable[[int], None] = lambda size: None) -> None:
    """Only regular files are taken, so no link is ever followed. `check_room` gets the size of each beforehand."""
    guarded: Any = _Guarded(decompressed(stream))
    total = 0
    with zipfile.ZipFile(target, "w") as repacked:
        try:
            with tarfile.open(fileobj=guarded, mode="r:", errors="replace") as archive:
                for count, entry in enumerate(archive, 1):
                    total += entry.size
                    limits.check_archive("tar", count, total)
                    if entry.isreg() and entry.name and (content := archive.extractfile(entry)):
                        check_room(entry.size)
                        with repacked.open(entry.name[-1000:], "w", force_zip64=True) as member:
                            shutil.copyfileobj(content, member, 2**20)
            if guarded.last != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError
            guarded.read(limits.MAX_HEADER_BYTES)  # the compression's checksum comes last
        except (tarfile.TarError, ValueError, RecursionError, *STREAM_ERRORS) as error:
            cause = getattr(error, "strerror", None)
            raise RefusedError(
                f"the tar cannot be unpacked: {cause}" if cause else "the tar is truncated or damaged"
            ) from error
