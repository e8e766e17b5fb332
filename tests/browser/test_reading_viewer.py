"""The viewer shows the scan as it is, and its tools measure it."""

import math
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from lungscreen import Volume
from lungscreen.imaging.phantom import Ball, add_balls
from lungscreen.nodules.imagery import NUMBERING_FILE, SCAN_FILE
from tests.browser.desk import FIRST_NODULE, Desk, drafted
from tests.support.pages import check_accessibility
from tests.support.scans import small_chest

# The middle of what is bright within 60 pixels of a canvas's centre, and its width and height, all in CSS pixels.
BRIGHT_SPOT = """(canvas) => {
    const ratio = canvas.width / canvas.clientWidth, reach = 60 * ratio;
    const left = Math.round(canvas.width / 2 - reach), top = Math.round(canvas.height / 2 - reach), side = 2 * reach;
    const { data } = canvas.getContext("2d").getImageData(left, top, side, side);
    const xs = [], ys = [];
    for (let i = 0; i < side * side; i++) if (data[4 * i] > 160) xs.push(i % side), ys.push(Math.floor(i / side));
    const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length + 0.5;
    const span = (values) => Math.max(...values) - Math.min(...values) + 1;
    const found = [left + mean(xs) - canvas.width / 2, top + mean(ys) - canvas.height / 2, span(xs), span(ys)];
    return found.map((value) => value / ratio);
}"""


def picture(pane):
    """Once it has stopped changing."""
    before = None
    while (now := pane.screenshot()) != before:
        before = now
    return now


def test_each_plane_draws_a_ball_round_and_where_the_marks_say(browser, service, tmp_path):
    with browser.new_context(base_url=service.url, device_scale_factor=1.5) as context:
        desk = Desk(context.new_page(), service, drafted(service, tmp_path, "ROUND")).open()
        desk.listed.first.click()
        for key in "123":
            desk.press(key)
            picture(desk.main)
            right, down, width, height = desk.main.locator("canvas").evaluate(BRIGHT_SPOT)
            scale = desk.main.locator(".scale")
            pixels_per_mm = scale.locator("path").evaluate("(bar) => bar.getBBox().width") / int(
                scale.text_content().split()[0]
            )
            # The crosshair lies on the slice of the axes, which need not be the ball's middle.
            assert abs(right) / pixels_per_mm < 0.3 and abs(down) / pixels_per_mm < (0.3 if key == "1" else 1)
            assert [width / pixels_per_mm, height / pixels_per_mm] == pytest.approx([9, 9], abs=1)


def test_keys_change_the_picture_and_tools_measure_and_correct(page, service, tmp_path):
    desk = Desk(page, service, drafted(service, tmp_path, "TOOLS", SeriesNumber=7)).open()
    found = desk.result["nodules"][0]
    expect(desk.main.locator("figcaption")).to_contain_text(f"Series 7 · Image {found['image_number']} (94 in all)")
    pictures = [picture(desk.main)]
    for key in ("h", "o", "m", "+", "w", "6", "2", "3"):
        desk.press(key)
        pictures.append(picture(desk.main))
    assert len(set(pictures)) == len(pictures)
    desk.press("1", "4", "m", "o", "h", "n", "b")
    desk.main.hover()
    page.mouse.wheel(0, -100)
    desk.expect_image(found["image_number"] + 1)
    desk.press("ArrowDown")
    expect(desk.main).to_contain_text(re.compile(r"-?\d{1,2} HU"))
    desk.drag((0, 15), (5, 20), "right")
    expect(desk.field("Window")).to_have_value("Own window")

    desk.press("r")
    desk.drag((0, -15), (5, -15))
    expect(desk.main).to_contain_text(re.compile(r"-8[45]\d ± \d+ HU"))
    desk.press("d")
    desk.drag((-9, 0), (9, 0))
    expect(page.locator(".tool-options")).to_contain_text(re.compile(r"1[78]\.\d × 1[12]\.\d mm"))
    desk.press("Enter")
    expect(desk.status).to_contain_text("Nodule 1: size set by calipers")
    measured = desk.result["nodules"][0]
    assert measured["long_mm"] == pytest.approx(18, abs=0.2)
    assert math.dist(np.mean(measured["long_axis_mm"], axis=0)[:2], found["center_mm"][:2]) < 0.2
    assert measured["image_number"] == found["image_number"]
    desk.press("Control+z", "l")
    desk.drag((12, 12), (22, 12))
    expect(page.locator(".tool-options")).to_have_text(re.compile(r"^(9\.9|10\.[01]) mm$"))  # on no nodule

    outline = desk.main.locator(".chosen path").first
    before = outline.get_attribute("d")
    desk.press("Delete", "e")
    desk.drag((3, 0), (9, 0))
    expect(desk.status).to_contain_text("Nodule 1: outline painted")
    expect(outline).not_to_have_attribute("d", before)
    assert desk.result["nodules"][0]["long_mm"] == pytest.approx(15, abs=1.5)
    desk.press("Control+z")
    expect(outline).to_have_attribute("d", before)

    desk.press("a")
    page.mouse.dblclick(*desk.pixel(0, 0))
    expect(desk.dialog).to_contain_text("Do you mean nodule 1?")
    desk.press("Escape", "?")
    expect(desk.dialog).to_contain_text("Next candidate")
    check_accessibility(page)


def test_a_study_without_its_whole_scan_shows_the_lungs(page, service, tmp_path):
    desk = Desk(page, service, drafted(service, tmp_path, "REGION", small_chest()))
    route = f"/v1/studies/{desk.id}"
    everything = {"start": 0, "count": 64, "whole": True}
    assert service.client.get(f"{route}/voxels", params=everything).content == small_chest().hu[:64].tobytes()
    for name in (SCAN_FILE, NUMBERING_FILE):
        next(service.data.rglob(f"{desk.id}/*/{name}")).unlink()
    assert service.client.get(f"{route}/voxels", params=everything).status_code == 410
    desk.open()
    expect(page.get_by_text("Only the region of the lungs is stored")).to_be_visible()
    expect(desk.main.locator("figcaption")).to_contain_text(f"Axial · z {FIRST_NODULE[2]}")


def test_a_namesake_becomes_a_prior_that_scrolls_in_step_and_calcium_is_clicked(page, service, phantom, tmp_path):
    prior_id = drafted(service, tmp_path, "TWIN", phantom, "20230101", PatientSex="F")
    earlier = service.state(prior_id)
    [lead] = [n for n in earlier["result"]["nodules"] if n["number"] == earlier["report"]["nodules"][0]["number"]]
    calcified = add_balls(phantom, [Ball((*phantom.grid.center_mm[:2], lead["long_axis_mm"][0][2]), 6, 600)])
    later = Volume.from_array(calcified.hu[3:], phantom.spacing_mm, np.add(phantom.origin_mm, (20, -10, 137)))
    desk = Desk(page, service, drafted(service, tmp_path, "TWIN", later, "20240101", PatientSex="M")).open()
    desk.button("Same patient").dblclick()
    prior = page.locator(".pane.prior")
    expect(prior).to_contain_text("Prior, 2023-01-01")
    expect(desk.button("Sign")).to_be_visible()
    desk.listed.filter(has_text=f"{lead['number']}. ").click()
    expect(page.get_by_role("img", name="Size over time")).to_be_visible()
    then = lead["image_number"]

    def shown():
        return int(re.search(r"Image (\d+)", prior.locator("figcaption").inner_text())[1])

    start = shown()
    assert start == then
    desk.press("PageUp")
    desk.expect_image(start + 10, prior)
    check_accessibility(page)

    desk.press("PageDown", "0")
    desk.section("Chest")
    lesions = page.get_by_role("list", name="Calcium lesions").get_by_role("listitem")
    proposed = lesions.count()
    desk.press("k")
    for said, count in (("added", proposed + 1), ("removed", proposed)):
        page.mouse.dblclick(*desk.pixel(0, 0, zoom=1))
        expect(desk.status).to_contain_text(said)
        expect(lesions).to_have_count(count)
    desk.button("Accept the score").dblclick()
    expect(desk.status).to_contain_text("Calcium score accepted")


def test_a_real_scan_its_candidates_its_heart_and_the_rest_of_its_chest(page, service, real_scans):
    desk = Desk(page, service, service.finished(service.submit(real_scans["0003"]))["id"]).open()
    found = desk.result
    desk.expect_image(found["nodules"][0]["image_number"])
    desk.press("c", "x")
    expect(desk.status).to_contain_text("Candidate dismissed")
    assert (desk.result["near_misses"], desk.result["rejected"]) == (found["near_misses"][1:], [])
    desk.press("Control+z")
    expect(desk.status).to_contain_text("Undone")
    desk.press("c", "y")
    expect(desk.listed).to_have_count(len(found["nodules"]) + 1)

    desk.listed.first.click()
    desk.press("0", "PageDown", "a")
    page.mouse.click(*desk.pixel(15, -30, zoom=1))
    expect(desk.dialog).to_contain_text("Are you sure?")
    desk.button("Cancel").click()
    assert len(desk.result["nodules"]) == len(found["nodules"]) + 1

    desk.section("Chest")
    desk.button("Agree, and use it for the risk").dblclick()
    desk.field("Thyroid").select_option("nodule")
    thyroid = page.get_by_role("group", name="Thyroid finding")
    thyroid.get_by_label("Diameter").click()
    desk.press("1", "8", "Tab", "l", "e", "f", "t", "Tab", "Space")
    desk.button("The rest is normal").click()
    expect(desk.status).to_contain_text("The rest is normal")
    expect(desk.category).to_have_text("4BS")
    findings = {finding["kind"]: finding for finding in desk.result["chest_findings"]}
    assert [findings["thyroid"][name] for name in ("value", "note", "significant")] == [18, "left", True]
    assert findings["bone"]["grade"] == "normal" and desk.result["patient"]["emphysema"] is not None
    check_accessibility(page)
