"""Decoding frames to Hounsfield units."""

import itertools
import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import get_j2k_parameters

from lungscreen.errors import RefusedError
from lungscreen.imaging.dicom.headers import PARSE_ERRORS, PIXEL_DATA, UNDEFINED_LENGTH, Frame, quietly
from lungscreen.imaging.sources import Files, Source
from lungscreen.imaging.volume import AIR_HU, MAX_HU

TRUNCATED = "a file is truncated or damaged: its pixels cannot be read"
LAYOUT = (
    *("Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "PhotometricInterpretation"),
    *("BitsAllocated", "BitsStored", "PixelRepresentation", "PixelPaddingValue", "PixelData"),
)
JPEG_LS_FRAME_START = b"\xff\xf7\x00\x0b"  # the marker, and its length for one component
MAX_PENDING = 16
THREADS = min(os.cpu_count() or 1, 8)
Decoder = Callable[[], tuple[np.ndarray, int]]  # gives a frame's words, and how many bits of each count


def _codec(syntax: uid.UID, word: str) -> Callable[..., np.ndarray]:
    if syntax in uid.JPEGLSTransferSyntaxes:
        return imagecodecs.jpegls_decode
    if syntax in uid.JPEG2000TransferSyntaxes:
        return imagecodecs.jpeg2k_decode
    if syntax in uid.JPEGTransferSyntaxes:
        return imagecodecs.jpeg8_decode
    if syntax == uid.RLELossless:
        return lambda data, out: np.frombuffer(imagecodecs.dicomrle_decode(data, word, out=out), word)
    raise RefusedError(f"the compression {syntax.name} is not supported")


def _precision(syntax: uid.UID, frame: bytes) -> int | None:
    """The bits that a JPEG 2000 or JPEG-LS stream says it holds; they need not be the header's."""
    if syntax in uid.JPEG2000TransferSyntaxes:
        return get_j2k_parameters(frame).get("precision", 1)
    if syntax in uid.JPEGLSTransferSyntaxes:
        at = frame.find(JPEG_LS_FRAME_START)
        return frame[at + len(JPEG_LS_FRAME_START)] if at >= 0 else 1
    return None


def _as_stored(words: np.ndarray, bits: int) -> tuple[np.ndarray, int]:
    return words, bits


def _by_pydicom(dataset: pydicom.Dataset, syntax: uid.UID, index: int) -> tuple[np.ndarray, int]:
    return get_decoder(syntax).as_array(dataset, index=index, raw=True)[0], dataset.BitsAllocated


def _decoders(dataset: pydicom.FileDataset, pixels: int, count: int) -> list[Decoder]:
    """One for each frame. Ours, which release the interpreter's lock, take what pydicom is sure to read alike."""
    if dataset.get("SamplesPerPixel", 1) != 1 or dataset.BitsAllocated not in (8, 16, 32):
        raise RefusedError("the pixels are not CT values: they are in colour or have an unusual depth")
    by_content = uid.ImplicitVRLittleEndian if dataset.original_encoding[1] else uid.ExplicitVRBigEndian
    syntax = dataset.file_meta.get("TransferSyntaxUID") or by_content
    if syntax == uid.ExplicitVRBigEndian:
        return [partial(_by_pydicom, dataset, syntax, index) for index in range(count)]
    word = f"<u{dataset.BitsAllocated // 8}"
    bits = dataset.BitsStored
    element = dataset.get_item(PIXEL_DATA)
    if syntax in uid.UncompressedTransferSyntaxes:
        if getattr(element, "length", 0) == UNDEFINED_LENGTH:
            raise RefusedError("the pixels are compressed, but the file does not say how")
        planes = np.frombuffer(element.value, word, pixels * count).reshape(count, -1)
        return [partial(_as_stored, plane, bits) for plane in planes]
    codec = _codec(syntax, word)
    size = pixels * dataset.BitsAllocated // 8
    signed = bool(dataset.PixelRepresentation)

    def decode(index: int, frame: bytes) -> tuple[np.ndarray, int]:
        # Into a buffer of the stated size, so that a frame cannot claim more memory than its header admits.
        words = codec(frame, out=bytearray(size))
        precision = _precision(syntax, frame)
        if precision is None or (precision == bits and (signed or words.dtype.kind == "u")):
            return words, bits
        reads_one_way = words.min() >= 0 and words.max() < 2 ** (
            min(precision, bits) - (signed or words.dtype.kind == "i")
        )
        return (words, bits) if reads_one_way else _by_pydicom(dataset, syntax, index)

    frames = itertools.islice(generate_frames(element.value, number_of_frames=count), count)
    return [partial(decode, index, frame) for index, frame in enumerate(frames)]


def _rescale(stored: np.ndarray, frame: Frame, out: np.ndarray) -> None:
    slope, intercept = frame.rescale
    if stored.itemsize == 2 and slope == 1 and intercept.is_integer() and -2048 <= intercept <= 0:
        # Clipped first, so that the sum can wrap around in 16 bits and still come out right.
        span = np.iinfo(stored.dtype)
        shift = int(intercept)
        clipped = out.view(stored.dtype)
        stored.clip(max(AIR_HU - shift, span.min), min(MAX_HU - shift, span.max), out=clipped)
        out += np.int16(shift)
        return
    values = stored.astype(np.float32)
    values *= slope
    values += intercept
    np.clip(np.rint(values, out=values), AIR_HU, MAX_HU, out=out, casting="unsafe")


def _write_hu(decode: Decoder, layout: tuple[int, bool, int | None], frame: Frame, out: np.ndarray) -> None:
    allocated, signed, padding = layout
    words, stored_bits = decode()
    words = words.reshape(frame.size).astype(f"u{allocated // 8}", copy=False)
    stored = words.view(f"{'i' if signed else 'u'}{allocated // 8}")
    if spare := allocated - stored_bits:
        stored = stored << spare
        stored >>= spare
    _rescale(stored, frame, out)
    if padding is not None:
        # Scanners often store the padding value with the wrong sign, so it is compared as raw bits.
        pad = np.array(padding % 2**allocated, words.dtype)
        # Some name an ordinary value such as 0 HU, which tissue has too.
        if not -1000 < float(pad.view(stored.dtype)) * frame.rescale[0] + frame.rescale[1] < 3000:
            np.copyto(out, AIR_HU, where=words == pad)


def _read_plain(frames: Sequence[Frame], out: np.ndarray) -> None:
    words = np.empty(out.shape[1:], "<u2")
    with Files() as files:
        for frame, plane in zip(frames, out, strict=True):
            pixels = frame.plain_pixels
            assert pixels is not None
            with files.open(frame.source) as stream:
                # Read through, and not sought, since a zip checks a member only then.
                stream.read(pixels.offset)
                if stream.readinto(words.data.cast("B")) != words.nbytes:  # type: ignore[attr-defined]
                    raise EOFError
                stream.read(2**16)
            _write_hu(partial(_as_stored, words, pixels.bits), (16, pixels.signed, pixels.padding), frame, plane)


def _jobs(files: Files, frames: Sequence[Frame], out: np.ndarray) -> Iterator[Callable[[], None]]:
    if all(frame.plain_pixels for frame in frames):
        step = -(-len(frames) // THREADS)
        yield from (
            partial(_read_plain, frames[at : at + step], out[at : at + step]) for at in range(0, len(frames), step)
        )
        return
    by_file: dict[Source, list[int]] = defaultdict(list)
    for level, frame in enumerate(frames):
        by_file[frame.source].append(level)
    for source, levels in by_file.items():
        with files.open(source) as stream:
            dataset = pydicom.dcmread(stream, force=True, specific_tags=list(LAYOUT))
        decoders = _decoders(dataset, out[0].size, int(dataset.get("NumberOfFrames") or 1))
        padding = dataset.get("PixelPaddingValue")
        signed = bool(dataset.PixelRepresentation)
        layout = dataset.BitsAllocated, signed, padding if isinstance(padding, int) else None
        for level in levels:
            yield partial(_write_hu, decoders[frames[level].index], layout, frames[level], out[level])


def read_hu(files: Files, frames: Sequence[Frame]) -> np.ndarray:
    """The frames, all of one size, as one int16 array."""
    out = np.empty((len(frames), *frames[0].size), np.int16)
    pending: deque[Future[None]] = deque()
    try:
        with quietly(), ThreadPoolExecutor(THREADS) as pool:
            for job in _jobs(files, frames, out):
                pending.append(pool.submit(job))
                if len(pending) > MAX_PENDING:
                    pending.popleft().result()
            for future in pending:
                future.result()
    except PARSE_ERRORS as error:
        raise RefusedError(TRUNCATED) from error
    return out
