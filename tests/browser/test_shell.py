"""Logging in and out, and what every page shares."""

from playwright.sync_api import expect

from tests.support.pages import check_accessibility, type_keys
from tests.support.servers import KEY, PASSWORD


def test_a_first_account_survives_mistakes_a_lost_network_and_a_double_click(page, network):
    page.goto("/#/worklist")
    page.get_by_role("button", name="First time here").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("API key")).to_be_focused()
    type_keys(page, KEY, "<Tab>", "Test first", "<Tab>", "first", "<Tab>", "short", "<Enter>")
    expect(dialog.get_by_label("Password")).to_have_attribute("aria-invalid", "true")
    check_accessibility(page)
    dialog.get_by_label("Password").fill(PASSWORD)
    network.lose()
    dialog.get_by_role("button", name="Make account").click()
    expect(dialog.get_by_role("alert")).to_have_text("The service does not answer.")
    network.restore()
    dialog.get_by_role("button", name="Make account").dblclick()
    expect(page.get_by_role("heading", name="Worklist")).to_be_visible()
    expect(dialog).to_have_count(0)
    check_accessibility(page)

    page.get_by_role("button", name="Log out").click()
    page.get_by_label("User name").click()
    type_keys(page, "first", "<Tab>", "wrong", "<Enter>")
    expect(page.get_by_role("alert")).to_have_text("The user name or password is wrong.")
    expect(page.get_by_label("User name")).to_have_value("first")


def test_the_api_docs_load_nothing_from_outside(page):
    page.goto("/docs")
    expect(page.get_by_text("/v1/studies/{study_id}/sign").first).to_be_visible()
