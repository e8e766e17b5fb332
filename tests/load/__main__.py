"""`make load`: python -m tests.load [STUDIES]. Offers five times what the service can do, and writes to load/."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lungscreen_services.cli.terminal import print_table
from tests.support.needs import ROOT
from tests.support.scans import copies, exam
from tests.support.servers import KEY, Service, wait_for

OVERLOAD, QUEUE, TRIAL = 5, 50, 20
PLACEHOLDER = "LOADTEST"
FLAT = 1.1
OUT = ROOT / "load"


def capacity(service, scan):
    """Studies a second, once warm."""
    copy = copies(scan, PLACEHOLDER)
    for numbers in (range(4), range(4, TRIAL)):
        started = time.monotonic()
        for study_id in [service.client.post("/v1/studies", content=copy(n)).json()["id"] for n in numbers]:
            service.finished(study_id)
    return len(numbers) / (time.monotonic() - started)


def sample(service):
    state = service.client.get("/v1/operations").json()
    drafts = sum(hour.get(status, 0) for hour in state["arrivals_by_hour"] for status in ("draft", "signed"))
    mebibytes = sum(child.memory_full_info().pss for child in service.children()) / 2**20
    return time.monotonic(), drafts, sum(stage["studies"] for stage in state["stages"].values()), mebibytes


def plot(samples):
    figure = Figure((8, 7), layout="constrained")
    for axes, values, label in zip(
        figure.subplots(3), samples.T[1:], ("Drafted", "Waiting", "Memory, MiB"), strict=True
    ):
        axes.plot(samples[:, 0] - samples[0, 0], values)
        axes.set(ylabel=label, xlabel="Seconds", ylim=0)
    figure.savefig(OUT / "service.png")


def play(folder, studies):
    service, scan = Service(folder, max_queue=QUEUE), exam(folder, PLACEHOLDER)
    service.arguments += ["--workers", "2"]
    with service:
        per_second = capacity(service, scan)
        plan = {"scan": str(scan), "placeholder": PLACEHOLDER, "first": TRIAL, "ids": str(folder / "ids"), "key": KEY}
        plan |= {
            "studies": studies,
            "per_second": OVERLOAD * per_second,
            "longest_seconds": 60 + 4 * studies / per_second,
        }
        plan["reader"] = service.log_in("reader", "reader").headers["Authorization"]
        options = [
            "--headless",
            "--users=8",
            "--spawn-rate=8",
            "--stop-timeout=60",
            "--only-summary",
            "--loglevel=ERROR",
        ]
        options += [f"--host={service.url}", f"--html={OUT / 'requests.html'}", f"--csv={OUT / 'requests'}"]
        command = [sys.executable, "-m", "locust", "-f", Path(__file__).with_name("locustfile.py"), *options]
        samples, environment = [], os.environ | {"LOAD_PLAN": json.dumps(plan)}
        with subprocess.Popen(command, cwd=ROOT, env=environment, stderr=subprocess.DEVNULL) as locust:
            while locust.poll() is None:
                samples.append(sample(service))
                time.sleep(3)
        wait_for(lambda: not sample(service)[2], "the queue to empty", pause=1)
        ids = json.loads((folder / "ids").read_text())
        return per_second, np.array(samples), len(ids), sum(service.state(each)["category"] != "4A" for each in ids)


OUT.mkdir(exist_ok=True)
with tempfile.TemporaryDirectory() as temporary:
    per_second, samples, taken, lost = play(Path(temporary), int([*sys.argv, 2000][1]))
plot(samples)
with (OUT / "requests_stats.csv").open() as table:
    requests = list(csv.DictReader(table))
columns = ("Name", "Request Count", "Failure Count", "50%", "95%", "99%")
print_table(
    ("Request", "Count", "Errors", "Median, ms", "p95", "p99"), [[row[name] for name in columns] for row in requests]
)
duration, drafted = samples[-1, :2] - samples[0, :2]
offered = sum(int(row["Request Count"]) for row in requests if "upload" in row["Name"]) / duration
early, late = (np.median(part) for part in np.array_split(samples[:, 3], 4)[1::2])
print(f"Capacity {3600 * per_second:,.0f} small studies an hour; offered {offered / per_second:.1f} times that.")
print(f"Under that load: {3600 * drafted / duration:,.0f} an hour. {taken:,} acknowledged, {lost} lost or wrong.")
print(f"Memory: {early:,.0f} MiB in the second quarter, {late:,.0f} MiB in the last. Plots are in {OUT.name}/.")
sys.exit(bool(lost or int(requests[-1]["Failure Count"]) or late > FLAT * early))
