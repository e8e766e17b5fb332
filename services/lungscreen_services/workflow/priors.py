"""A patient's studies as a chain, kept in order whatever order they arrive in."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.follow_up.identity import choose_prior
from lungscreen.records import Result
from lungscreen_services.platform.database.schema import IdentityDecision, PatientFacts, StudyRow
from lungscreen_services.workflow.studies import enqueue, settled_result

# No patient has more; anonymised batches that share one ID do, and must not slow down as they grow.
MAX_CHAIN = 50


@dataclass(frozen=True)
class PriorChoice:
    row: StudyRow | None
    result: Result | None
    not_compared: list[str]
    awaited: bool  # an earlier CT is known of, and is not here
    stamp: str  # changes whenever a new draft would differ


class Chain:
    """The drafted studies that carry one patient ID."""

    def __init__(self, session: Session, patient_id: str | None) -> None:
        own = select(StudyRow).filter_by(patient_id=patient_id, same_as=None, superseded_by=None)
        own = own.order_by(StudyRow.created_at.desc()).limit(MAX_CHAIN)
        self.rows = list(session.scalars(own.where(StudyRow.drafted_at.is_not(None)))) if patient_id else []
        wanted = own.where(StudyRow.drafted_at.is_(None), StudyRow.reference, StudyRow.status != "refused")
        self._wanted = list(session.scalars(wanted)) if patient_id else []
        self.results = [settled_result(session, row) for row in self.rows]
        decisions = session.scalars(
            select(IdentityDecision).where(IdentityDecision.other_id.in_([row.id for row in self.rows]))
        )
        self.decisions = {(decision.study_id, decision.other_id): decision.same_patient for decision in decisions}
        facts = session.get(PatientFacts, patient_id) if patient_id else None
        self.facts = facts.facts if facts else None

    def _decided(self, study_id: str, rows: list[StudyRow]) -> dict[int, bool]:
        return {
            i: self.decisions[study_id, row.id] for i, row in enumerate(rows) if (study_id, row.id) in self.decisions
        }

    def _fetching(self, result: Result) -> Iterator[tuple[bool, str]]:
        """For each prior that an archive still owes: whether it is known to exist, and what the reader is told."""
        for row in (row for row in self._wanted if row.prior_for == result.study_uid):
            if row.study_uid is None:
                yield False, "An archive has not said whether it holds an earlier CT."
            elif row.status == "failed":
                yield True, f"The CT of {row.exam_date} is in an archive, and could not be fetched or read."
            else:
                yield True, f"The CT of {row.exam_date} is awaited from an archive."

    def prior_of(self, study_id: str, result: Result) -> PriorChoice:
        index, reasons = choose_prior(result, self.results, self._decided(study_id, self.rows))
        row, prior = (None, None) if index is None else (self.rows[index], self.results[index])
        absent = list(self._fetching(result))
        if row and row.lungs_removed:
            absent.append((True, f"The CT of {row.exam_date} was not compared: its images have been removed."))
            row = prior = None
        reasons += dict.fromkeys(reason for _, reason in absent)
        state = row and (row.id, row.settled_revision), sorted(reasons), self.facts
        awaited = any(known for known, _ in absent)
        return PriorChoice(row, prior, reasons, awaited, hashlib.sha256(repr(state).encode()).hexdigest())

    def _follows(self, later: int, earlier: int) -> bool:
        decided = self._decided(self.rows[later].id, [self.rows[earlier]])
        alike = self.results[later].comparison is not None or self.rows[later].prior_id is None
        return alike and choose_prior(self.results[later], [self.results[earlier]], decided)[0] is not None

    def reconcile(self) -> None:
        """Queue a redraft of each unsigned study whose prior or facts have changed."""
        for index, (row, result) in enumerate(zip(self.rows, self.results, strict=True)):
            later = [other for i, other in enumerate(self.rows) if self._follows(i, index)]
            row.followed_by = max(later, key=lambda other: other.signed_at or 0).id if later else None
            if (
                row.status == "draft"
                and not row.lungs_removed
                and row.compared_with != self.prior_of(row.id, result).stamp
            ):
                enqueue(row, "preprocessing")
