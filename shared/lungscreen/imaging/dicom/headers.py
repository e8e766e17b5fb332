"""What each file says about itself, read without its pixels."""

import io
import itertools
import re
import struct
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import IO, Any

import numpy as np
import pydicom
from pydicom import filereader, uid
from pydicom.datadict import keyword_dict
from pydicom.dataset import FileMetaDataset
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.tag import BaseTag

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.dicom.spectral import Kind, spectral_kind
from lungscreen.imaging.sources import READ_ERRORS, Source

CT_CLASSES = (uid.CTImageStorage, uid.EnhancedCTImageStorage, uid.LegacyConvertedEnhancedCTImageStorage)
# What pydicom raises on bytes that are not what they claim to be.
PARSE_ERRORS = (
    *READ_ERRORS, InvalidDicomError, BytesLengthException, struct.error,
    ValueError, TypeError, LookupError, AttributeError, OverflowError,
)  # fmt: skip
MAGIC_BYTES = 132
PIXEL_DATA = 0x7FE00010
ITEM = b"\xfe\xff\x00\xe0"
UNDEFINED_LENGTH = 0xFFFFFFFF
USUAL_HEADER_BYTES = 2**14
# The uncompressed two come first.
LITTLE_ENDIAN = (
    *(uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.RLELossless),
    *(*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes),
)
CAPTURE_CLASSES = (uid.SecondaryCaptureImageStorage, uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage)
MAY_BE_LOSSY = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000, uid.HTJ2K)
Interval = tuple[int, int]  # start and length, in bytes


@dataclass(frozen=True)
class PlainPixels:
    """One frame of uncompressed 16-bit words, which can be read without a second look at the header."""

    offset: int
    bits: int
    signed: bool
    padding: int | None


@dataclass(frozen=True)
class Frame:
    """One slice: where its pixels are, and where they lie in the patient."""

    source: Source
    index: int
    sop_class_uid: str
    sop_instance_uid: str
    size: tuple[int, int]  # rows, columns
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    pixel_spacing: tuple[float, ...]  # between rows, between columns
    rescale: tuple[float, float]
    acquisition: str
    plain_pixels: PlainPixels | None = None
    image_number: int | None = None  # the InstanceNumber, or the frame of a multi-frame file


@dataclass(frozen=True)
class Instance:
    """One file. `fault` says why a CT file gave no frames."""

    source: Source
    study_uid: str
    series_uid: str
    patient_id: str
    modality: str
    sop_class_uid: str
    image_type: tuple[str, ...]
    is_image: bool
    frames: tuple[Frame, ...] = ()
    fault: str | None = None
    series_number: str = ""
    reconstruction: tuple[str, ...] = ()  # what tells series apart besides their UID and number
    spectral: Kind = "conventional"
    lossy: bool = False

    @property
    def is_ct(self) -> bool:
        return self.sop_class_uid in CT_CLASSES or bool(self.frames)


def looks_like_dicom(start: bytes) -> bool:
    """With the standard's preamble, or without: then a data set starts in group 2 or 8."""
    little_endian = start[:2] in (b"\x02\x00", b"\x08\x00") and start[3:4] == b"\x00"
    big_endian = start[:3] == b"\x00\x08\x00" and start[4:6].isupper()
    return start[128:MAGIC_BYTES] == b"DICM" or little_endian or big_endian


@contextmanager
def quietly() -> Iterator[None]:
    """pydicom's warnings quote the values that it dislikes, which may be patient facts."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@cache
def _tag(keyword: str) -> BaseTag:
    return BaseTag(keyword_dict[keyword])


def plain(dataset: pydicom.Dataset, keyword: str) -> str:
    """An ASCII value straight from its bytes, which is several times faster than pydicom's conversion."""
    element = dataset.get_item(_tag(keyword))
    value = None if element is None else element.value
    if isinstance(value, bytes):
        return value.decode("latin-1").strip(" \0")
    if isinstance(value, pydicom.multival.MultiValue):
        return "\\".join(map(str, value))
    return "" if value is None else str(value)


def whole_number(dataset: pydicom.Dataset, keyword: str) -> int | None:
    text = plain(dataset, keyword).strip()
    return int(text) if re.fullmatch(r"[+-]?[0-9]{1,11}", text) else None


def numbers(dataset: pydicom.Dataset, keyword: str, count: int) -> tuple[float, ...]:
    try:
        values = tuple(map(float, plain(dataset, keyword).split("\\")))
    except ValueError:
        values = ()
    if len(values) != count or not all(abs(value) < 1e7 for value in values):
        raise RefusedError(f"a slice has no valid {keyword}")
    return values


def frame_group(dataset: pydicom.Dataset, index: int, sequence: str) -> pydicom.Dataset:
    """Where a frame's attribute lives: its own functional group, the shared one, or the file's top level."""
    for keyword, item in (("PerFrameFunctionalGroupsSequence", index), ("SharedFunctionalGroupsSequence", 0)):
        groups = dataset[_tag(keyword)].value if _tag(keyword) in dataset else ()
        if len(groups) > item and groups[item].get(sequence):
            group: pydicom.Dataset = groups[item][sequence][0]
            return group
    return dataset


def _acquisition(dataset: pydicom.Dataset, index: int) -> str:
    content = frame_group(dataset, index, "FrameContentSequence")
    if content is dataset:
        numbers = plain(dataset, "AcquisitionNumber"), plain(dataset, "TemporalPositionIdentifier")
    else:
        numbers = plain(dataset, "AcquisitionNumber"), str(content.get("TemporalPositionIndex") or "")
    return ".".join(filter(None, numbers))


def read_frames(dataset: pydicom.Dataset, source: Source, pixels: Interval | None = None) -> tuple[Frame, ...]:
    count = int(plain(dataset, "NumberOfFrames") or 1)
    size = int(dataset[_tag("Rows")].value), int(dataset[_tag("Columns")].value)
    limits.check_voxels((count, *size))
    if max(size) > limits.MAX_SIDE:
        raise RefusedError(f"an image is {max(size):,} pixels across, and the limit is {limits.MAX_SIDE:,}")
    if count < 1 or min(size) < 1:
        raise RefusedError("an image has no rows, columns or frames")
    if count > 1 and len(dataset.get("PerFrameFunctionalGroupsSequence", ())) != count:
        raise RefusedError("a multi-frame file does not give each frame's position")
    frames = []
    for index in range(count):
        scaling = frame_group(dataset, index, "PixelValueTransformationSequence")
        rescale = (1.0, 0.0)
        if plain(dataset, "Modality") != "SEG":
            rescale = numbers(scaling, "RescaleSlope", 1)[0], numbers(scaling, "RescaleIntercept", 1)[0]
        frames.append(
            Frame(
                source,
                index,
                plain(dataset, "SOPClassUID"),
                plain(dataset, "SOPInstanceUID"),
                size,
                numbers(frame_group(dataset, index, "PlanePositionSequence"), "ImagePositionPatient", 3),
                numbers(frame_group(dataset, index, "PlaneOrientationSequence"), "ImageOrientationPatient", 6),
                numbers(frame_group(dataset, index, "PixelMeasuresSequence"), "PixelSpacing", 2),
                rescale,
                _acquisition(dataset, index),
                _plain_pixels(dataset, pixels, size) if pixels and count == 1 else None,
                index + 1 if count > 1 else whole_number(dataset, "InstanceNumber"),
            )
        )
    return tuple(frames)


def _check_inflated_size(stream: IO[bytes]) -> None:
    """pydicom inflates a deflated file whole, however large that turns out."""
    stream.seek(0)
    filereader.read_preamble(stream, force=True)  # type: ignore[arg-type]
    filereader.read_dataset(stream, False, True, stop_when=lambda tag, vr, length: tag.group != 2)  # type: ignore[arg-type]
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    size = 0
    while chunk := stream.read(2**14):
        size += len(inflater.decompress(chunk))
        if size > limits.MAX_INFLATED_BYTES:
            raise RefusedError(
                f"a deflated file unpacks to more than the limit of {limits.MAX_INFLATED_BYTES // 2**30} GiB"
            )
    stream.seek(0)


def _read_until(stream: Any, is_the_end: Callable[[BaseTag, Any, int], bool]) -> pydicom.Dataset:
    """For a usual file, this skips pydicom's general start, which takes as long as the rest of the header."""
    if stream.read(MAGIC_BYTES).endswith(b"DICM"):
        elements = filereader.data_element_generator(stream, False, True, lambda tag, vr, length: tag >> 16 != 2)
        meta = FileMetaDataset({element.tag: element for element in elements})
        if (syntax := plain(meta, "TransferSyntaxUID")) in LITTLE_ENDIAN:
            dataset = filereader.read_dataset(stream, syntax == uid.ImplicitVRLittleEndian, True, None, is_the_end)
            dataset.file_meta = meta
            return dataset
    stream.seek(0)
    return filereader.read_partial(stream, is_the_end, force=True)


def _parse(stream: IO[bytes]) -> tuple[pydicom.Dataset, Interval | None]:
    elements = itertools.count()
    pixels = None

    def is_the_end(tag: BaseTag, vr: Any, length: int) -> bool:
        nonlocal pixels
        if next(elements) > limits.MAX_HEADER_ELEMENTS:
            raise RefusedError(f"a header has more than the limit of {limits.MAX_HEADER_ELEMENTS:,} elements")
        if int.__eq__(tag, PIXEL_DATA):
            pixels = stream.tell(), length
        return pixels is not None or limits.MAX_HEADER_BYTES < length < UNDEFINED_LENGTH

    return _read_until(stream, is_the_end), pixels


def read_header(stream: IO[bytes]) -> tuple[pydicom.Dataset, Interval | None]:
    """The data set up to its pixels, and where they lie if any follow."""
    stream.seek(0)
    start = stream.read(USUAL_HEADER_BYTES)
    if uid.DeflatedExplicitVRLittleEndian.encode() in start[:1024]:
        _check_inflated_size(stream)
        return _parse(stream)
    with suppress(*PARSE_ERRORS):
        dataset, pixels = _parse(io.BytesIO(start))
        if pixels:
            return dataset, pixels
    start += stream.read(limits.MAX_HEADER_BYTES)
    if start.count(ITEM) > limits.MAX_HEADER_ITEMS:
        raise RefusedError(f"a header has more than the limit of {limits.MAX_HEADER_ITEMS:,} sequence items")
    return _parse(io.BytesIO(start))


def _word(dataset: pydicom.Dataset, keyword: str) -> int | None:
    """A 16-bit value's bits, from a little-endian file."""
    value = getattr(dataset.get_item(_tag(keyword)), "value", None)
    return int.from_bytes(value, "little") if isinstance(value, bytes) and len(value) == 2 else None


def _plain_pixels(dataset: pydicom.Dataset, pixels: Interval, size: tuple[int, int]) -> PlainPixels | None:
    is_plain = plain(dataset.file_meta, "TransferSyntaxUID") in LITTLE_ENDIAN[:2] and pixels[1] == 2 * size[0] * size[1]
    bits = _word(dataset, "BitsStored")
    signed = _word(dataset, "PixelRepresentation")
    if not is_plain or _word(dataset, "BitsAllocated") != 16 or not bits or bits > 16 or signed is None:
        return None
    return PlainPixels(pixels[0], bits, bool(signed), _word(dataset, "PixelPaddingValue"))


def _is_captured_ct(dataset: pydicom.Dataset, sop_class: str) -> bool:
    """Converters and research archives store whole scans as secondary captures."""
    is_ct = plain(dataset, "Modality") in ("CT", "OT", "SC", "")
    return sop_class in CAPTURE_CLASSES and is_ct and dataset.get("BitsAllocated") == 16


def _is_lossy(dataset: pydicom.Dataset) -> bool:
    stated = plain(dataset, "LossyImageCompression")
    return stated == "01" or (stated != "00" and plain(dataset.file_meta, "TransferSyntaxUID") in MAY_BE_LOSSY)


def read_instance(stream: IO[bytes], source: Source) -> Instance:
    """Raises one of PARSE_ERRORS when the header is beyond reading."""
    dataset, pixels = read_header(stream)
    sop_class = plain(dataset, "SOPClassUID") or plain(dataset.file_meta, "MediaStorageSOPClassUID")
    image_type = plain(dataset, "ImageType").upper()
    frames: tuple[Frame, ...] = ()
    fault = None
    if "LOCALIZER" not in image_type and (sop_class in CT_CLASSES or _is_captured_ct(dataset, sop_class)):
        try:
            if pixels is None:
                raise RefusedError("a file is truncated: it ends before its pixels")
            frames = read_frames(dataset, source, pixels)
        except RefusedError as error:
            fault = str(error) if sop_class in CT_CLASSES else None
    description = plain(dataset, "SeriesDescription")
    unit = plain(frame_group(dataset, 0, "PixelValueTransformationSequence"), "RescaleType") if frames else ""
    return Instance(
        source,
        study_uid=plain(dataset, "StudyInstanceUID"),
        series_uid=plain(dataset, "SeriesInstanceUID"),
        patient_id=plain(dataset, "PatientID"),
        modality=plain(dataset, "Modality"),
        sop_class_uid=sop_class,
        image_type=tuple(image_type.split("\\")),
        is_image=pixels is not None,
        frames=frames,
        fault=fault,
        series_number=plain(dataset, "SeriesNumber"),
        reconstruction=(description, plain(dataset, "ConvolutionKernel"), plain(dataset, "SliceThickness")),
        spectral=spectral_kind(image_type, description, unit, plain(dataset, "MultienergyCTAcquisition") == "YES"),
        lossy=_is_lossy(dataset),
    )


def slice_normal(frame: Frame) -> np.ndarray:
    return np.cross(frame.orientation[:3], frame.orientation[3:])
