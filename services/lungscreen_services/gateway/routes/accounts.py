"""People's accounts, as an administrator keeps them."""

from collections.abc import Collection
from typing import Annotated

from fastapi import APIRouter, HTTPException
from pydantic import Field, StringConstraints
from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.records import Record
from lungscreen_services.gateway.auth.access import ROLES, Administrator, Caller, Role, Service
from lungscreen_services.gateway.auth.logins import end_logins_of
from lungscreen_services.gateway.auth.passwords import hash_password, unlock
from lungscreen_services.gateway.validation import FieldError
from lungscreen_services.platform.database.access_schema import User
from lungscreen_services.platform.database.installation import lock_installation
from lungscreen_services.platform.observability.audit import audit

router = APIRouter(prefix="/v1/users", tags=["accounts"])
Username = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=100)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Password = Annotated[str, Field(min_length=10, max_length=500)]


class NewUser(Record):
    username: Username
    name: Name
    password: Password
    roles: list[Role] = Field(min_length=1)


class UserChange(Record):
    """No roles closes the account. Any change ends the user's log-ins, except the one that makes it."""

    password: Password | None = None
    roles: list[Role] | None = None


class Account(Record):
    id: str
    username: str
    name: str
    roles: list[str]
    closed: bool


def _account(user: User) -> Account:
    return Account(id=user.id, username=user.username, name=user.name, roles=user.roles, closed=not user.roles)


def _locked_user(session: Session, user_id: str) -> User:
    lock_installation(session)
    user = session.get(User, user_id, with_for_update=True)
    if user is None:
        raise HTTPException(404, "there is no such user")
    return user


def _has_administrator(session: Session) -> bool:
    return any("administrator" in roles for roles in session.scalars(select(User.roles)))


def _set_roles(session: Session, caller: Caller, user: User, roles: Collection[str]) -> None:
    user.roles = [role for role in ROLES if role in roles]
    # A key, or one of the identity provider's administrators, is still one afterwards.
    if caller.user_id and not _has_administrator(session):
        raise FieldError("roles", "This is the last administrator: give someone else the role first", 409)
    if not user.roles:
        end_logins_of(session, user.id)


def _record_change(session: Session, caller: Caller, user: User) -> None:
    audit(session, caller.username, "change user", detail=f"{user.username}: {', '.join(user.roles) or 'closed'}")


@router.get("")
def list_users(_: Administrator, runtime: Service) -> list[Account]:
    with runtime.database.read() as session:
        return [_account(user) for user in session.scalars(select(User).order_by(User.name))]


@router.post("", status_code=201)
def add_user(new: NewUser, caller: Administrator, runtime: Service) -> Account:
    user = User(username=new.username, name=new.name, roles=new.roles, password_hash=hash_password(new.password))
    with runtime.database.write() as session:
        lock_installation(session)
        if session.scalar(select(User).filter_by(username=new.username)):
            raise FieldError("username", "That user name is taken", 409)
        session.add(user)
        audit(session, caller.username, "add user", detail=f"{user.username}: {', '.join(user.roles)}")
    return _account(user)


@router.patch("/{user_id}")
def change_user(user_id: str, change: UserChange, caller: Administrator, runtime: Service) -> Account:
    password_hash = change.password and hash_password(change.password)
    with runtime.database.write() as session:
        user = _locked_user(session, user_id)
        if change.roles is not None:
            _set_roles(session, caller, user, change.roles)
        if password_hash:
            user.password_hash = password_hash
            audit(session, caller.username, "change password", detail=user.username)
        unlock(user)
        end_logins_of(session, user.id, caller.session_sha256)
        _record_change(session, caller, user)
    return _account(user)


@router.put("/{user_id}/roles/{role}")
def grant_role(user_id: str, role: Role, caller: Administrator, runtime: Service) -> Account:
    """Leaves the other roles as they are, and opens a closed account."""
    with runtime.database.write() as session:
        user = _locked_user(session, user_id)
        if role not in user.roles:
            _set_roles(session, caller, user, {*user.roles, role})
            _record_change(session, caller, user)
    return _account(user)


@router.delete("/{user_id}/roles/{role}")
def withdraw_role(user_id: str, role: Role, caller: Administrator, runtime: Service) -> Account:
    """Holds from the user's next request. Without a role, the account is closed."""
    with runtime.database.write() as session:
        user = _locked_user(session, user_id)
        if role in user.roles:
            _set_roles(session, caller, user, set(user.roles) - {role})
            _record_change(session, caller, user)
    return _account(user)
