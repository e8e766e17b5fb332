"""The pixels kept beside a result: for later stages, for the viewer, and for later exams to register to."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lungscreen.errors import InputError
from lungscreen.files import replacing, write_file
from lungscreen.imaging.resampling import resample_grey
from lungscreen.imaging.volume import Grid, Patch, Volume, as_point, bounding_box
from lungscreen.nodules.views import NoduleView, pack_patches, unpack_patches
from lungscreen.records import Result

MARGIN_MM = 24.0
REGION_FILE = "region.npy"


@dataclass(frozen=True, eq=False)
class Region:
    """The lungs and the wall around them, in the scan's own voxels."""

    volume: Volume
    sides: Patch

    @classmethod
    def cut(cls, volume: Volume, sides: Patch) -> "Region":
        lungs = sides.grid.cropped(bounding_box(sides.values > 0))
        box = volume.grid.box_of(Grid((1, 1, 1), as_point(lungs.extent_mm + 2 * MARGIN_MM), as_point(lungs.center_mm)))
        return cls(Volume(np.ascontiguousarray(volume.hu[box]), volume.grid.cropped(box)), sides)

    @cached_property
    def grey(self) -> Patch:
        return resample_grey(self.volume, self.volume.grid.respaced(1.0))


@dataclass(frozen=True, eq=False)
class Imagery:
    region: Region
    views: dict[int, NoduleView]  # by nodule number


def save_region(region: Region, folder: Path, durable: bool = False) -> None:
    with replacing(folder / REGION_FILE, durable) as stream:
        np.save(stream, region.volume.hu.astype("<i2", copy=False))
    # The large array stays a plain .npy, which can be mapped; one voxel of it carries its grid here.
    corner = Patch(region.volume.hu, region.volume.grid).cropped((slice(0, 1),) * 3)
    write_file(folder / "lungs.npz", pack_patches(region.sides, corner), durable)


def save_views(views: Iterable[tuple[int, NoduleView]], folder: Path, durable: bool = False) -> None:
    for number, view in views:
        write_file(folder / f"nodule-{number}.npz", view.to_bytes(), durable)


def load_imagery(folder: Path, result: Result) -> Imagery:
    """The region is mapped, not read, so this is cheap for stages that never touch it."""
    try:
        sides, corner = unpack_patches((folder / "lungs.npz").read_bytes())
        hu = np.asarray(np.load(folder / REGION_FILE, mmap_mode="c"))
        numbers = [nodule.number for nodule in result.nodules + result.rejected]
        views = {number: NoduleView.from_bytes((folder / f"nodule-{number}.npz").read_bytes()) for number in numbers}
    except (OSError, ValueError, EOFError) as error:
        raise InputError("the images stored beside a result are missing or damaged") from error
    return Imagery(Region(Volume(hu, Grid(hu.shape, corner.grid.spacing_mm, corner.grid.origin_mm)), sides), views)
