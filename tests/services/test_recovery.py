import os
import re
import signal

import psutil

from tests.support.scans import exam
from tests.support.servers import Service, wait_for


def gone(processes):
    return all(not process.is_running() or process.status() == psutil.STATUS_ZOMBIE for process in processes)


def test_serve_outlives_its_children_resumes_after_a_kill_and_stops_clean(tmp_path, phantom_folder, phantom_draft):
    expected = phantom_draft[0].model_dump(mode="json")
    with Service(tmp_path, lease_seconds=2, api_key="") as service:
        [key] = re.findall(r"shown only this once: (\S+)", service.log.read_text())
        service.client = service.client_with(key)
        study_id = service.submit(phantom_folder)
        wait_for(
            lambda: (s := service.state(study_id))["stage"] == "preprocessing" and s["status"] == "running", "work"
        )
        for words in ("worker preprocessing", "redis-server"):
            service.child(words).kill()
        assert service.finished(study_id)["result"] == expected

        study_id, children = service.submit(exam(tmp_path, "KILLED")), service.children()
        service.stop(signal.SIGKILL)
        wait_for(lambda: gone(children), "the children to end")
        service.start()
        assert service.finished(study_id)["category"] == "4A"
        assert service.log.read_text().count(key) == 1
        children = service.children()
    assert service.process.returncode == 0 and len(children) == 9 and gone(children)


def test_a_study_that_hangs_a_worker_fails_alone_and_can_be_tried_again(tmp_path):
    with Service(tmp_path, lease_seconds=1, stage_timeout_seconds=12) as service:
        with_worker_paused = service.child("worker preprocessing")
        with_worker_paused.suspend()
        hanging, sound = service.submit(exam(tmp_path, "HANGS")), service.submit(exam(tmp_path, "SOUND"))
        wait_for(lambda: service.state(sound)["stage"] == "preprocessing", "ingest")
        # Reading a pipe that nobody writes to never returns, like a dead network disk.
        [plan] = service.data.glob(f"studies/*/{hanging}/plan-*")
        stored = plan.read_bytes()
        plan.unlink()
        os.mkfifo(plan)
        with_worker_paused.resume()
        assert service.finished(sound)["category"] == "4A" and service.state(hanging)["stage"] == "preprocessing"
        failed = service.finished(hanging)
        assert (failed["status"], failed["category"]) == ("failed", None) and "crashed or hung 3 times" in failed[
            "reason"
        ]
        plan.unlink()
        plan.write_bytes(stored)
        service.client.post(f"/v1/studies/{hanging}/retry").raise_for_status()
        assert service.finished(hanging)["category"] == "4A"
