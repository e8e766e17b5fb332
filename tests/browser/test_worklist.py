"""The worklist: search, uploads and batches."""

import re

from playwright.sync_api import expect

from tests.support.lists import analysed, check_page, drop, row_of
from tests.support.pages import log_in, type_keys
from tests.support.scans import exam, save, small_series
from tests.support.servers import zipped

MARKUP = "<img src=x onerror=alert(1)>"
WARNS_BEFORE_LEAVING = "!dispatchEvent(new Event('beforeunload', { cancelable: true }))"


def upload_of(page, name):
    return page.get_by_role("region", name="Uploads").get_by_role("listitem").filter(has_text=name)


def test_each_upload_has_its_own_bar_and_says_how_it_ended(page, service, network, tmp_path):
    folder = exam(tmp_path, "DROPPED")
    held = []
    log_in(page, service)
    expect(page.get_by_role("heading", name="Worklist")).to_be_visible()
    page.route("**/v1/studies", lambda route: held.append(route), times=1)
    drop(page, "große.zip", zipped(folder))
    expect(upload_of(page, "große.zip").get_by_role("progressbar")).to_be_visible()
    drop(page, "head.zip", zipped(save(small_series(PatientID="HEAD"), tmp_path / "head")))
    expect(upload_of(page, "head.zip")).to_contain_text("Refused. No lungs are in view")
    expect(upload_of(page, "große.zip").get_by_role("progressbar")).to_be_visible()
    expect(row_of(page, "head.zip")).to_contain_text("No lungs are in view")
    assert page.evaluate(WARNS_BEFORE_LEAVING)
    check_page(page)

    held[0].abort()
    expect(upload_of(page, "große.zip")).to_contain_text("Not uploaded")
    upload_of(page, "große.zip").get_by_role("button", name="Try again").dblclick()
    expect(upload_of(page, "große.zip")).to_contain_text("The draft is ready")
    assert not page.evaluate(WARNS_BEFORE_LEAVING)

    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a folder").click()
    chooser.value.set_files(folder)
    expect(upload_of(page, folder.name)).to_contain_text("A copy of a study that is here already")
    assert [study["file_name"] for study in service.studies("DROPPED")] == ["große.zip"]

    row_of(page, "head.zip").get_by_role("button", name="Dismiss").dblclick()
    expect(row_of(page, "head.zip")).to_have_count(0)


def test_search_folds_accents_covers_signed_studies_and_is_there_again_after_back(page, service, tmp_path):
    service.sign(analysed(service, tmp_path, "SOUGHT", PatientName=f"Müller^{MARKUP}"))
    for number in range(14):
        service.finished(service.submit(save(small_series(str(number), PatientID=f"MULLER{number}"), tmp_path / "few")))
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    log_in(page, service)
    page.get_by_label("Search").click()
    type_keys(page, "muller")
    expect(page.get_by_role("region", name="Studies").locator("tbody tr")).to_have_count(15)
    expect(row_of(page, MARKUP)).to_contain_text("Signed")
    record = row_of(page, MARKUP).get_by_role("link", name="Record")
    record.scroll_into_view_if_needed()
    place = page.locator("main").evaluate("(main) => main.scrollTop")
    record.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(MARKUP)

    page.go_back()
    expect(record).to_be_focused()
    expect(page.get_by_label("Search")).to_have_value("muller")
    assert page.locator("main").evaluate("(main) => main.scrollTop") == place > 0

    page.get_by_role("link", name="Programme").click()
    page.get_by_role("heading", name="Programme").wait_for()
    page.get_by_label("Search").click()
    type_keys(page, "muller so")
    expect(page.locator("tbody tr")).to_have_text([re.compile("SOUGHT")])
    addresses += [page.url, page.evaluate("JSON.stringify([history.state, sessionStorage, localStorage])")]
    assert not re.search("mul|SOUGHT", " ".join(addresses), re.IGNORECASE)


def test_a_batch_is_steered_and_its_id_works_on_the_command_line(page, service):
    service.client.post("/v1/batches", json={"name": MARKUP, "uploads": ["one.zip", "two.zip"]}).raise_for_status()
    log_in(page, service)
    batch = row_of(page.get_by_role("region", name="Batches"), MARKUP)
    expect(batch).to_contain_text("0 of 2")
    batch.get_by_role("button", name="Pause").dblclick()
    expect(batch).to_contain_text("Paused")
    answer = service.run("batch", batch.locator("code").inner_text(), "resume")
    assert answer.returncode == 0, answer.stderr
    expect(batch).to_contain_text("Running")
    batch.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Cancel the batch").click()
    expect(batch).to_have_count(0)
    page.get_by_role("link", name="Operations").click()
    expect(batch).to_contain_text("2 cancelled")
