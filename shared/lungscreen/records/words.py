"""Values as a reader should see them."""

import re
from collections.abc import Sequence

from lungscreen.records import Flag, Interval

TYPES = {"solid": "solid", "part_solid": "part-solid", "non_solid": "non-solid"}
LOBES = {
    "RUL": "right upper lobe",
    "RML": "right middle lobe",
    "RLL": "right lower lobe",
    "LUL": "left upper lobe",
    "LLL": "left lower lobe",
}
FLAGS = {
    Flag.FAT: "fat",
    Flag.CALC_COMPLETE: "complete calcification",
    Flag.CALC_CENTRAL: "central calcification",
    Flag.CALC_POPCORN: "popcorn calcification",
    Flag.CALC_CONCENTRIC: "concentric calcification",
    Flag.CALC_ECCENTRIC: "eccentric calcification",
    Flag.BENIGN_SHAPE: "shaped like a lymph node",
    Flag.PERIFISSURAL: "on a fissure",
    Flag.COSTAL_PLEURAL: "on the costal pleura",
    Flag.MEDIASTINAL_PLEURAL: "on the mediastinal pleura",
    Flag.DIAPHRAGMATIC_PLEURAL: "on the diaphragm",
    Flag.SUBSEGMENTAL: "subsegmental",
    Flag.SEGMENTAL_OR_PROXIMAL: "segmental or more central",
    Flag.THICK_WALL: "thick wall",
    Flag.MULTILOCULAR: "multilocular",
    Flag.BECAME_MULTILOCULAR: "has turned multilocular",
    Flag.CYSTIC_PART_GROWING: "air space growing",
    Flag.WALL_GROWING: "wall thickening",
    Flag.MORE_LOCULATION_OR_OPACITY: "more locules or opacity",
    Flag.CAVITARY: "cavitary",
    Flag.SLOW_GROWTH: "slow growth",
    Flag.PROVEN_BENIGN: "proven benign",
    Flag.SUSPICIOUS_FEATURES: "further signs of cancer",
    Flag.CONTENT_OVERRULED: "the measured fat or calcium does not count",
    Flag.NO_GROWTH: "no growth",
    Flag.INFECTION: "likely infection",
}
MEASURED = {"fat": "all fat", "calc_complete": "all calcium"}


def percent(chance: float) -> str:
    if chance < 0.00095:
        return "<0.1 %"
    if chance >= 0.995:
        return ">99 %"
    return f"{100 * chance:.{1 if chance < 0.0995 else 0}f} %"


def percent_span(span: Interval) -> str:
    low = percent(span.low)
    high = percent(span.high)
    return low if low == high else f"{low.removesuffix(' %')} to {high}"


def graded(chance: float, low: str, middle: str, high: str) -> str:
    return low if chance < 0.35 else middle if chance < 0.65 else high


def name_groups(dicom_name: str) -> list[list[str]]:
    """Family, given, middle, prefix and suffix, in each script. A leading `=` stays, as it may be part of the text."""
    return [group.split("^") for group in re.split(r"(?<=[^=])=+", dicom_name) if group.strip("^")]


def person_name(dicom_name: str) -> str:
    """`Family^Given^Middle` as `Family, Given Middle`; spellings in other scripts follow."""
    groups = ([part for part in group if part] for group in name_groups(dicom_name))
    return "=".join(", ".join(filter(None, (parts[0], " ".join(parts[1:])))) for parts in groups)


def spoken_name(dicom_name: str) -> str:
    """`Family^Given^Middle^Prefix^Suffix` as `Prefix Given Middle Family Suffix`; other scripts follow in brackets."""
    groups = name_groups(dicom_name)
    if not groups:
        return ""
    family, given, middle, prefix, *suffixes = [*groups[0], "", "", "", ""]
    # Ideographic and phonetic names are written with the family's first.
    others = (f"({joined(*group, separator=' ')})" for group in groups[1:])
    return joined(prefix, given, middle, family, *suffixes, *others, separator=" ")


def joined(*parts: object, separator: str = " · ") -> str:
    """Without the parts that are empty, None or False."""
    return separator.join(str(part) for part in parts if part)


def listed(items: Sequence[str]) -> str:
    """As `a, b and c`."""
    return joined(", ".join(items[:-1]), *items[-1:], separator=" and ")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def uncapitalised(text: str) -> str:
    return text[:1].lower() + text[1:]


def sentence(text: str) -> str:
    """With a capital and one closing mark; nothing stays nothing."""
    return capitalised(text) + ("." if text and not text.endswith((".", "?", "!")) else "")
