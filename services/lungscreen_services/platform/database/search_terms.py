"""The words under which a study is found. A search matches their beginnings, so it never leaves the index."""

import re
from datetime import date

from lungscreen.follow_up.names import folded, spellings, words_in

EXACT = "="  # before a whole patient ID or accession number
MAX_LETTERS = 64
MAX_WORDS = 12


def compact(text: str) -> str:
    """Folded, and without spaces or punctuation."""
    return "".join(words_in(folded(text)))[:MAX_LETTERS]


def _tails(text: str) -> set[str]:
    """`AB-0012` and `AB0012` are found by `ab0012`, `0012` and `12`."""
    terms = set()
    for spelling in spellings(text):
        words = re.findall(r"\d+|[^\W\d_]+", spelling)
        terms |= {"".join(words[start:])[:MAX_LETTERS] for start in range(min(len(words), MAX_WORDS))}
    return terms | {term.lstrip("0") for term in terms}


def search_terms(name: str | None, hospital_id: str | None, accession: str | None, day: date | None) -> set[str]:
    numbers = [number for number in (hospital_id, accession) if number]
    terms = {term for text in (name or "", *numbers) for term in _tails(text)}
    terms |= {EXACT + compact(number) for number in numbers}
    return (terms | {f"{day:%Y%m%d}" if day else ""}) - {""}
