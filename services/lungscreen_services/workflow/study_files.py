"""Which files a study has in the store, and reading them back."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from pydantic import TypeAdapter

from lungscreen.anatomy.chest import Chest
from lungscreen.errors import InputError
from lungscreen.imaging.studies import Study
from lungscreen.imaging.volume_files import DATA_ENDING
from lungscreen.nodules.annotations import Annotation, read_annotations
from lungscreen.nodules.imagery import SCAN_FILE, Imagery, Region, load_region, load_views, save_region, save_scan
from lungscreen.nodules.points import SYSTEMS
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Result
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import VersionRow
from lungscreen_services.platform.storage.store import Store, study_key

UPLOAD = "upload"
GIVEN = "given"
REPORTS = "reports"
COORDINATES = "coordinates"  # among the given files: holds `lps` or `ras`
VIEW_PREFIX = "nodule-"
_PLAN = TypeAdapter(Study)


def need_images(version: VersionRow) -> None:
    if version.lungs_removed:
        raise InputError("the retention period has removed this study's images: send the study again to restore them")


class StudyFiles:
    """Files are written before the transaction that records them, under names that no other writer can choose.

    A view is named for its content, so a nodule's number can change while signed reports keep their own.
    """

    def __init__(self, runtime: Runtime, version: VersionRow, imagery_name: str | None = None) -> None:
        self._store = runtime.store
        self._version = version
        self._view_names: dict[NoduleView, str] = {}
        self.upload_key = study_key(version.inbox_id or version.upload_id, UPLOAD)
        self.imagery_key = study_key(version.id, imagery_name or version.imagery_name)

    def upload(self) -> AbstractContextManager[Path]:
        return self._store.reading(self.upload_key)

    def given_files(self) -> Iterator[Path]:
        with self._store.reading(study_key(self._version.upload_id, GIVEN)) as folder:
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
        stored = self._store.read(study_key(self._version.id, self._version.plan_name))
        return _PLAN.validate_json(stored).relocated(upload.joinpath)

    def views(self, result: Result, names: Mapping[str, str] | None = None) -> dict[int, NoduleView]:
        """`names` are a Draft's `views`; without them, those of the study's present result."""
        names = self._version.views if names is None else names
        numbers = [nodule.number for nodule in result.nodules + result.rejected]
        files = {number: names.get(str(number), f"{VIEW_PREFIX}{number}.npz") for number in numbers}
        with self._store.reading(self.imagery_key, set(files.values()).__contains__) as folder:
            views = load_views(folder, result, files.__getitem__)
        self._view_names |= {view: files[number] for number, view in views.items()}
        return views

    def region(self) -> Region:
        need_images(self._version)

        def is_of_the_region(name: str) -> bool:
            return name != SCAN_FILE and not name.startswith(VIEW_PREFIX)

        with self._store.reading(self.imagery_key, is_of_the_region) as folder:
            return load_region(folder)

    def imagery(self, result: Result, names: Mapping[str, str] | None = None) -> Imagery:
        return Imagery(self.region(), self.views(result, names))

    def save_images(self, chest: Chest, region: Region | None) -> None:
        with self._store.writing(self.imagery_key) as folder:
            save_scan(chest.volume, folder)
            if region is not None:
                save_region(region, folder)

    def save_views(self, views: Mapping[int, NoduleView]) -> dict[str, str]:
        """Stores those that were not read from here, and returns all their names, as a Draft holds them."""
        if new := [view for view in views.values() if view not in self._view_names]:
            with self._store.writing(self.imagery_key) as folder:
                for view in new:
                    data = view.to_bytes()
                    self._view_names[view] = f"{VIEW_PREFIX}{hashlib.sha256(data).hexdigest()[:20]}.npz"
                    (folder / self._view_names[view]).write_bytes(data)
        return {str(number): self._view_names[view] for number, view in views.items()}

    def report(self, report_name: str, name: str) -> bytes:
        return self._store.read(study_key(self._version.id, REPORTS, report_name, name))

    def save_report(self, report_name: str, files: Mapping[str, bytes]) -> None:
        for name, data in files.items():
            self._store.write(study_key(self._version.id, REPORTS, report_name, name), data)

    def delete_report(self, report_name: str) -> None:
        self._store.delete(study_key(self._version.id, REPORTS, report_name))


def save_plan(store: Store, study_id: str, name: str, study: Study, upload: Path) -> None:
    store.write(study_key(study_id, name), _PLAN.dump_json(study.relocated(lambda path: path.relative_to(upload))))
