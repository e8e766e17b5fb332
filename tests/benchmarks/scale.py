"""Many studies, a large database, and large scans."""

import json
import random
import shutil
import subprocess
import sys
import time

import numpy as np
from sqlalchemy import insert, select

from lungscreen import Volume, read_volume, segment_lungs
from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.phantom import Ball, add_balls
from lungscreen.imaging.resampling import resample
from lungscreen.imaging.volume import Image
from lungscreen_services.platform.database.engine import Database
from lungscreen_services.platform.database.patient_schema import ExamRow, PatientRow
from lungscreen_services.platform.database.schema import new_id
from lungscreen_services.platform.database.search_terms import search_terms
from lungscreen_services.platform.database.study_schema import SearchTerm, VersionRow
from lungscreen_services.workflow.studies import DONE
from tests.benchmarks.speed import thin_series
from tests.support.scans import copies, exam, free_places
from tests.support.servers import COMMAND, Service, Triton, wait_for

STUDIES = 20
STORED = 100_000
PEAK = """
import sys, time
from lungscreen import screen
screen(sys.argv[1])
started = time.perf_counter()
nodules = len(screen(sys.argv[2]).nodules)
kibibytes = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print([nodules, time.perf_counter() - started, kibibytes / 2**20])
"""


def queued(service, bodies):
    """As a paused batch. Returns how to start it, and how to ask whether it has finished."""
    route = f"/v1/batches/{service.client.post('/v1/batches', json={}).json()['id']}"
    service.client.post(f"{route}/pause")
    for body in bodies:
        service.client.post("/v1/studies", params={"batch": route.rpartition("/")[2]}, content=body).raise_for_status()
    return lambda: service.client.post(
        f"{route}/resume"
    ), lambda: service.client.get(route).json()["state"] == "finished"


def backlog(folder):
    copy, zips = copies(thin_series(folder), "BENCHMARK"), [folder / f"{number}.zip" for number in range(STUDIES)]
    for number, path in enumerate(zips):
        path.write_bytes(copy(number))
    with subprocess.Popen([*COMMAND, "run", *zips, "--out", folder / "all", "--json"], stdout=subprocess.PIPE) as run:
        ends = [time.perf_counter() for _ in run.stdout]
    # From its first result on, which spares it its start and its reading of every header.
    alone = 3600 * (STUDIES - 1) / (ends[-1] - ends[0])
    with Triton(folder) as triton:
        for name, settings in (("on Triton", {"triton_url": triton.url}), ("in process", {})):
            service = Service(folder / "backlog", **settings)
            service.arguments += ["--workers", "2"]
            with service:
                for study_id in [
                    service.client.post("/v1/studies", content=copy(900 + n)).json()["id"] for n in range(3)
                ]:
                    service.finished(study_id)
                start, is_finished = queued(service, (path.read_bytes() for path in zips))
                started = time.perf_counter()
                start()
                wait_for(is_finished, "the backlog", pause=0.25)
                hourly = 3600 * STUDIES / (time.perf_counter() - started)
                stages = service.client.get("/v1/operations").json()["stages"]
            shutil.rmtree(service.data)
            yield (
                f"The service {name}, two workers",
                f"{hourly:,.0f} an hour",
                f"{hourly / alone:.0%} of `run`'s {alone:,.0f}",
            )
    costs = (f"{name} {stage['mean_seconds']:.2f}" for name, stage in stages.items() if stage["mean_seconds"])
    yield "Each stage under that backlog, s", ", ".join(costs), ""
    for path in zips:
        path.unlink()


def stored_rows(like, ids):
    """Each study of its own patient; one in a hundred is open."""
    patients = []
    exams = []
    versions = []
    terms = []
    for n, own in ids.items():
        identity = {"hospital_id": f"P{n}", "created_at": n, "as_sent": "{}"}
        patients.append({"id": own, "root_id": own, "lock_name": f"patient P{n}", "corrected": "{}"} | identity)
        exams.append({"id": own, "patient_id": own, "study_uid": str(n)})
        place = {"study_uid": str(n), "arrival": -n, "rank": DONE if n % 100 else n % 13}
        versions.append(like | identity | place | dict.fromkeys(("id", "upload_id", "exam_id"), own))
        terms += [
            {"term": term, "study_id": own} for term in search_terms("Test^Name", f"P{n}", f"A{n}", like["exam_date"])
        ]
    return (PatientRow, patients), (ExamRow, exams), (VersionRow, versions), (SearchTerm, terms)


def worklist(folder):
    copy = copies(exam(folder, "WORKLIST"), "WORKLIST")
    with Service(folder / "large") as service:
        service.finished(service.client.post("/v1/studies", content=copy(0)).json()["id"])
        ids = [new_id() for _ in range(STORED)]
        database = Database(service.data / "lungscreen.sqlite")
        with database.read() as session:
            row = dict(session.execute(select(VersionRow.__table__)).mappings().one()) | {"model_result": None}
        for first in range(0, STORED, 2000):
            with database.write() as session:
                for table, rows in stored_rows(row, {n: ids[n] for n in range(first, first + 2000)}):
                    session.execute(insert(table), rows)
        start, is_finished = queued(service, map(copy, range(1, 80)))
        start()
        calls = {
            "Status": lambda: service.client.get(f"/v1/studies/{random.choice(ids)}"),
            "Worklist": lambda: service.client.post("/v1/worklist", json={}),
            "Worklist of all": lambda: service.client.post("/v1/worklist", json={"show": "all"}),
            "Worklist of the done": lambda: service.client.post("/v1/worklist", json={"show": "done"}),
            "Search in all": lambda: service.client.post(
                "/v1/worklist", json={"show": "all", "search": f"p{random.randrange(STORED)}"}
            ),
        }
        times = {name: [] for name in calls}
        while not is_finished():
            for name, call in calls.items():
                times[name].append(1000 * call().raise_for_status().elapsed.total_seconds())
    shutil.rmtree(service.data)
    for name, each in times.items():
        median, p99 = np.quantile(each, [0.5, 0.99])
        yield (
            f"{name}, {STORED:,} stored, workers busy",
            f"median {median:.0f} ms, p99 {p99:.0f} ms",
            f"{len(each)} calls",
        )


def memory(folder):
    thin = read_volume(thin_series(folder))

    def sliced(count):
        grid = thin.grid.respaced((*thin.spacing_mm[:2], thin.grid.extent_mm[2] / count))
        return Volume.from_array(resample(Image(thin.hu, thin.grid), grid), grid.spacing_mm, grid.origin_mm)

    def with_nodules(count):
        return add_balls(
            sliced(300), [Ball(place, 7) for place in free_places(thin, segment_lungs(thin), count, apart=16)]
        )

    for make, count, name in (
        (sliced, 300, "300"),
        (sliced, 3000, "3,000"),
        (with_nodules, 10, "300"),
        (with_nodules, 100, "300"),
    ):
        scan = write_series(make(count), folder / "sized", "sized")
        done = subprocess.run([sys.executable, "-c", PEAK, exam(folder, "WARM"), scan], capture_output=True, check=True)
        nodules, taken, gibibytes = json.loads(done.stdout)
        shutil.rmtree(scan)
        yield f"{name} slices, {nodules} nodules", f"{taken:.1f} s, {gibibytes:.2f} GiB", ""
