"""The 22 inputs of the ANN's paper, for a network that a site trained on its own table."""

import math
from collections.abc import Mapping
from typing import get_args

from lungscreen.records import OtherFinding
from lungscreen.risk.screens import Screen
from lungscreen.tables.rows import Row

UNKNOWN = -1.0  # the network puts the site's mean in its place
SIZES = ("solid_mm", "part_solid_mm", "non_solid_mm", "calcified_mm", "fat_mm")
FINDINGS = ("emphysema", *get_args(OtherFinding))
# The largest value of each that a table may hold, and one that is large in practice.
AMOUNTS = {
    "age": (120, 100),
    "dose_msv": (100, 3),
    "dlp_mgy_cm": (5000, 100),
    "nodules": (1000, 6),
    "lobes": (5, 5),
    **dict.fromkeys(SIZES, (1000, 12)),
}
SITE_INPUTS = ("female", *AMOUNTS, *FINDINGS)
EXTRA_COLUMNS = ("dose_msv", "dlp_mgy_cm", "calcified_mm", "fat_mm", *get_args(OtherFinding))


def read_facts(row: Row, columns: tuple[str, ...]) -> dict[str, float]:
    """Those of the columns that the row fills in."""
    values = {name: row.number(name, 0, AMOUNTS[name][0]) if name in AMOUNTS else row.yes_no(name) for name in columns}
    return {name: float(value) for name, value in values.items() if value is not None}


def scaled_facts(facts: Mapping[str, float]) -> list[float]:
    def scaled(name: str) -> float:
        return math.log2(1 + facts[name] / AMOUNTS[name][1]) if name in AMOUNTS else facts[name]

    return [scaled(name) if name in facts else UNKNOWN for name in SITE_INPUTS]


def site_inputs(screen: Screen, age: float, female: bool) -> list[float]:
    facts: dict[str, float] = {"female": female, "age": age, "nodules": len(screen.nodules)}
    facts["lobes"] = len({nodule.lobe for nodule in screen.nodules})
    for kind in ("solid", "part_solid", "non_solid"):
        sizes = (nodule.mean_mm for nodule in screen.nodules if (nodule.type or "solid") == kind)
        facts[f"{kind}_mm"] = max(sizes, default=0.0)
    if screen.emphysema is not None:
        facts["emphysema"] = screen.emphysema
    return scaled_facts({**facts, **screen.more})
