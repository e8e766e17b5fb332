"""Voxels and outlines for the viewer."""

import base64
from typing import Annotated

from fastapi import APIRouter, Query, Response

from lungscreen.imaging.resampling import share_bytes
from lungscreen.imaging.volume import Grid
from lungscreen.nodules.attributes.sccnn import CUBE, slab_voxel_mm
from lungscreen.nodules.imagery import LUNGS_FILE, REGION_FILE, region_grid, region_layout
from lungscreen.records import Record
from lungscreen_services.gateway.auth.access import Caller, Service, Viewer
from lungscreen_services.gateway.routes.trail import viewed
from lungscreen_services.gateway.views import find_study, result_of
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.schema import StudyRow
from lungscreen_services.workflow.study_files import need_images

MAX_SLICES = 64
HEADER_BYTES = 256
router = APIRouter(prefix="/v1/studies/{study_id}", tags=["images"])


class Outline(Record):
    grid: Grid
    shares: str  # base64 of one byte a voxel; the outline is where they cross 128
    attention_field_mm: float


class Scene(Record):
    grid: Grid
    outlines: dict[int, Outline]


def _opened(runtime: Runtime, caller: Caller, study_id: str) -> tuple[StudyRow, tuple[int, ...], int]:
    """The study, its region's shape, and where in the file the voxels begin."""
    with runtime.database.read() as session:
        row = find_study(session, study_id)
        if row.drafted_at is None:
            result_of(row)
    need_images(row)
    viewed(runtime, caller, row.id, "images")
    return row, *region_layout(runtime.store.read(f"{runtime.files(row).imagery_key}/{REGION_FILE}", 0, HEADER_BYTES))


@router.get("/scene")
def scene(study_id: str, caller: Viewer, runtime: Service) -> Scene:
    row, shape, _ = _opened(runtime, caller, study_id)
    with runtime.database.read() as session:
        result = result_of(find_study(session, study_id))
    files, outlines = runtime.files(row), {}
    views = files.views(result)
    for nodule in result.nodules + result.rejected:
        outline = views[nodule.number].outline
        shares = base64.b64encode(share_bytes(outline.values).tobytes()).decode()
        outlines[nodule.number] = Outline(
            grid=outline.grid, shares=shares, attention_field_mm=CUBE * slab_voxel_mm(nodule.long_mm)
        )
    return Scene(grid=region_grid(shape, runtime.store.read(f"{files.imagery_key}/{LUNGS_FILE}")), outlines=outlines)


@router.get("/voxels", response_class=Response)
def voxels(
    study_id: str,
    caller: Viewer,
    runtime: Service,
    start: Annotated[int, Query(ge=0)],
    count: Annotated[int, Query(ge=1, le=MAX_SLICES)],
) -> Response:
    """Axial slices of the scene's grid, as little-endian int16 HU."""
    row, (depth, rows, columns), offset = _opened(runtime, caller, study_id)
    key, plane = f"{runtime.files(row).imagery_key}/{REGION_FILE}", 2 * rows * columns
    data = runtime.store.read(key, offset + start * plane, count * plane) if start < depth else b""
    return Response(data, media_type="application/octet-stream")
