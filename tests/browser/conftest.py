import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import Service, free_port, launch_chromium, write_site

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    site = write_site(
        folder / "site.toml", destinations={"ris": {"kind": "hl7", "host": "127.0.0.1", "port": free_port()}}
    )
    with Service(folder, site=site) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser, service):
    """A laptop's screen. A script error, a blocked resource or a request to anywhere else fails the test."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 768}, base_url=service.url), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    context.on(
        "request", lambda request: request.url.startswith((service.url, "data:", "blob:")) or faults.append(request.url)
    )
    yield page
    context.close()
    assert faults == []
