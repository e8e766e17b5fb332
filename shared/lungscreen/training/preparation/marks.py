"""Readers' outlines and ratings, from LIDC's XML or from SEGs and a table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image as Bitmap
from PIL import ImageDraw

from lungscreen.errors import InputError, RefusedError
from lungscreen.imaging.dicom.headers import MAGIC_BYTES, PARSE_ERRORS, looks_like_dicom, plain, read_header
from lungscreen.imaging.dicom.segmentation import Segmentation
from lungscreen.imaging.dicom.stacking import Stack
from lungscreen.imaging.orientation import align_to_lps
from lungscreen.imaging.volume import Image, bounding_box
from lungscreen.tables.rows import Row, read_table

SCALES = dict.fromkeys(("malignancy", "subtlety", "sphericity", "margin", "lobulation", "spiculation", "texture"), 5)
SCALES["calcification"] = 6  # none
Ratings = dict[str, float]


@dataclass(frozen=True, eq=False)
class ReaderOutline:
    """One reader's view of one nodule. It is drawn only once its scan is at hand."""

    draw: Callable[[Stack], Image | None]
    ratings: Ratings


def _ratings(row: Row) -> Ratings:
    return {name: row.need(name, row.number(name, 1, top)) for name, top in SCALES.items()}


def _filled(name: str, contours: list[ElementTree.Element], stack: Stack) -> Image | None:
    """LIDC's contours run through the pixels just outside the nodule, or around a hole in it."""
    heights = np.array([frame.position[2] for frame in stack.frames])
    by_uid = {frame.sop_instance_uid: level for level, frame in enumerate(stack.frames)}
    planes: dict[int, Bitmap.Image] = defaultdict(lambda: Bitmap.new("L", stack.frames[0].size[::-1]))
    try:
        for is_hole, _, contour in sorted(
            (contour.findtext("{*}inclusion", "").strip().upper() == "FALSE", index, contour)
            for index, contour in enumerate(contours)
        ):
            distances = np.abs(heights - float(contour.findtext("{*}imageZposition", "")))
            level = by_uid.get(contour.findtext("{*}imageSOP_UID", "").strip())
            if level is None and not distances.min() <= stack.step_mm / 2:
                raise InputError(f"{name} has a contour on a slice that the scan lacks")
            points = [
                (int(edge.findtext("{*}xCoord", "")), int(edge.findtext("{*}yCoord", "")))
                for edge in contour.iterfind("{*}edgeMap")
            ]
            if len(points) > 2:
                pen = ImageDraw.Draw(planes[int(distances.argmin()) if level is None else level])
                pen.polygon(points, fill=int(not is_hole), outline=0)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} has a contour whose coordinates are not numbers") from error
    mask = np.zeros((len(heights), *stack.frames[0].size), np.uint8)
    for level, plane in planes.items():
        mask[level] = np.asarray(plane)
    if not mask.any():
        return None
    box = bounding_box(mask)
    affine = stack.affine
    affine[:3, 3] += affine[:3, :3] @ [part.start for part in box]
    return align_to_lps(mask[box], affine, 0, order=0)


def _lidc_marks(path: Path) -> tuple[str | None, list[ReaderOutline]]:
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not well-formed XML: {error}") from error
    marks = []
    for number, nodule in enumerate(root.iterfind("{*}readingSession/{*}unblindedReadNodule"), 1):
        rated = {name: nodule.findtext(f"{{*}}characteristics/{{*}}{name}", "").strip() for name in SCALES}
        # Nodules under 3 mm have no ratings, and a few others have zeros.
        if all(text not in ("", "0") for text in rated.values()):
            draw = partial(_filled, path.name, nodule.findall("{*}roi"))
            marks.append(ReaderOutline(draw, _ratings(Row(f"the nodules of {path.name}", number, rated))))
    return root.findtext("{*}ResponseHeader/{*}SeriesInstanceUid"), marks


def _segment(path: Path, number: int, stack: Stack) -> Image | None:
    try:
        return dict(Segmentation(path).segments()).get(number)
    except RefusedError as error:
        raise InputError(f"{path}: {error}") from error


def _seg_marks(path: Path, table: Mapping[tuple[str, int], Row] | None) -> Iterator[tuple[str, ReaderOutline]]:
    with path.open("rb") as stream:
        if not looks_like_dicom(stream.read(MAGIC_BYTES)):
            return
        try:
            header = read_header(stream)[0]
            if plain(header, "Modality") != "SEG":
                return
            series_uid = plain(header.ReferencedSeriesSequence[0], "SeriesInstanceUID")
            numbers = [int(segment.SegmentNumber) for segment in header.SegmentSequence]
        except PARSE_ERRORS as error:
            raise InputError(f"{path} is damaged, or is a SEG that does not name its series") from error
    for number in filter(None, numbers):
        names = plain(header, "SOPInstanceUID"), path.name
        row = next((table[name, number] for name in names if table and (name, number) in table), None)
        if row is None:
            # Left out, the nodule would be learnt as healthy lung.
            raise InputError(f"segment {number} of {path} has no ratings: give it a line in the --ratings table")
        yield series_uid, ReaderOutline(partial(_segment, path, number), _ratings(row))


def read_marks(files: Iterable[Path], ratings: Path | None) -> dict[str, list[ReaderOutline]]:
    """By series UID. A series that was read and has no nodule has an empty list."""
    table: dict[tuple[str, int], Row] = {}
    for row in read_table(ratings, ("seg", *SCALES), ("segment",)) if ratings else ():
        key = row.need("seg", row.text("seg")), row.integer("segment", 1, 2**16) or 1
        if table.setdefault(key, row) is not row:
            raise row.error("this segment is already on an earlier line")
    marks: dict[str, list[ReaderOutline]] = defaultdict(list)
    named: set[str] = set()
    for file in files:
        if file.suffix.lower() == ".xml":
            series_uid, found = _lidc_marks(file)
            if series_uid:  # LIDC holds some readings twice
                marks[series_uid.strip()] = found
            continue
        for series_uid, mark in (segments := list(_seg_marks(file, table))):
            marks[series_uid].append(mark)
        if segments and any(name == file.name for name, _ in table):
            if file.name in named:
                raise InputError(f"several SEGs are called {file.name}: name them by SOPInstanceUID in the table")
            named.add(file.name)
    return dict(marks)
