"""Statuses as archives give them, and callers that connect and say nothing."""

import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from pydicom import uid
from pynetdicom import AE, evt

from lungscreen.errors import SetupError, UnavailableError
from lungscreen_services.platform.config.settings import Settings
from lungscreen_services.platform.config.site import DimsePeer
from lungscreen_services.platform.connectors.dimse import FIND, VERIFICATION, DimseClient, without_delay
from lungscreen_services.platform.context import Runtime
from lungscreen_services.receiver import listener
from lungscreen_services.workers.fetch.stage import handle
from lungscreen_services.workflow.jobs import claim, under_lease
from lungscreen_services.workflow.retrievals import Order, add_orders
from tests.support.needs import program
from tests.support.peers import Peer, Redis, on_loopback
from tests.support.scans import save, small_series
from tests.support.servers import Process, free_port, wait_for, write_site


def client(port, **entry):
    return DimseClient("pacs", DimsePeer(kind="dicom", host="127.0.0.1", port=port, ae_title="PACS", **entry), "US")


@contextmanager
def answering(status, tls=None):
    entity = AE("PACS")
    entity.maximum_associations = 2
    entity.acse_timeout = entity.network_timeout = 1
    for sop_class in (VERIFICATION, FIND, uid.CTImageStorage):
        entity.add_supported_context(sop_class)
    handlers = [
        (evt.EVT_CONN_OPEN, without_delay),
        (evt.EVT_C_STORE, lambda _: status),
        (evt.EVT_C_FIND, lambda _: [(status, None)]),
    ]
    address = "127.0.0.1", 0
    server = entity.make_server(address, ssl_context=tls, evt_handlers=handlers, server_class=listener.Listener)
    entity._servers.append(server)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "error"),
    [
        *((status, None) for status in (0x0000, 0x0001, 0x0107, 0x0111, 0x0116, 0xB000, 0xB001, 0xBFFF)),
        *((status, UnavailableError) for status in (0xA700, 0xA701, 0xA702, 0xA7FF, 0x0213)),
        *((status, SetupError) for status in (0xA900, 0xC000, 0x0122)),
    ],
)
def test_a_store_is_done_busy_or_refused(objects, status, error):
    with answering(status) as server:
        try:
            outcome = client(server.server_address[1]).store(objects[:1])
        except (SetupError, UnavailableError) as raised:
            outcome = type(raised)
    assert outcome is error


def test_a_busy_archive_has_not_said_that_there_is_no_prior():
    with answering(0xA700) as server, pytest.raises(UnavailableError, match="busy"):
        client(server.server_address[1]).find({"PatientID": "P"})


@pytest.mark.parametrize("is_secure", [False, True])
def test_silent_callers_hold_up_nobody_and_are_dropped(pki, is_secure, monkeypatch):
    monkeypatch.setattr(listener, "FIRST_BYTE_SECONDS", 5)
    with answering(0, pki.server if is_secure else None) as server, ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection(server.server_address, 60)) for _ in range(5)]
        client(server.server_address[1], tls={"ca": pki.ca} if is_secure else None).check()
        assert [connection.recv(1) for connection in silent] == [b""] * 5


def test_a_caller_that_stops_in_mid_request_gives_its_place_back():
    with answering(0) as server, socket.create_connection(server.server_address, 60) as stalled:
        stalled.sendall(b"\x01\x00\x00")
        wait_for(lambda: server.active_associations, "the association", 30, 0.01)
        assert wait_for(lambda: not server.active_associations, "its end", 30)


def dcmqrscp(folder, receiver_port, files):
    tools = Path(program("dcmdump")).parent
    port = free_port()
    (folder / "index").mkdir(parents=True)
    subprocess.run([tools / "dcmqridx", folder / "index", *files], check=True)
    (folder / "archive.cfg").write_text(
        f"NetworkTCPPort = {port}\nMaxPDUSize = 16384\nMaxAssociations = 16\n"
        f"HostTable BEGIN\nus = (LUNGSCREEN, 127.0.0.1, {receiver_port})\nHostTable END\n"
        "VendorTable BEGIN\nVendorTable END\n"
        f"AETable BEGIN\nPACS {folder / 'index'} RW (200, 1024mb) ANY\nAETable END\n"
    )
    return Peer(folder, [tools / "dcmqrscp", "-c", "archive.cfg"], port, {**on_loopback(folder), "TCP_NODELAY": 1})


def test_a_move_that_dcmtk_ends_with_b000_goes_on_with_the_images_that_came(tmp_path):
    images = small_series(AccessionNumber="A1")[:4]
    images[3].SOPClassUID = images[3].file_meta.MediaStorageSOPClassUID = uid.SecondaryCaptureImageStorage
    files = sorted(save(images, tmp_path / "files").iterdir())
    port = free_port()
    with dcmqrscp(tmp_path / "archive", port, files) as archive, Redis(tmp_path / "redis") as redis:
        files[3].unlink()  # it is in the index, and cannot be sent
        pacs = {"kind": "dicom", "host": "127.0.0.1", "port": archive.port, "ae_title": "PACS"}
        site = write_site(tmp_path / "site.toml", receiver={"port": port, "callers": ["PACS"]}, archives={"pacs": pacs})
        runtime = Runtime(tmp_path / "data", Settings(site=site, redis_url=redis.url))
        with runtime.database.write() as session:
            [version] = add_orders(session, [Order(accession="A1", archive="pacs")], runtime.settings.policy())
        job = claim(runtime, version.job.id, "fetch")
        with pytest.raises(UnavailableError, match="A702"):
            handle(runtime, job)
        with Process(tmp_path / "log", ["receiver", "--data", runtime.data], site=site, redis_url=redis.url):
            wait_for(lambda: not runtime.queues.problems(["receiver"]), "the receiver")
            assert under_lease(runtime, job, handle(runtime, job)).job.stage == "ingest"
    assert len(list(runtime.store.study_keys())) == 3
