"""The reading page, as a reader finds their way on it."""

import re

from playwright.sync_api import expect

from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.phantom import Ball, add_balls
from tests.support.pages import log_in, type_keys
from tests.support.scans import small_chest

NODULE_ZOOM = 2.5
FIRST_NODULE = (-45, 12, -18)
SECOND_NODULE = Ball((48, -8, 20), 6.5)


def drafted(service, folder, patient, volume=None, day="20260301", **attributes):
    """Unless another volume is given, a small chest with nodules of 9 and 6.5 mm."""
    volume = volume or add_balls(small_chest(), [SECOND_NODULE])
    series = write_series(volume, folder / patient / day, patient + day, PatientID=patient, StudyDate=day, **attributes)
    return service.finished(service.submit(series))["id"]


class Desk:
    def __init__(self, page, service, study_id):
        self.page = page
        self.service = service
        self.id = study_id
        self.category = page.locator(".verdict .badge")
        self.status = page.get_by_role("status")
        self.main = page.locator(".pane.main")
        self.dialog = page.get_by_role("dialog")
        self.listed = page.get_by_role("list", name="Listed nodules").get_by_role("button")

    def visit(self):
        log_in(self.page, self.service, f"/#/study/{self.id}")

    def open(self):
        self.visit()
        expect(self.button("Sign")).to_be_visible()
        return self

    @property
    def result(self):
        """As the service has it, once the page has nothing on its way."""
        expect(self.page.locator(".panel")).to_have_attribute("data-busy", "false")
        return self.service.state(self.id)["result"]

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def section(self, name):
        self.page.locator(".tabs").get_by_role("button", name=name).click()

    def press(self, *keys):
        type_keys(self.page, *(f"<{key}>" for key in keys))

    def type_into(self, label, *parts):
        self.field(label).click()
        type_keys(self.page, *parts)

    def colleague_edits(self, **edit):
        body = {"revision": self.service.state(self.id)["revision"], "edit": edit}
        self.service.log_in("colleague", "reader").post(f"/v1/studies/{self.id}/edits", json=body).raise_for_status()

    def sign_and_stay(self):
        self.button("Sign").click()
        self.dialog.get_by_label("Then open the next study").uncheck()
        self.dialog.get_by_role("button", name="Sign report").dblclick()
        expect(self.page.locator(".standing")).to_contain_text("signed by Test reader", ignore_case=True)

    def pixel(self, right_mm, down_mm, zoom=NODULE_ZOOM):
        """The window's pixel at this distance from the middle of the axial pane."""
        grid = self.service.client.get(f"/v1/studies/{self.id}/scene").json()["grid"]
        box = self.main.bounding_box()
        width_mm = grid["shape"][2] * grid["spacing_mm"][0]
        height_mm = grid["shape"][1] * grid["spacing_mm"][1]
        scale = zoom * min(box["width"] / width_mm, box["height"] / height_mm)
        return box["x"] + box["width"] / 2 + scale * right_mm, box["y"] + box["height"] / 2 + scale * down_mm

    def drag(self, start_mm, end_mm, button="left"):
        start = self.pixel(*start_mm)
        end = self.pixel(*end_mm)
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        self.page.mouse.move(*end, steps=6)
        self.page.mouse.up(button=button)

    def expect_image(self, number, pane=None):
        expect((pane or self.main).locator("figcaption")).to_contain_text(re.compile(rf"Image {number}\b"))
