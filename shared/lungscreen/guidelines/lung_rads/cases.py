"""A table of findings, one a row, as `lungscreen lung-rads` takes it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import get_args

from lungscreen.errors import InputError
from lungscreen.guidelines.cells import MAX_MM, flag_words, volume_mm3
from lungscreen.guidelines.lung_rads.exam import assess_exam
from lungscreen.guidelines.lung_rads.findings import Finding, Kind, Prior, Size, Timing
from lungscreen.guidelines.policy import Policy
from lungscreen.records import ExamCategory, ExamFlag, Flag, LungRads, Version
from lungscreen.records.sizes import mean_tenths, tenths
from lungscreen.tables.rows import Row, read_table

REQUIRED = ("id", "type", "long_mm", "short_mm")
OPTIONAL = (
    *("version", "solid_mm", "timing", "flags", "volume_mm3", "solid_volume_mm3", "months_since_prior"),
    *("prior_mean_mm", "prior_solid_mm", "prior_volume_mm3", "prior_solid_volume_mm3", "prior_category"),
)
VERSIONS: dict[str, Version] = {"2022": "2022", "v2022": "2022", "1.1": "1.1", "v1.1": "1.1", "1.10": "1.1"}
KINDS: dict[str, Kind | None] = {kind: kind for kind in get_args(Kind)} | {"ground_glass": "non_solid", "none": None}
TIMINGS: dict[str, Timing] = {timing: timing for timing in get_args(Timing)}
FLAGS: dict[str, Flag | ExamFlag] = {str(flag): flag for flag in (*Flag, *ExamFlag)}
PRIOR_CATEGORIES = {str(category): category.base for category in ExamCategory}


def _size(row: Row, diameter: str, volume: str) -> Size | None:
    mm = row.decimal(diameter, 0, MAX_MM)
    return None if mm is None else Size(tenths(mm), volume_mm3(row, volume))


def _finding(row: Row, kind: Kind, flags: frozenset[Flag]) -> Finding:
    axes = (row.need(column, row.decimal(column, 0.1, MAX_MM)) for column in ("long_mm", "short_mm"))
    size = Size(mean_tenths(*axes), volume_mm3(row, "volume_mm3"))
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
    flags = flag_words(row, FLAGS)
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
