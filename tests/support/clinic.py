"""The whole service in this process, with the imaging replaced: a scan's first pixels say which nodules it has.

Uploads, ingest, comparing, the guideline, the risk and all of the workflow are the real ones. `work` takes the place
of Celery.
"""

import io
import json
import zipfile
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
from sqlalchemy import select, update

from lungscreen import Volume
from lungscreen.follow_up import comparing, history, nodule_numbers
from lungscreen.follow_up.registration import Mapping
from lungscreen.follow_up.tracks import own_track
from lungscreen.imaging.dicom.writing import ct_slices
from lungscreen.imaging.volume import Image
from lungscreen.nodules.imagery import Imagery, Region
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Result
from lungscreen_services.platform.database.study_schema import JobRow, JobState
from lungscreen_services.workers import performing, preprocessing
from lungscreen_services.workflow import report_rendering
from tests.support.needs import ROOT
from tests.support.released import gateway_of, runtime_of
from tests.support.servers import KEY, PASSWORD

PLACES = 3


@cache
def _template():
    stored = Result.model_validate_json((ROOT / "tests/formats/result-1.json").read_bytes())
    return next(nodule for nodule in stored.nodules if nodule.type == "solid").changed(track_uid=None, other_type=None)


def scan(patient, day, *sizes_mm, lungs=0, uid=None, **attributes):
    """A zip. Each size is the nodule at one of three places, or 0 for none; other `lungs` do not register."""
    hu = np.zeros((8, 12, 48), np.int16)
    hu[0, 0, : 1 + len(sizes_mm)] = lungs, *(round(10 * mm) for mm in sizes_mm)
    volume = Volume.from_array(hu, (3.0, 3.0, 2.5), (0.0, 0.0, 0.0))
    attributes = {"PatientID": patient, "StudyDate": day if day[4:] else f"{day}0301", **attributes}
    with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
        for index, dataset in enumerate(ct_slices(volume, uid or patient + day, **attributes)):
            with archive.open(f"{index}.dcm", "w") as file:
                dataset.save_as(data := io.BytesIO(), enforce_file_format=True)
                file.write(data.getvalue())
    return body.getvalue()


def _load_chest(study, backend):
    volume = study.read()
    lungs = SimpleNamespace(unseen=(), sides=Image(np.ones(volume.hu.shape, np.uint8), volume.grid))
    technique = study.series[0].technique.changed(slices=len(volume.hu), spacing_mm=volume.spacing_mm)
    return SimpleNamespace(volume=volume, lungs=lungs, series=study.series[0], technique=technique)


def _preprocess(study, backend, given, min_score, chest, detector):
    nodules = []
    for place, tenths in enumerate(chest.volume.hu[0, 0, 1 : 1 + PLACES].tolist()):
        if mm := tenths / 10:
            sizes = {"long_mm": mm, "short_mm": mm, "mean_mm": mm, "core_mm": mm, "volume_mm3": round(0.52 * mm**3)}
            nodule = _template().changed(number=len(nodules) + 1, center_mm=(20 + 45 * place, 15, 10), **sizes)
            nodules.append(own_track(nodule, study.uid))
    result = Result(
        study_uid=study.uid, patient=study.patient, exam=study.exam, technique=chest.technique, nodules=nodules
    )
    views = {nodule.number: NoduleView(chest.volume, chest.lungs.sides) for nodule in nodules}
    return result, Imagery(Region.of(chest), views)


def _register(here, there):
    corners = np.argwhere(np.ones((2, 2, 2))) * 100.0
    is_alike = here.volume.hu[0, 0, 0] == there.volume.hu[0, 0, 0]
    return Mapping.through(np.stack([corners, corners], axis=1)) if is_alike else None


def _render(result, *_, **__):
    return {"result.json": result.model_dump_json().encode(), "report.pdf": b"%PDF", "report.txt": b"text"}


def without_imaging(patch):
    patch.setattr(preprocessing, "load_chest", _load_chest)
    patch.setattr(preprocessing, "preprocess", _preprocess)
    patch.setattr(comparing, "look_again", lambda *_: None)
    patch.setattr(comparing, "with_growth_checked", lambda nodule, *_: nodule)
    for module in (comparing, history, nodule_numbers):
        patch.setattr(module, "register", _register)
    patch.setattr(report_rendering, "render", _render)


def answer(response):
    assert response.is_success, response.text
    return response.json()


class Clinic:
    def __init__(self, data, **settings):
        self.runtime = runtime_of(data, api_key=KEY, min_free_mb=0, **settings)
        self.client = gateway_of(self.runtime, KEY)
        roles = ["reader", "coordinator", "administrator"]
        answer(
            self.client.post(
                "/v1/users", json={"username": "r", "name": "Test reader", "password": PASSWORD, "roles": roles}
            )
        )
        token = answer(self.client.post("/v1/session", json={"username": "r", "password": PASSWORD}))["token"]
        self.client.headers["Authorization"] = f"Bearer {token}"
        self.client.__enter__()  # one event loop for all requests

    def close(self):
        self.client.__exit__(None, None, None)
        self.runtime.database.engine.dispose()

    def call(self, method, path, body=None):
        return answer(self.client.request(method, f"/v1/{path}", json=body))

    get = property(lambda self: partial(self.call, "GET"))
    post = property(lambda self: partial(self.call, "POST"))

    def due(self):
        waiting = select(JobRow).filter_by(state=JobState.WAITING, held=False, available_at=0)
        with self.runtime.database.read() as session:
            return session.scalars(waiting.order_by(JobRow.priority, JobRow.id)).all()

    def work(self, tasks=10_000):
        """Ingest first, as its worker is always ahead."""
        while tasks and (jobs := self.due()):
            job = min(jobs, key=lambda job: job.stage != "ingest")
            performing.perform(self.runtime, job.stage, job.id)
            tasks -= 1

    def end_waits(self):
        with self.runtime.database.write() as session:
            session.execute(update(JobRow).values(available_at=0))

    def upload(self, body, label=None, **query):
        headers = {"X-Label": label} if label else {}
        return answer(self.client.post("/v1/studies", content=body, params=query, headers=headers))["id"]

    def send(self, *arguments, **attributes):
        """The id of its draft."""
        study_id = self.upload(scan(*arguments, **attributes))
        self.work()
        assert (state := self.state(study_id))["result"], state["reason"]
        return study_id

    def state(self, study_id):
        return self.get(f"studies/{study_id}")

    def act(self, study_id, action, **body):
        """As a reader who looks first. Returns the study once all that follows has been done."""
        self.post(f"studies/{study_id}/{action}", {"revision": self.state(study_id)["revision"], **body})
        self.work()
        return self.state(study_id)

    def edit(self, study_id, action, **fields):
        return self.act(study_id, "edits", edit={"action": action, **fields})

    def signed(self, *arguments, **attributes):
        return self.act(self.send(*arguments, **attributes), "sign")["id"]

    def ref(self, study_id):
        return self.state(study_id)["patient_ref"]

    def patient(self, study_id):
        return self.get(f"patients/{self.ref(study_id)}")

    def facts(self, study_id):
        self.work()
        return self.state(study_id)["result"]["patient"]

    def lists(self, patient_id):
        """The study on each recall list that has one of this patient ID."""
        lists = self.post("recalls", {"search": patient_id})
        return sorted((name, recall["id"]) for name, members in lists.items() for recall in members["recalls"])

    def stored(self, study_id, number):
        return json.dumps(self.get(f"studies/{study_id}/signed/{number}")["result"])
