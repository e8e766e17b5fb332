"""Scans and masks that come as one block of voxels: NIfTI, MetaImage and NRRD."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from lungscreen.errors import RefusedError
from lungscreen.imaging import metaimage, nifti, nrrd
from lungscreen.imaging.sources import Files, Source, walk
from lungscreen.imaging.tar import first_block
from lungscreen.imaging.volume import Image, Volume
from lungscreen.imaging.voxels import Voxels, refusing_damage

DATA_ENDING = re.compile(r"\.(z?raw|img|bin|dat)(\.gz|\.bz2)?$", re.IGNORECASE)
DETACHED_ENDINGS = (".mhd", ".nhdr")
MAX_LABEL = 2**16 - 1


@dataclass(frozen=True)
class Format:
    name: str
    endings: tuple[str, ...]
    starts_so: Callable[[bytes], bool]
    read_header: Callable[[IO[bytes]], Voxels]


FORMATS = (
    Format("NIfTI", (".nii", ".nii.gz"), nifti.is_nifti, nifti.read_header),
    Format("MetaImage", (".mha", ".mhd"), metaimage.is_metaimage, metaimage.read_header),
    Format("NRRD", (".nrrd", ".nhdr"), nrrd.is_nrrd, nrrd.read_header),
)


def volume_stem(name: str) -> str | None:
    """The name without its format's ending, if it has one."""
    endings = (ending for kind in FORMATS for ending in kind.endings)
    return next((name[: -len(ending)] for ending in endings if name.lower().endswith(ending)), None)


def format_of(stream: IO[bytes], name: str) -> Format | None:
    """By the content; by the name where that is too damaged to tell."""
    start = first_block(stream)
    by_name = (kind for kind in FORMATS if name.lower().endswith(kind.endings))
    return next((kind for kind in FORMATS if kind.starts_so(start)), None) or next(by_name, None)


@contextmanager
def _opened(files: Files, source: Source) -> Iterator[tuple[Voxels, IO[bytes]]]:
    with refusing_damage("image"), files.open(source) as stream:
        if (kind := format_of(stream, source.name)) is None:
            raise RefusedError("the file is not a NIfTI, MetaImage or NRRD")
        with refusing_damage(kind.name):
            yield kind.read_header(stream), stream


def _data_file(files: Files, header: Source, name: str) -> Source:
    relative = PurePosixPath(name.replace("\\", "/"))
    if relative.is_absolute() or ".." in relative.parts:
        raise RefusedError("the header names a data file outside its own folder: put the two side by side")
    # A pair that was renamed still names its old data file.
    ending = DATA_ENDING.search(name)
    stem = volume_stem(header.name)
    names = [str(relative), *([stem + ending[0]] if stem and ending else [])]
    if data := next(filter(None, (files.beside(header, each) for each in names)), None):
        return data
    raise RefusedError("the data file that the header names is missing, or is a link out of the header's folder")


def data_file(files: Files, source: Source) -> Source | None:
    """The file that holds the data, when they do not follow the header."""
    with _opened(files, source) as (voxels, _):
        name = voxels.data_name
    return _data_file(files, source, name) if name else None


def files_of(path: Path) -> Iterator[Path]:
    """The files at or under a path; for a header alone, its data file too."""
    yield from walk(path)
    if path.is_file() and path.name.lower().endswith(DETACHED_ENDINGS):
        with Files() as files, suppress(RefusedError):  # whoever reads the header names the cause
            if data := data_file(files, Source(path)):
                yield data.path


@contextmanager
def _with_data(source: Source, data: Source | None) -> Iterator[tuple[Voxels, IO[bytes]]]:
    with Files() as files, Files() as others, _opened(files, source) as (voxels, stream), ExitStack() as stack:
        if voxels.data_name:
            stream = stack.enter_context(others.open(data or _data_file(others, source, voxels.data_name)))
        yield voxels, stream


def read_volume_file(source: Source, data: Source | None = None) -> Volume:
    with _with_data(source, data) as (voxels, stream):
        return voxels.volume(stream)


def _to_labels(values: np.ndarray) -> np.ndarray:
    if not 0 <= values.min() <= values.max() <= MAX_LABEL:
        raise RefusedError("it is not a mask: it has negative or huge values")
    return (values + 0.5 if values.dtype.kind == "f" else values).astype(np.uint16)


def read_labels(path: Path) -> tuple[list[Image], dict[tuple[int, int], str]]:
    """A mask's layers, and any names of its segments, by layer and label."""
    with _with_data(Source(path), None) as (voxels, stream):
        return voxels.read(stream, _to_labels, 0, order=0), voxels.names
