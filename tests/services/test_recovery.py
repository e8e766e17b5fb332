import re
import signal
import subprocess

import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from lungscreen.errors import SetupError
from lungscreen_services.runtime.database import Database
from lungscreen_services.runtime.jobs import MAX_ATTEMPTS, claim, pass_on, under_lease
from lungscreen_services.runtime.schema import Base, StudyRow
from lungscreen_services.runtime.studies import new_study
from tests.support.needs import program
from tests.support.servers import Process, Service, Triton, free_port, wait_for


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path / "test.sqlite")
    database.migrate()
    with database.write() as session:
        session.add(new_study("a", "a", "2022"))
    return database


def test_the_migrations_make_exactly_the_schema(database):
    database.migrate()
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_from_a_newer_version_is_left_alone(database):
    with database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer"):
        database.migrate()


def test_a_job_delivered_twice_is_done_once(database, phantom_draft):
    slow = claim(database, "ingest", lease_seconds=0)
    fresh = claim(database, "ingest", lease_seconds=60)
    assert claim(database, "ingest", 60) is None
    assert under_lease(database, slow, pass_on(phantom_draft[0])) is None
    assert under_lease(database, fresh, pass_on(phantom_draft[0])).stage == "preprocessing"


def test_a_study_that_keeps_killing_workers_fails_with_its_cause(database):
    assert [bool(claim(database, "ingest", 0)) for _ in range(MAX_ATTEMPTS + 1)] == [True] * MAX_ATTEMPTS + [False]
    with database.read() as session:
        row = session.get(StudyRow, "a")
    assert (row.status, row.category) == ("failed", None) and "ingest stage crashed" in row.reason


def gone(processes):
    return all(not process.is_running() or process.status() == psutil.STATUS_ZOMBIE for process in processes)


def test_serve_outlives_its_children_resumes_after_a_kill_and_stops_clean(tmp_path, phantom_folder, phantom_draft):
    expected = phantom_draft[0].model_dump(mode="json")
    with Service(tmp_path, lease_seconds=2, api_key="") as service:
        [key] = re.findall(r"shown only this once: (\S+)", service.log.read_text())
        service.client = service.client_with(key)
        study_id = service.submit(phantom_folder)
        wait_for(
            lambda: (s := service.state(study_id))["stage"] == "preprocessing" and s["status"] == "running", "work"
        )
        for words in ("worker preprocessing", "redis-server"):
            service.child(words).kill()
        assert service.finished(study_id)["result"] == expected

        study_id, children = service.submit(phantom_folder), service.children()
        service.stop(signal.SIGKILL)
        wait_for(lambda: gone(children), "the children to end")
        service.start()
        assert service.finished(study_id)["result"]["nodules"] == expected["nodules"]
        assert service.log.read_text().count(key) == 1
        children = service.children()
    assert service.process.returncode == 0 and len(children) == 9 and gone(children)


def test_services_run_alone_and_a_study_waits_out_an_absent_triton(tmp_path, phantom_folder):
    port, triton = free_port(), Triton(tmp_path)
    redis = subprocess.Popen(
        [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--logfile", "/dev/null"]
    )
    settings = {"redis_url": f"redis://127.0.0.1:{port}", "triton_url": triton.url}
    gateway = Service(tmp_path, "gateway", **settings)
    gateway.is_ready = lambda: _listens(gateway)
    workers = [
        Process(tmp_path / f"{stage}.log", ["worker", stage, "--data", gateway.data], **settings)
        for stage in ("ingest", "preprocessing")
    ]
    try:
        with gateway, workers[0], workers[1]:
            study_id = gateway.submit(phantom_folder)
            wait_for(lambda: workers[1].log.read_text().count("UnavailableError") > MAX_ATTEMPTS, "the retries")
            assert gateway.state(study_id)["status"] == "running"
            assert {"the models do not answer", "no report worker is taking work"} <= set(
                gateway.client.get("/readyz").json()["problems"]
            )
            with triton:
                wait_for(lambda: gateway.state(study_id)["stage"] == "radiomics", "preprocessing")
    finally:
        redis.terminate()
        redis.wait()


def _listens(gateway):
    return any(c.status == psutil.CONN_LISTEN for c in psutil.Process(gateway.process.pid).net_connections())
