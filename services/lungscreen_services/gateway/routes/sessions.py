"""Logging in and out, with a password or through the identity provider, and changing one's own password."""

import logging
from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from lungscreen.errors import UnavailableError
from lungscreen.records import Record
from lungscreen_services.gateway.auth.access import COOKIE, ROLES, Anyone, Caller, Service, caller_of
from lungscreen_services.gateway.auth.logins import end_login, end_logins_of, set_login_cookie, start_login
from lungscreen_services.gateway.auth.oidc import Challenge, IdentityProvider, ProviderRefusalError
from lungscreen_services.gateway.auth.passwords import hash_password, unlock, user_with_password
from lungscreen_services.gateway.routes.accounts import Password, Username
from lungscreen_services.gateway.validation import FieldError
from lungscreen_services.platform.database.access_schema import User
from lungscreen_services.platform.observability.audit import audit

CHALLENGE_COOKIE = "lungscreen_challenge"
CHALLENGE_PATH = "/v1/session/provider"
CHALLENGE_SECONDS = 900
WRONG_LOGIN = "the user name or password is wrong"
Failure = Literal["expired", "refused", "no_role", "unavailable"]
router = APIRouter(prefix="/v1/session", tags=["accounts"])
log = logging.getLogger(__name__)


class Login(Record):
    username: Username
    password: str = Field(max_length=500)


class Identity(Record):
    name: str
    username: str  # as the audit trail has it
    roles: list[str]
    has_password: bool  # false for a key, and for the identity provider's people
    token: str | None = None  # a log-in's, for use as a bearer token


class LoginOptions(Record):
    provider: bool  # whether people may log in through the identity provider


class PasswordChange(Record):
    current_password: str = Field(max_length=500)
    new_password: Password


def _identity(caller: Caller, token: str | None = None) -> Identity:
    return Identity(
        name=caller.name,
        username=caller.username,
        roles=list(caller.roles),
        has_password=caller.user_id is not None,
        token=token,
    )


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


@router.post("")
def log_in(login: Login, request: Request, response: Response, runtime: Service) -> Identity:
    request.app.state.login_limit.take(_address(request))
    checked = user_with_password(runtime.database, login.username, login.password)
    if checked is None:
        raise HTTPException(401, WRONG_LOGIN)
    request.app.state.login_limit.give_back(_address(request))
    with runtime.database.write() as session:
        user = session.get_one(User, checked.id, with_for_update=True)
        if user.password_hash != checked.password_hash or not user.roles:  # changed while it was being checked
            raise HTTPException(401, WRONG_LOGIN)
        unlock(user)
        caller = caller_of(user)
        token = start_login(session, caller, runtime.settings.session_hours)
    set_login_cookie(request, response, token)
    return _identity(caller, token)


@router.get("")
def who_am_i(caller: Anyone) -> Identity:
    return _identity(caller)


@router.delete("", status_code=204)
def log_out(caller: Anyone, response: Response, runtime: Service) -> None:
    with runtime.database.write() as session:
        end_login(session, caller)
    response.delete_cookie(COOKIE)


@router.post("/password", status_code=204)
def change_own_password(change: PasswordChange, caller: Anyone, runtime: Service) -> None:
    """This log-in goes on, and the person's others end."""
    if caller.user_id is None:
        raise HTTPException(403, "only a person with an account here has a password to change")
    wrong = FieldError("current_password", "This is not your current password")
    checked = user_with_password(runtime.database, caller.username, change.current_password)
    if checked is None:
        raise wrong
    password_hash = hash_password(change.new_password)
    with runtime.database.write() as session:
        user = session.get_one(User, checked.id, with_for_update=True)
        if user.password_hash != checked.password_hash:
            raise wrong
        user.password_hash = password_hash
        unlock(user)
        end_logins_of(session, user.id, caller.session_sha256)
        audit(session, user.username, "change password")


@router.get("/options")
def login_options(runtime: Service) -> LoginOptions:
    return LoginOptions(provider=runtime.settings.oidc_client_id is not None)


def _provider(request: Request, runtime: Service) -> tuple[IdentityProvider, str]:
    """With the address that it sends people back to."""
    if runtime.settings.oidc_client_id is None:
        raise HTTPException(404, "no identity provider is set up for logging in")
    callback = runtime.settings.oidc_redirect_url or str(request.url_for(finish_provider_login.__name__))
    return request.app.state.identity_provider, callback


def _to_pages(failure: Failure | None = None) -> Response:
    response = RedirectResponse(f"/?login_error={failure}" if failure else "/", 303)
    response.delete_cookie(CHALLENGE_COOKIE, CHALLENGE_PATH)
    return response


@router.get("/provider", status_code=303, response_class=RedirectResponse)
def start_provider_login(request: Request, runtime: Service) -> Response:
    """Sends a browser to the identity provider."""
    provider, callback = _provider(request, runtime)
    challenge = Challenge.new()
    try:
        response = RedirectResponse(provider.authorization_url(challenge, callback), 303)
    except UnavailableError as error:
        log.warning("a log-in failed: %s", error)
        return _to_pages("unavailable")
    response.set_cookie(
        CHALLENGE_COOKIE,
        challenge.as_cookie(),
        CHALLENGE_SECONDS,
        path=CHALLENGE_PATH,
        secure=callback.startswith("https:"),
        httponly=True,
        samesite="lax",  # a strict cookie would not come back with a browser that another site sends here
    )
    return response


@router.get("/provider/callback", status_code=303, response_class=RedirectResponse)
def finish_provider_login(request: Request, runtime: Service, state: str = "", code: str = "") -> Response:
    """Leads to `/`, or to `/?login_error=` and one of `expired`, `refused`, `no_role` and `unavailable`."""
    provider, callback = _provider(request, runtime)
    if not code:
        return _to_pages("refused")
    challenge = Challenge.answered_by(state, request.cookies.get(CHALLENGE_COOKIE, ""))
    if challenge is None:
        return _to_pages("expired")
    request.app.state.login_limit.take(_address(request))
    try:
        caller = provider.redeem(code, challenge, callback)
    except (ProviderRefusalError, UnavailableError) as error:
        log.warning("a log-in failed: %s", error)
        return _to_pages("unavailable" if isinstance(error, UnavailableError) else "refused")
    request.app.state.login_limit.give_back(_address(request))
    with runtime.database.write() as session:
        if not set(caller.roles) & set(ROLES):
            audit(session, caller.username, "failed log-in", detail="no role")
            return _to_pages("no_role")
        token = start_login(session, caller, runtime.settings.session_hours)
    response = _to_pages()
    set_login_cookie(request, response, token)
    return response
