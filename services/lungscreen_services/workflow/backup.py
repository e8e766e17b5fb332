"""The database and the store as one tar file, which restores onto any kind of either."""

import io
import itertools
import json
import re
import shutil
import tarfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import IO, Any

from sqlalchemy import Date, Integer, MetaData, Table, func, inspect, select, text
from sqlalchemy.orm import Session

from lungscreen.errors import InputError
from lungscreen.files import replacing
from lungscreen_services.platform.context import Runtime, open_database
from lungscreen_services.platform.database import access_schema  # noqa: F401
from lungscreen_services.platform.database.engine import Database
from lungscreen_services.platform.database.schema import Base
from lungscreen_services.platform.observability.audit import audit

MANIFEST, END = "backup.json", "end"
ROWS_A_MEMBER = 200
KEY = re.compile(r"[0-9a-f]{2}/[0-9a-f]{32}(/(?!\.\.?(/|$))[^/\0]+)+")


def _add(archive: tarfile.TarFile, name: str, stream: IO[bytes], size: int) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode = size, 0o600
    archive.addfile(entry, stream)


def _add_json(archive: tarfile.TarFile, name: str, value: object) -> None:
    data = json.dumps(value, default=date.isoformat).encode()
    _add(archive, name, io.BytesIO(data), len(data))


def back_up(runtime: Runtime, actor: str, target: Path) -> int:
    """While the service runs. Files are stored before the rows that name them, so rows are read first."""
    with runtime.database.write() as session:
        audit(session, actor, "export", detail="backup")
    count = 0
    with replacing(target, durable=True) as stream, tarfile.open(fileobj=stream, mode="w|") as archive:
        with runtime.database.read() as session:
            revision = session.scalar(text("SELECT version_num FROM alembic_version"))
            _add_json(archive, MANIFEST, {"format": 1, "revision": revision})
            for table in (table for table in Base.metadata.sorted_tables if table.name != "installation"):
                rows = session.execute(select(table).execution_options(yield_per=ROWS_A_MEMBER)).mappings()
                for number, chunk in enumerate(rows.partitions()):
                    _add_json(archive, f"tables/{table.name}/{number}.json", list(map(dict, chunk)))
        for prefix, _ in itertools.groupby(runtime.store.study_keys(), lambda key: "/".join(key.split("/")[:2])):
            with runtime.store.reading(prefix) as folder:
                for name, file in _open_each(folder):
                    _add(archive, f"files/{prefix}/{name}", file, file.seek(0, 2) - file.seek(0))
                    count += 1
        _add_json(archive, END, {"files": count})
    return count


def _open_each(folder: Path) -> Iterator[tuple[str, IO[bytes]]]:
    for path in folder.rglob("*"):
        try:
            file = path.open("rb")
        except (FileNotFoundError, IsADirectoryError):  # erased or purged meanwhile
            continue
        with file:
            yield path.relative_to(folder).as_posix(), file


def _insert(session: Session, table: Table, rows: list[dict[str, Any]]) -> None:
    for column in (column for column in table.columns if isinstance(column.type, Date)):
        for row in rows:
            row[column.name] = row[column.name] and date.fromisoformat(row[column.name])
    session.execute(table.insert(), rows)
    if session.get_bind().dialect.name == "postgresql" and "id" in table.c and isinstance(table.c.id.type, Integer):
        highest = select(func.max(table.c.id)).scalar_subquery()
        session.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), highest)))


def _tables_at(database: Database, revision: str) -> MetaData:
    """The schema as it was when the backup was made, and empty."""
    tables = MetaData()
    with database.read() as session:
        names = set(inspect(session.connection()).get_table_names()) & set(Base.metadata.tables) - {"installation"}
        if any(session.scalar(select(text("1")).select_from(Base.metadata.tables[name]).limit(1)) for name in names):
            raise InputError("the database already holds data: restore into a new one")
    database.migrate(revision)
    tables.reflect(database.engine)
    return tables


def restore(runtime: Runtime, actor: str, source: Path) -> int:
    """All of the rows or none, so a restore that fails can be run again."""
    database, count = open_database(runtime.data, runtime.settings), 0
    try:
        with tarfile.open(source, "r|*") as archive:
            members = ((entry.name, archive.extractfile(entry)) for entry in archive)
            name, stream = next(members, ("", None))
            if name != MANIFEST or not stream:
                raise InputError(f"{source} is not a lungscreen backup")
            tables = _tables_at(database, json.load(stream)["revision"]).tables
            runtime.store.check()
            with database.exclusive() as session:
                if database.file is None:  # the files may take hours
                    session.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
                for name, stream in members:
                    kind, _, key = name.partition("/")
                    if stream and kind == "tables":
                        _insert(session, tables[key.partition("/")[0]], json.load(stream))
                    elif stream and kind == "files" and KEY.fullmatch(key):
                        prefix, _, own = key.rpartition("/")
                        with runtime.store.writing(prefix) as folder, (folder / own).open("wb") as file:
                            shutil.copyfileobj(stream, file)
                        count += 1
                    elif name != END:
                        raise InputError(f"{source} holds something that no backup does")
                if name != END:
                    raise InputError(f"{source} is cut short")
    except (tarfile.TarError, EOFError, KeyError, ValueError) as error:
        raise InputError(f"{source} is damaged or cut short") from error
    with runtime.database.write() as session:
        audit(session, actor, "restore")
    return count
