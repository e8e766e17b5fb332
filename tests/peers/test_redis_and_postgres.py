import time

import kombu.pools
import psycopg
import pytest
import redis
from sqlalchemy import exc, text

from lungscreen.errors import UnavailableError
from lungscreen_services.platform.database.engine import Database
from lungscreen_services.platform.queue.queues import JobMessage, Queues
from tests.support.needs import program
from tests.support.peers import Peer
from tests.support.servers import free_port


def test_rediss_checks_the_certificate_and_its_name(pki, tmp_path, monkeypatch):
    port = free_port()
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", 0, "--tls-port", port, "--save", ""]
    command += ["--tls-cert-file", pki.own, "--tls-key-file", pki.own, "--tls-auth-clients", "no"]

    def is_sent(url):
        kombu.pools.reset()  # they are shared by address, whatever the TLS options
        Queues(url).send([JobMessage(1, "risk", 0)])
        with redis.Redis("127.0.0.1", port, ssl=True, ssl_ca_certs=str(pki.ca)) as server:
            return bool(server.delete("risk"))

    with Peer(tmp_path, command, port):
        assert not is_sent(f"rediss://127.0.0.1:{port}/0")
        assert not is_sent(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={pki.other_ca}")
        assert is_sent(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={pki.ca}")
        assert not is_sent(f"rediss://localhost:{port}/0?ssl_ca_certs={pki.ca}")
        monkeypatch.setenv("SSL_CERT_FILE", str(pki.ca))
        assert is_sent(f"rediss://127.0.0.1:{port}/0")


def test_a_read_only_server_is_an_outage_and_its_connections_are_not_used_again(postgres):
    database = Database(postgres.database("standby"))

    def set_read_only(value):
        with psycopg.connect(f"{postgres.server}/postgres", autocommit=True) as connection:
            connection.execute(f"ALTER DATABASE standby SET default_transaction_read_only = {value}")

    set_read_only("on")
    with pytest.raises(UnavailableError, match="read-only"), database.write() as session:
        session.execute(text("CREATE TABLE t ()"))
    set_read_only("off")
    with database.write() as session:
        session.execute(text("CREATE TABLE t ()"))
    with pytest.raises(exc.ProgrammingError), database.write() as session:
        session.execute(text("CREATE TABLE t ()"))


def test_a_writer_that_was_cut_off_for_idling_meets_an_outage(postgres):
    database = Database(postgres.database("idle"))
    with pytest.raises(UnavailableError), database.write() as session:
        session.execute(text("SET LOCAL idle_in_transaction_session_timeout = '50ms'"))
        time.sleep(0.5)
        session.execute(text("SELECT 1"))
