"""Starting and ending log-ins. Only the hash of a log-in's token is stored."""

import secrets
import time

from fastapi import Request, Response
from sqlalchemy import delete
from sqlalchemy.orm import Session

from lungscreen_services.gateway.auth.access import COOKIE, Caller, sha256
from lungscreen_services.platform.database.access_schema import ProviderLogin, Token
from lungscreen_services.platform.observability.audit import audit


def start_login(session: Session, caller: Caller, hours: float) -> str:
    """Returns the token. A caller who has no account here is the identity provider's."""
    token = secrets.token_urlsafe(32)
    moment = time.time()
    session.execute(delete(Token).where(Token.user_id.is_not(None), Token.expires_at < moment))
    session.execute(delete(ProviderLogin).where(ProviderLogin.expires_at < moment))
    login = {"sha256": sha256(token), "expires_at": moment + hours * 3600}
    if caller.user_id:
        session.add(Token(user_id=caller.user_id, **login))
    else:
        session.add(ProviderLogin(username=caller.username, name=caller.name, roles=list(caller.roles), **login))
    audit(session, caller.username, "log-in", detail="" if caller.user_id else caller.name)
    return token


def set_login_cookie(request: Request, response: Response, token: str) -> None:
    response.set_cookie(COOKIE, token, httponly=True, samesite="strict", secure=request.url.scheme == "https")


def end_login(session: Session, caller: Caller) -> None:
    for table in (Token, ProviderLogin):
        session.execute(delete(table).filter_by(sha256=caller.session_sha256))


def end_logins_of(session: Session, user_id: str, except_sha256: str | None = None) -> None:
    session.execute(delete(Token).where(Token.user_id == user_id, Token.sha256 != except_sha256))
