"""NIfTI files."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from lungscreen.errors import RefusedError
from lungscreen.imaging.tar import decompressed
from lungscreen.imaging.volume import Volume
from lungscreen.imaging.voxels import Voxels, refusing_damage, slab_ranges

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
SPACING_TOLERANCE = 0.02


def is_nifti(start: bytes) -> bool:
    is_whole_header = len(start) >= 348
    return is_whole_header and (start[344:348] == b"n+1\0" or start[4:8] == b"n+2\0")


def _load(stream: IO[bytes]) -> Any:
    import nibabel
    from nibabel.spatialimages import HeaderDataError
    from nibabel.wrapstruct import WrapStructError

    unpacked: Any = decompressed(stream)
    start = unpacked.read(nibabel.Nifti2Header.sizeof_hdr)
    unpacked.seek(0)
    kind: Any = nibabel.Nifti2Image if nibabel.Nifti2Header.may_contain_header(start) else nibabel.Nifti1Image
    try:
        return kind.from_file_map(kind.make_file_map({"image": unpacked}), mmap=False)
    except (HeaderDataError, WrapStructError) as error:
        raise ValueError from error


def _in_words(spacing: np.ndarray) -> str:
    return " × ".join(f"{side:.3g}" for side in spacing)


def _is_placeholder(affine: np.ndarray) -> bool:
    return np.array_equal(np.abs(affine), np.eye(4))


def _affine(header: Any) -> np.ndarray:
    """The sform, unless it is a mere placeholder. The file must not contradict it in size or in direction."""
    sform = header.get_sform(coded=True)[0]
    qform = header.get_qform(coded=True)[0]
    if sform is None and qform is None:
        raise RefusedError("the NIfTI has no orientation (sform or qform), so left cannot be told from right")
    if sform is None or (qform is not None and _is_placeholder(sform)):
        return qform
    steps = np.linalg.norm(sform[:3, :3], axis=0)
    pixdim = np.abs(header["pixdim"][1:4])
    is_unset = np.isin(pixdim, (0, 1)).all()
    # With a tilted gantry, pixdim may be the distance between the slices' planes.
    same_volume = np.isclose(abs(np.linalg.det(sform[:3, :3])), np.prod(pixdim), SPACING_TOLERANCE)
    agrees = np.isclose(steps, pixdim, SPACING_TOLERANCE)
    if not (is_unset or agrees.all() or (agrees.sum() == 2 and same_volume)):
        raise RefusedError(
            f"the NIfTI contradicts itself: the voxel spacing is {_in_words(steps)} in its sform, "
            f"but {_in_words(pixdim)} in its qform and pixdim; correct the one that is wrong"
        )
    if qform is not None and not _is_placeholder(qform) and (np.sum(sform * qform, axis=0)[:3] <= 0).any():
        raise RefusedError("the NIfTI contradicts itself: its sform and qform give opposite orientations")
    return sform


def read_header(stream: IO[bytes]) -> Voxels:
    image = _load(stream)
    if len(image.shape) < 3 or any(size != 1 for size in image.shape[3:]):
        raise RefusedError(f"the NIfTI must hold one 3D image, but its shape is {image.shape}")
    if image.get_data_dtype().kind not in "iuf":
        raise RefusedError("the NIfTI holds colours or complex numbers, not one value a voxel")
    affine = RAS_TO_LPS @ _affine(image.header)
    affine[:3] *= MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)
    shape = image.shape[:3]

    def slabs(_: IO[bytes]) -> Iterator[np.ndarray]:
        return (image.dataobj[:, :, part].reshape(1, *shape[:2], -1, order="F") for part in slab_ranges(shape))

    return Voxels(shape, affine, slabs)


def read_nifti(path: Path) -> Volume:
    with refusing_damage("NIfTI"), path.open("rb") as stream:
        return read_header(stream).volume(stream)
