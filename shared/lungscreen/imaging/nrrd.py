"""NRRD files (.nrrd, .nhdr), Slicer's segmentations among them."""

import bz2
import gzip
import io
import itertools
import math
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np

from lungscreen.errors import RefusedError
from lungscreen.imaging.voxels import MAX_HEADER_BYTES, Voxels, header_lines, raw_slabs, skip_to_data

SIGNS_TO_LPS = {"lps": (1, 1, 1), "ras": (-1, -1, 1), "las": (1, -1, 1)}
MM_PER_UNIT = {"m": 1000.0, "cm": 10.0, "um": 0.001}
DECODERS: dict[str, Callable[[IO[bytes]], Any]] = {"raw": lambda stream: stream}
DECODERS |= {"gzip": gzip.open, "gz": gzip.open, "bzip2": bz2.open, "bz2": bz2.open}


def is_nrrd(start: bytes) -> bool:
    return start.startswith(b"NRRD000")


def _parse(stream: IO[bytes]) -> tuple[dict[str, Any], np.dtype]:
    """pynrrd never sees the data, since it would follow any path and unpack any amount."""
    import nrrd

    try:
        header = nrrd.read_header(list(itertools.takewhile(bytes.strip, header_lines(stream))) or [b""])
        one_voxel = {key: header[key] for key in ("type", "endian") if key in header}
        one_voxel |= {"dimension": 1, "sizes": np.ones(1, int), "encoding": "raw"}
        return header, nrrd.read_data(one_voxel, io.BytesIO(bytes(8))).dtype
    except nrrd.NRRDError as error:
        raise ValueError from error


def _affine(header: dict[str, Any]) -> np.ndarray:
    space = str(header.get("space", "")).lower()
    initials = "".join(word[:1] for word in space.split("-")) if "-" in space else space
    if initials not in SIGNS_TO_LPS or "space directions" not in header:
        raise RefusedError("the NRRD has no orientation in the patient, so left cannot be told from right")
    affine = np.eye(4)
    affine[:3, :3] = np.array(list(header["space directions"])[-3:], float).T
    affine[:3, 3] = header.get("space origin", 0)
    scales = [MM_PER_UNIT.get(unit, 1.0) for unit in header.get("space units", ["mm"] * 3)]
    affine[:3] *= np.multiply(SIGNS_TO_LPS[initials], scales)[:, None]
    return affine


def _segment_names(header: dict[str, Any]) -> dict[tuple[int, int], str]:
    names = {}
    for key, name in header.items():
        if match := re.fullmatch(r"(Segment(\d+))_Name", key):
            # Before Slicer 4.11, each segment had a layer of its own.
            layer = int(header.get(f"{match[1]}_Layer") or match[2])
            names[layer, int(header.get(f"{match[1]}_LabelValue", 1))] = name
    return names


def read_header(stream: IO[bytes]) -> Voxels:
    header, dtype = _parse(stream)

    def spelt_either_way(name: str, default: Any) -> Any:
        return header.get(name, header.get(name.replace(" ", ""), default))

    sizes = tuple(map(int, header["sizes"]))
    if len(sizes) not in (3, 4):
        raise RefusedError(f"the NRRD must hold one 3D image, but its shape is {sizes}")
    if header["encoding"] not in DECODERS:
        raise RefusedError("the NRRD keeps its data as text: save it raw or with gzip")
    shape = (1, *sizes)[-4:]

    def slabs(data: IO[bytes]) -> Iterator[np.ndarray]:
        for _ in range(min(spelt_either_way("line skip", 0), MAX_HEADER_BYTES)):
            data.readline(MAX_HEADER_BYTES)
        data = DECODERS[header["encoding"]](data)
        skip_to_data(data, spelt_either_way("byte skip", 0), math.prod(shape) * dtype.itemsize)
        return raw_slabs(data, dtype, shape)

    return Voxels(
        shape[1:], _affine(header), slabs, shape[0], _segment_names(header), spelt_either_way("data file", None)
    )
