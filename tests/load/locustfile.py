"""Who uses the service at once. `python -m tests.load` starts this, and says how hard to push."""

import itertools
import json
import os
import random
import time
from pathlib import Path

import gevent
from locust import FastHttpUser, between, constant_throughput, events, task

from tests.support.scans import copies

PLAN = json.loads(os.environ["LOAD_PLAN"])
BURST = 5
copy, numbers = copies(Path(PLAN["scan"]), PLAN["placeholder"]), itertools.count(PLAN["first"])
acknowledged, deadline = [], time.monotonic() + PLAN["longest_seconds"]


def is_over():
    return len(acknowledged) >= PLAN["studies"] or time.monotonic() > deadline


@events.test_start.add_listener
def watch(environment, **_):
    """From a greenlet of its own, since quitting waits for every user."""

    def quit_when_over():
        while not is_over():
            gevent.sleep(0.2)
        environment.runner.quit()

    gevent.spawn(quit_when_over)


@events.quitting.add_listener
def keep_ids(**_):
    Path(PLAN["ids"]).write_text(json.dumps(acknowledged))


class Sender(FastHttpUser):
    abstract, default_headers = True, {"Authorization": f"Bearer {PLAN['key']}"}

    def send(self, name, query=""):
        with self.client.post(
            f"/v1/studies{query}", data=copy(next(numbers)), name=name, catch_response=True
        ) as answer:
            if answer.status_code == 202:
                acknowledged.append(answer.json()["id"])
            elif answer.status_code == 429 and answer.headers.get("Retry-After"):
                answer.request_meta["name"] = f"{name}, told to wait"
                answer.success()


class OvernightBatch(Sender):
    fixed_count, wait_time = 2, constant_throughput(0.4 * PLAN["per_second"])

    def on_start(self):
        self.batch = self.client.post("/v1/batches", json={"name": "load"}).json()["id"]

    @task
    def next_study(self):
        self.send("batch upload", f"?batch={self.batch}")


class ApiClient(Sender):
    fixed_count, wait_time = 2, constant_throughput(0.1 * PLAN["per_second"] / BURST)

    @task
    def burst(self):
        for _ in range(BURST):
            self.send("API upload")
        if acknowledged:
            self.client.get(f"/v1/studies/{acknowledged[-1]}", name="status")


class Reader(FastHttpUser):
    fixed_count, wait_time, default_headers = 4, between(2, 6), {"Authorization": PLAN["reader"]}

    @task
    def read_and_sign(self):
        drafts = [s for s in self.client.post("/v1/worklist", json={}).json()["studies"] if s["status"] == "draft"]
        if not drafts:
            return
        route = f"/v1/studies/{random.choice(drafts)['id']}"
        revision = self.client.get(route, name="study").json()["revision"]
        self.client.get(f"{route}/scene", name="scene")
        self.client.get(f"{route}/voxels?start=20&count=32&whole=true", name="voxels")
        with self.client.post(f"{route}/sign", json={"revision": revision}, name="sign", catch_response=True) as answer:
            if answer.status_code == 409:  # another reader was quicker
                answer.success()
