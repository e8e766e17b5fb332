"""Copying a study out of a folder that the administrator has configured."""

import shutil
from pathlib import Path

from lungscreen.errors import RefusedError, UnavailableError
from lungscreen.imaging import limits
from lungscreen.imaging.volume_files import files_of
from lungscreen_services.platform.context import Runtime
from lungscreen_services.workflow.retrievals import Order


def copy_files(runtime: Runtime, order: Order, target: Path) -> None:
    root = runtime.site.folders[str(order.folder)].resolve()
    if not root.is_dir():
        raise UnavailableError(f"the folder {order.folder} is not there")
    path = root / str(order.path)
    files: list[Path] = []
    size = 0
    try:
        for file in (path, *files_of(path)) if path.resolve().is_relative_to(root) else [path]:
            if not file.resolve().is_relative_to(root):
                raise RefusedError(f"a link leads out of the folder {order.folder}")
            if file.is_file() and file not in files[:1]:
                files.append(file)
                size += file.stat().st_size
    except OSError as error:
        raise RefusedError(f"the path cannot be read: {error.strerror}") from error
    if len(files) > limits.MAX_FILES_IN_ZIP or size > runtime.settings.max_upload_mb * 2**20:
        raise RefusedError(
            f"the path holds more than {limits.MAX_FILES_IN_ZIP:,} files or {runtime.settings.max_upload_mb} MiB"
        )
    runtime.check_disk(size)
    for file in files:
        copy = target / file.relative_to(path if path.is_dir() else path.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
