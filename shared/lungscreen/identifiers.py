"""DICOM UIDs that follow from their seed, so that a rerun gives the same ones."""

import hashlib


def derived_uid(seed: bytes) -> str:
    return f"2.25.{int.from_bytes(hashlib.sha256(seed).digest()[:16])}"
