"""Where a study's files lie. Paths are made of our own ids alone."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Store:
    root: Path

    def folder(self, study_id: str) -> Path:
        return self.root / study_id[:2] / study_id

    def upload(self, upload_id: str) -> Path:
        return self.folder(upload_id) / "upload"

    def given_nodules(self, upload_id: str) -> Path:
        return self.folder(upload_id) / "given"

    def plan(self, study_id: str) -> Path:
        return self.folder(study_id) / "plan.json"

    def imagery(self, study_id: str) -> Path:
        return self.folder(study_id) / "imagery"

    def report(self, study_id: str, revision: int) -> Path:
        return self.folder(study_id) / "reports" / str(revision)
