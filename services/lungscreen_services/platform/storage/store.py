"""Stored files: in a folder, or in a bucket. Keys are made of our own ids alone."""

import fcntl
import os
import re
import shutil
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from lungscreen.files import sync, write_file

UNLOCKED_FOR_SECONDS = 5
STUDY_KEY = re.compile(r"[0-9a-f]{2}/(?P<folder>[0-9a-f]{32})(/(?!\.\.?(/|$))[^/\0]+)+")


def study_key(study_id: str, *parts: object) -> str:
    return "/".join((study_id[:2], study_id, *map(str, parts)))


def files_in(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


class Store(ABC):
    trusted_seconds = 0.0  # how long one look at the store's identity holds for the writes that follow

    def __init__(self, scratch: Path) -> None:
        scratch.mkdir(parents=True, exist_ok=True)
        self.scratch_root = scratch

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private folder on the data disk. It is locked while in use, so that a dead process's can be told."""
        with tempfile.TemporaryDirectory(dir=self.scratch_root) as folder:
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_SH)
                yield Path(folder)
            finally:
                os.close(descriptor)

    def clear_scratch(self) -> None:
        for folder in self.scratch_root.iterdir():
            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                try:
                    if time.time() - folder.stat().st_mtime > UNLOCKED_FOR_SECONDS:
                        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        shutil.rmtree(folder)
                finally:
                    os.close(descriptor)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.scratch_root).free

    @contextmanager
    def writing(self, prefix: str) -> Iterator[Path]:
        """What is put in the folder is stored under the prefix, unless the block fails."""
        with self.scratch() as folder:
            yield folder
            self.take(folder, prefix)

    @abstractmethod
    def take(self, folder: Path, prefix: str) -> None:
        """Store a scratch folder's files. Like `write`, it returns once they would survive a power cut."""

    @abstractmethod
    def reading(self, prefix: str, wanted: Callable[[str], bool] | None = None) -> AbstractContextManager[Path]:
        """A folder with at least the wanted files under the prefix. It may not exist when there are none."""

    @abstractmethod
    def write(self, key: str, data: bytes) -> None: ...

    @abstractmethod
    def read(self, key: str, start: int = 0, size: int | None = None) -> bytes:
        """Raises FileNotFoundError."""

    @abstractmethod
    def keys(self, prefix: str = "") -> Iterator[tuple[str, float]]:
        """Each file's key, and when it was written."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """A file, or all under a prefix."""

    def delete_files(self, keys: Collection[str]) -> None:
        for key in keys:
            self.delete(key)

    def study_keys(self) -> Iterator[str]:
        """Without what others have put beside them, such as `lost+found`."""
        return (key for key, _ in self.keys() if STUDY_KEY.fullmatch(key))


def _raise_unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error


class FolderStore(Store):
    def __init__(self, root: Path, scratch: Path) -> None:
        super().__init__(scratch)
        self._root = root

    def free_bytes(self) -> int:
        try:
            return min(super().free_bytes(), shutil.disk_usage(self._root).free)
        except OSError:  # a missing store is reported as that, not as a full one
            return super().free_bytes()

    def _sync_folders(self, files: list[Path]) -> None:
        for folder in {folder for file in files for folder in file.relative_to(self._root).parents}:
            sync(self._root / folder)

    def take(self, folder: Path, prefix: str) -> None:
        moves = {path: self._root / prefix / name for name, path in files_in(folder).items()}
        for path in moves:
            sync(path)
        for path, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            # The studies may be a mount of their own, and then a move is a copy.
            if shutil.move(path, target) and target.stat().st_dev != folder.stat().st_dev:
                sync(target)
        self._sync_folders(list(moves.values()))

    @contextmanager
    def reading(self, prefix: str, wanted: Callable[[str], bool] | None = None) -> Iterator[Path]:
        yield self._root / prefix

    def write(self, key: str, data: bytes) -> None:
        is_new = not (self._root / key).parent.exists()
        write_file(self._root / key, data, durable=True)
        self._sync_folders([self._root / key] if is_new else [])

    def read(self, key: str, start: int = 0, size: int | None = None) -> bytes:
        with (self._root / key).open("rb") as stream:
            stream.seek(start)
            return stream.read(size)

    def keys(self, prefix: str = "") -> Iterator[tuple[str, float]]:
        for folder, children, names in os.walk(self._root / prefix, onerror=_raise_unless_gone):
            children[:] = sorted(set(children) - {"lost+found"})
            for path in (Path(folder, name) for name in names):
                with suppress(FileNotFoundError):
                    yield path.relative_to(self._root).as_posix(), path.stat().st_mtime

    def delete(self, key: str) -> None:
        path = self._root / key
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
