"""The pixels kept beside a result: for later stages, for the viewer, and for later exams to register to."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from lungscreen.anatomy.chest import Chest
from lungscreen.errors import InputError
from lungscreen.files import replacing, write_file
from lungscreen.imaging.dicom.numbering import Numbering
from lungscreen.imaging.resampling import resample_windowed
from lungscreen.imaging.slice_file import ReadRange, write_slices
from lungscreen.imaging.volume import Grid, Image, Volume, as_point, bounding_box
from lungscreen.nodules.views import NoduleView, pack_images, unpack_images
from lungscreen.records import Result

MARGIN_MM = 24.0
REGION_FILE = "region.npy"
LUNGS_FILE = "lungs.npz"
NUMBERING_FILE = "numbering.json"  # absent from what 0.3.0 stored
SCAN_FILE = "scan.slices"  # the whole scan, for the viewer alone
NPY_HEADER_BYTES = 256


@dataclass(frozen=True, eq=False)
class Region:
    """The lungs and the wall around them, in the scan's own voxels."""

    volume: Volume
    sides: Image
    numbering: Numbering = field(default_factory=Numbering)

    @classmethod
    def of(cls, chest: Chest) -> "Region":
        return cls(cls.cut(chest.volume, chest.lungs.sides).volume, chest.lungs.sides, Numbering.of(chest.series))

    @classmethod
    def cut(cls, volume: Volume, sides: Image) -> "Region":
        lungs = sides.grid.cropped(bounding_box(sides.values > 0))
        box = volume.grid.box_of(Grid((1, 1, 1), as_point(lungs.extent_mm + 2 * MARGIN_MM), as_point(lungs.center_mm)))
        return cls(Volume(np.ascontiguousarray(volume.hu[box]), volume.grid.cropped(box)), sides)

    @cached_property
    def windowed(self) -> Image:
        return resample_windowed(self.volume, self.volume.grid.respaced(1.0))


@dataclass(frozen=True, eq=False)
class Imagery:
    region: Region
    views: dict[int, NoduleView]  # by nodule number


def save_region(region: Region, folder: Path) -> None:
    with replacing(folder / REGION_FILE) as stream:
        np.save(stream, region.volume.hu.astype("<i2", copy=False))
    # The large array stays a plain .npy, which can be mapped; one voxel of it carries its grid here.
    corner = Image(region.volume.hu, region.volume.grid).cropped((slice(0, 1),) * 3)
    write_file(folder / LUNGS_FILE, pack_images(region.sides, corner))
    write_file(folder / NUMBERING_FILE, region.numbering.model_dump_json().encode())


def save_scan(volume: Volume, folder: Path) -> None:
    write_slices(volume, folder / SCAN_FILE)


def save_views(views: Iterable[tuple[int, NoduleView]], folder: Path) -> None:
    for number, view in views:
        write_file(folder / f"nodule-{number}.npz", view.to_bytes())


@contextmanager
def _as_stored() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError) as error:
        raise InputError("the images stored beside a result are missing or damaged") from error


def load_views(
    folder: Path, result: Result, name: Callable[[int], str] = "nodule-{}.npz".format
) -> dict[int, NoduleView]:
    numbers = [nodule.number for nodule in result.nodules + result.rejected]
    with _as_stored():
        return {number: NoduleView.from_bytes((folder / name(number)).read_bytes()) for number in numbers}


def read_numbering(read: Callable[[str], bytes]) -> Numbering:
    """`read` gives the bytes of one of the imagery's files."""
    try:
        return Numbering.model_validate_json(read(NUMBERING_FILE))
    except FileNotFoundError:
        return Numbering()


def _region_grid(shape: tuple[int, ...], lungs_file: bytes) -> Grid:
    corner = unpack_images(lungs_file)[1].grid
    return Grid(shape, corner.spacing_mm, corner.origin_mm)


class RegionFile:
    """The stored region, read by slabs like a `SliceFile`."""

    def __init__(self, read: ReadRange, read_lungs_file: Callable[[], bytes]) -> None:
        self._read = read
        self._read_lungs_file = read_lungs_file
        header = io.BytesIO(read(0, NPY_HEADER_BYTES))
        np.lib.format.read_magic(header)
        self._shape = np.lib.format.read_array_header_1_0(header)[0]
        self._first = header.tell()

    @property
    def grid(self) -> Grid:
        return _region_grid(self._shape, self._read_lungs_file())

    def slab(self, start: int, count: int) -> bytes:
        depth, rows, columns = self._shape
        plane = 2 * rows * columns
        return self._read(self._first + start * plane, count * plane) if start < depth else b""


def load_region(folder: Path) -> Region:
    """It is mapped, not read, so this is cheap for those who never touch it."""
    with _as_stored():
        lungs = (folder / LUNGS_FILE).read_bytes()
        hu = np.asarray(np.load(folder / REGION_FILE, mmap_mode="c"))
        numbering = read_numbering(lambda name: (folder / name).read_bytes())
        return Region(Volume(hu, _region_grid(hu.shape, lungs)), unpack_images(lungs)[0], numbering)


def load_imagery(folder: Path, result: Result) -> Imagery:
    return Imagery(load_region(folder), load_views(folder, result))
