"""A fissure as a sheet over a plane: bent as anatomy expects, then moved to where the fissure network sees it."""

from dataclasses import dataclass, field, replace

import numba
import numpy as np
from scipy import ndimage

from lungscreen.imaging.volume import Image

SCALE_MM = 60.0
CELL_MM = 4.0
STEP_MM = 2.0
SEARCH_MM = 72.0
CLUTTER = 0.25  # evidence that any lung gives; counted, it would keep a sheet from leaving the lung
# Costs for a cell, in units of a fissure that is certain.
SLOPE_COST = 0.03  # of one step between neighbouring cells; it grows with the square
STEEPEST = 3  # steps
OFFSET_COST = 0.03  # of lying SEARCH_MM from where it is expected
SWEEPS = 3


def _quadric(uv: np.ndarray) -> np.ndarray:
    u, v = np.tanh(uv.T / (2 * SCALE_MM)) * 2  # levels off far from the evidence
    return np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=1)


@dataclass(frozen=True)
class Course:
    """Where a fissure really runs, over the cells of its plane."""

    corner: np.ndarray  # the first cell's place in the plane
    offsets: np.ndarray  # mm above the expected sheet
    evidence: np.ndarray  # from 0 to 1

    def at(self, values: np.ndarray, uv: np.ndarray) -> np.ndarray:
        return np.asarray(ndimage.map_coordinates(values, ((uv - self.corner) / CELL_MM).T, order=1, mode="nearest"))


@dataclass(frozen=True)
class Fissure:
    origin: np.ndarray
    axes: np.ndarray  # rows: two directions in the plane, then its normal
    bend: np.ndarray = field(default_factory=lambda: np.zeros(6))
    course: Course | None = None

    @classmethod
    def through(cls, points: np.ndarray, normal: np.ndarray, share_below: float) -> "Fissure":
        """The plane that leaves a share of the points behind it."""
        normal = normal / np.linalg.norm(normal)
        across = np.cross(normal, [1.0, 0.0, 0.0])
        across /= np.linalg.norm(across)
        center = points.mean(axis=0)
        origin = center + normal * np.quantile((points - center) @ normal, share_below)
        return cls(origin, np.stack([np.cross(across, normal), across, normal]))

    def local(self, points: np.ndarray) -> np.ndarray:
        return np.asarray((points - self.origin) @ self.axes.T)

    def bent_to(self, points: np.ndarray) -> "Fissure":
        local = self.local(points)
        return replace(self, bend=np.linalg.lstsq(_quadric(local[:, :2]), local[:, 2], rcond=1e-3)[0])

    def height(self, points: np.ndarray) -> np.ndarray:
        """How far above the sheet, in mm along the normal."""
        local = self.local(points)
        offsets = self.course.at(self.course.offsets, local[:, :2]) if self.course else 0.0
        return np.asarray(local[:, 2] - _quadric(local[:, :2]) @ self.bend - offsets)

    def evidence(self, points: np.ndarray) -> np.ndarray:
        """How plainly the CT shows the sheet near each point, from 0 to 1."""
        return self.course.at(self.course.evidence, self.local(points)[:, :2]) if self.course else np.zeros(len(points))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _pass_along(costs: np.ndarray, heard: np.ndarray) -> None:
    """Tell each row of cells what each height costs the rows before it."""
    rows, columns, heights = costs.shape
    for row in range(1, rows):
        for column in range(columns):
            before = costs[row - 1, column] + heard[row - 1, column]
            for height in range(heights):
                best = np.inf
                for other in range(max(height - STEEPEST, 0), min(height + STEEPEST + 1, heights)):
                    best = min(best, before[other] + SLOPE_COST * (other - height) ** 2)
                heard[row, column, height] = best
            heard[row, column] -= heard[row, column].min()


def _cheapest_sheet(costs: np.ndarray) -> np.ndarray:
    """Each cell's height in the smooth sheet of least cost, by belief propagation along rows and columns."""
    across = np.zeros_like(costs)
    for _ in range(2 * SWEEPS):
        known = costs + across / 2  # undamped, the messages come round the grid's loops and drown the evidence
        forward = np.zeros_like(costs)
        backward = np.zeros_like(costs)
        _pass_along(known, forward)
        _pass_along(np.ascontiguousarray(known[::-1]), backward)
        along = forward + backward[::-1]
        belief = np.swapaxes(known + along, 0, 1)
        costs, across = (np.ascontiguousarray(np.swapaxes(each, 0, 1)) for each in (costs, along))
    return np.asarray(belief.argmin(axis=2))


def follow(expected: Fissure, points: np.ndarray, evidence: Image) -> Fissure:
    """Move the sheet, within the lung that `points` fill, to where the `evidence` of a fissure is strongest."""
    plane = expected.local(points)[:, :2]
    corner = plane.min(axis=0)
    cells = np.moveaxis(np.indices((np.ptp(plane, axis=0) // CELL_MM).astype(int) + 1), 0, -1)
    uv = (corner + CELL_MM * cells).reshape(-1, 2)
    on_sheet = expected.origin + np.column_stack([uv, _quadric(uv) @ expected.bend]) @ expected.axes
    offsets = np.arange(-SEARCH_MM, SEARCH_MM + STEP_MM, STEP_MM)
    places = evidence.grid.to_index(on_sheet[:, None] + offsets[:, None] * expected.axes[2])
    slab = ndimage.map_coordinates(evidence.values, np.moveaxis(places, -1, 0), order=1).reshape(*cells.shape[:2], -1)

    best = _cheapest_sheet(
        (OFFSET_COST * np.square(offsets / SEARCH_MM) - np.maximum(slab - CLUTTER, 0)).astype(np.float32)
    )
    found = np.take_along_axis(slab, best[..., None], axis=2)[..., 0]
    course = Course(corner, ndimage.gaussian_filter(offsets[best], 1.0), ndimage.gaussian_filter(found, 2.0))
    return replace(expected, course=course)
