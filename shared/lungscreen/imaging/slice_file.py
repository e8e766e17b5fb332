"""A whole scan in one file, compressed without loss, from which a few slices can be read without the rest.

The file holds the grid, then where each slice begins and the last ends, then each slice as one Blosc block of int16.
"""

import itertools
import struct
from collections.abc import Callable
from pathlib import Path

import imagecodecs
import numpy as np

from lungscreen.files import replacing
from lungscreen.imaging.volume import Grid, Volume

ReadRange = Callable[[int, int], bytes]  # from a start and a length, in bytes
GRID = struct.Struct("<3q6d")
OFFSET = np.dtype("<i8")


def write_slices(volume: Volume, path: Path) -> None:
    # LZ4 on shuffled bytes is three times as quick as Zstandard, for a file that is a tenth larger.
    blocks = [
        imagecodecs.blosc_encode(plane, 5, compressor="lz4", shuffle=1, typesize=2, numthreads=1)
        for plane in np.ascontiguousarray(volume.hu, "<i2")
    ]
    first = GRID.size + OFFSET.itemsize * (len(blocks) + 1)
    with replacing(path) as stream:
        stream.write(GRID.pack(*volume.grid.shape, *volume.spacing_mm, *volume.origin_mm))
        stream.write(np.cumsum([first, *map(len, blocks)], dtype=OFFSET).tobytes())
        stream.writelines(blocks)


class SliceFile:
    def __init__(self, read: ReadRange) -> None:
        self._read = read
        values = GRID.unpack(read(0, GRID.size))
        self.grid = Grid(values[:3], values[3:6], values[6:])

    def slab(self, start: int, count: int) -> bytes:
        """Axial slices as little-endian int16 HU; fewer than asked for at the end of the scan."""
        count = min(count, self.grid.shape[0] - start)
        if count < 1:
            return b""
        table = self._read(GRID.size + OFFSET.itemsize * start, OFFSET.itemsize * (count + 1))
        offsets = np.frombuffer(table, OFFSET)
        blocks = self._read(int(offsets[0]), int(offsets[-1] - offsets[0]))
        ends = itertools.pairwise(offsets - offsets[0])
        return b"".join(imagecodecs.blosc_decode(blocks[low:high], numthreads=1) for low, high in ends)
