import ssl
from types import SimpleNamespace

import pytest
import trustme

from tests.support.scans import small_series


@pytest.fixture(scope="package")
def objects():
    return small_series()[:2]


@pytest.fixture(scope="package")
def pki(tmp_path_factory):
    """A private authority, and what it issued to 127.0.0.1."""
    folder = tmp_path_factory.mktemp("pki")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "own.pem")
    server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    server.load_cert_chain(folder / "own.pem")
    return SimpleNamespace(ca=folder / "ca.pem", other_ca=folder / "other.pem", own=folder / "own.pem", server=server)
