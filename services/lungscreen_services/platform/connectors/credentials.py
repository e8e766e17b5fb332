"""Logging in to an HTTP peer: by a fixed token, a password, or OAuth 2.0 client credentials."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote_plus

import requests
from pydantic import BaseModel, Field, ValidationError
from requests.auth import AuthBase

from lungscreen.errors import SetupError
from lungscreen_services.platform.config.site import OAuth, WebPeer
from lungscreen_services.platform.connectors.http import TIMEOUT_S, open_session

RENEW_AT = 0.8  # of a token's life


class _TokenResponse(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$")
    expires_in: float = 300


@dataclass(frozen=True)
class _Token:
    header: str
    renew_at: float


_tokens: dict[str, _Token] = {}


def _request_token(name: str, oauth: OAuth) -> _Token:
    name = f"the token endpoint of {name}"
    # RFC 6749, 2.3.1: each half is form-encoded before it goes into the header.
    client = quote_plus(oauth.client_id), quote_plus(oauth.client_secret.get_secret_value())
    form = {"grant_type": "client_credentials", "scope": oauth.scope}
    asked_at = time.monotonic()
    with open_session(name, oauth) as session:
        response = session.post(oauth.url, form, auth=client, timeout=TIMEOUT_S)
        if response.status_code in (400, 401):
            raise SetupError(f"{name} refuses the client_id, client_secret or scope")
        response.raise_for_status()
    try:
        token = _TokenResponse.model_validate_json(response.content)
    except ValidationError:
        raise SetupError(f"{name} gives no access token: check its url") from None
    return _Token(f"Bearer {token.access_token}", asked_at + RENEW_AT * token.expires_in)


class _ClientCredentials(AuthBase):
    def __init__(self, name: str, oauth: OAuth) -> None:
        self._name = name
        self._oauth = oauth
        self._key = repr((oauth.url, oauth.client_id, oauth.scope))

    def _header(self, renew: bool = False) -> str:
        token = _tokens.get(self._key)
        if renew or token is None or token.renew_at <= time.monotonic():
            token = _tokens[self._key] = _request_token(self._name, self._oauth)
        return token.header

    def _again_if_revoked(self, response: requests.Response, **options: Any) -> requests.Response:
        if response.status_code != 401:
            return response
        response.close()
        request = response.request.copy()
        request.headers["Authorization"] = self._header(renew=True)
        return response.connection.send(request, **options)

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = self._header()
        request.register_hook("response", self._again_if_revoked)
        return request


@contextmanager
def logged_in(name: str, peer: WebPeer) -> Iterator[requests.Session]:
    with open_session(name, peer) as session:
        if peer.oauth:
            session.auth = _ClientCredentials(name, peer.oauth)
        elif peer.token:
            session.headers["Authorization"] = f"Bearer {peer.token.get_secret_value()}"
        elif peer.username:
            password = peer.password.get_secret_value() if peer.password else ""
            session.auth = requests.auth.HTTPBasicAuth(peer.username.encode(), password.encode())
        yield session
