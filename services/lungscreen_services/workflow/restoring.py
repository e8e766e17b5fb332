"""Filling a new installation, of any kind of database and store, from a backup."""

import hashlib
import json
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from sqlalchemy import Date, Integer, Table, func, select
from sqlalchemy.orm import Session

from lungscreen.errors import InputError
from lungscreen_services.platform.context import Runtime, open_database
from lungscreen_services.platform.database.engine import Database
from lungscreen_services.platform.database.installation import lock_installation, paired_identity
from lungscreen_services.platform.database.schema import new_id
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.storage.pairing import IDENTITY_KEY, identity_of
from lungscreen_services.platform.storage.places import open_store
from lungscreen_services.platform.storage.store import STUDY_KEY, Store
from lungscreen_services.workflow.backup import CHECKSUM, END, FILES, FORMAT, MANIFEST, TABLES, revision_of, tables_of
from lungscreen_services.workflow.inventory import check_whole, needed_files

UNFINISHED = "an unfinished restore"  # in place of the store's identity, so that no service takes it
CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class _Member:
    name: str
    file: Path  # alone in a scratch folder, until the next member is read

    def json(self) -> Any:
        return json.loads(self.file.read_bytes())


def _members(source: Path, store: Store) -> Iterator[_Member]:
    """Each once its checksum is known to be right."""
    with tarfile.open(source, "r|*") as archive:
        has_checksums = False
        for entry in archive:
            if not entry.isfile():
                raise InputError(f"{source} holds something that no backup does")
            stream = archive.extractfile(entry)
            assert stream is not None
            digest = hashlib.sha256()
            with store.scratch() as folder:
                member = _Member(entry.name, folder / Path(entry.name).name)
                with member.file.open("wb") as file:
                    while chunk := stream.read(CHUNK_BYTES):
                        digest.update(chunk)
                        file.write(chunk)
                has_checksums |= CHECKSUM in entry.pax_headers
                if has_checksums and entry.pax_headers.get(CHECKSUM) != digest.hexdigest():
                    raise InputError(f"{source} is damaged: {entry.name} is not as it was written")
                yield member


def _check_empty(database: Database, revision: str) -> str | None:
    """Returns the database's identity, if it has one."""
    with database.read() as session:
        tables = tables_of(session)
        if not tables:
            return None
        if revision_of(session) != revision or any(
            session.execute(select(t).limit(1)).first() for t in tables.values()
        ):
            raise InputError("the database already holds data: restore into a new one")
        return paired_identity(session)


def _claim(store: Store, backups_identity: str | None, databases_identity: str | None) -> str:
    """Returns the identity that the pair will have: a new one, so that a copy cannot pass for its original."""
    found = identity_of(store)
    if found and found == backups_identity:  # only the database was lost
        return found
    if found == UNFINISHED:
        store.delete_files(list(store.study_keys()))
    elif found not in (None, databases_identity) or any(store.study_keys()):
        raise InputError("the store is in use, and is not the one that this backup is of: restore into an empty one")
    store.write(IDENTITY_KEY, UNFINISHED.encode())
    return new_id()


def _unpack(source: Path, members: Iterator[_Member], store: Store, spool: Path) -> tuple[list[tuple[str, Path]], int]:
    """Stores the files, and returns their number. The tables' members wait in the spool, each with its table's name."""
    chunks: list[tuple[str, Path]] = []
    files = 0
    for member in members:
        kind, _, key = member.name.partition("/")
        if kind == TABLES:
            chunks.append((key.partition("/")[0], member.file.rename(spool / str(len(chunks)))))
        elif kind == FILES and STUDY_KEY.fullmatch(key):
            store.take(member.file.parent, key.rpartition("/")[0])
            files += 1
        elif member.name != END:
            raise InputError(f"{source} holds something that no backup does")
        elif member.json().items() <= {TABLES: len(chunks), FILES: files}.items():
            return chunks, files
        else:
            raise InputError(f"{source} is damaged: part of it is missing")
    raise InputError(f"{source} is damaged or cut short")


def _insert(session: Session, table: Table, rows: list[dict[str, Any]]) -> None:
    for column in (column for column in table.columns if isinstance(column.type, Date)):
        for row in rows:
            row[column.name] = row[column.name] and date.fromisoformat(row[column.name])
    session.execute(table.insert(), rows)
    if session.get_bind().dialect.name == "postgresql" and "id" in table.c and isinstance(table.c.id.type, Integer):
        highest = select(func.max(table.c.id)).scalar_subquery()
        session.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), highest)))


def _fill(source: Path, database: Database, store: Store) -> tuple[str, int]:
    """Returns the new identity, and the number of files. The rows come last, and all or none."""
    members = _members(source, store)
    first = next(members, None)
    if first is None or first.name != MANIFEST:
        raise InputError(f"{source} is not a lungscreen backup")
    manifest = first.json()
    if manifest["format"] > FORMAT:
        raise InputError(f"{source} was written by a newer lungscreen")
    identity = _claim(store, manifest.get("installation"), _check_empty(database, manifest["revision"]))
    with store.scratch() as spool:
        chunks, files = _unpack(source, members, store, spool)
        database.migrate(manifest["revision"])
        with database.exclusive() as session:
            tables = tables_of(session)
            for name, path in chunks:
                _insert(session, tables[name], json.loads(path.read_bytes()))
    return identity, files


def restore(runtime: Runtime, actor: str, source: Path) -> int:
    """Returns the number of files. After a damaged backup it can be run again, with any other.

    If the backup lacks files that its database needs, all the rest is restored, and SetupError names their studies.
    """
    store = open_store(runtime.data, runtime.settings)
    try:
        identity, files = _fill(source, open_database(runtime.data, runtime.settings), store)
    except (tarfile.TarError, EOFError, KeyError, ValueError) as error:
        raise InputError(f"{source} is damaged or cut short") from error
    with runtime.database.write() as session:
        installation = lock_installation(session)
        installation.id = identity
        installation.expected_folders = None
        audit(session, actor, "restore")
        needed = needed_files(session)
    store.write(IDENTITY_KEY, identity.encode())
    check_whole(needed, runtime.store.study_keys(), f"all else has been restored, but {source} lacks")
    return files
