"""The reading room in real Chromium."""

import base64
import re
from datetime import date, timedelta

import numpy as np
from playwright.sync_api import expect

from lungscreen import segment_lungs
from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.phantom import Ball, add_balls
from tests.support.scans import Visit, exam, free_places, save, small_chest, small_series
from tests.support.servers import KEY, PASSWORD, zipped

NAME = "<img src=x onerror=alert(1)>"


def log_in(page, service):
    service.log_in("reader", "reader")
    page.goto("/")
    page.get_by_label("User name").fill("reader")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_role("heading", name="Worklist")).to_be_visible()


def sign(page):
    page.keyboard.press("s")
    page.get_by_role("button", name="Sign report").click()
    expect(page.get_by_role("status")).to_contain_text("Signed by Test reader")


def picture(canvas):
    canvas.page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    return canvas.evaluate("(canvas) => canvas.toDataURL()")


def click_at(page, grid, point):
    """Scroll the whole-scan axial view to a point, and click it."""
    canvas = page.locator("canvas").first
    page.keyboard.press("0")
    picture(canvas)
    steps = round((point[2] - grid["origin_mm"][2]) / grid["spacing_mm"][2]) - int(canvas.get_attribute("data-slice"))
    for _ in range(abs(steps)):
        page.keyboard.press("ArrowUp" if steps > 0 else "ArrowDown")
    picture(canvas)
    box, counts, spacing = canvas.bounding_box(), np.array(grid["shape"][:0:-1]), np.array(grid["spacing_mm"][:2])
    size = np.array([box["width"], box["height"]])
    x, y = size / 2 + (point[:2] - (grid["origin_mm"][:2] + (counts - 1) / 2 * spacing)) * min(
        size / (counts * spacing)
    )
    canvas.click(position={"x": x, "y": y})


def test_from_log_in_to_a_grown_nodule_on_the_right_list(page, service, real_volumes, real_drafts, tmp_path):
    volume, own = real_volumes["0001"], real_drafts["0001"][0].nodules
    [place] = free_places(volume, segment_lungs(volume), 1, avoid=[nodule.center_mm for nodule in own])

    def scan(image, days_ago):
        day = f"{date.today() - timedelta(days_ago):%Y%m%d}"
        return write_series(image, tmp_path / day, day, PatientID="REAL", PatientName=NAME, StudyDate=day)

    # The finder is kept from the added nodule by giving it the scan's own, so that the reader has one to add.
    points = "x,y,z\n{},{},{}\n".format(*own[0].center_mm)
    files = {
        "files": ("scan.zip", zipped(scan(add_balls(volume, [Ball(place, 7)]), 300))),
        "nodules": ("points.csv", points),
    }
    log_in(page, service)
    study_id = service.client.post("/v1/studies", files=files).json()["id"]
    page.get_by_role("link", name=NAME).click(timeout=120_000)
    category = page.locator(".verdict .badge")
    expect(category).to_have_text("4B")
    expect(page.locator("canvas").first).to_have_attribute("data-complete", "true")

    page.get_by_role("button", name="Add nodule").click()
    click_at(page, service.client.get(f"/v1/studies/{study_id}/scene").json()["grid"], np.array(place))
    expect(page.locator(".nodule")).to_contain_text("Added by the reader")
    page.keyboard.press("n")
    page.get_by_role("button", name="Reject").click()
    expect(category).to_have_text("3")
    expect(page.locator(".panel header")).to_contain_text("Low-dose CT in 6 months")
    sign(page)
    page.get_by_role("link", name="Programme").click()
    expect(page.get_by_role("region", name="Overdue")).to_contain_text(NAME)

    page.get_by_role("link", name="Worklist").click()
    visit = Visit(volume, seed=3, slice_mm=2.5)
    (tmp_path / "later.zip").write_bytes(zipped(scan(visit.scan(add_balls(volume, [Ball(place, 10.5)])), 1)))
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload files").click()
    chooser.value.set_files(tmp_path / "later.zip")
    row = page.get_by_role("row").filter(has_text=NAME)
    expect(row.locator(".tag", has_text="growing")).to_be_visible(timeout=120_000)
    row.click()
    page.get_by_role("button", name=re.compile("Growing 1[01]")).click()
    expect(page.locator(".nodule")).to_contain_text("volume doubling time")
    expect(page.get_by_role("img", name="Size over time")).to_be_visible()

    # The prior stands beside it, on the slice of the same nodule.
    prior = page.locator("canvas").nth(1)
    expect(page.get_by_role("button", name="Prior", exact=True)).to_have_attribute("aria-pressed", "true")
    grid = service.client.get(f"/v1/studies/{study_id}/scene").json()["grid"]
    picture(prior)
    assert abs(grid["origin_mm"][2] + int(prior.get_attribute("data-slice")) * grid["spacing_mm"][2] - place[2]) <= 2.5
    sign(page)
    page.get_by_role("link", name="Programme").click()
    expect(page.get_by_role("region", name="Urgent")).to_contain_text(NAME)
    expect(page.get_by_role("region", name="Overdue")).to_have_count(0)
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_role("region", name="In work-up")).to_contain_text("Acknowledged by Test reader")


def test_each_viewer_key_changes_the_picture_and_each_form_the_draft(page, service, phantom_folder):
    study_id = service.finished(service.submit(phantom_folder))["id"]
    log_in(page, service)
    page.goto(f"/#/study/{study_id}")
    canvas, category = page.locator("canvas").first, page.locator(".verdict .badge")
    expect(canvas).to_have_attribute("data-complete", "true")
    pictures = [picture(canvas)]
    for key in ("h", "o", "w", "m", "+", "ArrowUp", "2", "3", "n"):
        page.keyboard.press(key)
        pictures.append(picture(canvas))
    assert len(set(pictures)) == len(pictures)

    page.keyboard.press("b")
    page.get_by_label("Calcium or fat").select_option("calc_central")
    expect(category).to_have_text("3")
    page.get_by_role("button", name=re.compile("part-solid")).click()
    page.get_by_label("Core, mm").fill("8.2")
    page.keyboard.press("Tab")
    expect(category).to_have_text("4B")
    page.get_by_label("Signs of cancer").check()
    page.get_by_text("Other findings").click()
    page.get_by_label("Significant finding").check()
    expect(category).to_have_text("4XS")
    page.get_by_text("History", exact=True).click()
    page.get_by_label("Family history").select_option("true")
    page.get_by_label("Emphysema").select_option("false")
    expect(page.locator(".panel header")).not_to_contain_text("Not known")

    other = service.log_in("other", "reader")
    edit = {"revision": service.state(study_id)["revision"], "edit": {"action": "reject", "nodule": 1}}
    assert other.post(f"/v1/studies/{study_id}/edits", json=edit).is_success
    expect(category).to_have_text("2S")


def test_a_first_account_a_dropped_file_its_refusal_and_the_api_docs(page, tmp_path):
    page.goto("/")
    page.get_by_role("button", name="First time here").click()
    for label, value in (
        ("API key", KEY),
        ("Full name", "Test administrator"),
        ("User name", "first"),
        ("Password", PASSWORD),
    ):
        page.get_by_role("dialog").get_by_label(label).fill(value)
    page.get_by_role("button", name="Make account").click()
    drop = """(sheet, bytes) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(bytes), (letter) => letter.charCodeAt(0))], "head.zip"));
        sheet.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.locator(".sheet").evaluate(
        drop, base64.b64encode(zipped(save(small_series(PatientID="HEAD"), tmp_path))).decode()
    )
    page.get_by_label("Search").fill("head")
    expect(page.locator("tbody tr")).to_have_text([re.compile("No lungs are in view")])
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text("No study matches")).to_be_visible()
    page.get_by_role("link", name="Users").click()
    expect(page.get_by_role("cell", name="first")).to_be_visible()
    page.goto("/docs")
    expect(page.get_by_text("/v1/studies/{study_id}/sign").first).to_be_visible()


def test_a_faint_candidate_a_namesake_and_an_amendment(page, service, real_volumes, tmp_path):
    def submit(day, sex):
        folder = write_series(
            real_volumes["0003"], tmp_path / day, day, PatientID="TWIN", PatientSex=sex, StudyDate=day
        )
        return service.finished(service.submit(folder))

    submit("20230101", "F")
    later = submit("20240101", "M")
    log_in(page, service)
    page.goto(f"/#/study/{later['id']}")
    expect(page.locator(".panel header")).to_contain_text("check who is who")
    page.get_by_role("button", name="Same patient").click()
    expect(page.get_by_role("button", name="Prior", exact=True)).to_be_visible()
    expect(page.locator(".panel header")).not_to_contain_text("check who is who")

    page.keyboard.press("c")
    page.get_by_role("button", name="Add", exact=True).first.click()
    expect(page.locator(".nodules button")).to_have_count(len(later["result"]["nodules"]) + 1)
    expect(page.locator(".nodule")).to_contain_text("found in the prior on a second look")
    sign(page)
    expect(page.get_by_label("Long, mm")).to_be_disabled()
    page.get_by_role("button", name="Amend").click()
    page.get_by_label("Reason").fill("A speck, not a nodule")
    page.get_by_role("button", name="Start amendment").click()
    expect(page.locator(".panel header")).to_contain_text("Amendment 1: A speck")
    page.keyboard.press("x")
    expect(page.get_by_role("button", name="Restore")).to_be_visible()


def test_one_click_takes_measured_calcium_back(page, service, tmp_path):
    calcified = add_balls(small_chest(), [Ball((-45, 12, -18), 10, 900)])
    study = service.finished(service.submit(write_series(calcified, tmp_path, "calcified", PatientID="CALCIUM")))
    log_in(page, service)
    page.goto(f"/#/study/{study['id']}")
    category = page.locator(".verdict .badge")
    expect(category).to_have_text("1")
    expect(page.locator(".panel header")).to_contain_text("Nodule 1 measures as all calcium")
    page.get_by_role("button", name="Take back").click()
    expect(category).to_have_text("4A")
    page.get_by_label("Not all fat or calcium").uncheck()
    expect(category).to_have_text("1")


def test_the_operations_page_shows_what_is_stuck_and_steers_a_batch(page, service, tmp_path):
    service.sign(service.finished(service.submit(exam(tmp_path, "OPERATED"))))
    service.client.post("/v1/batches", json={"name": NAME})
    service.log_in("operator", "administrator")
    page.request.post("/v1/session", data={"username": "operator", "password": PASSWORD})
    page.goto("/#/operations")
    expect(page.get_by_label("Health")).to_contain_text("Every service is taking work")
    expect(page.get_by_label("Waiting to be delivered")).to_contain_text("ris does not answer")
    expect(page.get_by_label("Batches")).to_contain_text(NAME)
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_label("Batches")).to_contain_text("Paused")
    waiting = len(service.client.get("/v1/deliveries").json())
    page.get_by_role("button", name="Drop").first.click()
    page.get_by_role("button", name="Yes").click()
    expect(page.get_by_role("button", name="Drop")).to_have_count(waiting - 1)

    page.get_by_role("link", name="Users").click()
    page.get_by_role("button", name="Add a key").click()
    page.get_by_label("What it is for").fill("scraper")
    page.get_by_label("Metrics").check()
    page.get_by_role("button", name="Add", exact=True).click()
    assert service.client_with(page.locator("dialog code").inner_text()).get("/metrics").is_success
