"""DICOM UIDs: those that identify nothing, and those that follow from a seed so that a rerun gives the same."""

import hashlib
import re

MIN_DIGITS = 6


def is_placeholder(uid: str) -> bool:
    """Such as `removed` or `0`, which de-identifiers give to every patient alike. A hash is not one."""
    digits = re.findall("[1-9]", uid)
    return len(digits) < (1 if re.fullmatch(r"\d+(\.\d+)+", uid) else MIN_DIGITS)


def derived_uid(seed: bytes) -> str:
    return f"2.25.{int.from_bytes(hashlib.sha256(seed).digest()[:16])}"
