"""The store that the settings name."""

from pathlib import Path

from lungscreen_services.platform.config.settings import Settings
from lungscreen_services.platform.storage.store import FolderStore, Store


def open_store(data: Path, settings: Settings) -> Store:
    """Whoever it belongs to. Services use it through `PairedStore`."""
    if settings.s3_url is None:
        return FolderStore(data / "studies", data / "scratch")
    from lungscreen_services.platform.storage.bucket import BucketStore

    return BucketStore(settings, data / "scratch")
