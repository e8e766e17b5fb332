"""Studies flow through `lungscreen serve` while one thing after another is broken and mended."""

import contextlib
import itertools
import json
import os
import random
import shutil
import threading
import time
from collections import Counter

import httpx
import psycopg
import redis

from lungscreen import screen
from lungscreen.pipeline.stage_names import STAGES
from tests.support.listeners import Web
from tests.support.peers import SECRET, Postgres, Redis
from tests.support.scans import exam
from tests.support.servers import Service, Triton, wait_for, write_site, zipped

SIZES_MM = (0, 5, 9, 16)
OUTAGE_SECONDS = 3
AHEAD = 6  # studies in flight
RECOVERY_SECONDS = 30


def comparable(result):
    """Without the identifiers, which alone tell two patients with the same chest apart."""
    nodules = [{**nodule, "track_uid": None} for nodule in result["nodules"]]
    return {**result, **dict.fromkeys(("study_uid", "patient", "exam", "technique")), "nodules": nodules}


class Storm:
    def __init__(self, folder, service, servers, seed):
        self.folder, self.service, self.rng = folder, service, random.Random(seed)
        self.postgres, self.redis, self.triton = servers
        self.acknowledged, self.turned_away, self.enough = {}, Counter(), threading.Event()

    def ask(self, query):
        with psycopg.connect(self.service.settings["database_url"]) as connection:
            return connection.execute(query).fetchone()[0]

    def _has_room(self):
        with contextlib.suppress(psycopg.OperationalError):
            return self.ask("SELECT count(*) FROM jobs WHERE state != 'ended'") < AHEAD
        return True

    def send(self, at_least):
        """As a hospital's queue would: each study again and again until it is acknowledged."""
        for number in itertools.count():
            if number >= at_least and self.enough.is_set():
                return
            size = SIZES_MM[number % len(SIZES_MM)]
            body = zipped(scan := exam(self.folder, f"P{number}", mm=size))
            shutil.rmtree(scan)
            while not self._has_room():
                time.sleep(0.2)
            while f"P{number}" not in self.acknowledged:
                try:
                    answer = self.service.client.post("/v1/studies", content=body)
                except httpx.TransportError:
                    answer = None
                if answer is not None and answer.status_code == 202:
                    self.acknowledged[f"P{number}"] = answer.json()["id"], size
                else:
                    self.turned_away[answer and (answer.status_code, "Retry-After" in answer.headers)] += 1
                    time.sleep(0.3)

    def _kill(self, *names):
        for name in names:
            self.service.child(name).kill()

    def _outage(self, server):
        server.stop()
        time.sleep(OUTAGE_SECONDS)
        server.start()

    def kill_workers(self):
        self._kill(*(f"worker {stage}" for stage in {"preprocessing", *self.rng.sample(STAGES, 2)}))

    def kill_the_gateway(self):
        self._kill("gateway", "delivery")

    def restart_redis(self):
        self._outage(self.redis)

    def empty_redis(self):
        redis.Redis.from_url(self.redis.url).flushall()

    def stop_triton(self):
        self._outage(self.triton)

    def stop_postgres(self):
        self._outage(self.postgres)

    def fill_the_disk(self):
        """To the last byte, on a disk of our own; on a shared one, only past the service's reserve."""
        data = self.service.data
        with (data / "ballast").open("wb", buffering=0) as ballast:
            if os.path.ismount(data):
                with contextlib.suppress(OSError):
                    os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(data).free - 2**24)
                ballast.seek(0, os.SEEK_END)
                with contextlib.suppress(OSError):
                    while True:
                        ballast.write(bytes(4096))
            else:
                reserve = self.service.settings["min_free_mb"] * 2**20
                os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(data).free - reserve + 2**26)
        time.sleep(OUTAGE_SECONDS)
        answer = self.service.client.post("/v1/studies", content=b"anything")
        assert answer.status_code == 503 and answer.headers["Retry-After"], answer.text
        (data / "ballast").unlink()

    def seconds_to_recover(self, fault):
        """Until a study that came after the repair is a draft, which takes every part working."""
        fault()
        mended, started = time.time(), time.monotonic()
        wait_for(
            lambda: self.ask(f"SELECT count(drafted_at) FROM versions WHERE created_at > {mended}"),
            fault.__name__,
            pause=0.3,
        )
        return time.monotonic() - started

    def rage(self, studies):
        faults = [self.kill_workers, self.kill_the_gateway, self.restart_redis, self.empty_redis, self.stop_triton]
        faults += [self.stop_postgres, self.fill_the_disk]
        sender, recoveries = threading.Thread(target=self.send, args=[studies], daemon=True), []
        sender.start()
        while not recoveries or len(self.acknowledged) < studies - AHEAD:
            for fault in self.rng.sample(faults, len(faults)):
                time.sleep(self.rng.uniform(0, 1))
                recoveries.append((fault.__name__.replace("_", " "), self.seconds_to_recover(fault)))
        self.enough.set()
        sender.join()
        wait_for(lambda: not self.ask("SELECT count(*) FROM jobs WHERE state != 'ended'"), "the last studies")
        wait_for(lambda: not self.ask("SELECT count(*) FROM deliveries WHERE done_at IS NULL"), "the last events")
        return recoveries


def weather(folder, studies, seed):
    """What came of it. `folder/data` is the service's disk."""
    expected = {mm: comparable(json.loads(screen(exam(folder, "CALM", mm=mm)).model_dump_json())) for mm in SIZES_MM}
    with Web() as web, Postgres() as postgres, Redis(folder / "redis") as broker, Triton(folder) as triton:
        site = write_site(
            folder / "site.toml", destinations={"hook": {"kind": "webhook", "url": web.url, "secret": SECRET}}
        )
        reserve = (
            64 if os.path.ismount(folder / "data") else shutil.disk_usage(folder).free // 2**20 - 4000 - 8 * studies
        )
        settings = {"database_url": postgres.database("chaos"), "redis_url": broker.url, "triton_url": triton.url}
        with Service(folder, site=site, min_free_mb=reserve, **settings) as service:
            storm = Storm(folder, service, (postgres, broker, triton), seed)
            recoveries = storm.rage(studies)
            states = {name: (service.state(study_id), mm) for name, (study_id, mm) in storm.acknowledged.items()}
            drafts = storm.ask("SELECT count(drafted_at) FROM versions")
        events = Counter(study for _, study in {(event["id"], event["study_id"]) for event in web.bodies("/")})
    reported = [(state, mm) for name, (state, mm) in states.items() if state["result"] and state["patient_id"] == name]
    return {
        "studies": len(states),
        "lost": len(states) - sum(state["id"] in events for state, _ in reported),
        "not drafted": Counter(
            f"{state['status']}: {state['reason']}" for state, _ in states.values() if not state["result"]
        ),
        "doubled": drafts - len(reported) + sum(count > 1 for count in events.values()),
        "different": sum(comparable(state["result"]) != expected[mm] for state, mm in reported),
        "unexpected answers": sum(n for answer, n in storm.turned_away.items() if answer not in (None, (503, True))),
        "faults": len(recoveries),
        "slowest recovery, s": {name: round(max(s for n, s in recoveries if n == name), 1) for name, _ in recoveries},
        "disk": "filled to the last byte" if os.path.ismount(folder / "data") else "filled past the reserve only",
    }
