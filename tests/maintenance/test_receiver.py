"""Retention and erasure, for what comes by C-STORE."""

from concurrent.futures import ThreadPoolExecutor

import pydicom
import pytest
from pynetdicom import AE

from tests.support.released import holds
from tests.support.scans import exam
from tests.support.servers import Service, free_port, wait_for, write_site


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("receiver")
    port = free_port()
    site = write_site(folder / "site.toml", receiver={"port": port, "callers": ["SCANNER"]})
    with Service(folder, site=site, quiet_seconds=2) as running:
        running.dicom_port = port
        yield running


def associate(service, image):
    entity = AE("SCANNER")
    entity.add_requested_context(image.SOPClassUID, image.file_meta.TransferSyntaxUID)
    return entity.associate("127.0.0.1", service.dicom_port, ae_title="LUNGSCREEN")


def push(service, folder):
    images = [pydicom.dcmread(file) for file in folder.iterdir()]
    association = associate(service, images[0])
    assert {association.send_c_store(image).Status for image in images} == {0}
    association.release()


def test_a_purged_study_that_is_pushed_again_is_restored(service, tmp_path):
    push(service, folder := exam(tmp_path, "AGAIN"))
    scene = f"/v1/studies/{service.sign(service.draft_of('AGAIN'))['id']}/scene"
    for options in (["--remove-lungs"], []):
        assert service.run("purge", "--data", service.data, "--days", 0, *options).returncode == 0
        assert not service.client.get(scene).json().get("whole")
        push(service, folder)
        wait_for(lambda: service.client.get(scene).json().get("whole"), "the images")
        wait_for(lambda: not service.studies("AGAIN", "open"), "the copy")
    assert len(service.studies("AGAIN")) == 1


def test_a_transfer_that_breaks_off_leaves_no_spool_file(service, tmp_path):
    image = pydicom.dcmread(next(exam(tmp_path, "BROKEN").iterdir()))
    association = associate(service, image)
    send = association.dul.send_pdu

    def send_all_but_the_end(primitive):
        for context_id, data in primitive.presentation_data_value_list:
            is_last_of_the_image = data[0] == 2
            primitive.presentation_data_value_list[0] = (context_id, b"\0" + data[1:] if is_last_of_the_image else data)
        send(primitive)

    association.dul.send_pdu = send_all_but_the_end
    with ThreadPoolExecutor(1) as pool:
        pool.submit(association.send_c_store, image)
        wait_for(lambda: holds(service.data / "scratch", "BROKEN"), "the spool file")
        association.dul.socket.close()
    wait_for(lambda: not any((service.data / "scratch").rglob("*.dcm")), "its removal", 30)
