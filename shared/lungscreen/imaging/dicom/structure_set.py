"""Reading an RT Structure Set (RTSTRUCT)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pydicom

from lungscreen.errors import InputError, RefusedError
from lungscreen.imaging.contours import Contours
from lungscreen.imaging.dicom.headers import PARSE_ERRORS, plain, quietly
from lungscreen.imaging.volume import Grid, Point, as_point

CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")
MAX_COORDINATE_MM = 1e5


@dataclass(frozen=True, eq=False)
class Structure:
    number: int
    name: str
    interpreted_type: str  # such as GTV, ORGAN or EXTERNAL; may be empty
    polygons: tuple[np.ndarray, ...]
    points: tuple[Point, ...]


def _coordinates(contour: pydicom.Dataset) -> np.ndarray:
    points = np.array(plain(contour, "ContourData").split("\\"), float).reshape(-1, 3)
    if not (np.abs(points) < MAX_COORDINATE_MM).all():
        raise ValueError("a coordinate is out of range")
    return points


def _structures(dataset: pydicom.Dataset) -> list[Structure]:
    types = {
        int(item.ReferencedROINumber): plain(item, "RTROIInterpretedType").upper()
        for item in dataset.get("RTROIObservationsSequence", ())
    }
    drawn = {int(item.ReferencedROINumber): item.get("ContourSequence", ()) for item in dataset.ROIContourSequence}
    structures = []
    for roi in dataset.StructureSetROISequence:
        number = int(roi.ROINumber)
        shapes = [(plain(each, "ContourGeometricType"), _coordinates(each)) for each in drawn.get(number, ())]
        structure = Structure(
            number,
            str(roi.get("ROIName") or ""),
            types.get(number, ""),
            polygons=tuple(points for kind, points in shapes if kind in CLOSED and len(points) >= 3),
            points=tuple(as_point(points[0]) for kind, points in shapes if kind == "POINT"),
        )
        structures.append(structure)
    return structures


class StructureSet:
    def __init__(self, path: Path) -> None:
        try:
            with quietly():
                dataset = pydicom.dcmread(path, force=True)
                if plain(dataset, "Modality") != "RTSTRUCT":
                    raise RefusedError("this DICOM file is not a structure set (RTSTRUCT)")
                self.structures = _structures(dataset)
        except PARSE_ERRORS as error:
            raise RefusedError("the structure set is truncated or damaged") from error

    def mask(self, name: str, grid: Grid) -> np.ndarray:
        """The voxels of a grid whose centres lie in the structure of that name."""
        drawn = {structure.name: structure.polygons for structure in self.structures if structure.polygons}
        if name not in drawn:
            raise InputError(f"the structure set has no outline named {name!r}; it has: {', '.join(drawn)}")
        return Contours(drawn[name]).mask(grid)
