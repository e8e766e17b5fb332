"""Who is calling, and what they may do."""

import hashlib
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Request
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import select

from lungscreen_services.runtime.context import Runtime
from lungscreen_services.runtime.database import Database
from lungscreen_services.runtime.schema import Token, User

Role = Literal["reader", "coordinator", "administrator"]
COOKIE = "lungscreen_session"
# A form on another site cannot set a header, so a cookie counts for a change only together with this one.
PAGE_HEADER = "X-Lungscreen-Page"


@dataclass(frozen=True)
class Caller:
    name: str
    roles: tuple[str, ...]
    username: str = "API key"
    token_sha256: str | None = None


# Reading and signing are a person's work, so the key has no `reader`.
KEY_HOLDER = Caller("API key", ("coordinator", "administrator"))


def sha256(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def make_first_key(database: Database) -> str | None:
    """The new key, or None when one was made before. Only its hash is kept."""
    with database.write() as session:
        if session.scalar(select(Token).filter_by(user_id=None)):
            return None
        key = secrets.token_urlsafe(32)
        session.add(Token(sha256=sha256(key)))
        return key


def _runtime(request: Request) -> Runtime:
    return request.app.state.runtime


Service = Annotated[Runtime, Depends(_runtime)]


def _caller(
    request: Request,
    runtime: Service,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    cookie: Annotated[str | None, Depends(APIKeyCookie(name=COOKIE, auto_error=False))],
) -> Caller:
    cookie_counts = request.method in ("GET", "HEAD") or PAGE_HEADER in request.headers
    if secret := (bearer.credentials if bearer else cookie if cookie_counts else None):
        key, digest = runtime.settings.api_key, sha256(secret)
        if key and secrets.compare_digest(digest, sha256(key.get_secret_value())):
            return KEY_HOLDER
        with runtime.database.read() as session:
            token = session.get(Token, digest)
            if token and token.user_id is None and not key:
                return KEY_HOLDER
            if token and (token.expires_at or 0) > time.time() and (user := session.get(User, token.user_id)):
                return Caller(user.name, tuple(user.roles), user.username, digest)
    raise HTTPException(
        401, "log in, or send the API key as `Authorization: Bearer KEY`", {"WWW-Authenticate": "Bearer"}
    )


Anyone = Annotated[Caller, Depends(_caller)]


def require(caller: Caller, *roles: Role) -> Caller:
    if not set(roles) & set(caller.roles):
        raise HTTPException(403, f"this needs the role {' or '.join(roles)}")
    return caller


def _having(*roles: Role) -> Callable[[Caller], Caller]:
    def check(caller: Anyone) -> Caller:
        return require(caller, *roles)

    return check


Reader = Annotated[Caller, Depends(_having("reader"))]
Clinician = Annotated[Caller, Depends(_having("reader", "coordinator"))]
Administrator = Annotated[Caller, Depends(_having("administrator"))]
