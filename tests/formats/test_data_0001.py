"""The data folder of revision 0001, which has no fingerprints, opens on both databases."""

import pytest
from sqlalchemy import select

from lungscreen_services.platform.database.study_schema import JobRow
from tests.support.released import gateway_of, move_to_postgres, runtime_of, unpack
from tests.support.servers import KEY

SIGNED = "2587f5a96a544ed4a5d3d452a9f417c5"
QUEUED = "3f1a0e4bb08c4c73842612c3d17f1c20"


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_its_report_patient_and_waiting_work_are_kept(kind, request, tmp_path):
    data = unpack(tmp_path, "0001")
    url = None
    if kind == "postgres":
        url = move_to_postgres(data, request.getfixturevalue("postgres").database("first"), "0001")
    runtime = runtime_of(data, database_url=url, api_key=KEY)
    client = gateway_of(runtime, KEY)
    state = client.get(f"/v1/studies/{SIGNED}").json()
    assert (state["status"], state["result"]["comment"]) == ("signed", "Read in 0.1.0")
    patient = client.get(f"/v1/patients/{state['patient_ref']}").json()
    assert (patient["facts"]["pack_years"], patient["recalls"][0]["id"]) == (30, SIGNED)
    with runtime.database.read() as session:
        jobs = session.execute(select(JobRow.study_id, JobRow.kind).filter_by(state="waiting").order_by(JobRow.id))
        assert jobs.all() == [(SIGNED, "fingerprint"), (QUEUED, "draft")]
