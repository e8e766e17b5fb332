"""Generated requests against every route."""

import random
import subprocess
import sys
from pathlib import Path

from tests.support.scans import exam
from tests.support.servers import Service


def test_schemathesis_finds_no_server_error_and_no_hang(postgres, tmp_path):
    """On PostgreSQL, which refuses more values than SQLite does."""
    with Service(tmp_path, database_url=postgres.database("fuzzed")) as service:
        study_id = service.finished(service.submit(exam(tmp_path, "FUZZED")))["id"]
        batch_id = service.client.post("/v1/batches", json={}).json()["id"]
        token = service.log_in("all", "reader", "coordinator", "administrator").headers["Authorization"]
        (tmp_path / "schemathesis.toml").write_text(f'[parameters]\nstudy_id = "{study_id}"\nbatch_id = "{batch_id}"\n')
        options = ["--checks=not_a_server_error", "--phases=coverage,fuzzing", "--max-examples=12", "--seed=1"]
        # Three of these would end its own access, and it cannot write the last's body, which is damaged by hand below.
        options += [
            "--exclude-operation-id-regex=^(log_out|change_user|withdraw_role|store_instances)",
            "--request-timeout=30",
            "--no-color",
        ]
        done = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"),
                "run",
                f"{service.url}/openapi.json",
                *options,
                "-H",
                f"Authorization: {token}",
            ],
            cwd=tmp_path,
            env={"NO_PROXY": "*"},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout[-6000:]
        image, rng = next(exam(tmp_path, "STOWED").iterdir()).read_bytes(), random.Random(0)
        whole = b"--b\r\nContent-Type: application/dicom\r\n\r\n" + image + b"\r\n--b--"
        for _ in range(200):
            body = bytearray(whole)
            body[rng.randrange(900)] = rng.randrange(256)
            answer = service.client.post(
                "/dicomweb/studies", content=bytes(body), headers={"Content-Type": "multipart/related; boundary=b"}
            )
            assert answer.status_code in (200, 202, 400, 409)
        assert 'lungscreen_http_requests_total{status="500"}' not in service.client.get("/metrics").text
