"""MetaImage files (.mha, .mhd). The libraries for them open whatever path a header names, so they are not used."""

import io
import math
import re
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from lungscreen.errors import RefusedError
from lungscreen.imaging.voxels import Voxels, header_lines, raw_slabs, skip_to_data

TYPES = {"CHAR": "i1", "UCHAR": "u1", "SHORT": "i2", "USHORT": "u2", "INT": "i4", "UINT": "u4", "LONG": "i4"}
TYPES |= {"ULONG": "u4", "LONG_LONG": "i8", "ULONG_LONG": "u8", "FLOAT": "f4", "DOUBLE": "f8"}


class _Inflater(io.RawIOBase):
    """A zlib stream, unpacked no further than it is read."""

    def __init__(self, packed: IO[bytes]) -> None:
        self._packed = packed
        self._zlib = zlib.decompressobj(zlib.MAX_WBITS | 32)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data and not self._zlib.eof:
            packed = self._zlib.unconsumed_tail or self._packed.read(2**18)
            data = self._zlib.decompress(packed, len(buffer))
            if not (packed or data):
                raise EOFError
        buffer[: len(data)] = data
        return len(data)


def is_metaimage(start: bytes) -> bool:
    return bool(re.match(rb"ObjectType *= *Image\s|NDims *= *\d", start))


def _fields(stream: IO[bytes]) -> dict[str, str]:
    fields = {}
    for line in header_lines(stream):
        key, _, value = line.decode(errors="replace").partition("=")
        fields[key.strip()] = value.strip()
        if "ElementDataFile" in fields:
            return fields
    raise EOFError


def read_header(stream: IO[bytes]) -> Voxels:
    fields = _fields(stream)

    def numbers(*synonyms: str) -> np.ndarray | None:
        return next((np.array(fields[key].split(), float) for key in synonyms if key in fields), None)

    def is_set(key: str, default: str = "False") -> bool:
        return fields.get(key, default).upper().startswith(("T", "1"))

    shape = tuple(map(int, fields["DimSize"].split()))
    if len(shape) < 3 or math.prod(shape[3:]) != 1 or int(fields.get("ElementNumberOfChannels", 1)) != 1:
        raise RefusedError(f"the MetaImage must hold one 3D image with one value a voxel, but its shape is {shape}")
    name = fields["ElementDataFile"]
    if not is_set("BinaryData", "True") or re.match(r"LIST\b|.*%\d*d.* \d+ \d+", name):
        raise RefusedError("the MetaImage keeps its data as text, or in a file for each slice: save it as one .mha")
    spacing = numbers("ElementSpacing", "ElementSize")
    if spacing is None:
        raise RefusedError("the MetaImage has no voxel spacing")
    affine = np.eye(4)
    if (directions := numbers("TransformMatrix", "Orientation", "Rotation")) is not None:
        affine[:3, :3] = directions.reshape(len(shape), -1)[:3, :3].T
    affine[:3, :3] *= spacing[:3]
    if (origin := numbers("Offset", "Origin", "Position")) is not None:
        affine[:3, 3] = origin[:3]
    byte_order = ">" if is_set("BinaryDataByteOrderMSB") or is_set("ElementByteOrderMSB") else "<"
    dtype = np.dtype(byte_order + TYPES[fields["ElementType"].removeprefix("MET_")])

    def slabs(data: IO[bytes]) -> Iterator[np.ndarray]:
        skip = int(fields.get("HeaderSize", 0))
        if is_set("CompressedData"):
            data.read(max(skip, 0))
            data = io.BufferedReader(_Inflater(data))
        else:
            skip_to_data(data, skip, math.prod(shape) * dtype.itemsize)
        return raw_slabs(data, dtype, (1, *shape[:3]))

    return Voxels(shape[:3], affine, slabs, data_name=None if name.upper() == "LOCAL" else name)
