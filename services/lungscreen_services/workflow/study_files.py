"""Which files a study has in the store, and reading them back."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from pydantic import TypeAdapter

from lungscreen.errors import InputError
from lungscreen.imaging.studies import Study
from lungscreen.imaging.volume_files import DATA_ENDING
from lungscreen.nodules.annotations import Annotation, read_annotations
from lungscreen.nodules.imagery import SCAN_FILE, Imagery, load_imagery, load_views
from lungscreen.nodules.points import SYSTEMS
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Result
from lungscreen_services.platform.database.schema import StudyRow
from lungscreen_services.platform.storage.store import Store, study_key

UPLOAD, GIVEN, REPORTS = "upload", "given", "reports"
COORDINATES = "coordinates"  # among the given files: holds `lps` or `ras`
_PLAN = TypeAdapter(Study)


def need_images(row: StudyRow) -> None:
    if row.lungs_removed:
        raise InputError("the retention period has removed this study's images: send the study again to restore them")


class StudyFiles:
    """The plan and the imagery are named for the lease that wrote them, so a worker that lost its own harms none."""

    def __init__(self, store: Store, row: StudyRow) -> None:
        self._store, self._row = store, row
        self.upload_key = study_key(row.inbox_id or row.upload_id, UPLOAD)
        self.imagery_key = study_key(row.id, row.imagery_name)

    def upload(self) -> AbstractContextManager[Path]:
        return self._store.reading(self.upload_key)

    def given_files(self) -> Iterator[Path]:
        with self._store.reading(study_key(self._row.upload_id, GIVEN)) as folder:
            yield from sorted(folder.glob("*"))

    def given(self) -> list[Annotation]:
        given: list[Annotation] = []
        for file in self.given_files():
            stated = file.with_name(COORDINATES)
            if file != stated and not DATA_ENDING.search(file.name):
                given += read_annotations(file, SYSTEMS[stated.read_text().upper()] if stated.exists() else None)
        return given

    def plan(self, upload: Path = Path()) -> Study:
        """What ingest made of the upload. Its paths are stored relative, so the data folder can move."""
        stored = self._store.read(study_key(self._row.id, self._row.plan_name))
        return _PLAN.validate_json(stored).relocated(upload.joinpath)

    def views(self, result: Result) -> dict[int, NoduleView]:
        with self._store.reading(self.imagery_key, lambda name: name.startswith("nodule")) as folder:
            return load_views(folder, result)

    def imagery(self, result: Result) -> Imagery:
        need_images(self._row)
        with self._store.reading(self.imagery_key, lambda name: name != SCAN_FILE) as folder:
            return load_imagery(folder, result)

    def report(self, revision: int, name: str) -> bytes:
        return self._store.read(study_key(self._row.id, REPORTS, revision, name))

    def save_report(self, revision: int, files: Mapping[str, bytes]) -> None:
        for name, data in files.items():
            self._store.write(study_key(self._row.id, REPORTS, revision, name), data)


def save_plan(store: Store, study_id: str, name: str, study: Study, upload: Path) -> None:
    store.write(study_key(study_id, name), _PLAN.dump_json(study.relocated(lambda path: path.relative_to(upload))))
