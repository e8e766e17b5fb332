"""The database and the store as one tar file: a manifest, the tables, the files, and a count of them."""

import hashlib
import io
import itertools
import json
import math
import tarfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import IO

from sqlalchemy import MetaData, Table, select, text
from sqlalchemy.orm import Session

from lungscreen.files import replacing
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.installation import Installation
from lungscreen_services.platform.database.maintenance_lock import maintenance_lock
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.storage.store import Store, files_in
from lungscreen_services.workflow.inventory import check_whole, needed_files

FORMAT = 2  # format 1 has no checksums, no count of table members, and no installation
MANIFEST = "backup.json"
TABLES = "tables"
FILES = "files"
END = "end"
CHECKSUM = "comment"  # the pax header that holds a member's SHA-256; every tar passes over this one in silence
ROWS_A_MEMBER = 200


def tables_of(session: Session) -> dict[str, Table]:
    """As they are, whatever the revision, and each after those that it refers to. A restore makes its own identity."""
    metadata = MetaData()
    metadata.reflect(session.connection())
    own = ("alembic_version", Installation.__tablename__)
    return {table.name: table for table in metadata.sorted_tables if table.name not in own}


def revision_of(session: Session) -> str:
    return session.execute(text("SELECT version_num FROM alembic_version")).scalar_one()


def _add(archive: tarfile.TarFile, name: str, stream: IO[bytes]) -> None:
    entry = tarfile.TarInfo(name)
    entry.pax_headers = {CHECKSUM: hashlib.file_digest(stream, "sha256").hexdigest()}  # type: ignore[call-overload]
    entry.size = stream.seek(0, io.SEEK_END)
    entry.mode = 0o600
    stream.seek(0)
    archive.addfile(entry, stream)


def _add_json(archive: tarfile.TarFile, name: str, value: object) -> None:
    _add(archive, name, io.BytesIO(json.dumps(value, default=date.isoformat).encode()))


def _add_tables(archive: tarfile.TarFile, session: Session) -> int:
    """Returns the number of members."""
    count = 0
    for table in tables_of(session).values():
        rows = session.execute(select(table).execution_options(yield_per=ROWS_A_MEMBER)).mappings()
        for number, chunk in enumerate(rows.partitions()):
            _add_json(archive, f"{TABLES}/{table.name}/{number}.json", list(map(dict, chunk)))
            count += 1
    return count


def _stored_files(store: Store) -> Iterator[tuple[str, IO[bytes]]]:
    for prefix, _ in itertools.groupby(store.study_keys(), lambda key: "/".join(key.split("/")[:2])):
        with store.reading(prefix) as folder:
            for name, path in files_in(folder).items():
                try:
                    file = path.open("rb")
                except FileNotFoundError:  # a worker has withdrawn what it never recorded
                    continue
                with file:
                    yield f"{prefix}/{name}", file


def back_up(runtime: Runtime, actor: str, target: Path) -> int:
    """While the service runs; returns the number of files. Files are stored before their rows, so rows are read first.

    If the store has lost files, the backup of all the rest is kept, and SetupError names their studies.
    """
    runtime.store.check()
    with runtime.database.write() as session:
        audit(session, actor, "export", detail="backup")
    keys = []
    with (
        maintenance_lock(runtime.database, math.inf),
        replacing(target, durable=True) as stream,
        tarfile.open(fileobj=stream, mode="w|") as archive,
    ):
        with runtime.database.read() as session:
            identity = session.scalar(select(Installation.id))
            _add_json(archive, MANIFEST, {"format": FORMAT, "revision": revision_of(session), "installation": identity})
            tables = _add_tables(archive, session)
            needed = needed_files(session)
        for key, file in _stored_files(runtime.store):
            _add(archive, f"{FILES}/{key}", file)
            keys.append(key)
        _add_json(archive, END, {TABLES: tables, FILES: len(keys)})
    check_whole(needed, keys, f"{target} has been written, but the store has lost")
    return len(keys)
