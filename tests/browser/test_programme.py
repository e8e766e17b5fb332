"""The recall lists, a patient's page and the audit."""

import re

from playwright.sync_api import expect

from tests.support.lists import analysed, check_page, drop, row_of
from tests.support.pages import log_in, type_keys


def coordinate(page, service, address):
    log_in(page, service, address, "coordinator", ["coordinator"])


def record_of(service, study):
    return service.client.get(f"/v1/patients/{study['patient_ref']}").raise_for_status().json()


def region(page, name):
    return page.get_by_role("region", name=name)


def test_one_result_is_acknowledged_and_no_outcome_is_saved_before_save(page, service, network, tmp_path):
    studies = {}
    for patient, day in (("URGENT1", "20190301"), ("URGENT2", "20190302")):
        studies[patient] = service.sign(analysed(service, tmp_path, patient, day, 18.0, PatientName="Hurried^Test"))
    coordinate(page, service, "/#/programme")
    page.get_by_label("Search").click()
    type_keys(page, "hurried")
    expect(page.locator("tbody tr")).to_have_count(2)
    check_page(page)

    # A slow double click, whose second half comes after the service has answered.
    acknowledge = row_of(page, "URGENT1").get_by_role("button", name="Acknowledge")
    box = acknowledge.bounding_box()
    acknowledge.dblclick()
    page.wait_for_timeout(600)
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    in_work_up = row_of(region(page, "In work-up"), "URGENT1")
    expect(in_work_up).to_contain_text("Acknowledged by Test coordinator")
    assert record_of(service, studies["URGENT2"])["recalls"][0]["state"] == "urgent"

    in_work_up.get_by_role("button", name="Outcome").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("Outcome", exact=True)).to_be_focused()
    type_keys(page, "<ArrowDown>", "<ArrowDown>")
    dialog.get_by_label("Date").fill("2999-01-01")
    dialog.get_by_label("Histology").click()
    type_keys(page, "Adenocarcinoma", "<Enter>")
    expect(dialog.get_by_label("Date")).to_have_attribute("aria-invalid", "true")
    dialog.get_by_label("Date").fill("2019-04-15")
    dialog.get_by_label("Stage", exact=True).select_option("IA2")
    dialog.get_by_label("AJCC edition").select_option("8")
    network.lose()
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_role("alert")).to_have_text("Not saved. The service does not answer.")
    assert record_of(service, studies["URGENT1"])["outcomes"] == []
    check_page(page)
    network.restore()
    dialog.get_by_role("button", name="Save").dblclick()
    expect(region(page, "No longer recalled")).to_contain_text("Lung cancer, 2019-04-15")

    page.get_by_role("link", name="Audit").click()
    page.get_by_label("Exams from").fill("2019-01-01")
    page.get_by_label("To", exact=True).fill("2019-12-31")
    page.get_by_role("button", name="Show").click()
    expect(region(page, "Totals")).to_contain_text(re.compile("Predictive value50.0%1 of 2 positive"))
    expect(row_of(page, "2019-Q1")).to_contain_text("100.0% (2 of 2)")
    expect(row_of(page, "Test signer")).to_contain_text("50.0% (1 of 2)")
    with page.expect_download() as download:
        page.get_by_role("link", name="Registry CSV").click()
    assert "Adenocarcinoma" in download.value.path().read_text("utf-8-sig")
    check_page(page)

    page.goto(f"/#/patient/{studies['URGENT1']['patient_ref']}")
    expect(row_of(region(page, "Outcomes"), "Lung cancer")).to_contain_text("Adenocarcinoma · Stage IA2 (AJCC 8)")
    region(page, "Outcomes").get_by_role("button", name="Remove").click()
    dialog.get_by_role("button", name="Remove it").click()
    expect(region(page, "What comes next")).to_contain_text("In work-up")


def test_a_patients_page_takes_facts_contacts_and_who_is_who(page, service, tmp_path):
    first = service.sign(analysed(service, tmp_path, "FOLLOWED", "20200301", 7.0, PatientSex="F"))
    later = analysed(service, tmp_path, "FOLLOWED", "20210301", 9.0, PatientSex="M")
    coordinate(page, service, f"/#/patient/{first['patient_ref']}")
    dialog = page.get_by_role("dialog")
    exams = region(page, "Exams").locator("tbody tr")
    expect(region(page, "What comes next")).to_contain_text("Overdue")
    expect(region(page, "Is this the same patient?")).to_contain_text("differs in sex")
    page.get_by_role("button", name="Same patient").dblclick()
    expect(exams).to_have_count(2)
    expect(page.get_by_role("img", name=re.compile("on 2020-03-01, .* on 2021-03-01"))).to_be_visible()
    check_page(page)
    page.get_by_role("button", name="Undo").click()
    expect(exams).to_have_count(1)
    page.get_by_role("button", name="Another patient").click()
    expect(region(page, "Who is who")).to_contain_text("Told apart from")

    page.get_by_role("button", name="Merge with another").click()
    type_keys(page, "followed")
    dialog.get_by_role("radio").check()
    dialog.get_by_role("button", name="Merge").click()
    expect(exams).to_have_count(2)
    analysed(service, tmp_path, "FOLLOWED", "20220301", 9.0, PatientSex="F")
    page.reload()
    page.get_by_role("button", name="Split off exams").click()
    dialog.get_by_label("2022-03-01").check()
    dialog.get_by_role("button", name="Split").click()
    expect(region(page, "Who is who")).to_contain_text("Split from")
    expect(exams).to_have_count(2)

    page.get_by_role("button", name="Change the facts").click()
    dialog.get_by_label("Pack-years").click()
    type_keys(page, "42,5", "<Tab>", "five", "<Enter>")
    expect(dialog.get_by_role("alert")).to_have_text("Enter a number from 0 to 100.")
    expect(dialog.get_by_label("Years since quitting")).to_be_focused()
    type_keys(page, "<Control+a>", "5", "<Enter>")
    expect(region(page, "Facts")).to_contain_text("Pack-years42.5Years since quitting5")
    assert service.finished(later["id"])["result"]["patient"]["pack_years"] == 42.5

    page.get_by_role("button", name="Record a contact").click()
    type_keys(page, "p")
    dialog.get_by_label("Note").click()
    type_keys(page, "<b>Will come")
    dialog.get_by_role("button", name="Save").dblclick()
    expect(region(page, "Contacts").locator("tbody tr")).to_have_text([re.compile("Phone call<b>Will come")])
    with page.expect_popup() as letter:
        region(page, "Exams").get_by_role("link", name="Letter").click()
    expect(letter.value.locator("body")).to_contain_text("lung")


def test_an_import_names_every_bad_row_and_then_what_it_did_not_read(page, service):
    coordinate(page, service, "/#/programme")
    dialog = page.get_by_role("dialog")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Import clinical facts").click()
    table = b"Patient ID;Pack years\nNEW1;many\nNEW2;30\nNEW3;-4\n"
    chooser.value.set_files({"name": "facts.csv", "mimeType": "text/csv", "buffer": table})
    expect(dialog.get_by_role("heading", level=2)).to_have_text("facts.csv was not imported")
    expect(dialog.get_by_role("listitem")).to_have_text([re.compile("line 2"), re.compile("line 4")])
    dialog.get_by_role("button", name="Close").click()

    drop(page, "mended.csv", b"Patient ID;Pack years;Shoe size\nNEW1;20;41\n")
    dialog.get_by_role("button", name="Import").dblclick()
    expect(dialog.get_by_role("listitem")).to_have_text([re.compile("shoe.size", re.IGNORECASE), "NEW1"])
    check_page(page)
