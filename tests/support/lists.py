"""What the browser tests of the lists and of a patient's page share."""

import base64

from tests.support.pages import check_accessibility
from tests.support.scans import exam

PHONE = {"width": 360, "height": 740}
DROP = """(target, [name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(bytes), (letter) => letter.charCodeAt(0))], name));
    target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def analysed(service, folder, patient, *details, **attributes):
    """The state of the small chest's draft; the details are those of `exam`."""
    return service.finished(service.submit(exam(folder, patient, *details, **attributes)))


def drop(page, name, content):
    page.get_by_role("banner").evaluate(DROP, [name, base64.b64encode(content).decode()])


def row_of(scope, text):
    return scope.get_by_role("row").filter(has_text=text)


def check_page(page):
    """It is accessible, and on a phone nothing sticks out to the side."""
    check_accessibility(page)
    size = page.viewport_size
    page.set_viewport_size(PHONE)
    overflow = "(all) => all.map((each) => each.scrollWidth - each.clientWidth)"
    assert set(page.locator("html, main, dialog").evaluate_all(overflow)) == {0}
    page.set_viewport_size(size)
