"""Data folders that released versions wrote, and a gateway in this process."""

import json
import lzma
import tarfile
from functools import cache

from fastapi.testclient import TestClient
from sqlalchemy import MetaData, create_engine, select, text

from lungscreen_services.gateway.app import create_app
from lungscreen_services.platform.config.settings import Settings
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.engine import Database
from lungscreen_services.workflow.recalls import write_missing_recalls
from tests.support.needs import ROOT

FORMATS = ROOT / "tests" / "formats"


@cache
def recorded():
    """What 0.3.0's API answered for data-0002, with its keys, its password and the ids of its studies by name."""
    return json.loads(lzma.decompress((FORMATS / "answers-0002.json.xz").read_bytes()))


def unpack(data, revision="0002"):
    with tarfile.open(FORMATS / f"data-{revision}.tar.xz") as archive:
        archive.extractall(data, filter="data")
    return data


def move_to_postgres(data, url, revision="0002"):
    """Row for row, and not migrated."""
    source = create_engine(f"sqlite:///{data / 'lungscreen.sqlite'}")
    target = Database(url)
    target.migrate(revision)
    tables = MetaData()
    tables.reflect(source)
    with source.connect() as old, target.engine.begin() as new:
        for table in tables.sorted_tables:
            rows = [dict(row) for row in old.execute(select(table)).mappings()]
            if rows and table.name != "alembic_version":
                new.execute(table.insert(), rows)
        for name in {"audit", "events"} & tables.tables.keys():
            new.execute(text(f"SELECT setval('{name}_id_seq', (SELECT max(id) FROM {name}))"))
    source.dispose()
    target.engine.dispose()
    (data / "lungscreen.sqlite").unlink()
    return url


def runtime_of(data, **settings):
    return Runtime(data, Settings(**settings))


def gateway_of(runtime, key=None):
    write_missing_recalls(runtime)
    return TestClient(create_app(runtime), headers={"Authorization": f"Bearer {key}"} if key else {})


def holds(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def folder_of(data, name):
    study_id = recorded()["studies"][name]
    return data / "studies" / study_id[:2] / study_id
