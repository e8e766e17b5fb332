import pytest

from tests.support.servers import Service


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service"), max_upload_mb=200) as running:
        yield running
