"""Logging in by redirect, through an OpenID provider on loopback."""

import httpx
import pytest
from playwright.sync_api import sync_playwright

from tests.support.peers import Redis, listens
from tests.support.provider import CLIENT_ID, CLIENT_SECRET, openid_provider
from tests.support.released import gateway_of, runtime_of
from tests.support.servers import KEY, Service, free_port, launch_chromium


@pytest.fixture(scope="module")
def settings():
    with (
        pytest.MonkeyPatch.context() as patch,
        openid_provider("http://testserver/v1/session/provider/callback") as url,
    ):
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        yield {"api_key": KEY, "oidc_issuer": url, "oidc_client_id": CLIENT_ID, "oidc_client_secret": CLIENT_SECRET}


@pytest.fixture(scope="module")
def gateway(settings, tmp_path_factory):
    return gateway_of(runtime_of(tmp_path_factory.mktemp("provider"), **settings))


@pytest.fixture
def browser(gateway):
    gateway.cookies.clear()
    return gateway


def step(browser, url):
    return browser.get(url, follow_redirects=False).headers["location"]


def way_back(browser, form, **changed):
    """Where the provider sends the browser once its form has been filled in."""
    url = httpx.URL(step(browser, "/v1/session/provider")).copy_merge_params(changed)
    return httpx.post(url, data=form, trust_env=False).headers["location"]


def test_a_person_logs_in_with_the_providers_name_and_roles_and_out_again(browser):
    assert browser.get("/v1/session/options").json() == {"provider": True}
    assert step(browser, way_back(browser, {"person": "7"})) == "/"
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
        ({"person": "8"}, {}, "no_role"),
        ({"person": "7"}, {"state": "another"}, "expired"),
        ({"person": "7"}, {"nonce": "another"}, "refused"),
        ({"person": "7"}, {"code_challenge": "a" * 43}, "refused"),
        ({}, {}, "refused"),
    ],
)
def test_a_log_in_that_is_not_sound_gives_no_session(browser, form, changed, failure):
    assert step(browser, way_back(browser, form, **changed)) == f"/?login_error={failure}"
    assert browser.get("/v1/session").status_code == 401


def test_the_way_back_works_once_and_only_in_the_browser_that_set_out(browser):
    url = way_back(browser, {"person": "7"})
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


def test_a_real_browser_keeps_both_cookies_on_its_way_through_another_site(settings, tmp_path):
    with Redis(tmp_path / "redis") as redis, sync_playwright() as playwright:
        gateway = Service(tmp_path, "gateway", redis_url=redis.url, **settings)
        gateway.is_ready = lambda: listens(gateway.port)
        with openid_provider(f"{gateway.url}/v1/session/provider/callback") as url:
            gateway.settings["oidc_issuer"] = url.replace("127.0.0.1", "localhost")
            with gateway:
                page = launch_chromium(playwright).new_page()
                page.goto(f"{gateway.url}/v1/session/provider")
                page.fill("input", "7")
                page.click("button")
                page.wait_for_url(f"{gateway.url}/**")
                assert page.evaluate("fetch('/v1/session').then(answer => answer.json())")["name"] == "Test reader"
