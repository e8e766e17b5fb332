"""How soon drafts are signed, and how often readers change them."""

import statistics
from collections import Counter, defaultdict
from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from lungscreen.records import ExamCategory, Record
from lungscreen_services.platform.database.study_schema import ReportRow, VersionRow

NO_CORRECTION = {"history", "referral", "accept"}


class Month(Record):
    month: str
    signed: int
    median_hours_to_sign: float
    edited: int
    category_changed: int


class Statistics(Record):
    categories: dict[str, int]
    months: list[Month]


def reading_statistics(session: Session) -> Statistics:
    fields = VersionRow.created_at, VersionRow.signed_at, VersionRow.model_category, VersionRow.edits
    signed = select(*fields, ReportRow.category).join(ReportRow).where(ReportRow.stands)
    categories: Counter[str] = Counter()
    hours = defaultdict(list)
    edited: Counter[str] = Counter()
    changed: Counter[str] = Counter()
    for row in session.execute(signed):
        category = ExamCategory(row.category).base
        month = f"{datetime.fromtimestamp(row.signed_at, UTC):%Y-%m}"
        categories[category] += 1
        hours[month].append((row.signed_at - row.created_at) / 3600)
        edited[month] += not NO_CORRECTION.issuperset(row.edits)
        changed[month] += category != ExamCategory(row.model_category).base
    months = [
        Month(
            month=month,
            signed=len(hours[month]),
            median_hours_to_sign=round(statistics.median(hours[month]), 3),
            edited=edited[month],
            category_changed=changed[month],
        )
        for month in sorted(hours)
    ]
    return Statistics(categories=categories, months=months)
