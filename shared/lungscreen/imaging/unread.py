"""Files that look like scans and cannot be read. They are named, so that no patient is passed over in silence."""

from typing import IO

from lungscreen.imaging.dicom.headers import MAGIC_BYTES
from lungscreen.imaging.tar import first_block

GZIPPED_DICOM = "DICOM files are compressed one by one: unpack them first"
MIN_RAW_BYTES = 2**20
ARCHIVE_MAGIC = {b"7z\xbc\xaf": "7-Zip", b"Rar!": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
ARCHIVE_ENDINGS = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
OTHER_FORMATS = {
    "Analyze": (".hdr", ".hdr.gz"),
    "MINC": (".mnc", ".mnc.gz"),
    "MGH": (".mgh", ".mgz"),
    "GIPL": (".gipl", ".gipl.gz"),
    "VTK": (".vti",),
}


def is_raw_data(stream: IO[bytes], name: str) -> bool:
    return name.lower().endswith((".raw", ".zraw", ".raw.gz")) and stream.seek(0, 2) >= MIN_RAW_BYTES


def is_known_by_name(name: str) -> bool:
    return any(name.lower().endswith(endings) for endings in OTHER_FORMATS.values())


def is_compressed_dicom(stream: IO[bytes]) -> bool:
    """For a file that is no plain DICOM."""
    return first_block(stream)[:MAGIC_BYTES].endswith(b"DICM")


def why_unread(stream: IO[bytes], name: str) -> str | None:
    """For a file that no reader has taken; None if it is a mere stray."""
    start = first_block(stream)
    name = name.lower()
    for magic, kind in ARCHIVE_MAGIC.items():
        if start.startswith(magic):
            return f"{kind} archives are not read: unpack it first"
    for kind, endings in OTHER_FORMATS.items():
        if name.endswith(endings):
            return f"{kind} images are not read: convert it to NIfTI"
    return "the archive is truncated or damaged" if name.endswith(ARCHIVE_ENDINGS) else None
