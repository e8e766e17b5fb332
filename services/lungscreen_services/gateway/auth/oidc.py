"""Tokens from the hospital's identity provider."""

import threading
import time
from typing import Any

import httpx
import jwt

from lungscreen.errors import UnavailableError
from lungscreen_services.gateway.auth.access import ROLES, Caller
from lungscreen_services.platform.config.settings import Settings

ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
ROLE_PREFIX = "lungscreen-"
KEYS_LAST_SECONDS = 3600
ASK_AT_MOST_EVERY_SECONDS = 5  # made-up key ids must not become traffic to the provider
CLOCK_SKEW_SECONDS = 30


class IdentityProvider:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._asked_at = self._answered_at = -float("inf")

    def fetch_keys(self) -> dict[str | None, jwt.PyJWK]:
        discovery = f"{str(self._settings.oidc_issuer).rstrip('/')}/.well-known/openid-configuration"
        try:
            with httpx.Client(timeout=5) as client:
                address = client.get(discovery).raise_for_status().json()["jwks_uri"]
                return {key.key_id: key for key in jwt.PyJWKSet.from_dict(client.get(address).json()).keys}
        except (httpx.HTTPError, jwt.PyJWTError, ValueError, LookupError, TypeError) as error:
            raise UnavailableError("the identity provider does not give its keys") from error

    def _key(self, key_id: str | None) -> jwt.PyJWK | None:
        with self._lock:
            moment = time.monotonic()
            is_stale = moment - self._answered_at > KEYS_LAST_SECONDS
            if (is_stale or key_id not in self._keys) and moment - self._asked_at > ASK_AT_MOST_EVERY_SECONDS:
                self._asked_at = moment
                self._keys, self._answered_at = self.fetch_keys(), moment
            elif is_stale:
                raise UnavailableError("the identity provider does not give its keys")
            return self._keys.get(key_id)

    def holder_of(self, token: str) -> Caller | None:
        settings = self._settings
        try:
            if (key := self._key(jwt.get_unverified_header(token).get("kid"))) is None:
                return None
            claims = jwt.decode(
                token,
                key.key,
                ALGORITHMS,
                {"require": ["exp", "sub"]},
                audience=settings.oidc_audience,
                issuer=settings.oidc_issuer,
                leeway=CLOCK_SKEW_SECONDS,
            )
        except (jwt.PyJWTError, TypeError, ValueError):
            return None
        granted: Any = claims
        claim = settings.oidc_roles_claim
        for part in [claim] if claim in claims else claim.split("."):
            granted = granted.get(part) if isinstance(granted, dict) else None
        listed = granted.split() if isinstance(granted, str) else granted if isinstance(granted, list) else ()
        roles = tuple(role for role in (*ROLES, "submit", "read", "metrics") if ROLE_PREFIX + role in listed)
        name = claims.get("name") or claims.get("preferred_username") or claims["sub"]
        return Caller(str(name), roles, f"OIDC {claims['sub']}")
