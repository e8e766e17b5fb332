"""A table of nodules, one a row, as `lungscreen guideline` takes it."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from lungscreen.errors import InputError
from lungscreen.follow_up.doubling import DAYS_A_MONTH
from lungscreen.guidelines.case import Case, Sighting
from lungscreen.guidelines.cells import MAX_MM, flag_words, volume_mm3
from lungscreen.guidelines.pathway import Advice, Pathway
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.protocol import guideline_named, policy_under
from lungscreen.records import GuidelineName, NoduleType
from lungscreen.records.nodule import BENIGN_CONTENT
from lungscreen.records.sizes import mean_tenths, tenths
from lungscreen.records.words import FLAGS
from lungscreen.tables.rows import Row, read_table

REQUIRED = ("id", "guideline", "type", "long_mm or volume_mm3")
OPTIONAL = (
    *("short_mm", "solid_mm", "multiple", "high_risk", "brock_pct", "months_since_prior", "flags"),
    *("prior_long_mm", "prior_short_mm", "prior_solid_mm", "prior_volume_mm3"),
)
TYPES: dict[str, NoduleType] = {kind: kind for kind in get_args(NoduleType)} | {"ground_glass": "non_solid"}
OTHER_FLAGS = ("perifissural", "subpleural", "new", "age_under_35", "known_cancer", "immunosuppressed", "screening")
FLAG_WORDS = {str(flag): str(flag) for flag in (*BENIGN_CONTENT, "calc_eccentric", *OTHER_FLAGS)}


def _pathways() -> dict[str, Pathway]:
    """By name, and by title."""
    guidelines = map(guideline_named, get_args(GuidelineName))
    return {key: each for each in guidelines if isinstance(each, Pathway) for key in (each.name, each.title)}


def _sighting(row: Row, prefix: str, kind: NoduleType, months: float = 0.0) -> Sighting | None:
    long_mm = row.decimal(f"{prefix}long_mm", 0.1, MAX_MM)
    short_mm = row.decimal(f"{prefix}short_mm", 0.1, MAX_MM)
    volume = volume_mm3(row, f"{prefix}volume_mm3", 1)
    if short_mm and not long_mm:
        raise row.error(f"{prefix}long_mm is empty")
    if not long_mm and not volume:
        return None
    mean = mean_tenths(long_mm, short_mm or long_mm) if long_mm else None
    core_mm = row.decimal(f"{prefix}solid_mm", 0, MAX_MM)
    if kind == "part_solid":
        core_mm = row.need(f"{prefix}solid_mm", core_mm)
    long = tenths(max(long_mm, short_mm or 0)) if long_mm else None
    core = None if core_mm is None else tenths(core_mm)
    if core and long and core > long:
        raise row.error(f"{prefix}solid_mm is larger than the whole nodule")
    if not prefix and kind != "part_solid":
        core = mean if kind == "solid" else 0
    return Sighting(long, mean, volume, core, months, months * DAYS_A_MONTH)


def _case(row: Row) -> Case:
    kind = row.match("type", row.need("type", row.text("type")), TYPES)
    flags = flag_words(row, FLAG_WORDS)
    now = row.need("long_mm or volume_mm3", _sighting(row, "", kind))
    months = row.number("months_since_prior", 0, 600)
    first = _sighting(row, "prior_", kind, months or 0.0)
    if first and not months:
        raise row.error("there is an earlier size, so months_since_prior must be over 0")
    if months and not first and "new" not in flags:
        raise row.error("there is a months_since_prior: give an earlier size too, or the flag new")
    if first and not (first.mean and now.mean) and not (first.volume_mm3 and now.volume_mm3):
        raise row.error("the two scans must both have a diameter, or both a volume")
    brock_pct = row.number("brock_pct", 0, 100)
    return Case(
        type=kind,
        now=now,
        earlier=(first,) if first else (),
        is_new="new" in flags and not first,
        on_fissure=kind == "solid" and "perifissural" in flags,
        on_pleura=kind == "solid" and ("perifissural" in flags or "subpleural" in flags),
        benign=next((f"Nodule with {FLAGS[flag]}" for flag in BENIGN_CONTENT if flag in flags), None),
        multiple=bool(row.yes_no("multiple")),
        high_risk=row.yes_no("high_risk"),
        brock=None if brock_pct is None else brock_pct / 100,
        age=34 if "age_under_35" in flags else None,
        known_cancer="known_cancer" in flags,
        immunosuppressed="immunosuppressed" in flags,
        screening="screening" in flags,
    )


def advise_cases(path: Path, policy: Policy) -> Iterator[tuple[str, Advice]]:
    pathways = _pathways()
    for row in read_table(path, REQUIRED, OPTIONAL):
        pathway = row.match("guideline", row.need("guideline", row.text("guideline")), pathways)
        case = _case(row)
        try:
            advice = pathway.advise(case, policy_under(pathway.name, policy))
        except InputError as error:
            raise row.error(str(error)) from None
        yield row.need("id", row.text("id")), advice
