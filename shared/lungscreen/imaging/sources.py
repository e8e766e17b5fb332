"""The files behind the paths that a user gives. Zips are read in place, so no name in one can reach the disk."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits

ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
# zipfile raises RuntimeError for a password, and NotImplementedError for an unknown compression.
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError)


@dataclass(frozen=True)
class Source:
    """A file, or a member of a zip by its place in the zip's list, since names may repeat."""

    path: Path
    member: int | None = None
    member_name: str = ""

    @property
    def name(self) -> str:
        return Path(self.member_name).name or self.path.name

    @property
    def folder(self) -> Path:
        return (self.path / self.member_name.lstrip("/")).parent


class Files:
    """Opens sources, keeping the zip that was used last open."""

    def __init__(self) -> None:
        self._archive: zipfile.ZipFile | None = None

    def __enter__(self) -> Files:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._archive:
            self._archive.close()

    def archive(self, path: Path) -> zipfile.ZipFile:
        if not self._archive or self._archive.filename != str(path):
            self.__exit__()
            self._archive = None
            self._archive = zipfile.ZipFile(path)
        return self._archive

    @contextmanager
    def open(self, source: Source) -> Iterator[IO[bytes]]:
        if source.member is None:
            stream: IO[bytes] = source.path.open("rb")
        else:
            archive = self.archive(source.path)
            stream = archive.open(archive.infolist()[source.member])
        with stream:
            yield stream

    def members(self, path: Path) -> list[Source]:
        try:
            entries = self.archive(path).infolist()
        except (*READ_ERRORS, ValueError) as error:
            raise RefusedError("the zip is truncated or damaged") from error
        if len(entries) > limits.MAX_FILES_IN_ZIP:
            raise RefusedError(f"the zip holds {len(entries):,} files, and the limit is {limits.MAX_FILES_IN_ZIP:,}")
        if sum(entry.file_size for entry in entries) > limits.MAX_UNPACKED_BYTES:
            raise RefusedError(f"the zip unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES // 2**30} GiB")
        if any(entry.flag_bits & 1 for entry in entries):
            raise RefusedError("the zip has a password: unpack it first")
        sources = (Source(path, index, entry.filename) for index, entry in enumerate(entries) if not entry.is_dir())
        return [source for source in sources if not _is_resource_fork(source.name)]


def _is_resource_fork(name: str) -> bool:
    return name.startswith("._")


def walk(path: Path, skip: Collection[Path] = ()) -> Iterator[Path]:
    """The regular files at or under a path, in a fixed order. Links are followed, but never in a circle."""
    if path.name.upper() == "DICOMDIR" and path.is_file():
        path = path.parent
    if path.is_file():
        yield path
        return
    if not path.is_dir():
        raise RefusedError("there is no such file or folder")

    def unreadable(error: OSError) -> None:
        raise RefusedError(f"a folder cannot be read: {error.strerror}") from error

    seen: set[Path] = set()
    for folder, subfolders, names in os.walk(path, onerror=unreadable, followlinks=True):
        real = Path(folder).resolve()
        if real in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders.sort()
        for name in sorted(names):
            file = Path(folder, name)
            if file.is_file() and not _is_resource_fork(name) and real / name not in skip:
                yield file
