import os
import shutil
from pathlib import Path

import pytest

from lungscreen_services.platform.config.settings import cache_folder

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("TEST_DATA", ROOT.parent / "shared" / "data"))
REFERENCE = DATA.parent / "reference"


def need(present, what):
    """Under CI nothing is skipped."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


def program(*names):
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        cache_folder() / "tools" / "bin",
        *Path("/usr/lib").glob("postgresql/*/bin"),
    ]
    found = next(filter(None, (shutil.which(name, path=os.pathsep.join(map(str, folders))) for name in names)), None)
    need(found, names[0])
    return found
