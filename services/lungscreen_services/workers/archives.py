"""Uploaded tars become zips, so that later stages, and erasure, can reach each file in them."""

from contextlib import suppress
from pathlib import Path

from lungscreen.errors import RefusedError
from lungscreen.imaging.tar import is_tar, repack
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.storage.store import files_in


def repack_tars(runtime: Runtime, upload_key: str, upload: Path) -> bool:
    """Whether the stored upload has changed. A damaged tar stays, for the search for studies to name the cause."""
    changed = False
    for name, path in files_in(upload).items():
        with path.open("rb") as stream, suppress(RefusedError):
            if is_tar(stream):
                with runtime.store.writing(upload_key) as folder:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    with (folder / name).open("wb") as target:
                        repack(stream, target, runtime.check_disk)
                changed = True
    return changed
