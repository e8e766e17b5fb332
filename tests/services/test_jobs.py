"""The database as the queue, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import delete, exc, update

from lungscreen.errors import SetupError
from lungscreen.records import Result
from lungscreen_services.platform.database import access_schema, installation  # noqa: F401
from lungscreen_services.platform.database.engine import Database
from lungscreen_services.platform.database.schema import AuditEntry, Base, StudyRow, new_id
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.workflow.jobs import MAX_ATTEMPTS, claim, pass_on, under_lease
from lungscreen_services.workflow.studies import OVERNIGHT, URGENT, add_study


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    is_file = request.param == "sqlite"
    database = Database(
        tmp_path / "test.sqlite" if is_file else request.getfixturevalue("postgres").database(f"d{new_id()}")
    )
    database.migrate()
    with database.write() as session:
        add_study(session, "2022", id="a")
    yield database
    database.engine.dispose()


def take(database, lease_seconds=60):
    return claim(database, "ingest", lease_seconds, lambda session, row: None)


def test_the_migrations_make_exactly_the_schema(database):
    database.migrate()
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_from_a_newer_version_is_left_alone(database):
    with database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer"):
        database.migrate()


def test_a_job_delivered_twice_is_done_once(database):
    slow, fresh, onwards = take(database, 0), take(database), pass_on(Result(study_uid="1"))
    assert take(database) is None
    assert under_lease(database, slow, onwards) is None
    assert under_lease(database, fresh, onwards).stage == "preprocessing"


def test_workers_at_once_never_take_the_same_study(database):
    with database.write() as session:
        for _ in range(39):
            add_study(session, "2022")
    with ThreadPoolExecutor(8) as pool:
        taken = [job.id for job in pool.map(lambda _: take(database), range(60)) if job]
    assert len(taken) == len(set(taken)) == 40


def test_a_study_that_keeps_killing_workers_goes_behind_others_and_then_fails_with_its_cause(database):
    assert take(database, 0).id == "a"
    with database.write() as session:
        add_study(session, "2022", id="b")
    assert take(database).id == "b"
    assert [bool(take(database, 0)) for _ in range(MAX_ATTEMPTS)] == [True] * (MAX_ATTEMPTS - 1) + [False]
    with database.read() as session:
        row = session.get(StudyRow, "a")
    assert (row.status, row.category) == ("failed", None) and "ingest stage crashed" in row.reason


def test_an_urgent_study_overtakes_a_backlog_of_1000(database):
    with database.write() as session:
        for number in range(1000):
            add_study(session, "2022", id=f"batch {number}", priority=OVERNIGHT, created_at=number)
        add_study(session, "2022", id="urgent", priority=URGENT)
    assert [take(database).id for _ in range(4)] == ["urgent", "a", "batch 0", "batch 1"]


def test_the_audit_trail_refuses_change_and_holds_any_text(database):
    with database.write() as session:
        audit(session, "x\0'; --", "view")
    for change in (update(AuditEntry).values(actor="nobody"), delete(AuditEntry)):
        with pytest.raises(exc.DBAPIError, match="append-only"), database.write() as session:
            session.execute(change)
    with database.read() as session:
        assert session.get(AuditEntry, 1).actor == "x\N{REPLACEMENT CHARACTER}'; --"
