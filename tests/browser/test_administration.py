"""Operations, accounts and keys, the audit trail and erasure."""

import re

from playwright.sync_api import expect

from tests.support.lists import analysed, check_page, row_of
from tests.support.pages import log_in, type_keys
from tests.support.servers import PASSWORD


def administer(page, service, address):
    log_in(page, service, address, "operator", ["administrator"])


def test_a_stuck_delivery_names_its_exam_and_health_is_not_green_without_an_answer(page, service, network, tmp_path):
    study = service.sign(analysed(service, tmp_path, "OPERATED", "20180301"))
    administer(page, service, "/#/operations")
    waiting = row_of(page.get_by_role("region", name="Waiting to be delivered"), "OPERATED")
    dropped = row_of(page.get_by_role("region", name="Dropped deliveries"), "OPERATED")
    expect(waiting).to_contain_text(re.compile("2018-03-01.*ris does not answer"))
    check_page(page)
    waiting.get_by_role("button", name="Drop").click()
    page.get_by_role("button", name="Drop it").dblclick()
    expect(waiting).to_have_count(0)
    dropped.get_by_role("button", name="Send again").dblclick()
    expect(waiting).to_have_count(1)

    health = page.get_by_role("region", name="Health")
    expect(health).to_contain_text("GiB free")
    network.lose()
    expect(health.get_by_role("status")).to_have_text(re.compile("^The service is down"))
    expect(page.get_by_role("region", name="Queues")).to_have_count(0)
    network.restore()
    expect(health).to_contain_text("GiB free")

    page.goto(f"/#/patient/{study['patient_ref']}")
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Deliveries").click()
    expect(row_of(dialog, "ris")).to_contain_text("Waiting")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Who viewed this").click()
    expect(row_of(dialog, "operator")).to_contain_text("View")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Erase").click()
    type_keys(page, "<Enter>")
    expect(dialog.get_by_role("alert")).to_have_text("Type the word erase.")
    type_keys(page, "erase", "<Enter>")
    expect(page.get_by_role("heading", name="Worklist")).to_be_visible()
    assert service.studies("OPERATED") == []


def test_roles_keys_and_the_trail(page, service, network):
    leaver = service.log_in("leaver", "reader", "coordinator")
    administer(page, service, "/#/users")
    dialog = page.get_by_role("dialog")
    account = row_of(page, "Test leaver")
    expect(account).to_be_visible()
    network.restore(latency_ms=600)
    account.get_by_label("Reader").click()
    account.get_by_label("Coordinator").click()
    expect(account.locator(".tag")).to_have_text("closed")
    expect(account.get_by_role("checkbox", checked=True)).to_have_count(0)
    assert leaver.post("/v1/worklist", json={}).is_client_error
    network.lose()
    account.get_by_label("Reader").click()
    expect(account.get_by_role("alert")).to_contain_text("Not saved")
    network.restore()
    account.get_by_role("button", name="Try again").click()
    account.get_by_role("button", name="Close account").click()
    dialog.get_by_role("button", name="Close account").click()
    expect(account.locator(".tag")).to_have_text("closed")
    check_page(page)

    page.get_by_role("button", name="Add a user").click()
    type_keys(page, "Test twin", "<Tab>", "leaver", "<Tab>", PASSWORD, "<Enter>")
    expect(dialog.get_by_label("User name")).to_have_accessible_description("That user name is taken.")
    expect(dialog.get_by_label("Full name")).to_have_value("Test twin")
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Add a key").click()
    type_keys(page, "scraper", "<Enter>")
    expect(dialog.get_by_role("group", name="Scopes")).to_contain_text("Choose at least one.")
    dialog.get_by_label("Metrics").check()
    dialog.get_by_role("button", name="Add").dblclick()
    scraper = service.client_with(dialog.get_by_label("scraper").input_value())
    assert scraper.get("/metrics").is_success
    page.keyboard.press("Escape")
    row_of(page, "scraper").get_by_role("button", name="Revoke").click()
    dialog.get_by_role("button", name="Revoke it").click()
    expect(row_of(page, "scraper")).to_contain_text("Revoked")
    assert scraper.get("/metrics").status_code == 401

    page.get_by_role("link", name="Trail").click()
    page.get_by_label("Search").click()
    type_keys(page, "operator")
    expect(page.locator("tbody tr").first).to_contain_text("operatorRevoke key")
    check_page(page)


def test_people_change_their_own_password(page, service):
    log_in(page, service, "/", "changer")
    page.get_by_role("button", name="Change password").click()
    dialog = page.get_by_role("dialog")
    type_keys(page, "wrong", "<Tab>", "another one", "<Tab>", "another one", "<Enter>")
    expect(dialog.get_by_label("Current password")).to_have_attribute("aria-invalid", "true")
    type_keys(page, "<Control+a>", PASSWORD, "<Enter>")
    expect(page.get_by_role("log")).to_have_text("Your password is changed.")
    assert page.request.get("/v1/session").ok
    assert page.request.post("/v1/session", data={"username": "changer", "password": "another one"}).ok


def test_the_identity_provider_leads_back_to_the_page_that_was_asked_for(browser, service):
    def log_in_as(person):
        page.get_by_role("button", name="Use your hospital account").click()
        page.locator("[name=person]").fill(person)
        page.get_by_role("button", name="Go on").click()

    with browser.new_context(base_url=service.url) as context:
        page = context.new_page()
        page.goto("/#/programme")
        log_in_as("8")
        expect(page.get_by_role("alert")).to_contain_text("has no role here")
        log_in_as("7")
        expect(page.get_by_role("heading", name="Programme")).to_be_visible()
        expect(page.get_by_role("button", name="Change password")).to_have_count(0)
        assert page.url == f"{service.url}/#/programme"
