"""No input on the reading page is lost, garbled or applied to the wrong thing."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.desk import Desk, drafted
from tests.support.pages import check_accessibility, type_keys
from tests.support.servers import PASSWORD


@pytest.fixture
def desk(page, service, tmp_path, request):
    return Desk(page, service, drafted(service, tmp_path, request.node.name[5:45])).open()


def axes(nodule):
    return nodule["long_mm"], nodule["short_mm"]


def test_sizes_stand_as_typed_and_each_change_is_undone_in_turn(desk, network):
    found = axes(desk.result["nodules"][0])
    desk.type_into("Long, mm", "16", "<Tab>", "14.5", "<Enter>")
    expect(desk.status).to_have_text("Nodule 1: short axis 14.5 mm. Category 4A → 4B.")
    assert axes(desk.result["nodules"][0]) == (16, 14.5)

    desk.type_into("Long, mm", "9", "<Tab>", "7,0", "<Enter>", "n")
    expect(desk.status).to_contain_text("short axis 7 mm")
    expect(desk.listed.nth(1)).to_have_attribute("aria-pressed", "true")
    assert axes(desk.result["nodules"][0]) == (9, 7)

    desk.press("b")
    desk.type_into("Long, mm", "1e1", "<Enter>", "s")
    expect(desk.page.get_by_role("alert")).to_contain_text("Enter a number from 0.5 to 300")
    expect(desk.page.get_by_role("log")).to_contain_text("cannot be signed yet. Not saved: Long, mm")
    expect(desk.field("Long, mm")).to_have_value("1e1")
    check_accessibility(desk.page)
    network.lose()
    desk.type_into("Long, mm", "10", "<Enter>")
    expect(desk.page.get_by_role("alert")).to_contain_text("Not saved. The service does not answer.")
    network.restore()
    desk.button("Try again").dblclick()
    expect(desk.status).to_contain_text("long axis 10 mm")

    desk.button("Undo").dblclick()
    expect(desk.field("Long, mm")).to_have_value("9.0")
    desk.press(*["Control+z"] * 4)
    expect(desk.status).to_contain_text("Undone: Nodule 1: long axis 16 mm")
    assert axes(desk.result["nodules"][0]) == found
    expect(desk.button("Undo")).to_have_count(0)


def test_a_list_takes_no_command_and_flags_outlast_a_change_of_form(desk):
    desk.field("Signs of cancer (4X)").check()
    desk.field("Cavitary").check()
    desk.field("Finding").select_option("airway")
    desk.field("Finding").select_option("nodule")
    expect(desk.status).to_contain_text("Nodule 1: lung nodule")
    expect(desk.category).to_have_text("4X")
    before = desk.result
    assert {"suspicious_features", "cavitary"} <= set(before["nodules"][0]["flags"])

    desk.field("Type").focus()
    desk.field("Type").hover()
    desk.page.mouse.wheel(0, 100)
    desk.press("ArrowDown", "End", "p", "c", "n")
    expect(desk.listed.nth(1)).to_have_attribute("aria-pressed", "true")
    assert desk.result == before

    # A nodule that is out of view is shown before a key decides on it.
    desk.press("PageDown", "x")
    desk.expect_image(before["nodules"][1]["image_number"])
    assert desk.result == before
    desk.press("x", "x")
    expect(desk.status).to_have_text("Nodule 2: rejected. Category stays 4X.")
    desk.button("Restore").dblclick()
    expect(desk.listed).to_have_count(2)

    desk.field("Type").select_option("part_solid")
    if not 0 < before["nodules"][1]["core_mm"] < before["nodules"][1]["mean_mm"]:
        desk.type_into("Mean diameter of the solid core, mm", "4", "<Enter>")
    desk.type_into("Core, mm", "3.5", "<Enter>")
    expect(desk.status).to_contain_text("core 3.5 mm")
    assert desk.result["nodules"][1]["solid_mm"] == 3.5


def test_a_comment_outlasts_a_lost_network_a_reload_and_a_colleague(desk, network):
    page = desk.page
    page.on("dialog", lambda question: question.accept())
    comment = desk.field("Comment for the report")
    desk.section("Report")
    network.lose()
    desk.type_into("Comment for the report", "Next to a <b>scar", "<Escape>", "s")
    expect(page.get_by_role("log")).to_contain_text("Not saved: Comment")
    network.restore()
    desk.type_into("Comment for the report", "<End>", "; seen before")
    desk.colleague_edits(action="describe", comment="Phoned the ward.")
    expect(page.get_by_role("alert")).to_contain_text("Phoned the ward.")
    type_keys(page, ".")

    page.reload()
    expect(comment).to_have_value("Next to a <b>scar; seen before.")
    expect(page.get_by_role("alert")).to_contain_text("Phoned the ward.")
    desk.button("Sign").click()
    expect(page.get_by_role("log")).to_contain_text("Not saved: Comment")
    assert desk.result["comment"] == "Phoned the ward."
    check_accessibility(page)
    desk.button("Keep both").dblclick()
    expect(desk.status).to_contain_text("Comment. Category stays")

    # What is still being typed is part of what is signed, also when a colleague's other edit came first.
    desk.type_into("Comment for the report", "<Control+End>", " Done.")
    desk.colleague_edits(action="accept", nodule=1)
    desk.button("Sign").click()
    whole = "Phoned the ward.\nNext to a <b>scar; seen before. Done."
    expect(desk.dialog).to_contain_text(whole)
    check_accessibility(page)

    # Nothing is signed that the dialog did not show.
    desk.colleague_edits(action="reject", nodule=1)
    desk.press("s")
    expect(desk.dialog.get_by_role("alert")).to_be_visible()
    assert (desk.result["status"], desk.result["comment"]) == ("draft", whole)


def test_failed_images_are_fetched_again_and_hold_up_signing(page, service, tmp_path):
    desk = Desk(page, service, drafted(service, tmp_path, "RETRIED"))
    refused = []

    def refuse(route):
        refused.append(route.request.url)
        route.fulfill(status=503) if len(refused) % 2 else route.abort()

    page.route(re.compile(r"voxels\?start=40&"), refuse)
    desk.visit()
    expect(page.get_by_text("Loading images, 9")).to_be_visible()
    desk.press("PageUp", "s")
    expect(page.get_by_text("This image has not arrived")).to_be_visible()
    expect(page.get_by_role("log")).to_contain_text("cannot be signed yet. Loading images")
    expect(desk.button("Sign")).to_have_count(0)
    page.unroute_all()
    expect(desk.button("Sign")).to_be_visible()
    expect(page.get_by_text("This image has not arrived")).to_have_count(0)
    assert refused


def test_what_is_typed_waits_for_the_same_reader_when_a_log_in_ends(desk):
    page = desk.page

    def log_in_again(username):
        page.context.clear_cookies()
        page.get_by_label("User name").click()
        expect(desk.category).to_be_hidden()
        type_keys(page, username, "<Tab>", PASSWORD, "<Enter>")
        expect(desk.category).to_be_visible()

    desk.button("Override").click()
    desk.type_into("Reason", "Seen in 2015")
    log_in_again("reader")
    expect(desk.field("Reason")).to_have_value("Seen in 2015")
    desk.button("Cancel").click()
    expect(desk.main.locator("canvas")).to_be_visible()

    desk.service.log_in("second", "reader")
    before = desk.result
    desk.type_into("Long, mm", "17")
    log_in_again("second")
    expect(desk.button("Sign")).to_be_visible()
    expect(desk.field("Long, mm")).to_have_value(f"{before['nodules'][0]['long_mm']:.1f}")
    assert desk.result == before
