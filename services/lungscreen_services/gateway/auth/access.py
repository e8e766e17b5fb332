"""Who is calling, and what they may do."""

import base64
import binascii
import hashlib
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from fastapi import Depends, HTTPException, Request
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import select

from lungscreen.errors import UnavailableError
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.access_schema import ProviderLogin, Token, User
from lungscreen_services.platform.database.engine import Database
from lungscreen_services.platform.database.installation import lock_installation
from lungscreen_services.platform.observability.audit import audit

Role = Literal["reader", "coordinator", "administrator"]
# Reading and signing are a person's work, so no key has `reader`.
Scope = Literal["submit", "read", "metrics", "coordinator", "administrator"]
ROLES: tuple[Role, ...] = get_args(Role)
COOKIE = "lungscreen_session"
# A form on another site cannot set a header, so a cookie counts for a change only together with this one.
PAGE_HEADER = "X-Lungscreen-Page"
FIRST_KEY = "First key"


@dataclass(frozen=True)
class Caller:
    name: str
    roles: tuple[str, ...]
    username: str = "API key"
    session_sha256: str | None = None
    user_id: str | None = None  # of an account here


KEY_HOLDER = Caller("API key", ("coordinator", "administrator"))


def sha256(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def caller_of(user: User, session_sha256: str | None = None) -> Caller:
    return Caller(user.name, tuple(user.roles), user.username, session_sha256, user.id)


def variable_sha256(runtime: Runtime) -> str | None:
    """Of the key in LUNGSCREEN_API_KEY."""
    key = runtime.settings.api_key
    return sha256(key.get_secret_value()) if key else None


def make_first_key(database: Database) -> str | None:
    """The new key, or None when one was made before, even if it has been revoked. Only its hash is kept."""
    with database.write() as session:
        lock_installation(session)
        if session.scalar(select(Token).filter_by(user_id=None, name=None)):
            return None
        key = secrets.token_urlsafe(32)
        session.add(Token(sha256=sha256(key)))
        audit(session, "gateway", "add key", detail=f"{FIRST_KEY}: {', '.join(KEY_HOLDER.roles)}")
        return key


async def _runtime(request: Request) -> Runtime:
    return request.app.state.runtime


Service = Annotated[Runtime, Depends(_runtime)]


def _basic_password(request: Request) -> str | None:
    """Many archives can send a key in no other way."""
    scheme, _, pair = request.headers.get("authorization", "").partition(" ")
    try:
        return base64.b64decode(pair).decode().partition(":")[2] if scheme.lower() == "basic" else None
    except (binascii.Error, ValueError):
        return None


def _stored_holder(runtime: Runtime, digest: str, is_in_variable: bool) -> Caller | None:
    """What is stored of a key goes before the variable, which can neither revive a key nor widen it."""
    with runtime.database.read() as session:
        token = session.get(Token, digest)
        if token is None:
            login = session.get(ProviderLogin, digest)
            if login and login.expires_at > time.time():
                return Caller(login.name, tuple(login.roles), login.username, digest)
            return KEY_HOLDER if is_in_variable else None
        if token.expires_at is not None and token.expires_at <= time.time():
            return None
        if token.user_id:
            return caller_of(session.get_one(User, token.user_id), digest)
        if token.name:
            return Caller(token.name, tuple(token.scopes or ()), f"Key {token.name}")
    return KEY_HOLDER if is_in_variable or runtime.settings.api_key is None else None


def _variable_holder(request: Request, runtime: Runtime, digest: str) -> Caller | None:
    """While the database is down its last answer stands, so that the metrics can tell of the outage."""
    state = request.app.state
    try:
        state.variable_holder = _stored_holder(runtime, digest, is_in_variable=True)
    except UnavailableError:
        if not hasattr(state, "variable_holder"):
            raise
    return state.variable_holder


def _holder_of(secret: str, request: Request, runtime: Runtime) -> Caller | None:
    digest = sha256(secret)
    if secrets.compare_digest(digest, variable_sha256(runtime) or ""):
        return _variable_holder(request, runtime, digest)
    if (provider := request.app.state.identity_provider) and secret.count(".") == 2:
        return provider.holder_of(secret)
    return _stored_holder(runtime, digest, is_in_variable=False)


def _caller(
    request: Request,
    runtime: Service,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    cookie: Annotated[str | None, Depends(APIKeyCookie(name=COOKIE, auto_error=False))],
) -> Caller:
    cookie_counts = request.method in ("GET", "HEAD") or PAGE_HEADER in request.headers
    secret = bearer.credentials if bearer else (cookie_counts and cookie) or _basic_password(request)
    if secret and (caller := _holder_of(secret, request, runtime)):
        request.app.state.request_limit.take(caller.username)
        return caller
    raise HTTPException(
        401, "log in, or send the API key as `Authorization: Bearer KEY`", {"WWW-Authenticate": "Bearer"}
    )


Anyone = Annotated[Caller, Depends(_caller)]


def require(caller: Caller, *roles: Role | Scope) -> Caller:
    if not set(roles) & set(caller.roles):
        raise HTTPException(403, f"this needs the role {' or '.join(roles)}")
    return caller


def _having(*roles: Role | Scope) -> Callable[[Caller], object]:
    async def check(caller: Anyone) -> Caller:
        return require(caller, *roles)

    return check


Viewer = Annotated[Caller, Depends(_having(*ROLES, "read"))]
Submitter = Annotated[Caller, Depends(_having(*ROLES, "submit"))]
Follower = Annotated[Caller, Depends(_having(*ROLES, "submit", "read"))]
Monitor = Annotated[Caller, Depends(_having(*ROLES, "metrics"))]
Reader = Annotated[Caller, Depends(_having("reader"))]
Clinician = Annotated[Caller, Depends(_having("reader", "coordinator"))]
Administrator = Annotated[Caller, Depends(_having("administrator"))]
