"""C-ECHO and C-STORE. The handler only stores; when a study is complete is decided from the database."""

import logging
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from pydicom import uid
from pynetdicom import AE, _config, evt

from lungscreen.errors import RefusedError, SetupError, UnavailableError
from lungscreen_services.platform.connectors.dimse import VERIFICATION, without_delay
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.queue.queues import ALIVE_SECONDS
from lungscreen_services.receiver.listener import Listener
from lungscreen_services.workflow.inbox import check_size, receive

SUCCESS = 0x0000
STATUSES = {
    "quarantined": 0xB000,  # a warning: stored, and set aside
    "refused": 0xC000,  # cannot understand
    "deferred": 0xA700,  # out of resources: send it again later
}
ABANDONED_SECONDS = 300  # well past the time after which a silent association is aborted
MAX_ASSOCIATIONS = 32
# Lossless first, so that no sender degrades an image for our sake.
PREFERRED = (
    *(uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.JPEGLosslessSV1, uid.JPEGLossless, uid.RLELossless),
    *(uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian),
    uid.ExplicitVRBigEndian,
)
log = logging.getLogger(__name__)


def _on_request(event: Any, runtime: Runtime) -> None:
    association = event.assoc
    receiver = runtime.site.receiver
    request = association.requestor.primitive
    try:
        is_allowed = receiver and receiver.allows(request.calling_ae_title, association.requestor.address)
    except ValueError:  # pynetdicom would swallow it, and accept the caller
        is_allowed = False
    if not is_allowed:
        log.warning("the caller %r at %s is not allowed", request.calling_ae_title, association.requestor.address)
        association.acse.send_reject(1, 1, 3)  # for good, by us, since the calling title is not recognised
        association.kill()
        return
    for context in request.presentation_context_definition_list:
        context.transfer_syntax = sorted(context.transfer_syntax, key=lambda each: (*PREFERRED, each).index(each))


def _on_store(event: Any, runtime: Runtime) -> int:
    try:
        check_size(event.dataset_path.stat().st_size)
        outcome: str = receive(runtime, event.dataset_path.read_bytes()).outcome
    except RefusedError as error:
        log.warning("an instance was refused: %s", error)
        outcome = "refused"
    except (UnavailableError, OSError):
        log.warning("an instance cannot be stored now", exc_info=True)
        outcome = "deferred"
    runtime.metrics.instances.labels(outcome).inc()
    return STATUSES.get(outcome, SUCCESS)


def _on_close(event: Any) -> None:
    """pynetdicom keeps the spool file of a transfer that broke off, and with it a patient's name."""
    if file := getattr(event.assoc.dimse.message, "_data_set_file", None):
        file.close()
        Path(file.name).unlink(missing_ok=True)


def _clear_spool(spool: Path) -> None:
    """Of what came whole and never reached the handler."""
    for path in spool.glob("*.dcm"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                path.unlink()


def _serve(runtime: Runtime, listener: Listener, spool: Path) -> None:
    """Alive means that connections are being accepted."""
    accepting = threading.Thread(target=listener.serve_forever, daemon=True)
    accepting.start()
    while accepting.is_alive():
        if time.monotonic() - listener.polled_at < ALIVE_SECONDS / 5:
            runtime.queues.mark_alive("receiver")
        _clear_spool(spool)
        time.sleep(ALIVE_SECONDS / 5)
    raise SetupError("the receiver has stopped accepting connections")


def run(runtime: Runtime) -> None:
    if (receiver := runtime.site.receiver) is None:
        raise SetupError("the site file has no [receiver]")
    # Any class is taken, so that a scout or a private object never breaks a transfer; each is spooled to disk.
    _config.UNRESTRICTED_STORAGE_SERVICE = _config.STORE_RECV_CHUNKED_DATASET = True
    entity = AE(runtime.site.ae_title)
    entity.add_supported_context(VERIFICATION)
    entity.require_called_aet = True
    entity.maximum_associations = MAX_ASSOCIATIONS
    entity.maximum_pdu_size = 2**20
    entity.require_calling_aet = [caller.partition("@")[0] for caller in receiver.callers]
    handlers = [
        (evt.EVT_CONN_OPEN, without_delay),
        (evt.EVT_CONN_CLOSE, _on_close),
        (evt.EVT_REQUESTED, _on_request, [runtime]),
        (evt.EVT_C_STORE, _on_store, [runtime]),
    ]
    with runtime.store.scratch() as spool:
        tempfile.tempdir = str(spool)
        context = receiver.tls and receiver.tls.context(as_server=True)
        address = receiver.host, receiver.port
        listener = entity.make_server(address, ssl_context=context, evt_handlers=handlers, server_class=Listener)  # type: ignore[arg-type]
        _serve(runtime, cast(Listener, listener), spool)
