"""One version of a report, with all that a hospital's formats need beside the result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal

from lungscreen.identifiers import derived_uid
from lungscreen.imaging.dicom.stacking import Stack
from lungscreen.imaging.studies import Study
from lungscreen.nodules.painting import painted_views
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Result
from lungscreen.reporting.content import report_content
from lungscreen.reporting.report import Report
from lungscreen.reporting.sender import Sender


def version_uid(result: Result, part: str) -> str:
    """The same whenever one version is rendered, and another for each version."""
    if result.signature:
        version = f"{result.signature.at.timestamp():.0f} {result.amendment.number if result.amendment else 0}"
    else:
        version = result.model_dump_json(exclude_defaults=True)
    return derived_uid(f"{result.study_uid} {version} {part}".encode())


@dataclass(frozen=True)
class IssuedReport:
    result: Result
    study: Study  # as the images have it: an archive files by their patient, not by facts added later
    views: Mapping[int, NoduleView]  # as stored, without the reader's strokes
    files: Mapping[str, bytes]  # report.pdf and report.txt
    sender: Sender = field(default_factory=Sender)
    previous: Result | None = None  # the version that this one replaces
    drafted_at: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def at(self) -> datetime:
        return (self.result.signature.at if self.result.signature else self.drafted_at).replace(microsecond=0)

    @property
    def stage(self) -> Literal["preliminary", "final", "amended"]:
        if not self.result.signature:
            return "preliminary"
        return "amended" if self.result.amendment else "final"

    @cached_property
    def report(self) -> Report:
        return report_content(self.result)

    @cached_property
    def painted_views(self) -> Mapping[int, NoduleView]:
        return painted_views(self.result, self.views)

    @cached_property
    def stack(self) -> Stack | None:
        """None for a NIfTI."""
        series_uid = self.result.technique.series_uid
        return next((series.stack for series in self.study.series if series.technique.series_uid == series_uid), None)

    def uid(self, part: str) -> str:
        return version_uid(self.result, part)

    def lasting_uid(self, part: str) -> str:
        """The same for every version, for records that are updated in place."""
        return derived_uid(f"{self.result.study_uid} {self.study.patient.id} {part}".encode())
