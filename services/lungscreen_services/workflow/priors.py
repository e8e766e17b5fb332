"""A study's past: all of the patient's earlier exams, in whatever order they came."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from sqlalchemy import select

from lungscreen.follow_up.comparing import PriorExam
from lungscreen.follow_up.history import IMAGES_REMOVED
from lungscreen.follow_up.identity import ExamOnRecord, earlier_exams, is_later, who_is_who
from lungscreen.follow_up.matching import OtherExam
from lungscreen.nodules.imagery import Region
from lungscreen.pipeline.stage_names import Stage
from lungscreen.records import Result
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import (
    JobKind,
    JobRow,
    JobState,
    RetrievalRow,
    RetrievalState,
    VersionRow,
    VersionState,
)
from lungscreen_services.platform.queue.names import FETCH
from lungscreen_services.workflow.patients import STANDING, PatientFile, SettledExam
from lungscreen_services.workflow.study_files import StudyFiles


@dataclass(frozen=True)
class Past:
    prior: SettledExam | None
    others: list[SettledExam]  # the other earlier exams, and the later ones that are signed
    not_compared: list[str]
    awaited: bool  # an earlier CT is known of, and is not here
    stamp: str  # changes whenever a new draft would differ; empty for a first exam


def _owed(file: PatientFile, version: VersionRow) -> list[VersionRow]:
    """The searches for its prior that have brought no draft, and may yet."""
    searches = select(VersionRow).join(RetrievalRow).where(RetrievalRow.prior_for == version.study_uid, *STANDING)
    searches = searches.where(VersionRow.hospital_id == version.hospital_id, VersionRow.drafted_at.is_(None))
    return list(file.session.scalars(searches.where(VersionRow.state != VersionState.REFUSED)))


def _absences(file: PatientFile, version: VersionRow) -> Iterator[tuple[bool, str]]:
    """For each prior that an archive still owes: whether it is known to exist, and what the reader is told."""
    for search in _owed(file, version):
        if search.retrieval and search.retrieval.state == RetrievalState.SEARCHING:
            yield False, "An archive has not said whether it holds an earlier CT."
        elif search.state == VersionState.FAILED:
            yield True, f"The CT of {search.exam_date} is in an archive, and could not be fetched or read."
        else:
            yield True, f"The CT of {search.exam_date} is awaited from an archive."


def _failures(file: PatientFile, version: VersionRow) -> Iterator[tuple[bool, str]]:
    """The same for earlier exams that were sent, and have no draft. They may not be of the chest."""
    for other in file.versions:
        is_open = other.state == VersionState.FAILED and not (other.dismissed or other.reference)
        if is_open and is_later(version.exam_date, other.exam_date) and not file.exam_of(other.exam_id):
            yield False, f"The CT of {other.exam_date} was not compared, because its analysis failed."


def past_of(file: PatientFile, version: VersionRow) -> Past:
    exams = [exam for exam in file.exams if exam.version.exam_id != version.exam_id]
    records = [ExamOnRecord(exam.date, exam.figures.shows_whole_lungs, bool(exam.report)) for exam in exams]
    indices, reasons = earlier_exams(version.exam_date, records)
    earlier = [exams[index] for index in indices]
    doubts = [who_is_who(other.differs_in) for other, first in file.questions if not is_later(first, version.exam_date)]
    absent = [*_absences(file, version), *_failures(file, version)]
    prior = earlier[0] if earlier else None
    if prior and prior.version.lungs_removed:
        absent.append((True, IMAGES_REMOVED.format(date=prior.date)))
        prior = None
    reasons = list(dict.fromkeys([*sorted(doubts), *reasons, *sorted(reason for _, reason in absent)]))
    state = [(exam.version.id, exam.figures.digest, exam.version.lungs_removed) for exam in earlier]
    stamp = hashlib.sha256(repr((state, bool(prior and prior.report), reasons)).encode()).hexdigest()
    others = [exam for exam in earlier if exam is not prior]
    others += [exam for exam in exams if exam.report and is_later(exam.date, version.exam_date)]
    return Past(prior, others, reasons, any(known for known, _ in absent), stamp if earlier or reasons else "")


def jobs_before(file: PatientFile, version: VersionRow) -> list[JobRow]:
    """The jobs that will change this version's past when they end, or show it to be a copy."""
    jobs = [other.job for other in file.versions if other.job and is_later(version.exam_date, other.exam_date)]
    jobs = [job for job in jobs if job.stage not in (FETCH, Stage.INGEST)]
    if not version.drafted_at:
        jobs += [search.job for search in _owed(file, version) if search.job]
        same_exam = select(JobRow).join(VersionRow).where(VersionRow.exam_id == version.exam_id)
        jobs += file.session.scalars(
            same_exam.where(JobRow.kind == JobKind.FINGERPRINT, JobRow.state != JobState.ENDED)
        )
    return [job for job in dict.fromkeys(jobs) if not job.held]


def _without_strangers(result: Result, own_uids: set[str | None]) -> Result:
    """A signed report may have been compared with an exam that has since turned out to be another person's."""
    nodules = [n.changed(history=[then for then in n.history if then.study_uid in own_uids]) for n in result.nodules]
    return result.changed(nodules=nodules)


class PastImages:
    """A past's results, read in the transaction, and its images, which are fetched only when they are needed."""

    def __init__(self, runtime: Runtime, file: PatientFile, past: Past) -> None:
        own_uids = {exam.version.study_uid for exam in file.exams}
        self._runtime = runtime
        self._prior = past.prior and (_without_strangers(past.prior.draft().result, own_uids), past.prior.version)
        self.others = [
            OtherExam(_without_strangers(exam.draft().result, own_uids), partial(self._region, exam.version))
            for exam in past.others
        ]

    def _region(self, version: VersionRow) -> Region | None:
        return None if version.lungs_removed else StudyFiles(self._runtime, version).region()

    def prior(self) -> PriorExam | None:
        if not self._prior:
            return None
        result, version = self._prior
        return PriorExam(result, StudyFiles(self._runtime, version).region())
