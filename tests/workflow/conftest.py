import itertools

import pytest

from lungscreen_services.platform.database.schema import new_id
from tests.support.clinic import Clinic, without_imaging

_numbers = itertools.count(100)


@pytest.fixture(scope="module", autouse=True)
def no_imaging():
    with pytest.MonkeyPatch.context() as patch:
        without_imaging(patch)
        yield


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def clinic(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").database(f"d{new_id()}") if request.param == "postgres" else None
    clinic = Clinic(tmp_path_factory.mktemp("clinic"), database_url=url)
    yield clinic
    clinic.close()


@pytest.fixture
def own_clinic(tmp_path):
    """For a test that counts, or needs settings."""
    made = []
    yield lambda **settings: made.append(Clinic(tmp_path / "data", **settings)) or made[-1]
    for clinic in made:
        clinic.close()


@pytest.fixture
def who():
    """A patient ID that no other test has."""
    return f"P{next(_numbers)}"
