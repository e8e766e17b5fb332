"""The hospital's identity provider: its bearer tokens, and logging in there by an authorisation code."""

import math
import os
import secrets
import threading
import time
from dataclasses import astuple, dataclass, fields
from typing import Any, Self

import httpx
import jwt
import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session

from lungscreen.errors import LungscreenError, UnavailableError
from lungscreen_services.gateway.auth.access import ROLES, Caller
from lungscreen_services.platform.config.settings import Settings

ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
ROLE_PREFIX = "lungscreen-"
KEYS_LAST_SECONDS = 3600
ASK_AT_MOST_EVERY_SECONDS = 5  # made-up key ids must not become traffic to the provider
CLOCK_SKEW_SECONDS = 30
TIMEOUT_SECONDS = 5
NO_KEYS = "the identity provider does not give its keys"


class ProviderRefusalError(LungscreenError):
    """The provider has not vouched for the person."""


@dataclass(frozen=True)
class Challenge:
    """One log-in's secrets. The browser keeps them while it is at the provider, so any gateway can finish it."""

    state: str
    nonce: str
    code_verifier: str

    @classmethod
    def new(cls) -> Self:
        return cls(*(secrets.token_urlsafe(32) for _ in fields(cls)))

    @classmethod
    def answered_by(cls, state: str, cookie: str) -> Self | None:
        """None unless this browser began the log-in that the provider answers."""
        parts = cookie.split(".")
        return cls(*parts) if len(parts) == len(fields(cls)) and all(parts) and parts[0] == state else None

    def as_cookie(self) -> str:
        return ".".join(astuple(self))


class IdentityProvider:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._metadata: dict[str, Any] = {}
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._asked_at = -math.inf
        self._answered_at = -math.inf

    def discover(self) -> None:
        """Fetches the provider's addresses and keys."""
        discovery = f"{str(self._settings.oidc_issuer).rstrip('/')}/.well-known/openid-configuration"
        try:
            with httpx.Client(timeout=TIMEOUT_SECONDS) as client:
                metadata = client.get(discovery).raise_for_status().json()
                keys = jwt.PyJWKSet.from_dict(client.get(metadata["jwks_uri"]).json()).keys
        except (httpx.HTTPError, jwt.PyJWTError, ValueError, LookupError, TypeError) as error:
            raise UnavailableError(NO_KEYS) from error
        self._metadata = metadata
        self._keys = {key.key_id: key for key in keys}
        if len(keys) == 1:  # then a token need not name it
            self._keys[None] = keys[0]

    def _refresh(self, lacks_key: bool = False) -> None:
        with self._lock:
            moment = time.monotonic()
            is_stale = moment - self._answered_at > KEYS_LAST_SECONDS
            if (is_stale or lacks_key) and moment - self._asked_at > ASK_AT_MOST_EVERY_SECONDS:
                self._asked_at = moment
                self.discover()
                self._answered_at = moment
            elif is_stale:
                raise UnavailableError(NO_KEYS)

    def _claims(self, token: str, audience: str | None) -> dict[str, Any]:
        try:
            key_id = jwt.get_unverified_header(token).get("kid")
            self._refresh(key_id not in self._keys)
            return jwt.decode(
                token,
                self._keys[key_id].key,
                ALGORITHMS,
                {"require": ["exp", "sub"]},
                audience=audience,
                issuer=self._settings.oidc_issuer,
                leeway=CLOCK_SKEW_SECONDS,
            )
        except (jwt.PyJWTError, KeyError, TypeError, ValueError) as error:
            raise ProviderRefusalError(f"the provider's token is not valid: {type(error).__name__}") from error

    def _caller(self, claims: dict[str, Any]) -> Caller:
        granted: Any = claims
        claim = self._settings.oidc_roles_claim
        for part in [claim] if claim in claims else claim.split("."):
            granted = granted.get(part) if isinstance(granted, dict) else None
        listed = granted.split() if isinstance(granted, str) else granted if isinstance(granted, list) else ()
        roles = tuple(role for role in (*ROLES, "submit", "read", "metrics") if ROLE_PREFIX + role in listed)
        name = claims.get("name") or claims.get("preferred_username") or claims["sub"]
        return Caller(str(name), roles, f"OIDC {claims['sub']}")

    def holder_of(self, token: str) -> Caller | None:
        try:
            return self._caller(self._claims(token, self._settings.oidc_audience))
        except ProviderRefusalError:
            return None

    def _endpoint(self, name: str) -> str:
        self._refresh()
        if not isinstance(self._metadata.get(name), str):
            raise UnavailableError(f"the identity provider names no {name}")
        return self._metadata[name]

    def _client(self, callback: str) -> OAuth2Session:
        secret = self._settings.oidc_client_secret
        methods = self._metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
        method = "client_secret_basic" if "client_secret_basic" in methods else "client_secret_post"
        return OAuth2Session(
            self._settings.oidc_client_id,
            secret and secret.get_secret_value(),
            token_endpoint_auth_method=method if secret else "none",
            scope=list(dict.fromkeys(["openid", *self._settings.oidc_scopes.split()])),
            redirect_uri=callback,
            code_challenge_method="S256",
        )

    def authorization_url(self, challenge: Challenge, callback: str) -> str:
        endpoint = self._endpoint("authorization_endpoint")
        with self._client(callback) as client:
            url, _ = client.create_authorization_url(
                endpoint, challenge.state, challenge.code_verifier, nonce=challenge.nonce
            )
        return url

    def redeem(self, code: str, challenge: Challenge, callback: str) -> Caller:
        """The person whom the provider gave this code to, by their ID token."""
        endpoint = self._endpoint("token_endpoint")
        authorities = os.environ.get("SSL_CERT_FILE") or True  # as for discovery; requests does not read it
        try:
            with self._client(callback) as client:
                tokens = client.fetch_token(
                    endpoint,
                    grant_type="authorization_code",
                    code=code,
                    code_verifier=challenge.code_verifier,
                    timeout=TIMEOUT_SECONDS,
                    verify=authorities,
                )
        except AuthlibBaseError as error:
            raise ProviderRefusalError(f"the identity provider answers {error.error}") from error
        except (requests.RequestException, ValueError) as error:
            raise UnavailableError("the identity provider does not answer") from error
        client_id = self._settings.oidc_client_id
        claims = self._claims(tokens.get("id_token", ""), client_id)
        if claims.get("nonce") != challenge.nonce or claims.get("azp", client_id) != client_id:
            raise ProviderRefusalError("the provider's token is that of another log-in")
        return self._caller(claims)
