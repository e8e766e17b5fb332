"""`lungscreen doctor`: is everything there, and if not, what to do. It sends no patient's data anywhere."""

import shutil
import socket
import ssl
import stat
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import urlsplit

import numpy as np

from lungscreen.api import assess_nodule
from lungscreen.errors import LungscreenError, SetupError, UnavailableError
from lungscreen.imaging.phantom import Ball, add_balls
from lungscreen.imaging.volume import Volume
from lungscreen.inference.backend import Backend, open_backend
from lungscreen.inference.repository import own_calibration, shipped_models
from lungscreen.inference.signatures import SIGNATURES, example_shape
from lungscreen.nodules.site_detectors import load_detector
from lungscreen.radiomics.site import load_extractor
from lungscreen_services.cli.terminal import print_table
from lungscreen_services.gateway.auth.oidc import IdentityProvider
from lungscreen_services.platform.config.settings import Settings, load_settings
from lungscreen_services.platform.config.site import Amqp, DicomwebPeer, DimsePeer, Site, TcpPeer, WebPeer, load_site
from lungscreen_services.platform.connectors.amqp import open_channel
from lungscreen_services.platform.connectors.archives import open_archive
from lungscreen_services.platform.context import Runtime, open_database
from lungscreen_services.platform.database.installation import paired_identity
from lungscreen_services.platform.observability.logs import configure_logging
from lungscreen_services.platform.queue.queues import Queues
from lungscreen_services.platform.storage.pairing import check_identity
from lungscreen_services.platform.storage.places import open_store

BALL_MM = 10.0
# What is checked, the check, which may return a remark, and how to mend it.
Check = tuple[str, Callable[[], object], str]


def _described(model: str, backend: Backend) -> str:
    """A misspelt name would leave the shipped value in use, with no other sign."""
    unknown = sorted(backend.calibration(model).keys() - own_calibration(shipped_models(), model).keys())
    remark = f" (unknown in its calibration: {', '.join(unknown)})" if unknown else ""
    return f"{model} {backend.version(model)}{remark}"


def _inference(settings: Settings) -> str:
    backend = open_backend(settings.triton_url, settings.models)
    backend.refresh()
    for model, signature in SIGNATURES.items():
        shape = example_shape(backend.served(model).input_shape)
        backend.infer(model, np.zeros((1, *shape), signature.input_type))
    lung = Volume.from_array(np.full((40, 40, 40), -850), 1.0, -20.0)
    measured = assess_nodule(add_balls(lung, [Ball((0, 0, 0), BALL_MM)]), (0, 0, 0), backend).mean_mm
    if abs(measured - BALL_MM) > 2:
        raise SetupError(f"a ball of {BALL_MM:.0f} mm measures {measured} mm")
    names = ", ".join(_described(model, backend) for model in SIGNATURES)
    return f"a ball of {BALL_MM:.0f} mm measures {measured} mm on the {backend.served('outliner').device}; {names}"


def _detector(name: str) -> str:
    detector = load_detector(name)
    assert detector is not None
    return ", ".join(detector.versions().values())


def _redis(settings: Settings) -> str:
    if settings.redis_url is None:
        if not (shutil.which("redis-server") or shutil.which("valkey-server")):
            raise SetupError("redis-server is missing")
        return "`serve` starts its own"
    alive = Queues(settings.redis_url.get_secret_value()).alive(["ingest"])
    if alive is None:
        raise UnavailableError("Redis does not answer")
    return "" if alive["ingest"] else "no ingest worker is taking work"


def _store(runtime: Runtime) -> str:
    """Without migrating the database, or pairing the two."""
    store = open_store(runtime.data, runtime.settings)
    with open_database(runtime.data, runtime.settings).read() as session:
        identity = paired_identity(session)
    if identity:
        check_identity(store, identity)
    store.write("doctor", b"written")
    is_same = store.read("doctor") == b"written"
    store.delete("doctor")
    if not is_same:
        raise SetupError("a file reads back changed")
    return "" if identity else "the service's next start checks that it fits the database"


def _disk(runtime: Runtime) -> str:
    runtime.check_disk()
    return f"{runtime.store.free_bytes() / 2**30:.0f} GiB free"


def _privacy(runtime: Runtime) -> None:
    if shared := [path for path in runtime.data.iterdir() if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]:
        raise SetupError(f"other users have access to {shared[0]}")


def _listens(peer: TcpPeer | WebPeer) -> str:
    if isinstance(peer, WebPeer):
        url = urlsplit(peer.url)
        host = str(url.hostname)
        tls = peer.tls if url.scheme == "https" else None
        port = url.port or (443 if tls else 80)
    else:
        host = peer.host
        port = peer.port
        tls = peer.tls
    with socket.create_connection((host, port), 5) as connection:
        if tls:
            tls.context().wrap_socket(connection, server_hostname=host).close()
    return "it takes connections; nothing was sent"


def _amqp(amqp: Amqp) -> None:
    with open_channel(amqp):
        pass


def _site_checks(site: Site) -> Iterator[Check]:
    if site.receiver and site.receiver.tls:
        yield "Receiver's TLS", partial(site.receiver.tls.context, as_server=True), "Give a matching PEM pair."
    for role, peers in (("Archive", site.archives), ("Destination", site.destinations)):
        for name, peer in peers.items():
            if isinstance(peer, DimsePeer) or (isinstance(peer, DicomwebPeer) and role == "Archive"):
                check: Callable[[], object] = open_archive(name, peer, site.ae_title).check
            else:
                check = partial(_listens, peer)
            yield f"{role} {name}", check, "Start it, open the firewall to it, or correct its entry in the site file."
    for name, folder in site.folders.items():
        yield f"Folder {name}", partial(next, folder.iterdir(), None), "Let this user read it."
    if site.amqp:
        yield "RabbitMQ", partial(_amqp, site.amqp), "Start it, or correct [amqp] in the site file."


def _checks(arguments: Namespace) -> Iterator[Check]:
    yield "Settings", load_settings, "Correct the variable; docs/settings.md lists them."
    settings = load_settings()
    mend = "Start `lungscreen triton`, or correct LUNGSCREEN_TRITON_URL." if settings.triton_url else ""
    yield "Models", partial(_inference, settings), mend or "Correct LUNGSCREEN_MODELS, or install lungscreen again."
    if settings.detector:
        yield "Detector", partial(_detector, settings.detector), "See docs/detectors.md."
    if settings.radiomics_parameters:
        yield "Radiomics file", partial(load_extractor, settings.radiomics_parameters), "See docs/install.md."
    yield "Redis", partial(_redis, settings), "Install or start Redis, or correct LUNGSCREEN_REDIS_URL."
    if settings.oidc_issuer:
        mend = "Correct LUNGSCREEN_OIDC_ISSUER; for a private CA, set SSL_CERT_FILE."
        yield "Identity provider", IdentityProvider(settings).discover, mend
    yield "Site file", partial(load_site, settings.site), "Correct it; docs/hospital.md has every entry."
    yield from _site_checks(load_site(settings.site))
    if arguments.data:
        runtime = Runtime(arguments.data, settings)
        yield "Database", runtime.check_database, "Start PostgreSQL, or correct LUNGSCREEN_DATABASE_URL."
        yield "Store", partial(_store, runtime), "Let this user write to it; docs/runbook.md has more."
        yield "Disk", partial(_disk, runtime), "Free some space, or run `lungscreen purge`."
        yield "Privacy", partial(_privacy, runtime), f"Run `chmod -R go= {runtime.data}`."


def doctor(arguments: Namespace) -> int:
    configure_logging()
    rows = []
    try:
        for name, check, mend in _checks(arguments):
            try:
                remark = check()
                rows.append((name, "ok", remark if isinstance(remark, str) else ""))
            except (LungscreenError, OSError, ssl.SSLError) as error:
                rows.append((name, "FAILED", f"{error}. {mend}"))
    except LungscreenError as error:  # the remaining checks depend on one that failed
        rows += [] if rows[-1][1] == "FAILED" else [("Start", "FAILED", str(error))]
    print_table(("Check", "", "Remark"), rows)
    return int(any(outcome == "FAILED" for _, outcome, _ in rows))
