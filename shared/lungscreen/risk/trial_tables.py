"""Screens and their nodules from two tables, laid out as in the National Lung Screening Trial."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from lungscreen.patients import SEXES
from lungscreen.records import Location, NoduleType
from lungscreen.risk.screens import RiskNodule, Screen
from lungscreen.risk.site_ann import EXTRA_COLUMNS, read_facts
from lungscreen.tables import Row, read_table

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


def _key(row: Row) -> tuple[str, int]:
    return row.need("participant", row.text("participant")), row.need("round", row.integer("round", 0, 99))


def _nodule(row: Row) -> RiskNodule:
    # Whichever column it was typed in, the longer axis is the long one.
    axes = sorted(filter(None, (row.number(column, 0, 1000) for column in ("long_mm", "short_mm"))), reverse=True)
    long_mm, short_mm = [*axes, None, None][:2]
    return RiskNodule(
        long_mm,
        short_mm,
        type=row.choice("attenuation", ATTENUATIONS),
        margin=row.choice("margin", MARGINS),
        location=row.choice("lobe", LOCATIONS),
        preexisting=row.yes_no("preexisting"),
        grew=row.yes_no("grew"),
        denser=row.yes_no("denser"),
    )


def read_screens(screens: Path, nodules: Path, extra_columns: Iterable[str] = ()) -> tuple[list[ScreenRow], list[Row]]:
    """The screens in their own order, and the nodule rows that belong to none of them."""
    rows: dict[tuple[str, int], Row] = {}
    for row in read_table(
        screens, (*KEY, *extra_columns), ("age_at_entry", "age", "sex", "family_history", "emphysema", *EXTRA_COLUMNS)
    ):
        if rows.setdefault(_key(row), row) is not row:
            raise row.error("this participant and round are already on an earlier line")
    found, strays = defaultdict(list), []
    for row in read_table(nodules, (*KEY, "long_mm"), NODULE_COLUMNS):
        found[key := _key(row)].append(_nodule(row))
        strays += [] if key in rows else [row]

    result: dict[tuple[str, int], ScreenRow] = {}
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
