"""Jobs, leases, the sweeper and the locks, on SQLite and on PostgreSQL, with a real Redis."""

import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
import redis
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import delete, exc, update

from lungscreen.errors import SetupError
from lungscreen.guidelines.policy import Policy
from lungscreen_services.platform.config.site import load_site
from lungscreen_services.platform.database import access_schema  # noqa: F401
from lungscreen_services.platform.database.schema import AuditEntry, Base, new_id
from lungscreen_services.platform.database.study_schema import JobRow, Priority, VersionRow, VersionState
from lungscreen_services.platform.observability.audit import audit
from lungscreen_services.platform.storage.bucket import BucketStore
from lungscreen_services.workers import performing
from lungscreen_services.workflow import sweeper
from lungscreen_services.workflow.jobs import MAX_ATTEMPTS, Commit, claim, under_lease
from lungscreen_services.workflow.locks import locked
from lungscreen_services.workflow.outbox import announce, claim_delivery
from lungscreen_services.workflow.studies import add_study, finish, move_job
from tests.support.clinic import scan
from tests.support.peers import SECRET, Redis
from tests.support.released import runtime_of
from tests.support.servers import PATIENCE_SECONDS, wait_for, write_site

STALL_SECONDS = 30


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def runtime(request, broker, tmp_path, monkeypatch):
    url = request.getfixturevalue("postgres").database(f"d{new_id()}") if request.param == "postgres" else None
    runtime = runtime_of(tmp_path, database_url=url, redis_url=broker.url)
    monkeypatch.setattr(sweeper, "IN_TRANSIT_SECONDS", -1)
    redis.Redis.from_url(broker.url).flushall()
    yield runtime
    runtime.database.engine.dispose()


def add(runtime, count=1, **fields):
    with locked(runtime) as session:
        return [add_study(session, Policy(), **fields).jobs[0].id for _ in range(count)]


def take(broker, queue="ingest"):
    """The ids in the queue's tasks, in the order in which a worker gets them."""
    ids = []
    with redis.Redis.from_url(broker.url) as server:
        while popped := server.lmpop(3, queue, f"{queue}:1", f"{queue}:2", direction="RIGHT"):
            message = json.loads(popped[1][0])
            assert message["headers"]["task"] == f"lungscreen.{queue}"
            ids += json.loads(base64.b64decode(message["body"]))[0]
    return ids


def end_leases(runtime):
    with runtime.database.write() as session:
        session.execute(update(JobRow).values(available_at=0))
    sweeper.sweep(runtime)


def test_the_migrations_make_exactly_the_schema_and_leave_a_newer_one_alone(runtime):
    with runtime.database.engine.begin() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer"):
        runtime.database.migrate()


def test_a_task_that_is_delivered_twice_is_done_once_and_sends_the_next_after_its_commit(runtime, broker):
    [job_id] = add(runtime)
    slow = claim(runtime, job_id, "ingest")
    end_leases(runtime)
    with ThreadPoolExecutor(8) as pool:
        [fresh] = filter(None, pool.map(lambda _: claim(runtime, job_id, "ingest"), range(8)))

    def write(session, version, job):
        move_job(session, job, "preprocessing")
        assert take(broker, "preprocessing") == []

    assert under_lease(runtime, slow, Commit(write)) is None and under_lease(runtime, fresh, Commit(write))
    assert take(broker, "preprocessing") == [job_id] and claim(runtime, job_id, "ingest") is None


def test_a_study_that_keeps_killing_workers_goes_behind_others_and_then_fails_with_its_cause(runtime, broker):
    poison, sound = add(runtime, 2)
    for _ in range(MAX_ATTEMPTS):
        assert poison in take(broker)
        study_id = claim(runtime, poison, "ingest").version.id
        end_leases(runtime)
    assert take(broker) == [sound]
    with runtime.database.read() as session:
        version = session.get(VersionRow, study_id)
    assert (version.state, version.category) == ("failed", None) and "ingest stage crashed" in version.reason


def test_urgent_work_is_first_and_the_sweeper_sends_only_what_is_missing(runtime, broker):
    backlog = add(runtime, 150, priority=Priority.BATCH)
    order = [*add(runtime), *backlog]
    order[:0] = add(runtime, priority=Priority.URGENT)
    for _ in range(2):  # the second time, Redis has been emptied
        sweeper.sweep(runtime)
        sweeper.sweep(runtime)
        assert take(broker) == order


def test_a_courier_is_woken_by_the_commit_and_by_the_sweeper_only_while_something_is_due(runtime, broker, tmp_path):
    hook = {"kind": "webhook", "url": "http://127.0.0.1:9/", "secret": SECRET}
    runtime.site = load_site(write_site(tmp_path / "site.toml", destinations={"hook": hook}))
    client = redis.Redis.from_url(broker.url)
    with locked(runtime) as session:
        finish(version := add_study(session, Policy()), VersionState.REFUSED)
        announce(session, runtime.site, version)
        assert not client.exists("lungscreen:outbox:hook")
    for _ in range(2):  # the second time, the call was taken by a courier that died
        assert client.llen("lungscreen:outbox:hook") == 1
        runtime.queues.await_deliveries("hook")
        sweeper.sweep(runtime)
    runtime.queues.await_deliveries("hook")
    assert claim_delivery(runtime, "hook")
    sweeper.sweep(runtime)
    assert not client.exists("lungscreen:outbox:hook")


def test_neither_the_store_nor_redis_is_called_under_a_lock(runtime):
    for call in (lambda: runtime.store.read("any"), lambda: runtime.queues.send([])):
        with pytest.raises(RuntimeError, match="inside a transaction"), locked(runtime):
            call()


def test_the_audit_trail_refuses_change_and_holds_any_text(runtime):
    with runtime.database.write() as session:
        audit(session, "x\0'; --", "view")
    for change in (update(AuditEntry).values(actor="nobody"), delete(AuditEntry)):
        with pytest.raises(exc.DBAPIError, match="append-only"), runtime.database.write() as session:
            session.execute(change)
    with runtime.database.read() as session:
        assert session.get(AuditEntry, 1).actor == "x\N{REPLACEMENT CHARACTER}'; --"


def test_with_eight_workers_a_stalled_bucket_and_a_held_patient_hold_up_no_other(
    own_clinic, postgres, seaweed, monkeypatch
):
    clinic = own_clinic(database_url=postgres.database("stalled"), **seaweed.bucket("stalled"))
    held = clinic.send("HELD", "2025", 9)
    stalled = clinic.upload(scan("STALLED", "2025", 9))
    has_stalled = threading.Event()
    others_are_done = threading.Event()
    waits = []
    write = BucketStore.write

    def stalling(store, key, data):
        if stalled in key and "reports" in key and not has_stalled.is_set():
            has_stalled.set()
            waits.append(others_are_done.wait(STALL_SECONDS))
        write(store, key, data)

    def work():
        while not others_are_done.wait(0.3):
            for job in clinic.due():
                performing.perform(clinic.runtime, job.stage, job.id)

    monkeypatch.setattr(BucketStore, "write", stalling)
    monkeypatch.setattr(performing, "ending_if_hung", lambda seconds: nullcontext())  # a process has one watchdog
    with ThreadPoolExecutor(8) as pool:
        workers = [pool.submit(work) for _ in range(8)]
        try:
            assert has_stalled.wait(PATIENCE_SECONDS)
            with locked(clinic.runtime, studies=[held]), ThreadPoolExecutor(1) as elsewhere:
                others = [elsewhere.submit(clinic.upload, scan(f"OTHER{n}", "2025", 9)).result() for n in range(7)]
                wait_for(lambda: all(clinic.state(each)["status"] == "draft" for each in others), "the others")
            assert clinic.state(stalled)["stage"] == "report"
        finally:
            others_are_done.set()
    assert [worker.result() for worker in workers] == [None] * 8
    assert waits == [True] and clinic.state(stalled)["status"] == "draft"
