"""Values as a reader should see them."""

from lungscreen.records import Span

TYPES = {"solid": "solid", "part_solid": "part-solid", "non_solid": "non-solid"}
LOBES = {
    "RUL": "right upper lobe",
    "RML": "right middle lobe",
    "RLL": "right lower lobe",
    "LUL": "left upper lobe",
    "LLL": "left lower lobe",
}


def percent(chance: float) -> str:
    if chance < 0.00095:
        return "<0.1 %"
    if chance >= 0.995:
        return ">99 %"
    return f"{100 * chance:.{1 if chance < 0.0995 else 0}f} %"


def percent_span(span: Span) -> str:
    low, high = percent(span.low), percent(span.high)
    return low if low == high else f"{low.removesuffix(' %')} to {high}"


def graded(chance: float, low: str, middle: str, high: str) -> str:
    return low if chance < 0.35 else middle if chance < 0.65 else high


def person_name(dicom_name: str) -> str:
    """`Family^Given^Middle` as `Family, Given Middle`; spellings in other scripts follow."""
    groups = ([part for part in group.split("^") if part] for group in dicom_name.split("="))
    return " = ".join(", ".join(filter(None, (parts[0], " ".join(parts[1:])))) for parts in groups if parts)


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
