"""What NIfTI, MetaImage and NRRD files have in common: a block of voxels, read a slab at a time."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.orientation import align_to_lps, empty_for
from lungscreen.imaging.sources import READ_ERRORS
from lungscreen.imaging.volume import AIR_HU, Image, Volume, to_hu

SLAB_VOXELS = 2**22
MAX_HEADER_BYTES = 2**22
MAX_LAYERS = 64


@dataclass(frozen=True, eq=False)
class Voxels:
    """`slabs` reads arrays of (layer, i, j, k) along k, from the stream that holds the data."""

    shape: tuple[int, ...]  # i, j, k; i runs fastest in the file
    affine: np.ndarray  # from (i, j, k) to LPS mm
    slabs: Callable[[IO[bytes]], Iterator[np.ndarray]]
    layers: int = 1  # a Slicer segmentation keeps overlapping segments apart in these
    names: dict[tuple[int, int], str] = field(default_factory=dict)  # by layer and label
    data_name: str | None = None  # of the file that holds the data, unless they follow the header

    def read(
        self, data: IO[bytes], convert: Callable[[np.ndarray], np.ndarray], outside: int, order: int
    ) -> list[Image]:
        """Each layer on the patient's axes. Only the converted values are ever held whole."""
        if min(self.shape) < 1 or not 0 < self.layers <= MAX_LAYERS:
            raise RefusedError(f"the image has no voxels, or more than the limit of {MAX_LAYERS} layers")
        limits.check_voxels((self.layers, *self.shape), limits.MAX_VOXELS_IN_ONE_FILE)
        if max(self.shape[:2]) > limits.MAX_SIDE * 2:
            raise RefusedError(
                f"the image is {max(self.shape):,} voxels across, and the limit is {limits.MAX_SIDE * 2:,}"
            )
        dtype = convert(np.zeros((1, 1, 1), np.uint8)).dtype
        layers = [empty_for(self.shape, self.affine, dtype) for _ in range(self.layers)]
        done = 0
        for slab in self.slabs(data):
            for layer, values in zip(layers, slab, strict=True):
                layer[..., done : done + slab.shape[3]] = convert(values.T).T
            done += slab.shape[3]
        return [align_to_lps(layer, self.affine, outside, order) for layer in layers]

    def volume(self, data: IO[bytes]) -> Volume:
        if self.layers != 1:
            raise RefusedError(f"the file must hold one 3D image, but it has {self.layers}")
        [image] = self.read(data, to_hu, AIR_HU, order=1)
        return Volume(image.values, image.grid)


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    try:
        yield
    except (*READ_ERRORS, ValueError, TypeError, LookupError, OverflowError) as error:
        raise RefusedError(f"the {kind} file is truncated or damaged") from error


def slab_ranges(shape: tuple[int, ...]) -> Iterator[slice]:
    depth = max(SLAB_VOXELS // math.prod(shape[:-1]), 1)
    return (slice(start, min(start + depth, shape[-1])) for start in range(0, shape[-1], depth))


def raw_slabs(stream: IO[bytes], dtype: np.dtype, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """`shape` is (layer, i, j, k). Data that are left over mean that the header describes something else."""
    for part in slab_ranges(shape):
        slab = (*shape[:-1], part.stop - part.start)
        size = math.prod(slab) * dtype.itemsize
        data = stream.read(size)
        if len(data) < size:
            raise EOFError
        yield np.frombuffer(data, dtype).reshape(slab, order="F")
    if stream.read(64).strip():
        raise RefusedError("the file holds more data than its header describes")


def skip_to_data(stream: IO[bytes], skip: int, size: int) -> None:
    """A skip of -1 means that the data, of that size, end the file."""
    if skip == -1:
        stream.seek(-size, 2)
    elif skip:
        stream.seek(skip, 1)


def header_lines(stream: IO[bytes]) -> Iterator[bytes]:
    stream.seek(0)
    while stream.tell() < MAX_HEADER_BYTES and (line := stream.readline(MAX_HEADER_BYTES)):
        yield line
