"""A patient's file: everything that the rules read of one person, loaded once in a transaction."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session, selectinload

from lungscreen.follow_up.identity import disagreements, is_later
from lungscreen.records import Patient
from lungscreen_services.platform.database.patient_schema import (
    DecisionKind,
    DecisionRow,
    ExamRow,
    FactRow,
    OutcomeRow,
    PatientRow,
)
from lungscreen_services.platform.database.study_schema import ReportRow, VersionRow
from lungscreen_services.workflow.drafts import Draft, draft_of, signed_draft
from lungscreen_services.workflow.errors import NotFoundError

# No patient has more. Anonymised batches that share one ID do, and must not slow down as they grow.
MAX_VERSIONS = 100
MAX_NAMESAKES = 10
STANDING = (VersionRow.same_as.is_(None), VersionRow.superseded_by.is_(None))
KEEP_APART = (DecisionKind.DISTINCT, DecisionKind.SPLIT)


@dataclass(frozen=True)
class SettledExam:
    """What other exams see of one: its last signed report, or failing that, its best draft."""

    version: VersionRow
    report: ReportRow | None

    @property
    def date(self) -> date | None:
        return self.version.exam_date

    @property
    def figures(self) -> ReportRow | VersionRow:
        return self.report or self.version

    def draft(self) -> Draft:
        return signed_draft(self.report) if self.report else draft_of(self.version)


@dataclass(frozen=True)
class NamesakeRecord:
    """Another patient under one of this patient's hospital IDs."""

    patient: PatientRow
    differs_in: list[str]
    is_decided: bool


def identity_of(patient: PatientRow) -> Patient:
    return Patient.model_validate_json(patient.corrected)


def with_hospital_id(session: Session, hospital_id: str | None) -> list[PatientRow]:
    same_id = select(PatientRow).filter_by(hospital_id=hospital_id).order_by(PatientRow.created_at.desc())
    return list(session.scalars(same_id.limit(MAX_NAMESAKES))) if hospital_id else []


def find_patient(session: Session, patient_ref: str) -> "PatientFile":
    """The id of a patient who was merged into another leads there."""
    if (patient := session.get(PatientRow, patient_ref)) is None:
        raise NotFoundError("there is no such patient")
    return PatientFile(session, patient.root_id)


def file_of(session: Session, version: VersionRow) -> "PatientFile":
    assert version.exam is not None
    return PatientFile(session, version.exam.patient.root_id)


class PatientFile:
    """Each part is read when it is first needed, so make a new file after a change."""

    def __init__(self, session: Session, root_id: str) -> None:
        self.session = session
        self.id = root_id

    @cached_property
    def members(self) -> dict[str, PatientRow]:
        """The identities that were merged into this one, and itself."""
        return {row.id: row for row in self.session.scalars(select(PatientRow).filter_by(root_id=self.id))}

    @property
    def hospital_ids(self) -> list[str]:
        return sorted({member.hospital_id for member in self.members.values() if member.hospital_id})

    @cached_property
    def versions(self) -> list[VersionRow]:
        """Those that stand, in the order of their arrival."""
        own = select(VersionRow).join(ExamRow).where(ExamRow.patient_id.in_(self.members), *STANDING)
        latest = own.order_by(VersionRow.arrival.desc()).limit(MAX_VERSIONS)
        return list(self.session.scalars(latest.options(selectinload(VersionRow.jobs))))[::-1]

    @cached_property
    def signed(self) -> list[SettledExam]:
        """Every signed exam, however many there are, since none may drop out of the recalls."""
        own = select(VersionRow, ReportRow).join(ReportRow, ReportRow.study_id == VersionRow.id).join(VersionRow.exam)
        rows = self.session.execute(own.where(ExamRow.patient_id.in_(self.members), ReportRow.stands))
        return [SettledExam(version, report) for version, report in rows]

    @cached_property
    def exams(self) -> list[SettledExam]:
        """Those that have been drafted, by date."""
        drafts = defaultdict(list)
        for version in (version for version in self.versions if version.drafted_at):
            drafts[version.exam_id].append(version)
        signed = {exam.version.exam_id: exam for exam in self.signed}
        exams = [
            signed.get(exam_id) or SettledExam(max(versions, key=lambda v: (v.shows_whole_lungs, v.arrival)), None)
            for exam_id, versions in drafts.items()
        ]
        return sorted(exams, key=lambda exam: (exam.date or date.min, str(exam.version.study_uid)))

    @cached_property
    def facts(self) -> list[FactRow]:
        """Oldest first, with the imports for this hospital ID that fit no patient."""
        unclaimed = FactRow.patient_id.is_(None) & FactRow.hospital_id.in_(self.hospital_ids)
        own = select(FactRow).where(or_(FactRow.patient_id.in_(self.members), unclaimed))
        return list(self.session.scalars(own.order_by(FactRow.id)))

    @cached_property
    def outcomes(self) -> list[OutcomeRow]:
        own = select(OutcomeRow).where(OutcomeRow.patient_id.in_(self.members))
        return list(self.session.scalars(own.order_by(OutcomeRow.day, OutcomeRow.kind, OutcomeRow.id)))

    def exam_of(self, exam_id: str | None) -> SettledExam | None:
        return next((exam for exam in (*self.exams, *self.signed) if exam.version.exam_id == exam_id), None)

    def unlike(self, unlike_id: str | None) -> SettledExam | None:
        """The patient's exam of which this study is a version, even one that has been replaced since."""
        version = self.session.get(VersionRow, unlike_id) if unlike_id else None
        return self.exam_of(version.exam_id) if version else None

    def day_of(self, outcome: OutcomeRow) -> date:
        """That of the exam which it answers, or else its own."""
        exam = self.exam_of(outcome.exam_id)
        return (exam and exam.date) or outcome.day

    def exam_before(self, outcome: OutcomeRow) -> str | None:
        """The id of the exam that it was entered on, or else of the last signed one before it."""
        earlier = [exam for exam in self.exams if exam.report and not is_later(exam.date, outcome.day)]
        return outcome.exam_id or (earlier[-1].version.exam_id if earlier else None)

    @cached_property
    def decisions(self) -> list[DecisionRow]:
        either = or_(DecisionRow.patient_id.in_(self.members), DecisionRow.other_id.in_(self.members))
        return list(self.session.scalars(select(DecisionRow).where(either).order_by(DecisionRow.id)))

    def decisions_with(self, other_root_id: str) -> list[DecisionRow]:
        def roots(decision: DecisionRow) -> set[str]:
            return {self.session.get_one(PatientRow, each).root_id for each in (decision.patient_id, decision.other_id)}

        return [decision for decision in self.decisions if roots(decision) == {self.id, other_root_id}]

    @cached_property
    def namesakes(self) -> list[NamesakeRecord]:
        found: dict[str, NamesakeRecord] = {}
        for member in sorted(self.members.values(), key=lambda member: member.id):
            for other in with_hospital_id(self.session, member.hospital_id):
                if other.root_id not in (self.id, *found):
                    decided = any(d.kind in KEEP_APART and not d.undone_by for d in self.decisions_with(other.root_id))
                    differing = disagreements(identity_of(member), identity_of(other))
                    found[other.root_id] = NamesakeRecord(other, differing, decided)
        return list(found.values())

    @cached_property
    def questions(self) -> list[tuple[NamesakeRecord, date | None]]:
        """The namesakes whom nobody has told apart, and who have a drafted exam; with the date of their first."""
        questions = []
        for namesake in (namesake for namesake in self.namesakes if not namesake.is_decided):
            drafted = select(func.count(), func.min(VersionRow.exam_date)).join(ExamRow).join(PatientRow)
            drafted = drafted.where(PatientRow.root_id == namesake.patient.root_id, VersionRow.drafted_at.is_not(None))
            count, first = self.session.execute(drafted.where(*STANDING)).one()
            if count:
                questions.append((namesake, first))
        return questions
