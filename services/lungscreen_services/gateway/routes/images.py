"""Voxels and outlines for the viewer."""

import base64
from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from lungscreen.imaging.dicom.numbering import Numbering
from lungscreen.imaging.resampling import share_bytes
from lungscreen.imaging.slice_file import SliceFile
from lungscreen.imaging.volume import Grid, Image
from lungscreen.nodules.attributes.sccnn import CUBE, slab_voxel_mm
from lungscreen.nodules.imagery import LUNGS_FILE, REGION_FILE, SCAN_FILE, RegionFile, read_numbering
from lungscreen.nodules.painting import painted, painted_core
from lungscreen.nodules.views import NoduleView
from lungscreen.records import Nodule, Record
from lungscreen_services.gateway.auth.access import Caller, Service, Viewer
from lungscreen_services.gateway.routes.trail import viewed
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import VersionRow
from lungscreen_services.workflow.drafts import result_of
from lungscreen_services.workflow.studies import find_study
from lungscreen_services.workflow.study_files import StudyFiles, need_images

MAX_SLICES = 64
router = APIRouter(prefix="/v1/studies/{study_id}", tags=["images"])


class Mask(Record):
    grid: Grid
    shares: str  # base64 of one byte a voxel; the outline is where they cross 128


class Outline(Record):
    whole: Mask
    core: Mask | None  # of a part-solid nodule
    attention_field_mm: float


class Scene(Record):
    revision: int  # of the study, as the outlines show it
    grid: Grid
    whole: bool  # otherwise only the region of the lungs is stored
    numbering: Numbering
    outlines: dict[int, Outline]


def _opened(runtime: Runtime, caller: Caller, study_id: str) -> VersionRow:
    with runtime.database.read() as session:
        row = find_study(session, study_id)
        if row.drafted_at is None:
            result_of(row)
    need_images(row)
    viewed(runtime, caller, row.id, "images")
    return row


def _reader(runtime: Runtime, row: VersionRow) -> Callable[..., bytes]:
    """Reads one of the imagery's files, or a range of it."""
    folder = StudyFiles(runtime, row).imagery_key
    return lambda name, *part: runtime.store.read(f"{folder}/{name}", *part)


def _region(read: Callable[..., bytes]) -> RegionFile:
    return RegionFile(partial(read, REGION_FILE), partial(read, LUNGS_FILE))


def _mask(image: Image) -> Mask:
    return Mask(grid=image.grid, shares=base64.b64encode(share_bytes(image.values).tobytes()).decode())


def _outline(nodule: Nodule, view: NoduleView) -> Outline:
    return Outline(
        whole=_mask(painted(view, nodule.strokes).outline),
        core=_mask(painted_core(view, nodule)) if nodule.type == "part_solid" else None,
        attention_field_mm=CUBE * slab_voxel_mm(nodule.long_mm),
    )


@router.get("/scene")
def scene(study_id: str, caller: Viewer, runtime: Service) -> Scene:
    _opened(runtime, caller, study_id)
    with runtime.database.read() as session:
        row = find_study(session, study_id)
        result = result_of(row)
    views = StudyFiles(runtime, row).views(result)
    outlines = {nodule.number: _outline(nodule, views[nodule.number]) for nodule in result.nodules}
    read = _reader(runtime, row)
    scan: SliceFile | RegionFile
    try:
        scan = SliceFile(partial(read, SCAN_FILE))
    except FileNotFoundError:
        scan = _region(read)
    return Scene(
        revision=row.revision,
        grid=scan.grid,
        whole=isinstance(scan, SliceFile),
        numbering=read_numbering(read),
        outlines=outlines,
    )


@router.get("/voxels", response_class=Response)
def voxels(
    study_id: str,
    caller: Viewer,
    runtime: Service,
    start: Annotated[int, Query(ge=0)],
    count: Annotated[int, Query(ge=1, le=MAX_SLICES)],
    whole: bool = False,
) -> Response:
    """Axial slices as little-endian int16 HU. With the scene's `whole`, they lie on the scene's grid."""
    read = _reader(runtime, _opened(runtime, caller, study_id))
    try:
        scan = SliceFile(partial(read, SCAN_FILE)) if whole else _region(read)
    except FileNotFoundError:
        raise HTTPException(410, "these images are no longer stored") from None
    return Response(scan.slab(start, count), media_type="application/octet-stream")
