import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.pages import Network, build_pages
from tests.support.provider import CLIENT_ID, CLIENT_SECRET, openid_provider
from tests.support.servers import Service, free_port, launch_chromium, write_site

expect.set_options(timeout=60_000)
LAPTOP = {"width": 1366, "height": 635}


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    build_pages()
    folder = tmp_path_factory.mktemp("service")
    site = write_site(
        folder / "site.toml", destinations={"ris": {"kind": "hl7", "host": "127.0.0.1", "port": free_port()}}
    )
    service = Service(folder, site=site, oidc_client_id=CLIENT_ID, oidc_client_secret=CLIENT_SECRET)
    with pytest.MonkeyPatch.context() as patch, openid_provider(f"{service.url}/v1/session/provider/callback") as url:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        service.settings["oidc_issuer"] = url
        with service:
            yield service


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser, service):
    """A small laptop's window. A script error, a blocked resource or a request to anywhere else fails the test."""
    context = browser.new_context(viewport=LAPTOP, base_url=service.url)
    context.set_default_timeout(60_000)
    faults = []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error.stack or error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    context.on(
        "request", lambda request: request.url.startswith((service.url, "data:", "blob:")) or faults.append(request.url)
    )
    yield page
    context.close()
    assert faults == []


@pytest.fixture(autouse=True)
def network(page):
    return Network(page)
