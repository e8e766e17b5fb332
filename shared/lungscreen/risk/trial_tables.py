"""Screens and their nodules from two tables, laid out as in the National Lung Screening Trial."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Literal, get_args

from lungscreen.records import Location, NoduleType
from lungscreen.risk.screens import RiskNodule, Screen
from lungscreen.risk.site_ann import EXTRA_COLUMNS, read_facts
from lungscreen.tables.patients import SEXES
from lungscreen.tables.rows import NUMBER, Row, read_table

Key = tuple[str, int]
GROUPED_DIGITS = re.compile(r"\d{1,3}([,. ']\d{3})+", re.ASCII)
KEY = ("participant", "round")
NODULE_COLUMNS = ("short_mm", "attenuation", "margin", "lobe", "preexisting", "grew", "denser")
ATTENUATIONS: dict[str, NoduleType | None] = {
    "solid": "solid",
    "part-solid": "part_solid",
    "ground-glass": "non_solid",
    "non-solid": "non_solid",
    "other": None,
}
MARGINS: dict[str, Literal["smooth", "poorly_defined", "spiculated"]] = {
    "smooth": "smooth",
    "poorly-defined": "poorly_defined",
    "spiculated": "spiculated",
}
LOCATIONS: dict[str, Location] = {location: location for location in get_args(Location)}


@dataclass(frozen=True)
class ScreenRow:
    participant: str
    round: int
    screen: Screen
    row: Row


def _key(row: Row) -> Key:
    return row.need("participant", row.text("participant")), row.need("round", row.integer("round", 0, 99))


def _as_number(participant: str) -> Decimal | str:
    """Spreadsheets and data frames save 1007 as 1007.0 or 1,007, and drop leading zeros."""
    text = unicodedata.normalize("NFKC", participant)
    if GROUPED_DIGITS.fullmatch(text):
        return Decimal(re.sub(r"\D", "", text))
    return Decimal(text.replace(",", ".")) if NUMBER.fullmatch(text) else text


def _nodules_by_screen(table: Path, screens: Collection[Key]) -> tuple[dict[Key, list[RiskNodule]], list[Row]]:
    """And the rows of no screen. An ID that no screen spells so goes to the one participant who has its number."""
    spellings = defaultdict(set)
    for participant, _ in screens:
        spellings[_as_number(participant)].add(participant)
    found, strays = defaultdict(list), []
    for row in read_table(table, (*KEY, "long_mm"), NODULE_COLUMNS):
        participant, number = _key(row)
        if len(alike := spellings[_as_number(participant)]) == 1:
            [participant] = alike
        found[participant, number].append(_nodule(row))
        if (participant, number) not in screens:
            strays.append(row)
    return found, strays


def _nodule(row: Row) -> RiskNodule:
    # Whichever column it was typed in, the longer axis is the long one.
    axes = sorted(filter(None, (row.number(column, 0, 1000) for column in ("long_mm", "short_mm"))), reverse=True)
    long_mm, short_mm = [*axes, None, None][:2]
    kind = row.choice("attenuation", ATTENUATIONS)
    return RiskNodule(
        long_mm,
        short_mm,
        type=kind,
        margin=row.choice("margin", MARGINS),
        location=row.choice("lobe", LOCATIONS),
        preexisting=row.yes_no("preexisting"),
        grew=row.yes_no("grew"),
        denser=row.yes_no("denser"),
    )


def read_screens(screens: Path, nodules: Path, extra_columns: Iterable[str] = ()) -> tuple[list[ScreenRow], list[Row]]:
    """The screens in their own order, and the nodule rows that belong to none of them."""
    rows: dict[Key, Row] = {}
    for row in read_table(
        screens, (*KEY, *extra_columns), ("age_at_entry", "age", "sex", "family_history", "emphysema", *EXTRA_COLUMNS)
    ):
        if rows.setdefault(_key(row), row) is not row:
            raise row.error("this participant and round are already on an earlier line")
    found, strays = _nodules_by_screen(nodules, rows)

    result: dict[Key, ScreenRow] = {}
    last: dict[str, Screen] = {}
    for participant, number in sorted(rows):
        row = rows[participant, number]
        age, at_entry, sex = row.number("age", 0, 120), row.number("age_at_entry", 0, 120), row.choice("sex", SEXES)
        screen = Screen(
            tuple(found.get((participant, number), ())),
            at_entry + number if age is None and at_entry is not None else age,
            sex and sex == "F",
            row.yes_no("family_history"),
            row.yes_no("emphysema"),
            more=read_facts(row, tuple(column for column in EXTRA_COLUMNS if column in row.cells)),
        )
        if participant in last:
            screen = replace(screen, previous=last[participant].nodules)
        last[participant] = screen
        result[participant, number] = ScreenRow(participant, number, screen, row)
    return [result[key] for key in rows], strays
