"""NIfTI images and masks."""

import gzip
from pathlib import Path
from typing import IO, Any

import numpy as np

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.orientation import align_to_lps
from lungscreen.imaging.sources import READ_ERRORS, Files, Source
from lungscreen.imaging.volume import AIR_HU, Volume, to_hu

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def is_nifti(name: str) -> bool:
    return name.lower().endswith((".nii", ".nii.gz"))


def nifti_stem(name: str) -> str:
    return name[: name.lower().rindex(".nii")]


def _load(stream: IO[bytes], name: str) -> Any:
    import nibabel

    unpacked: Any = gzip.GzipFile(fileobj=stream) if name.lower().endswith(".gz") else stream
    second_version = nibabel.Nifti2Header.may_contain_header(unpacked.read(nibabel.Nifti2Header.sizeof_hdr))
    unpacked.seek(0)
    kind = nibabel.Nifti2Image if second_version else nibabel.Nifti1Image
    return kind.from_file_map(kind.make_file_map({"image": unpacked}), mmap=False)


def read_nifti_array(stream: IO[bytes], name: str) -> tuple[np.ndarray, np.ndarray]:
    """The values, and the affine from their indices to LPS mm."""
    from nibabel.spatialimages import HeaderDataError
    from nibabel.wrapstruct import WrapStructError

    try:
        image = _load(stream, name)
        if len(image.shape) < 3 or any(size != 1 for size in image.shape[3:]):
            raise RefusedError(f"the NIfTI must hold one 3D image, but its shape is {image.shape}")
        if not (image.header["sform_code"] or image.header["qform_code"]):
            raise RefusedError("the NIfTI has no orientation (sform or qform), so left cannot be told from right")
        limits.check_voxels(image.shape)
        values = np.asarray(image.dataobj).reshape(image.shape[:3], order="F")
        mm_per_unit = MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)
    except (*READ_ERRORS, HeaderDataError, WrapStructError, ValueError, KeyError) as error:
        raise RefusedError("the NIfTI file is truncated or damaged") from error
    if values.dtype.kind not in "iuf":
        raise RefusedError("the NIfTI holds colours or complex numbers, not one value a voxel")
    affine = RAS_TO_LPS @ image.affine
    affine[:3] *= mm_per_unit
    return values, affine


def read_nifti(source: Source | Path) -> Volume:
    source = Source(source) if isinstance(source, Path) else source
    with Files() as files, files.open(source) as stream:
        values, affine = read_nifti_array(stream, source.name)
    aligned = align_to_lps(to_hu(values.T).T, affine, AIR_HU)
    return Volume(aligned.values, aligned.grid)
