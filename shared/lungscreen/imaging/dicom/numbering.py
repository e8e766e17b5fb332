"""The series and image numbers by which a reader finds a place in a PACS."""

from __future__ import annotations

import numpy as np

from lungscreen.imaging.dicom.series_choice import Series
from lungscreen.records import Nodule, Point, Record


class Numbering(Record):
    """The default knows no numbers, as for a NIfTI file."""

    series_number: int | None = None
    image_numbers: list[int | None] = []  # in the order of the stack
    # The place in the stack is this row times (x, y, z, 1), which holds for a tilted gantry too.
    to_stack: tuple[float, float, float, float] = (0, 0, 0, 0)

    @classmethod
    def of(cls, series: Series | None) -> Numbering:
        if series is None:
            return cls()
        return cls(
            series_number=series.technique.series_number,
            image_numbers=[frame.image_number for frame in series.stack.frames],
            to_stack=tuple(np.linalg.inv(series.stack.affine)[0]),
        )

    def image_number(self, point_mm: Point) -> int | None:
        """Of the slice nearest to a point in LPS."""
        if not self.image_numbers:
            return None
        place = round(float(np.dot(self.to_stack, (*point_mm, 1))))
        return self.image_numbers[min(max(place, 0), len(self.image_numbers) - 1)]

    def numbered(self, nodule: Nodule) -> Nodule:
        """With the numbers of the slice that its axes are drawn on."""
        middle = tuple(np.mean(nodule.long_axis_mm, axis=0))
        return nodule.changed(series_number=self.series_number, image_number=self.image_number(middle))
