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
MAX_VOXELS_IN_ONE_FILE = 1_200_000_000  # NIfTI, MetaImage or NRRD, where a few megabytes can unpack to this
MAX_EXTENT_MM = (1000, 1000, 2500)
MAX_SLICE_STEP_MM = 5.5
MAX_NODULES = 1000


def check_archive(kind: str, files: int, unpacked_bytes: int) -> None:
    if files > MAX_FILES_IN_ZIP:
        raise RefusedError(f"the {kind} holds {files:,} files or more, and the limit is {MAX_FILES_IN_ZIP:,}")
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise RefusedError(f"the {kind} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**30} GiB")


def check_voxels(shape: tuple[int, ...], limit: int = MAX_VOXELS) -> None:
    if math.prod(shape) > limit:
        raise RefusedError(f"the image has {math.prod(shape):,} voxels, and the limit is {limit:,}")


def check_grid(grid: Grid) -> None:
    check_voxels(grid.shape)
    if (grid.extent_mm > MAX_EXTENT_MM).any():
        size, limit = (" × ".join(f"{side:.0f}" for side in sides) for sides in (grid.extent_mm, MAX_EXTENT_MM))
        raise RefusedError(f"the image spans {size} mm, and the limit is {limit} mm: check its voxel spacing")
