"""The files behind the paths that a user gives. No name in an archive ever reaches the disk."""

from __future__ import annotations

import os
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.tar import is_tar, repack

ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
# zipfile raises RuntimeError for a password, and NotImplementedError for an unknown compression.
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError)


@dataclass(frozen=True)
class Source:
    """A file, or a member of an archive by its place in the archive's list, since names may repeat."""

    path: Path
    member: int | None = None
    member_name: str = ""

    @property
    def name(self) -> str:
        return Path(self.member_name).name or self.path.name

    @property
    def folder(self) -> Path:
        return (self.path / self.member_name.lstrip("/")).parent


def is_archive(stream: IO[bytes]) -> bool:
    stream.seek(0)
    return stream.read(4).startswith(ZIP_MAGIC) or is_tar(stream)


@lru_cache(maxsize=1)
def _tar_as_zip(path: Path, size: int, changed_ns: int) -> zipfile.ZipFile:
    """In a file that has no name, and so ends with this process at the latest. Threads may share it."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    with path.open("rb") as stream:
        repack(stream, copy)
    return zipfile.ZipFile(copy)


class Files:
    """Opens sources, keeping the archive that was used last open."""

    def __init__(self) -> None:
        self._archive: tuple[Path, zipfile.ZipFile] | None = None
        self._opened = ExitStack()

    def __enter__(self) -> Files:
        return self

    def __exit__(self, *exception: object) -> None:
        self._archive = None
        self._opened.close()

    def archive(self, path: Path) -> zipfile.ZipFile:
        if not self._archive or self._archive[0] != path:
            self.__exit__()
            stream = self._opened.enter_context(path.open("rb"))
            if stream.read(4).startswith(ZIP_MAGIC) or not is_tar(stream):
                self._archive = path, self._opened.enter_context(zipfile.ZipFile(stream))
            else:
                status = path.stat()
                self._archive = path, _tar_as_zip(path.absolute(), status.st_size, status.st_mtime_ns)
        return self._archive[1]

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
        limits.check_archive("zip", len(entries), sum(entry.file_size for entry in entries))
        if any(entry.flag_bits & 1 for entry in entries):
            raise RefusedError("the zip has a password: unpack it first")
        sources = (Source(path, index, entry.filename) for index, entry in enumerate(entries) if not entry.is_dir())
        return [source for source in sources if not _is_resource_fork(source.name)]

    def beside(self, source: Source, name: str) -> Source | None:
        """The file of that name in or under a source's own folder; never one that a link leads out to."""
        if source.member is not None:
            wanted = PurePosixPath(source.member_name).parent / name
            return next((each for each in self.members(source.path) if PurePosixPath(each.member_name) == wanted), None)
        path = source.path.parent / name
        folders = source.path.parent.resolve(), source.path.resolve().parent
        with suppress(OSError, ValueError):
            if path.is_file() and any(map(path.resolve().is_relative_to, folders)):
                return Source(path)
        return None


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
