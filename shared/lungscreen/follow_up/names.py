"""People's names, as different systems spell them."""

import re
import unicodedata

from lungscreen.records.words import name_groups

# Letters that Unicode does not take apart into a plain one and an accent.
PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "\u0131": "i"})
SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def folded(text: str) -> str:
    """In lower case and without accents: `Müller` is `muller`."""
    letters = unicodedata.normalize("NFKD", text.casefold()).translate(PLAIN)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def spellings(text: str) -> set[str]:
    """`Müller` is `muller` and `mueller`."""
    return {folded(text), folded(unicodedata.normalize("NFC", text.casefold()).translate(SPELT_OUT))}


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


def _forms(dicom_name: str) -> list[list[str]]:
    """The words of the family, given and middle names, in each script and spelling."""
    groups = (" ".join(group[:3]) for group in name_groups(dicom_name))
    return [words for group in groups for spelling in spellings(group) if (words := words_in(spelling))]


def _is_within(short: list[str], long: list[str]) -> bool:
    """Each word is there, as itself or as an initial."""
    is_listed = all(any(word in (other, other[0]) or word[0] == other for other in long) for word in short)
    return is_listed or "".join(short) == "".join(long)


def names_differ(one: str | None, other: str | None) -> bool:
    """Order, case, accents, titles, initials and a missing middle name make no difference."""
    pairs = [(these, those) for these in _forms(one or "") for those in _forms(other or "")]
    return bool(pairs) and not any(_is_within(these, those) or _is_within(those, these) for these, those in pairs)
