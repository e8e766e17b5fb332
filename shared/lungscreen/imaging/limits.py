"""The largest input that is read. Each limit lies well above a 2,000-slice study."""

import math

from lungscreen.errors import RefusedError
from lungscreen.imaging.volume import Grid

MAX_FILES_IN_ZIP = 100_000
MAX_UNPACKED_BYTES = 32 * 2**30
MAX_INFLATED_BYTES = 2**31  # one deflated DICOM file, which is held in memory whole
MAX_INSTANCE_BYTES = 2**31  # one file that comes by C-STORE or DICOMweb
MAX_HEADER_BYTES = 2**25
MAX_HEADER_ELEMENTS = 20_000  # outside sequences
MAX_HEADER_ITEMS = 300_000
MAX_SIDE = 4096
MAX_VOXELS = 2**31 + 2**30
MAX_EXTENT_MM = (1000, 1000, 2500)
MAX_SLICE_STEP_MM = 5.5
MAX_NODULES = 1000


def check_voxels(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_VOXELS:
        raise RefusedError(f"the image has {math.prod(shape):,} voxels, and the limit is {MAX_VOXELS:,}")


def check_grid(grid: Grid) -> None:
    check_voxels(grid.shape)
    if (grid.extent_mm > MAX_EXTENT_MM).any():
        size, limit = (" × ".join(f"{side:.0f}" for side in sides) for sides in (grid.extent_mm, MAX_EXTENT_MM))
        raise RefusedError(f"the image spans {size} mm, and the limit is {limit} mm: check its voxel spacing")
