"""Logging in by redirect, against an OpenID provider from PyPI on loopback."""

import base64
import hashlib
import threading

import flask
import httpx
import oidc_provider_mock
import pytest
from werkzeug.serving import make_server

from tests.support.released import gateway_of, runtime_of
from tests.support.servers import KEY, free_port

CALLBACK = "http://testserver/v1/session/provider/callback"


def demand_pkce(app):
    """The provider takes no notice of RFC 7636, so it is enforced here."""
    challenges = {}

    @app.after_request
    def remember(response):
        query = flask.request.args
        if response.location and query.get("code_challenge_method") == "S256":
            challenges[httpx.URL(response.location).params.get("code")] = query["code_challenge"]
        return response

    @app.before_request
    def check():
        if flask.request.path != "/oauth2/token":
            return None
        digest = hashlib.sha256(flask.request.form.get("code_verifier", "").encode()).digest()
        is_proven = challenges.get(flask.request.form["code"]) == base64.urlsafe_b64encode(digest).decode().rstrip("=")
        return None if is_proven else ({"error": "invalid_grant"}, 400)


@pytest.fixture(scope="module")
def provider():
    app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
    demand_pkce(app)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch, httpx.Client(base_url=f"http://127.0.0.1:{server.port}") as client:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # for the provider, which has no TLS here
        client.put("/users/7", json={"name": "Test reader", "roles": ["lungscreen-reader", "porter"]})
        client.put("/users/8", json={"name": "Test porter", "roles": ["porter"]})
        yield client
    server.shutdown()


@pytest.fixture(scope="module")
def settings(provider):
    client = provider.post("/oauth2/clients", json={"redirect_uris": [CALLBACK]}).json()
    return {
        "api_key": KEY,
        "oidc_issuer": str(provider.base_url),
        "oidc_client_id": client["client_id"],
        "oidc_client_secret": client["client_secret"],
    }


@pytest.fixture(scope="module")
def gateway(settings, tmp_path_factory):
    return gateway_of(runtime_of(tmp_path_factory.mktemp("provider"), **settings))


@pytest.fixture
def browser(gateway):
    gateway.cookies.clear()
    return gateway


def step(browser, url):
    return browser.get(url, follow_redirects=False).headers["location"]


def way_back(browser, provider, form, **changed):
    """Where the provider sends the browser once its form has been filled in."""
    url = httpx.URL(step(browser, "/v1/session/provider")).copy_merge_params(changed)
    return provider.post(url, data=form).headers["location"]


def test_a_person_logs_in_with_the_providers_name_and_roles_and_out_again(browser, provider):
    assert browser.get("/v1/session/options").json() == {"provider": True}
    assert step(browser, way_back(browser, provider, {"sub": "7"})) == "/"
    identity = browser.get("/v1/session").json()
    assert (identity["name"], identity["roles"], identity["has_password"]) == ("Test reader", ["reader"], False)
    as_key = {"Authorization": f"Bearer {KEY}"}
    [entry] = browser.get("/v1/audit", params={"actor": "OIDC 7"}, headers=as_key).json()
    assert entry["action"] == "log-in" and browser.get("/v1/keys", headers=as_key).json() == []
    as_person = {"Authorization": f"Bearer {browser.cookies['lungscreen_session']}"}
    browser.delete("/v1/session", headers=as_person).raise_for_status()
    assert browser.get("/v1/session", headers=as_person).status_code == 401


@pytest.mark.parametrize(
    ("form", "changed", "failure"),
    [
        ({"sub": "8"}, {}, "no_role"),
        ({"sub": "7"}, {"state": "another"}, "expired"),
        ({"sub": "7"}, {"nonce": "another"}, "refused"),
        ({"sub": "7"}, {"code_challenge": "another"}, "refused"),
        ({"action": "deny"}, {}, "refused"),
    ],
)
def test_a_log_in_that_is_not_sound_gives_no_session(browser, provider, form, changed, failure):
    assert step(browser, way_back(browser, provider, form, **changed)) == f"/?login_error={failure}"
    assert browser.get("/v1/session").status_code == 401


def test_the_way_back_works_once_and_only_in_the_browser_that_set_out(browser, provider):
    url = way_back(browser, provider, {"sub": "7"})
    cookies = httpx.Cookies(browser.cookies)
    outcomes = []
    for each in ({}, cookies, cookies):
        browser.cookies = each
        outcomes.append(step(browser, url))
    assert outcomes == ["/?login_error=expired", "/", "/?login_error=refused"]


def test_a_provider_that_is_down_or_not_set_up_is_named_as_that(settings, tmp_path):
    down = gateway_of(runtime_of(tmp_path, **settings | {"oidc_issuer": f"http://127.0.0.1:{free_port()}"}))
    assert step(down, "/v1/session/provider") == "/?login_error=unavailable"
    plain = gateway_of(runtime_of(tmp_path))
    assert plain.get("/v1/session/options").json() == {"provider": False}
    assert plain.get("/v1/session/provider").status_code == 404
