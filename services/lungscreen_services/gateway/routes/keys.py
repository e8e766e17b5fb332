"""API keys for programs, each with only the scopes that it needs."""

import secrets

from fastapi import APIRouter, HTTPException
from pydantic import Field
from sqlalchemy import select

from lungscreen.records import Record
from lungscreen_services.gateway.auth.access import KEY_HOLDER, Administrator, Scope, Service, sha256
from lungscreen_services.gateway.routes.accounts import Name
from lungscreen_services.platform.database.access_schema import Token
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
    key: str | None = None  # shown once


def _shown(token: Token) -> Key:
    name, scopes = token.name or "First key", token.scopes or list(KEY_HOLDER.roles)
    return Key(id=sha256(token.sha256)[:16], name=name, scopes=scopes, revoked=token.expires_at is not None)


@router.get("")
def list_keys(_: Administrator, runtime: Service) -> list[Key]:
    with runtime.database.read() as session:
        return list(map(_shown, session.scalars(select(Token).filter_by(user_id=None).order_by(Token.name))))


@router.post("", status_code=201)
def add_key(new: NewKey, caller: Administrator, runtime: Service) -> Key:
    key = secrets.token_urlsafe(32)
    token = Token(sha256=sha256(key), name=new.name, scopes=new.scopes)
    with runtime.database.write() as session:
        if session.scalar(select(Token).filter_by(name=new.name)):
            raise HTTPException(409, "a key has had that name, and the audit trail must tell them apart")
        session.add(token)
        audit(session, caller.username, "add key", detail=f"{new.name}: {', '.join(new.scopes)}")
    return _shown(token).changed(key=key)


@router.delete("/{key_id}")
def revoke_key(key_id: str, caller: Administrator, runtime: Service) -> Key:
    with runtime.database.write() as session:
        for token in session.scalars(select(Token).filter_by(user_id=None)):
            if _shown(token).id == key_id:
                token.expires_at = 0
                audit(session, caller.username, "revoke key", detail=_shown(token).name)
                return _shown(token)
    raise HTTPException(404, "there is no such key")
