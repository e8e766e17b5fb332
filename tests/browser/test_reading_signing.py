"""From a draft to a signed report, and on to the next."""

import re

from playwright.sync_api import expect

from lungscreen.imaging.phantom import Ball, add_balls
from tests.browser.desk import FIRST_NODULE, Desk, drafted
from tests.support.pages import check_accessibility, log_in, type_keys
from tests.support.scans import small_chest

NAME = "<img src=x onerror=alert(1)>"


def test_one_key_signs_and_opens_the_next_study_already_loaded(page, service, tmp_path):
    drafted(service, tmp_path, "WAITING")
    desk = Desk(page, service, drafted(service, tmp_path, "SIGNED", PatientName=NAME))
    next_id = next(s["id"] for s in service.studies(show="open") if s["status"] == "draft" and s["id"] != desk.id)
    depth = service.client.get(f"/v1/studies/{next_id}/scene").json()["grid"]["shape"][0]
    fetched = []
    page.on("requestfinished", lambda request: f"{next_id}/voxels" in request.url and fetched.append(request.url))
    desk.open()
    while len(fetched) < depth / 8:
        page.wait_for_event("requestfinished")
    fetched.clear()

    desk.press("s")
    expect(desk.dialog).to_contain_text(NAME)
    expect(desk.dialog).to_contain_text(desk.result["recommendation"]["text"])
    desk.press("s")
    expect(page).to_have_url(re.compile(next_id))
    expect(desk.button("Sign")).to_be_visible()
    assert fetched == []
    assert [service.state(each)["status"] for each in (desk.id, next_id)] == ["signed", "draft"]

    page.go_back()
    expect(desk.field("Long, mm")).to_be_disabled()

    def amend(reason):
        desk.button("Amend").dblclick()
        type_keys(page, reason, "<Tab>", "<Enter>")
        expect(desk.status).to_contain_text("Amendment started")
        desk.listed.first.click()
        desk.press("x")
        expect(desk.category).to_have_text("3")

    amend("By mistake")
    desk.button("Cancel amendment").click()
    desk.button("Drop its changes").dblclick()
    expect(desk.status).to_have_text("Amendment cancelled. Category 3 → 4A.")
    amend("A vessel")
    desk.sign_and_stay()
    desk.section("Report")
    versions = page.get_by_role("list", name="Signed versions")
    expect(versions.get_by_role("listitem")).to_have_text(
        [re.compile("First report: 4A"), re.compile("1: 3.*A vessel")]
    )
    reports = {page.request.get(link.get_attribute("href")).body() for link in versions.get_by_role("link").all()}
    assert len(reports) == 2 and all(report.startswith(b"%PDF") for report in reports)


def test_a_reader_overrules_measured_calcium_the_category_and_the_guideline(page, service, tmp_path):
    calcified = add_balls(small_chest(), [Ball(FIRST_NODULE, 10, 900)])
    desk = Desk(page, service, drafted(service, tmp_path, "CALCIUM", calcified)).open()
    expect(desk.category).to_have_text("1")
    desk.button("Take back").dblclick()
    expect(desk.status).to_contain_text("Category 1 → 4A")

    desk.section("Report")
    desk.field("Likely infection (0)").click()
    desk.dialog.get_by_role("button", name="Score as infection").dblclick()
    expect(desk.category).to_have_text("0")
    desk.field("Likely infection (0)").uncheck()
    expect(desk.category).to_have_text("4A")
    desk.button("Override the category").click()
    desk.dialog.get_by_label("Category").select_option("2")
    desk.button("Override").click()
    expect(desk.field("Reason")).to_have_attribute("aria-invalid", "true")
    type_keys(page, "Unchanged since 2015", "<Tab>", "<Enter>")
    expect(desk.category).to_have_text("2")
    desk.button("Take the override back").click()
    desk.field("Guideline").select_option("fleischner")
    expect(page.locator(".verdict")).to_contain_text("PET")
    check_accessibility(page)

    # A coordinator enters history, and nothing else.
    log_in(page, service, "/#/worklist", "coordinator", ["coordinator"])
    page.reload()
    page.goto(f"/#/study/{desk.id}")
    expect(desk.field("Long, mm")).to_be_disabled()
    desk.section("History")
    desk.type_into("Pack-years", "42,5", "<Tab>", "3", "<Enter>")
    desk.field("Family history").select_option("true")
    expect(desk.status).to_contain_text("Family history entered")
    assert [desk.result["patient"][name] for name in ("pack_years", "years_quit", "family_history")] == [42.5, 3, True]
    check_accessibility(page)
