"""The client for an archive's protocol. Each protocol's library loads only when a site uses it."""

from lungscreen_services.platform.config.site import DicomwebPeer, DimsePeer
from lungscreen_services.platform.connectors.archive_client import ArchiveClient


def open_archive(name: str, peer: DimsePeer | DicomwebPeer, our_title: str) -> ArchiveClient:
    if isinstance(peer, DimsePeer):
        from lungscreen_services.platform.connectors.dimse import DimseClient

        return DimseClient(name, peer, our_title)
    from lungscreen_services.platform.connectors.dicomweb import DicomwebClient

    return DicomwebClient(name, peer)
