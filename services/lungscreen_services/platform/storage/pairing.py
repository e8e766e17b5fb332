"""A store and its database hold the same id, and neither is used with any other."""

import logging
import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import select

from lungscreen.errors import SetupError, UnavailableError
from lungscreen_services.platform.database.engine import Database
from lungscreen_services.platform.database.installation import Installation, lock_installation
from lungscreen_services.platform.database.locks import refuse_under_lock
from lungscreen_services.platform.storage.store import Store, study_key

IDENTITY_KEY = "installation"
MISSING = "the store is missing: mount its folder, or correct --data or LUNGSCREEN_S3_URL"
log = logging.getLogger(__name__)


class MismatchError(UnavailableError):
    """While a service runs it is an outage, so that studies wait for the right store."""

    def __init__(self) -> None:
        super().__init__(
            "the store and the database do not belong together: "
            "correct --data, LUNGSCREEN_DATABASE_URL or LUNGSCREEN_S3_URL, or restore a backup"
        )


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"the store cannot be used: {error.strerror}") from error


def identity_of(store: Store) -> str | None:
    with _outages():
        try:
            return store.read(IDENTITY_KEY).decode(errors="replace").strip()
        except FileNotFoundError:
            return None


def check_identity(store: Store, identity: str) -> None:
    found = identity_of(store)
    if found is None:
        raise UnavailableError(MISSING)
    if found != identity:
        raise MismatchError


def _is_the_expected(store: Store, folders: list[str]) -> bool:
    """Ids are random, so one folder in common is proof. A database that expects none takes only an empty store."""
    if folders:
        return any(any(store.keys(study_key(folder))) for folder in folders)
    return not any(store.study_keys())


def _pair(store: Store, database: Database) -> str:
    """The database's id. One that is new, or older than these ids, is first given to a store that fits it."""
    with database.read() as session:
        installation = session.scalars(select(Installation)).one()
    if (expected := installation.expected_folders) is None:
        return installation.id
    with _outages():
        fits = _is_the_expected(store, expected)
        identity = identity_of(store)  # read last, since another service may be pairing them too
        if identity is None and expected and not any(store.study_keys()):
            raise UnavailableError(MISSING)
        if identity is None and fits:
            identity = installation.id
            store.write(IDENTITY_KEY, identity.encode())
    # A copy of the database from before the upgrade takes the id that its store has got since.
    if identity is None or not (identity == installation.id or (fits and expected)):
        raise MismatchError
    with database.write() as session:
        installation = lock_installation(session)
        installation.id = identity
        installation.expected_folders = None
    return identity


class PairedStore(Store):
    """Raises UnavailableError while the store is missing or another's, so that no file is taken for absent."""

    def __init__(self, store: Store, database: Callable[[], Database]) -> None:
        super().__init__(store.scratch_root)
        self._store = store
        self._database = database
        self._identity: str | None = None
        self._checked_at = -math.inf

    def check(self) -> None:
        refuse_under_lock("the store")
        self._identity = self._identity or _pair(self._store, self._database())
        self._checked_at = -math.inf
        check_identity(self._store, self._identity)
        self._checked_at = time.monotonic()

    def refuse_mismatch(self) -> None:
        """For a service's start, which a mismatch ends and an outage does not."""
        try:
            self.check()
        except MismatchError as error:
            raise SetupError(str(error)) from None
        except UnavailableError as error:
            log.warning("waiting: %s", error)

    @contextmanager
    def _checked(self) -> Iterator[None]:
        """Checks again after a failure, whose cause may be that the store has just gone."""
        refuse_under_lock("the store")
        if time.monotonic() - self._checked_at >= self._store.trusted_seconds:
            self.check()
        try:
            yield
        except UnavailableError:
            raise
        except Exception:
            self.check()
            raise

    def free_bytes(self) -> int:
        return self._store.free_bytes()

    def take(self, folder: Path, prefix: str) -> None:
        with self._checked():
            self._store.take(folder, prefix)

    @contextmanager
    def reading(self, prefix: str, wanted: Callable[[str], bool] | None = None) -> Iterator[Path]:
        with self._checked(), self._store.reading(prefix, wanted) as folder:
            yield folder

    def write(self, key: str, data: bytes) -> None:
        with self._checked():
            self._store.write(key, data)

    def read(self, key: str, start: int = 0, size: int | None = None) -> bytes:
        with self._checked():
            return self._store.read(key, start, size)

    def keys(self, prefix: str = "") -> Iterator[tuple[str, float]]:
        with self._checked():
            yield from self._store.keys(prefix)
        self.check()  # a store that went meanwhile has ended the list early

    def delete(self, key: str) -> None:
        with self._checked():
            self._store.delete(key)
        self.check()

    def delete_files(self, keys: Collection[str]) -> None:
        with self._checked():
            self._store.delete_files(keys)
        self.check()
