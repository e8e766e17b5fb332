import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("TEST_DATA", ROOT.parent / "shared" / "data"))
REFERENCE = DATA.parent / "reference"


def need(present, what):
    """Under CI nothing is skipped."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    need(found, names[0])
    return found
