"""A stored outline with a reader's strokes on it. The strokes lie in the result, so each revision has its own."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from lungscreen.errors import InputError
from lungscreen.imaging.resampling import resample_probability
from lungscreen.imaging.volume import Grid, Image, as_point, bounding_box
from lungscreen.nodules.core import outline_core
from lungscreen.nodules.tissue import FINEST_VOXEL_MM, Tissue
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Nodule, Result, Stroke

MOST_VOXELS_ACROSS = 96
NORMALS = {"sagittal": 0, "coronal": 1, "axial": 2}  # among x, y and z


def _grid_over(low_mm: np.ndarray, high_mm: np.ndarray) -> Grid:
    """One voxel from corner to corner."""
    return Grid((1, 1, 1), as_point(high_mm - low_mm), as_point((low_mm + high_mm) / 2))


def _reach(stroke: Stroke) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the box that it touches, in mm."""
    margin_mm = np.full(3, stroke.radius_mm)
    if stroke.plane:
        margin_mm[NORMALS[stroke.plane]] = stroke.thickness_mm / 2
    return np.min(stroke.points_mm, axis=0) - margin_mm - 1, np.max(stroke.points_mm, axis=0) + margin_mm + 1


def _path(stroke: Stroke, step_mm: float) -> np.ndarray:
    points = np.array(stroke.points_mm)
    legs = [np.linspace(a, b, int(np.linalg.norm(b - a) / step_mm) + 2) for a, b in pairwise(points)]
    return np.concatenate([points, *legs])


def _cover(stroke: Stroke, grid: Grid) -> np.ndarray:
    """The share of each voxel that the brush covers. The voxels are cubes."""
    from scipy.spatial import KDTree  # slow to load, and most exams have no strokes

    voxel_mm = grid.spacing_mm[0]
    centers = grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1))
    path = _path(stroke, voxel_mm)
    in_slice = np.ones(grid.shape)
    if stroke.plane:
        normal = NORMALS[stroke.plane]
        off_mm = np.abs(centers[..., normal] - path[0, normal])
        in_slice = np.clip(0.5 + (max(stroke.thickness_mm, voxel_mm) / 2 - off_mm) / voxel_mm, 0, 1)
        centers = np.delete(centers, normal, axis=-1)
        path = np.delete(path, normal, axis=-1)
    away_mm = KDTree(path).query(centers, distance_upper_bound=stroke.radius_mm + voxel_mm)[0]
    return np.asarray(np.minimum(np.clip(0.5 + (stroke.radius_mm - away_mm) / voxel_mm, 0, 1), in_slice))


def _paint(image: Image, strokes: Sequence[Stroke]) -> Image:
    shares = image.values.astype(np.float32)
    for stroke in strokes:
        box = image.grid.box_of(_grid_over(*_reach(stroke)))
        cover = _cover(stroke, image.grid.cropped(box))
        shares[box] = np.minimum(shares[box], 1 - cover) if stroke.erase else np.maximum(shares[box], cover)
    return Image(shares, image.grid)


def painted(view: NoduleView, strokes: Sequence[Stroke]) -> NoduleView:
    """The view with the strokes on its whole outline."""
    own = [stroke for stroke in strokes if stroke.part == "whole"]
    if not own:
        return view
    stored = view.outline.grid
    corners = [stored.center_mm + side * (stored.extent_mm / 2 + 1) for side in (-1, 1)]
    corners += [corner for stroke in own if not stroke.erase for corner in _reach(stroke)]
    field = _grid_over(np.min(corners, axis=0), np.max(corners, axis=0))
    grid = field.respaced(max(float(field.extent_mm.max()) / MOST_VOXELS_ACROSS, FINEST_VOXEL_MM))
    outline = _paint(Image(resample_probability(view.outline, grid), grid), own)
    if not (outline.values > 0.5).any():
        raise InputError("nothing of the outline would be left: reject the nodule instead")
    return NoduleView(view.surroundings, outline.cropped(bounding_box(outline.values > 0)))


def painted_views(result: Result, views: Mapping[int, NoduleView]) -> dict[int, NoduleView]:
    """The stored views as this revision of the result has them."""
    strokes = {nodule.number: nodule.strokes for nodule in result.nodules + result.rejected}
    return {number: painted(view, strokes.get(number, ())) for number, view in views.items()}


def painted_core(view: NoduleView, nodule: Nodule) -> Image:
    """Each voxel's share in the solid core, with all strokes on the stored view. It may be empty."""
    view = painted(view, nodule.strokes)
    tissue = Tissue(view.surroundings, view.outline)
    own = [stroke for stroke in nodule.strokes if stroke.part == "core"]
    core = _paint(outline_core(tissue), own)
    return Image(np.minimum(core.values, np.maximum(tissue.probability, 0.5 * tissue.inside)), core.grid)
