"""An HTTP session that goes only where the site file says, and its failures as our errors."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from lungscreen.errors import LungscreenError, SetupError, UnavailableError
from lungscreen_services.platform.config.site import Endpoint
from lungscreen_services.platform.database.locks import refuse_under_lock

TIMEOUT_S = 30
BUSY = (408, 429, 502, 503, 504, 507)
HINTS = {401: ": check its credentials", 403: ": check its credentials", 404: ": check its url"}


class _ContextAdapter(HTTPAdapter):
    """Trusts what its context trusts. By itself, requests trusts a list of its own and not the system's."""

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__()
        self._context = context

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, _ = super().build_connection_pool_key_attributes(request, verify, cert)
        return host, {"ssl_context": self._context, "cert_reqs": "CERT_REQUIRED"}

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """The inherited method would add that list to the context."""


def failure(name: str, status: int) -> LungscreenError:
    kind = UnavailableError if status in BUSY else SetupError
    return kind(f"{name} answers HTTP {status}{HINTS.get(status, '')}")


@contextmanager
def open_session(name: str, endpoint: Endpoint) -> Iterator[requests.Session]:
    refuse_under_lock(name)
    with requests.Session() as session:
        # Neither the environment's proxy nor a redirect may take patients' data elsewhere.
        session.trust_env = False
        session.max_redirects = 0
        if endpoint.url.startswith("https:"):  # loading the authorities takes longer than a plain request
            session.mount("https://", _ContextAdapter(endpoint.tls.context()))
        try:
            yield session
        except requests.TooManyRedirects as error:
            raise SetupError(f"{name} redirects, perhaps to a log-in page: check its url and credentials") from error
        except requests.HTTPError as error:
            raise failure(name, getattr(error.response, "status_code", 500)) from error
        except requests.JSONDecodeError as error:
            raise SetupError(f"{name} does not answer in JSON: check its url and credentials") from error
        except requests.exceptions.SSLError as error:
            raise UnavailableError(f"TLS with {name} fails: is its certificate trusted, and ours?") from error
        except requests.RequestException as error:
            raise UnavailableError(f"{name} does not answer, or broke off") from error
