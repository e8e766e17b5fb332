import os
import shutil

import pytest

from tests.support.released import runtime_of, unpack
from tests.support.servers import KEY


@pytest.fixture(scope="session")
def upgraded(tmp_path_factory):
    runtime = runtime_of(unpack(tmp_path_factory.mktemp("upgraded")))
    runtime.store.check()
    runtime.database.engine.dispose()
    return runtime.data


@pytest.fixture
def stored(upgraded, tmp_path):
    """A runtime on its own copy of the released data folder. Stored files are links, so replace them whole."""
    shutil.copytree(upgraded / "studies", tmp_path / "data" / "studies", copy_function=os.link)
    shutil.copy(upgraded / "lungscreen.sqlite", tmp_path / "data")
    return runtime_of(tmp_path / "data", api_key=KEY)
