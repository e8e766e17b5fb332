"""Voxels and outlines for the viewer."""

import base64
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from lungscreen.imagery import REGION_FILE, load_imagery
from lungscreen.imaging.resampling import share_bytes
from lungscreen.imaging.volume import Grid
from lungscreen.inference.sccnn import CUBE, slab_voxel_mm
from lungscreen.records import Record
from lungscreen_services.gateway.access import Anyone, Service
from lungscreen_services.gateway.views import find_study, result_of

MAX_SLICES = 64
router = APIRouter(prefix="/v1/studies/{study_id}", tags=["images"])


class Outline(Record):
    grid: Grid
    shares: str  # base64 of one byte a voxel; the outline is where they cross 128
    attention_field_mm: float


class Scene(Record):
    grid: Grid
    outlines: dict[int, Outline]


@router.get("/scene")
def scene(study_id: str, _: Anyone, runtime: Service) -> Scene:
    with runtime.database.read() as session:
        result = result_of(find_study(session, study_id))
    imagery, outlines = load_imagery(runtime.store.imagery(study_id), result), {}
    for nodule in result.nodules + result.rejected:
        outline = imagery.views[nodule.number].outline
        shares = base64.b64encode(share_bytes(outline.values).tobytes()).decode()
        outlines[nodule.number] = Outline(
            grid=outline.grid, shares=shares, attention_field_mm=CUBE * slab_voxel_mm(nodule.long_mm)
        )
    return Scene(grid=imagery.region.volume.grid, outlines=outlines)


@router.get("/voxels", response_class=Response)
def voxels(
    study_id: str,
    _: Anyone,
    runtime: Service,
    start: Annotated[int, Query(ge=0)],
    count: Annotated[int, Query(ge=1, le=MAX_SLICES)],
) -> Response:
    """Axial slices of the scene's grid, as little-endian int16 HU."""
    with runtime.database.read() as session:
        result_of(find_study(session, study_id))
    hu = np.load(runtime.store.imagery(study_id) / REGION_FILE, mmap_mode="r")
    return Response(hu[start : start + count].tobytes(), media_type="application/octet-stream")
