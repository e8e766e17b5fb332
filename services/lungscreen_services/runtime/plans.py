"""What ingest hands to preprocessing. Paths are stored relative to the upload, so the data folder can move."""

from pydantic import TypeAdapter

from lungscreen.files import write_file
from lungscreen.imaging.studies import Study
from lungscreen_services.runtime.store import Store

_PLAN = TypeAdapter(Study)


def save_plan(store: Store, study_id: str, upload_id: str, study: Study) -> None:
    relative = study.relocated(lambda path: path.relative_to(store.upload(upload_id)))
    write_file(store.plan(study_id), _PLAN.dump_json(relative), durable=True)


def load_plan(store: Store, study_id: str, upload_id: str) -> Study:
    return _PLAN.validate_json(store.plan(study_id).read_bytes()).relocated(store.upload(upload_id).joinpath)
