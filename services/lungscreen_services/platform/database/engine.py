"""SQLite or PostgreSQL, set up so that a commit survives a power cut and writers queue instead of failing."""

import fcntl
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, exc, make_url, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.orm import Session

from lungscreen.errors import RefusedError, SetupError, UnavailableError
from lungscreen_services.platform.database.locks import holding_locks, lock_statement

MIGRATIONS = Path(__file__).parent / "migrations"
BUSY_TIMEOUT_S = 60
PAST_A_LIMIT = "54000"
SPENT_CONNECTION = (
    "25006",  # read-only: a failover has made this server a standby
    "25P03",  # ended for idling in a transaction
)
# A client that vanishes or stalls must not keep its locks.
POSTGRES_OPTIONS = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 3, "tcp_user_timeout": 20_000}
STALLED_WRITER = "SET LOCAL idle_in_transaction_session_timeout = '60s'"


class Database:
    def __init__(self, place: Path | str) -> None:
        """An SQLite file, or PostgreSQL's URL."""
        self.file = place if isinstance(place, Path) else None
        if self.file:
            url = URL.create("sqlite", database=str(place))
            options = {"timeout": BUSY_TIMEOUT_S}
        elif str(place).startswith(("postgresql://", "postgres://")):
            url = make_url(str(place)).set(drivername="postgresql+psycopg")
            options = POSTGRES_OPTIONS
        else:
            raise SetupError("LUNGSCREEN_DATABASE_URL must start with postgresql://")
        # Statements' parameters hold patient facts, so errors must not quote them.
        self.engine = create_engine(
            url, connect_args=options, hide_parameters=True, max_overflow=-1, pool_pre_ping=not self.file
        )
        self._writing = self.engine.execution_options(writes=True)
        self._reading = self.engine if self.file else self.engine.execution_options(isolation_level="REPEATABLE READ")
        if self.file:
            event.listen(self.engine, "connect", _configure)
            event.listen(self.engine, "begin", _begin)
        else:
            event.listen(self.engine, "handle_error", _drop_spent_connections)

    @contextmanager
    def read(self) -> Iterator[Session]:
        """One snapshot."""
        with outages(), Session(self._reading) as session:
            yield session

    @contextmanager
    def _transaction(self, locks: Collection[str] | None) -> Iterator[Session]:
        with outages(), Session(self._writing, expire_on_commit=False) as session, session.begin():
            if not self.file:
                session.execute(text(f"{STALLED_WRITER}; {lock_statement(locks)}"))
            yield session

    @contextmanager
    def write(self, locks: Collection[str] = ()) -> Iterator[Session]:
        """Holds the named locks until it commits. SQLite has one writer at a time, whatever their names."""
        with self._transaction(locks) as session, holding_locks():
            yield session

    def exclusive(self) -> AbstractContextManager[Session]:
        """Keeps every other writer out, for as long as a migration or a restore takes."""
        return self._transaction(None)

    def migrate(self, revision: str = "head") -> None:
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.file.with_suffix(".lock").open("w") if self.file else nullcontext() as lock:
            if lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
            with self.exclusive() as session:
                settings.attributes["connection"] = session.connection()
                try:
                    command.upgrade(settings, revision)
                except util.CommandError as error:
                    raise SetupError(f"the database was written by a newer lungscreen: {error}") from error

    def forget_deleted(self) -> None:
        """SQLite's log would keep deleted rows readable. PostgreSQL overwrites them in its own time."""
        if self.file:
            with self.engine.raw_connection() as connection:
                connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")


def now(session: Session) -> float:
    """By the database's clock, which all machines share. It is asked once in a transaction."""
    if session.get_bind().dialect.name == "sqlite":
        return time.time()
    if "clock_offset" not in session.info:
        there = session.connection().execute(text("SELECT extract(epoch FROM clock_timestamp())")).scalar_one()
        session.info["clock_offset"] = float(there) - time.monotonic()
    return session.info["clock_offset"] + time.monotonic()


@contextmanager
def outages() -> Iterator[None]:
    try:
        yield
    except exc.DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) == PAST_A_LIMIT:
            raise RefusedError("an ID or UID is too long to be stored") from error
        if isinstance(error, exc.OperationalError) or error.connection_invalidated:
            raise UnavailableError("the database does not answer, is read-only, or its disk is full") from error
        raise


def _drop_spent_connections(context: ExceptionContext) -> None:
    """This empties the pool too, so that the next try looks for the primary anew."""
    if getattr(context.original_exception, "sqlstate", None) in SPENT_CONNECTION:
        context.is_disconnect = True


def _configure(connection: Any, record: object) -> None:
    connection.isolation_level = None  # transactions begin in `_begin`, not where the driver guesses
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")
