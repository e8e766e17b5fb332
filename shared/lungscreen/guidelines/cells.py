"""Cells that the tables of cases have in common."""

import re
from collections.abc import Mapping
from typing import TypeVar

from lungscreen.tables.rows import Row

T = TypeVar("T")

MAX_MM = 500


def volume_mm3(row: Row, column: str, least: int = 0) -> int | None:
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", row.text(column) or ""):
        raise row.error(f"{column} is ambiguous: write whole mm³ without a thousands separator")
    volume = row.number(column, least, 1e8)
    return None if volume is None else int(volume + 0.5)


def flag_words(row: Row, known: Mapping[str, T]) -> list[T]:
    words = (word.strip() for word in re.split(r"[;,|]", row.text("flags") or ""))
    return [row.match("flags", word, known) for word in words if word]
