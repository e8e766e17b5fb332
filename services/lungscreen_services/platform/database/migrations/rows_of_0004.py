"""Revision 0004's copying of the old rows. It reads results as plain JSON, so that later records cannot change it.

Recalls are left to the gateway, which works them out for any signed patient who has none.
"""

import bisect
import hashlib
import itertools
import json
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa
from dateutil.relativedelta import relativedelta

from lungscreen.follow_up.names import names_differ
from lungscreen_services.platform.database.search_terms import search_terms

Json = dict[str, Any]
OldRow = sa.Row[*tuple[Any, ...]]
IDENTITY = ("id", "issuer", "name", "birth_date", "sex")
URGENCY = {"0": "incomplete", "3": "surveillance", "4A": "suspicious", "4B": "workup", "4X": "workup"}
IN_PROGRESS_RANK = 20
DONE_RANK = 30
MAX_NAMESAKES = 100  # an anonymised batch may have thousands of names under one ID
KEPT = """id created_at lung_rads_version priority reference upload_id inbox_id request_id batch_id item label
    study_uid accession_number exam_date fingerprint same_as superseded_by plan_name imagery_name upload_removed
    lungs_removed prior_id revision drafted_at signed_at model_category category summary alerts result model_result"""
LARGE = ("result", "model_result", "working")
UNKNOWN_PAST = "unknown"  # a draft that was compared is drafted again when its patient next changes
UPGRADE = "upgrade"


@dataclass
class _Person:
    as_sent: Json
    corrected: Json
    exams: set[str] = field(default_factory=set)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    root_id: str = ""


def _identity(result: str) -> Json:
    return {name: value for name, value in json.loads(result)["patient"].items() if name in IDENTITY and value}


def _agree(one: Json, other: Json) -> bool:
    return all(len({one.get(name), other.get(name)} - {None}) < 2 for name in ("issuer", "birth_date", "sex"))


def _named_alike(people: Iterable[_Person], facts: Json) -> list[_Person]:
    return [person for person in people if not names_differ(person.corrected.get("name"), facts.get("name"))]


def _urgency(category: str) -> str:
    return URGENCY.get(category.removesuffix("S"), "routine")


def _about(result: Json, prior_id: str | None) -> Json:
    category = result["lung_rads"]["category"]
    return {
        "category": category,
        "badge": category,
        "urgency": _urgency(category),
        "digest": hashlib.sha256(json.dumps(result["nodules"]).encode()).hexdigest(),
        "shows_whole_lungs": not result.get("unseen_lung"),
        "unlike_id": None if result.get("comparison") else prior_id,
    }


def _past(result: Json) -> str:
    return UNKNOWN_PAST if result.get("comparison") or result.get("not_compared") else ""


class _Copy:
    def __init__(self, connection: sa.Connection, tables: Mapping[str, sa.Table]) -> None:
        self._connection = connection
        self._tables = tables
        self._old = sa.MetaData()
        self._old.reflect(connection)
        studies = self._old.tables["studies"]
        light = sa.select(*(column for column in studies.c if column.name not in LARGE))
        self._studies = {row.id: row for row in connection.execute(light.order_by(studies.c.created_at, studies.c.id))}
        self._events = defaultdict(list)
        for event in self._all("old_events", "id"):
            self._events[event.study_id].append(event)
        self._exam_of: dict[str, str] = {}  # by study
        self._person_of: dict[str, _Person] = {}  # by exam
        self._people: dict[str | None, list[_Person]] = defaultdict(list)  # by hospital ID
        self._fact_times: list[tuple[float, int]] = []

    def _all(self, table: str, *order: str) -> list[OldRow]:
        return list(self._connection.execute(sa.select(self._old.tables[table]).order_by(*order)))

    def _add(self, table: str, **values: object) -> Any:
        return self._connection.execute(self._tables[table].insert(), values).inserted_primary_key

    def _results(self, study_id: str) -> OldRow:
        studies = self._old.tables["studies"]
        query = sa.select(studies.c.result, studies.c.model_result).where(studies.c.id == study_id)
        return self._connection.execute(query).one()

    def _sort_exams(self, decisions: Iterable[OldRow]) -> None:
        """Exams under one ID are one person's where nothing differs, not even the name, and nobody objected."""
        exams: dict[object, str] = {}
        for row in (row for row in self._studies.values() if row.drafted_at):
            self._exam_of[row.id] = exams.setdefault((row.study_uid, row.patient_id), uuid.uuid4().hex)
        apart = defaultdict(set)
        for decision in (decision for decision in decisions if not decision.same_patient):
            apart[self._exam_of.get(decision.study_id)].add(self._exam_of.get(decision.other_id))
        latest = {exam_id: study_id for study_id, exam_id in self._exam_of.items()}
        for exam_id, study_id in latest.items():
            hospital_id = self._studies[study_id].patient_id
            results = self._results(study_id)
            corrected = _identity(results.result)
            people = self._people[hospital_id]
            fitting = (
                each
                for each in people[-MAX_NAMESAKES:]
                if _agree(each.corrected, corrected) and not each.exams & apart[exam_id]
            )
            person = next(iter(_named_alike(fitting, corrected)), None) if hospital_id else None
            if person is None:
                people.append(person := _Person({}, {}))
                person.root_id = person.id
            person.as_sent |= _identity(results.model_result or results.result)
            person.corrected |= corrected
            person.exams.add(exam_id)
            self._person_of[exam_id] = person

    def _decide(self, decisions: Iterable[OldRow]) -> list[Json]:
        rows = []
        seen = set()
        for decision in sorted(decisions, key=lambda decision: not decision.same_patient):
            if not {decision.study_id, decision.other_id} <= self._exam_of.keys():
                continue
            one, other = (self._person_of[self._exam_of[study]] for study in (decision.other_id, decision.study_id))
            pair = frozenset((one.root_id, other.root_id))
            if len(pair) == 1 or pair in seen:
                continue
            seen.add(pair)
            events = [event for event in self._events[decision.study_id] if event.kind == "identity"]
            events += [event for event in self._events[decision.other_id] if event.kind == "identity"]
            row = {"kind": "merge" if decision.same_patient else "distinct", "patient_id": one.root_id}
            row |= {"other_id": other.root_id, "actor": events[0].actor if events else UPGRADE}
            rows.append(row | {"at": events[0].at if events else self._studies[decision.study_id].created_at})
            for person in self._people[self._studies[decision.study_id].patient_id] if decision.same_patient else ():
                person.root_id = one.root_id if person.root_id in pair else person.root_id
        return rows

    def patients(self) -> None:
        decisions = self._all("identity_decisions", "study_id", "other_id")
        self._sort_exams(decisions)
        decided = self._decide(decisions)
        versions = defaultdict(list)
        for study_id, exam_id in self._exam_of.items():
            versions[exam_id].append(self._studies[study_id])
        for hospital_id, people in self._people.items():
            for person in people:
                first = min((versions[exam][0] for exam in person.exams), key=lambda row: row.created_at)
                self._add(
                    "patients",
                    id=person.id,
                    root_id=person.root_id,
                    hospital_id=hospital_id,
                    lock_name=f"patient {hospital_id}" if hospital_id else f"exam {first.study_uid}",
                    created_at=first.created_at,
                    as_sent=json.dumps(person.as_sent),
                    corrected=json.dumps(person.corrected),
                    is_split_off=False,
                )
        for row in decided:
            self._add("decisions", **row)
        for exam_id, rows in versions.items():
            self._exam(exam_id, max(rows, key=lambda row: (bool(row.signed_at), not row.superseded_by)))

    def _exam(self, exam_id: str, row: OldRow) -> None:
        patient_id = self._person_of[exam_id].id
        acknowledged = {"acknowledged_by": row.acknowledged_by, "acknowledged_at": row.acknowledged_at}
        self._add(
            "exams", id=exam_id, patient_id=patient_id, study_uid=row.study_uid, lungs_confirmed=False, **acknowledged
        )
        if row.outcome:
            events = [event for event in self._events[row.id] if event.kind == "outcome"]
            entered = {"actor": events[-1].actor, "at": events[-1].at} if events else {"actor": UPGRADE}
            outcome = {"kind": row.outcome, "day": row.outcome_date, "follow_up": "{}"}
            self._add("outcomes", patient_id=patient_id, exam_id=exam_id, **outcome, **entered)

    def facts(self) -> None:
        """Imports only ever filled in what was unknown, so they count as older than any entry on a draft."""
        for row in self._all("patient_facts", "patient_id"):
            facts = {name: value for name, value in json.loads(row.facts).items() if value is not None}
            fitting = [person for person in self._people[row.patient_id] if _agree(person.corrected, facts)]
            entry = {"hospital_id": row.patient_id, "source": "import", "facts": json.dumps(facts), "actor": UPGRADE}
            owners: list[str | None] = [person.id for person in _named_alike(fitting, facts) or fitting]
            for patient_id in owners or [None]:
                self._fact_times.append((0.0, self._add("facts", patient_id=patient_id, **entry)[0]))
        for event in sorted(itertools.chain.from_iterable(self._events.values()), key=lambda event: event.id):
            edit = json.loads(event.detail)
            if event.kind == "edit" and edit.pop("action") == "history":
                exam_id = self._exam_of[event.study_id]
                owner = {"patient_id": self._person_of[exam_id].id, "exam_id": exam_id, "source": "form"}
                entered = {"stated_on": self._studies[event.study_id].exam_date, "actor": event.actor, "at": event.at}
                self._fact_times.append((event.at, self._add("facts", facts=json.dumps(edit), **owner, **entered)[0]))

    def _edits(self, study_id: str, until_signature: int | None = None) -> list[str]:
        actions = []
        signatures = itertools.count()
        for event in self._events[study_id]:
            if event.kind == "sign" and next(signatures) == until_signature:
                break
            if event.kind == "edit":
                actions.append(json.loads(event.detail)["action"])
        return actions

    def _job(self, row: OldRow, **fields: object) -> int:
        job = {"kind": "draft", "state": "ended", "stage": "report", "priority": row.priority, "held": False}
        job |= {"created_at": row.created_at, "available_at": 0.0, "attempts": 0}
        return self._add("jobs", study_id=row.id, awaits_prior=False, has_waited=False, **job | fields)[0]

    def _stage(self, row: OldRow) -> str | None:
        """A draft is made again if it was compared with an exam that may be another person's."""
        if row.stage or row.status != "draft" or row.superseded_by or row.lungs_removed or row.reference:
            return row.stage
        exams = (self._exam_of[study_id] for study_id in (row.id, row.prior_id) if study_id in self._exam_of)
        return "preprocessing" if len({self._person_of[exam].root_id for exam in exams}) > 1 else None

    def _jobs(self, row: OldRow) -> int:
        """Returns the first one's id. A study that was between two stages starts its analysis again."""
        if self._stage(row) is None:
            first = self._job(row)
        else:
            stage = row.stage if row.stage in ("fetch", "ingest") else "preprocessing"
            waiting = {"held": row.held, "available_at": 0.0 if row.lease else row.available_at, "reason": row.reason}
            first = self._job(row, state="waiting", stage=stage, **waiting)
        if row.drafted_at and not (row.fingerprint or row.upload_removed):
            self._job(row, kind="fingerprint", state="waiting", stage="preprocessing", priority=2)
        return first

    def _version(self, row: OldRow) -> Json:
        results = self._results(row.id)
        old = {**row._mapping, **results._mapping}
        state = "processing" if row.stage else "cancelled" if row.reason == "cancelled with its batch" else row.status
        version = {name: old[name] for name in KEPT.split()}
        version |= {"arrival": 0, "exam_id": self._exam_of.get(row.id), "hospital_id": row.patient_id, "state": state}
        version |= {"reason": None if row.stage else row.reason, "rank": row.urgency, "guideline": "lung-rads"}
        version |= {
            "dismissed": any(event.kind == "dismiss" for event in self._events[row.id]) and row.urgency == DONE_RANK
        }
        if self._stage(row) != row.stage:
            version |= {"state": "processing", "rank": IN_PROGRESS_RANK}
        version |= {"views": {}, "patient_notes": [], "edits": self._edits(row.id), "compared_with": ""}
        version |= {"as_sent": json.dumps({"id": row.patient_id, "name": row.patient_name})}
        version |= {"digest": "", "shows_whole_lungs": False}
        if results.result:
            result = json.loads(results.result)
            sent = json.loads(results.model_result or results.result)["patient"]
            version |= _about(result, row.prior_id) | {"facts": json.dumps(result["patient"])}
            version |= {"as_sent": json.dumps({name: sent.get(name) for name in (*IDENTITY, "age")})}
            version |= {"compared_with": _past(result)}
            version |= {"report_name": str(row.revision) if row.revision == row.settled_revision else None}
        return version

    def versions(self) -> None:
        versions = self._tables["versions"]
        for row in self._studies.values():
            self._add("versions", **self._version(row))
            self._connection.execute(versions.update().where(versions.c.id == row.id).values(arrival=self._jobs(row)))
            for term in search_terms(row.patient_name, row.patient_id, row.accession_number, row.exam_date):
                self._add("search_terms", term=term, study_id=row.id)
            if row.request:
                state = (
                    "fetched" if row.stage != "fetch" and row.drafted_at else "found" if row.study_uid else "searching"
                )
                self._add("retrievals", study_id=row.id, state=state, request=row.request, prior_for=row.prior_for)

    def reports(self) -> None:
        signed = self._old.tables["signed_reports"]
        keys = self._connection.execute(sa.select(signed.c.study_id, signed.c.number).order_by(signed.c.number)).all()
        last = {self._exam_of[study_id]: (study_id, number) for study_id, number in keys}
        counts: Counter[str] = Counter()
        for study_id, number in keys:
            report = self._connection.execute(sa.select(signed).filter_by(study_id=study_id, number=number)).one()
            result = json.loads(report.result)
            prior_id = self._studies[study_id].prior_id
            at = datetime.fromisoformat(result["signature"]["at"]).astimezone(UTC)
            stated = result["lung_rads"].get("follow_up_date")
            months = relativedelta(months=result["lung_rads"].get("follow_up_months") or 0)
            self._add(
                "reports",
                study_id=study_id,
                exam_id=self._exam_of[study_id],
                number=number,
                stands=last[self._exam_of[study_id]] == (study_id, number),
                draft=json.dumps({"result": result, "prior_id": prior_id, "compared_with": _past(result)}),
                report_name=str(report.revision),
                signed_at=at.timestamp(),
                signed_by=result["signature"]["name"],
                reason=(result.get("amendment") or {}).get("reason"),
                edit_count=len(self._edits(study_id, counts[study_id])),
                last_fact_id=self._last_fact_before(at.timestamp() + 1),  # a signature's time is cut to the second
                due_date=date.fromisoformat(stated) if stated else at.date() + months,
                optional=False,
                **_about(result, prior_id),
            )
            counts[study_id] += 1

    def _last_fact_before(self, moment: float) -> int:
        index = bisect.bisect(self._fact_times, (moment, 0))
        return self._fact_times[index - 1][1] if index else 0

    def the_rest(self) -> None:
        for event in self._all("old_events", "id"):
            self._add("events", **{name: value for name, value in event._asdict().items() if name != "id"})
        for batch in self._all("old_batches", "id"):
            self._add("batches", guideline="lung-rads", **batch._asdict())
        for number, row in enumerate(self._all("old_deliveries", "at"), 1):
            study = self._studies[row.study_id]
            exam = f"{study.study_uid} {study.patient_id or ''}" if study.study_uid else study.id
            kept = {name: value for name, value in row._asdict().items() if name not in ("dropped", "revision")}
            self._add(
                "deliveries",
                exam_key=uuid.uuid5(uuid.NAMESPACE_OID, exam).hex,
                number=number,
                state="dropped" if row.dropped else "delivered" if row.done_at else "waiting",
                report_name=None if row.revision is None else str(row.revision),
                views={},
                **kept,
            )


def copy_rows(connection: sa.Connection, tables: Mapping[str, sa.Table]) -> None:
    copy = _Copy(connection, tables)
    copy.patients()
    copy.facts()
    copy.versions()
    copy.reports()
    copy.the_rest()
