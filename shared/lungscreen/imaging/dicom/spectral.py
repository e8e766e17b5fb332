"""Multi-energy CT: which of its images are not plain Hounsfield units."""

import re
from functools import lru_cache
from typing import Literal

Kind = Literal["conventional", "monoenergetic", "map"]

# The standard's terms for ImageType, then the makers' own.
MAP_TYPES = re.compile(
    r"\b(MAT (SPECIFIC|REMOVED|FRACTIONAL|VALUE BASED|MODIFIED)|EFF ATOMIC NUM|ELECTRON DENSITY"
    r"|VNC|VUE|VNCA|IMD|IODINE|GSI MD|Z ?EFF(ECTIVE)?|EFFECTIVE Z|SBI)\b"
)
MAP_NAMES = re.compile(
    r"\b(VNC|VUE|VIRTUAL (NON ?|UN)\w+|IODINE (MAP|DENSITY|NO WATER|WATER)|WATER IODINE|Z ?EFF\w*)\b"
)
# `US`, unspecified, is not among them: converters write it on plain CT.
OTHER_UNITS = re.compile(r"MG|Z EFF|\bEDW?\b|HU MOD|\bPCT\b|UG CM|UG ML")
MONOENERGETIC = re.compile(r"\b(VMI|MONOE?|MONOENERGETIC)\b|\d ?KEV\b")


def _words(text: str) -> str:
    return re.sub(r"[^A-Z0-9]+", " ", text.upper())


@lru_cache
def spectral_kind(image_type: str, description: str, rescale_type: str, is_multi_energy: bool) -> Kind:
    types = _words(image_type)
    name = _words(description)
    unit = _words(rescale_type)
    if MAP_TYPES.search(types) or MAP_NAMES.search(name) or OTHER_UNITS.search(unit):
        return "map"
    if is_multi_energy and unit not in ("", "HU"):
        return "map"
    return "monoenergetic" if MONOENERGETIC.search(f"{types} {name}") else "conventional"
