"""API keys for programs, each with only the scopes that it needs."""

import secrets

from fastapi import APIRouter, HTTPException
from pydantic import Field
from sqlalchemy import select

from lungscreen.records import Record
from lungscreen_services.gateway.auth.access import (
    FIRST_KEY,
    KEY_HOLDER,
    Administrator,
    Scope,
    Service,
    sha256,
    variable_sha256,
)
from lungscreen_services.gateway.routes.accounts import Name
from lungscreen_services.gateway.validation import FieldError
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.access_schema import Token
from lungscreen_services.platform.database.installation import lock_installation
from lungscreen_services.platform.observability.audit import audit

router = APIRouter(prefix="/v1/keys", tags=["accounts"])


class NewKey(Record):
    name: Name
    scopes: list[Scope] = Field(min_length=1)


class Key(Record):
    id: str
    name: str
    scopes: list[str]
    revoked: bool
    replaced: bool  # the first key does not work while LUNGSCREEN_API_KEY holds another
    key: str | None = None  # shown once


def _shown(token: Token, runtime: Runtime) -> Key:
    return Key(
        id=sha256(token.sha256)[:16],
        name=token.name or FIRST_KEY,
        scopes=token.scopes or list(KEY_HOLDER.roles),
        revoked=token.expires_at is not None,
        replaced=token.name is None and variable_sha256(runtime) not in (None, token.sha256),
    )


@router.get("")
def list_keys(_: Administrator, runtime: Service) -> list[Key]:
    with runtime.database.read() as session:
        tokens = session.scalars(select(Token).filter_by(user_id=None).order_by(Token.name))
        return [_shown(token, runtime) for token in tokens]


@router.post("", status_code=201)
def add_key(new: NewKey, caller: Administrator, runtime: Service) -> Key:
    key = secrets.token_urlsafe(32)
    token = Token(sha256=sha256(key), name=new.name, scopes=new.scopes)
    with runtime.database.write() as session:
        lock_installation(session)
        if new.name == FIRST_KEY or session.scalar(select(Token).filter_by(name=new.name)):
            raise FieldError("name", "A key has had that name, and the audit trail must tell them apart", 409)
        session.add(token)
        audit(session, caller.username, "add key", detail=f"{new.name}: {', '.join(new.scopes)}")
    return _shown(token, runtime).changed(key=key)


@router.delete("/{key_id}")
def revoke_key(key_id: str, caller: Administrator, runtime: Service) -> Key:
    with runtime.database.write() as session:
        tokens = session.scalars(select(Token).filter_by(user_id=None).with_for_update())
        token = next((token for token in tokens if _shown(token, runtime).id == key_id), None)
        if token is None:
            raise HTTPException(404, "there is no such key")
        if token.expires_at is None:
            token.expires_at = 0
            audit(session, caller.username, "revoke key", detail=token.name or FIRST_KEY)
    return _shown(token, runtime)
