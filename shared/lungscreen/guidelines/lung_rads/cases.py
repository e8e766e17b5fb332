"""A table of findings, one a row, as `lungscreen lung-rads` takes it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import get_args

from lungscreen.errors import InputError
from lungscreen.guidelines.lung_rads.exam import assess_exam
from lungscreen.guidelines.lung_rads.findings import CATEGORIES, Finding, Kind, Prior, Size, Timing
from lungscreen.guidelines.policy import Policy
from lungscreen.records import ExamFlag, Flag, LungRads, Version
from lungscreen.records.sizes import mean_tenths, tenths
from lungscreen.tables.rows import Row, read_table

MAX_MM = 500
REQUIRED = ("id", "type", "long_mm", "short_mm")
OPTIONAL = (
    *("version", "solid_mm", "timing", "flags", "volume_mm3", "solid_volume_mm3", "months_since_prior"),
    *("prior_mean_mm", "prior_solid_mm", "prior_volume_mm3", "prior_solid_volume_mm3", "prior_category"),
)
VERSIONS: dict[str, Version] = {"2022": "2022", "v2022": "2022", "1.1": "1.1", "v1.1": "1.1", "1.10": "1.1"}
KINDS: dict[str, Kind | None] = {kind: kind for kind in get_args(Kind)} | {"ground_glass": "non_solid", "none": None}
TIMINGS: dict[str, Timing] = {timing: timing for timing in get_args(Timing)}
FLAGS: dict[str, Flag | ExamFlag] = {str(flag): flag for flag in (*Flag, *ExamFlag)}
PRIOR_CATEGORIES = {category + suffix: category for suffix in ("", "S") for category in CATEGORIES}


def _volume(row: Row, column: str) -> int | None:
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", row.text(column) or ""):
        raise row.error(f"{column} is ambiguous: write whole mm³ without a thousands separator")
    volume = row.number(column, 0, 1e8)
    return None if volume is None else int(volume + 0.5)


def _size(row: Row, diameter: str, volume: str) -> Size | None:
    mm = row.decimal(diameter, 0, MAX_MM)
    return None if mm is None else Size(tenths(mm), _volume(row, volume))


def _finding(row: Row, kind: Kind, flags: frozenset[Flag]) -> Finding:
    axes = (row.need(column, row.decimal(column, 0.1, MAX_MM)) for column in ("long_mm", "short_mm"))
    size = Size(mean_tenths(*axes), _volume(row, "volume_mm3"))
    earlier = _size(row, "prior_mean_mm", "prior_volume_mm3")
    timing = row.choice("timing", TIMINGS) or ("existing" if earlier else "baseline")
    prior = None
    if timing == "existing":
        months = row.need("months_since_prior", row.number("months_since_prior", 0, 600))
        earlier_core = _size(row, "prior_solid_mm", "prior_solid_volume_mm3")
        prior = Prior(
            row.need("prior_mean_mm", earlier), earlier_core, months, row.choice("prior_category", PRIOR_CATEGORIES)
        )
    elif earlier and earlier.tenths:
        raise row.error(f"there is a prior_mean_mm, but the timing is {timing}")
    core = _size(row, "solid_mm", "solid_volume_mm3") if kind == "part_solid" else None
    try:
        return Finding(kind, size, core, timing, prior, flags)
    except InputError as error:
        raise row.error(str(error)) from None


def assess_case(row: Row, policy: Policy) -> LungRads:
    words = (word.strip() for word in re.split(r"[;,|]", row.text("flags") or ""))
    flags = [row.match("flags", word, FLAGS) for word in words if word]
    kind = row.match("type", row.need("type", row.text("type")), KINDS)
    findings = [_finding(row, kind, frozenset(flag for flag in flags if isinstance(flag, Flag)))] if kind else []
    policy = replace(policy, version=row.choice("version", VERSIONS) or policy.version)
    try:
        return assess_exam(findings, [flag for flag in flags if isinstance(flag, ExamFlag)], policy)
    except InputError as error:
        raise row.error(str(error)) from None


def assess_cases(path: Path, policy: Policy) -> Iterator[tuple[str, LungRads]]:
    for row in read_table(path, REQUIRED, OPTIONAL):
        yield row.need("id", row.text("id")), assess_case(row, policy)
