"""Log-ins and users."""

import secrets
import threading
import time
from functools import cache
from typing import Annotated

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field, StringConstraints
from sqlalchemy import delete, select

from lungscreen.records import Record
from lungscreen_services.gateway.auth.access import COOKIE, Administrator, Anyone, Role, Service, sha256
from lungscreen_services.gateway.routes.trail import record
from lungscreen_services.platform.database.access_schema import Token, User
from lungscreen_services.platform.observability.audit import audit

FREE_ATTEMPTS = 5
LOCK_SECONDS = 60
router = APIRouter(prefix="/v1", tags=["accounts"])
hasher = PasswordHasher()
_hashing = threading.Semaphore(2)  # each hash takes 64 MiB
Username = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=100)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Password = Annotated[str, Field(min_length=10, max_length=500)]


class Login(Record):
    username: Username
    password: str = Field(max_length=500)


class Identity(Record):
    name: str
    roles: list[str]
    token: str | None = None  # a log-in's, for use as a bearer token


class NewUser(Record):
    username: Username
    name: Name
    password: Password
    roles: list[Role] = Field(min_length=1)


class UserChange(Record):
    """No roles closes the account. Any change ends the user's log-ins."""

    password: Password | None = None
    roles: list[Role] | None = None


class Account(Record):
    id: str
    username: str
    name: str
    roles: list[str]


@cache
def _nobodys_hash() -> str:
    """Checked for unknown names, so that the time taken does not tell which names exist."""
    return hasher.hash(secrets.token_hex())


@router.post("/session")
def log_in(login: Login, request: Request, response: Response, runtime: Service) -> Identity:
    address = request.client.host if request.client else ""
    request.app.state.login_limit.take(address)
    # The attempt is counted before it is checked, so that guesses sent at once cannot slip past the limit.
    with runtime.database.write() as session:
        user = session.scalar(select(User).filter_by(username=login.username))
        if user and user.locked_until > time.time():
            raise HTTPException(429, "too many failed log-ins: wait a minute", {"Retry-After": str(LOCK_SECONDS)})
        if user:
            user.failed_logins += 1
            user.locked_until = time.time() + LOCK_SECONDS if user.failed_logins >= FREE_ATTEMPTS else 0
    try:
        with _hashing:
            hasher.verify(user.password_hash if user and user.roles else _nobodys_hash(), login.password)
    except (VerificationError, UnicodeError):
        if user:  # an unknown name may be a password that was typed in the wrong field
            record(runtime, user.username, "failed log-in")
        raise HTTPException(401, "the user name or password is wrong") from None
    assert user is not None
    request.app.state.login_limit.give_back(address)
    token, seconds = secrets.token_urlsafe(32), runtime.settings.session_hours * 3600
    with runtime.database.write() as session:
        stored = session.get_one(User, user.id)
        stored.failed_logins, stored.locked_until = 0, 0
        session.execute(delete(Token).where(Token.expires_at < time.time()))
        session.add(Token(sha256=sha256(token), user_id=user.id, expires_at=time.time() + seconds))
        audit(session, user.username, "log-in")
    response.set_cookie(COOKIE, token, httponly=True, samesite="strict", secure=request.url.scheme == "https")
    return Identity(name=user.name, roles=user.roles, token=token)


@router.get("/session")
def who_am_i(caller: Anyone) -> Identity:
    return Identity(name=caller.name, roles=list(caller.roles))


@router.delete("/session", status_code=204)
def log_out(caller: Anyone, response: Response, runtime: Service) -> None:
    with runtime.database.write() as session:
        session.execute(delete(Token).filter_by(sha256=caller.session_sha256))
    response.delete_cookie(COOKIE)


@router.get("/users")
def list_users(_: Administrator, runtime: Service) -> list[Account]:
    with runtime.database.read() as session:
        return [
            Account.model_validate(user, from_attributes=True)
            for user in session.scalars(select(User).order_by(User.name))
        ]


@router.post("/users", status_code=201)
def add_user(new: NewUser, caller: Administrator, runtime: Service) -> Account:
    user = User(username=new.username, name=new.name, roles=new.roles, password_hash=hasher.hash(new.password))
    with runtime.database.write() as session:
        if session.scalar(select(User).filter_by(username=new.username)):
            raise HTTPException(409, "that user name is taken")
        session.add(user)
        audit(session, caller.username, "add user", detail=f"{user.username}: {', '.join(user.roles)}")
    return Account.model_validate(user, from_attributes=True)


@router.patch("/users/{user_id}")
def change_user(user_id: str, change: UserChange, caller: Administrator, runtime: Service) -> Account:
    password_hash = change.password and hasher.hash(change.password)
    with runtime.database.write() as session:
        user = session.get(User, user_id)
        if user is None:
            raise HTTPException(404, "there is no such user")
        user.roles = user.roles if change.roles is None else list(change.roles)
        user.password_hash, user.failed_logins, user.locked_until = password_hash or user.password_hash, 0, 0
        session.execute(delete(Token).filter_by(user_id=user_id))
        audit(session, caller.username, "change user", detail=f"{user.username}: {', '.join(user.roles)}")
    return Account.model_validate(user, from_attributes=True)
