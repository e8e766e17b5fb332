import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

from lungscreen import read_volume
from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.phantom import DEMO_PATIENT, chest_phantom
from lungscreen.imaging.studies import only_study
from lungscreen.inference.backend import open_backend
from lungscreen.pipeline.stages import Options, analyse
from tests.support.needs import DATA, need
from tests.support.peers import Postgres, Seaweed
from tests.support.servers import Triton

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def no_site_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("LUNGSCREEN_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def data():
    need(DATA.is_dir(), f"the data folder {DATA}")
    return DATA


@pytest.fixture(scope="session")
def backend():
    return open_backend()


@pytest.fixture(scope="session")
def phantom():
    return chest_phantom(spacing_mm=(1.0, 1.0, 2.0))


@pytest.fixture(scope="session")
def phantom_folder(phantom, tmp_path_factory):
    return write_series(phantom, tmp_path_factory.mktemp("phantom"), "phantom", StudyDate="20240229", **DEMO_PATIENT)


@pytest.fixture(scope="session")
def phantom_draft(phantom_folder, backend):
    """The result and its imagery."""
    return analyse(only_study(phantom_folder), Options(), backend)


@pytest.fixture(scope="session")
def real_scans(data):
    return {name: data / "scans" / f"LIDC-IDRI-{name}" for name in ("0001", "0003")}


@pytest.fixture(scope="session")
def real_volumes(real_scans):
    return {name: read_volume(path) for name, path in real_scans.items()}


@pytest.fixture(scope="session")
def real_drafts(real_scans, backend):
    return {name: analyse(only_study(path), Options(), backend) for name, path in real_scans.items()}


# Servers with models in them end with their file: together they outgrow the memory.
@pytest.fixture(scope="module")
def triton(tmp_path_factory):
    with Triton(tmp_path_factory.mktemp("triton")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    with Seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server
