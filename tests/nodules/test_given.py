"""Points and outlines, as other programs save them."""

import json

import nrrd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from scipy.spatial import Delaunay

from lungscreen import InputError, RefusedError, screen
from lungscreen.imaging.contours import Contours, fill
from lungscreen.imaging.dicom.structure_set import StructureSet
from lungscreen.imaging.studies import only_study
from lungscreen.imaging.volume import Grid
from lungscreen.nodules.annotations import read_annotations
from lungscreen.nodules.outlining import centroid
from lungscreen.pipeline.stages import Options
from tests.support.formats import ball, circle, segmentation, structure_set, write_with_itk
from tests.support.scans import save, small_chest, small_series, small_volume

SCAN = small_volume(12)
CENTER = SCAN.grid.to_mm((5, 6, 5))


def masks(path, grid=SCAN.grid):
    return [piece.where for each in read_annotations(path) for piece in each.on(grid)]


def volumes(path, grid=SCAN.grid):
    return [mask.values.sum() * mask.grid.voxel_mm3 for mask in masks(path, grid)]


def markups(system, kind, *positions):
    points = [{"position": position} for position in positions]
    return json.dumps({"markups": [{"type": kind, "coordinateSystem": system, "controlPoints": points}]})


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("x,y,z\n-1,-2,3\n", "ras"),
        ("x,y,z,coordinate_system\n-1,-2,3,ras\n", None),
        ("x,y,z\n(mm),(mm),(mm)\n1,2,3\n", "lps"),
        ("label,r,a,s\nF-1,-1,-2,3\n", None),
        ("label,l,p,s\nF-1,1,2,3\n", "lps"),
        ("# Markups fiducial file version = 4.10\n# CoordinateSystem = 0\nn,-1,-2,3,0,0,0,1\n", None),
        ("# Markups fiducial file version = 5.6\n# CoordinateSystem = LPS\nn,1,2,3,0,0,0,1\n", None),
        (markups("RAS", "Fiducial", [-1, -2, 3]), None),
        (markups("LPS", "Line", [0, 0, 3], [2, 4, 3]), None),
    ],
)
def test_points_in_a_stated_system(tmp_path, text, option):
    (tmp_path / "points").write_text(text)
    [point] = read_annotations(tmp_path / "points", option)
    assert (point.where, point.may_be_ras) == ((1, 2, 3), False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("r,a,s\n1,2,3\n", "are RAS, not LPS"), ('{"markups": [{}]}', "damaged"), ("a,b\n1,2\n", "missing: x_mm")],
)
def test_points_that_cannot_be_read_name_the_cause(tmp_path, text, cause):
    (tmp_path / "points").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_annotations(tmp_path / "points", "lps")


def test_a_point_where_nothing_is_gets_a_question(tmp_path):
    scan = write_with_itk(small_chest(), tmp_path / "1.3.6.1.mhd")
    table = tmp_path / "annotations.csv"
    table.write_text("seriesuid,coordX,coordY,coordZ\n1.2.3,0,0,0\n1.3.6.1,45,-12,-18\n")

    def screened(system):
        return screen(scan, Options(given=read_annotations(table, system)))

    with pytest.raises(RefusedError, match=r"line 3 of annotations\.csv.*are the positions RAS\?"):
        screened(None)
    assert any("Is the position right?" in caution.text for caution in screened("lps").cautions)
    result = screened("ras")
    assert result.nodules[0].mean_mm == pytest.approx(9, abs=1) and not result.cautions


@pytest.mark.parametrize("name", ["mask.mha", "mask.mhd", "mask.nrrd", "mask.nii.gz"])
def test_a_label_map_in_any_format(tmp_path, name):
    mask = ball(SCAN.grid, CENTER, 3)
    [read] = masks(write_with_itk(SCAN, tmp_path / name, mask.astype(np.uint8), True, "RAS"))
    assert read.values.sum() == mask.sum() and centroid(read) == pytest.approx(CENTER, abs=1e-3)


def test_a_slicer_segmentation_with_overlapping_layers_and_an_organ(tmp_path):
    layers = np.zeros((2, 6, 6, 6), np.uint8)
    layers[0], layers[1, :2, :2, :2], layers[1, 4:, 4:, 5] = 1, 1, 2
    header = {"space": "right-anterior-superior", "space directions": [[np.nan] * 3, *np.eye(3) * 2]}
    for number, (name, layer, label) in enumerate([("left lung", 0, 1), ("Segment_2", 1, 1), ("lung nodule", 1, 2)]):
        header |= {
            f"Segment{number}_{key}": str(v) for key, v in (("Name", name), ("Layer", layer), ("LabelValue", label))
        }
    nrrd.write(str(path := tmp_path / "a.seg.nrrd"), layers, header)
    assert volumes(path) == [64, 32] and centroid(masks(path)[0]) == pytest.approx((-1, -1, 1))
    assert read_annotations(path)[0].note.endswith("left out: 1.")


@pytest.mark.parametrize("levels", [[5], [5, 6], [2, 5], [3, 4, 5, 6]])
@pytest.mark.parametrize("thickness", [None, 1.25, 2, 5])
def test_a_segs_step_comes_from_its_positions_and_its_scan(tmp_path, levels, thickness):
    mask = np.zeros(SCAN.hu.shape, bool)
    mask[levels, 4:7, 4:7] = True
    seg = segmentation(small_series(volume=SCAN), mask)
    measures = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.pop("SpacingBetweenSlices", None)
    measures.SliceThickness = thickness
    seg.save_as(tmp_path / "seg")
    found = volumes(tmp_path / "seg")
    assert len(found) == (2 if levels == [2, 5] else 1) and sum(found) == pytest.approx(
        mask.sum() * SCAN.grid.voxel_mm3
    )


def test_a_seg_is_placed_by_its_references_and_not_by_its_study(tmp_path):
    own, other = (only_study(save(small_series(name, SCAN), tmp_path / name)) for name in ("own", "other"))
    seg = segmentation(small_series("own", SCAN), ball(SCAN.grid, CENTER, 3))
    for study_uid in (uid.generate_uid(), other.uid):
        seg.StudyInstanceUID = study_uid
        seg.save_as(tmp_path / "seg")
        [nodule] = read_annotations(tmp_path / "seg")
        assert nodule.belongs_to(own) and not nodule.belongs_to(other)


@given(st.integers(0, 10**6))
def test_a_filled_triangle_holds_the_pixel_centres_inside_it(seed):
    corners = np.random.default_rng(seed).uniform(-5, 25, (3, 2))
    inside = Delaunay(corners).find_simplex(np.moveaxis(np.indices((20, 17)), 0, -1)) >= 0
    assert np.array_equal(fill([corners], (20, 17)), inside)


@pytest.mark.parametrize("slope", [0, 0.3])
def test_contours_with_holes_on_level_or_tilted_planes(slope):
    rings = [circle((0, 0, z), radius, slope) for z in (-3, 0, 3) for radius in (10, 5)]
    grid = Grid.around((0.1, 0.1, 0.1), 60, 0.5)
    assert Contours(rings).mask(grid).sum() * grid.voxel_mm3 == pytest.approx(np.pi * 75 * 9, rel=0.02)


def test_of_a_structure_set_the_lesions_are_taken(tmp_path):
    slices, tube = small_series(volume=SCAN), [circle(CENTER + (0, 0, z), 2.6) for z in (-2.5, 0, 2.5)]
    organs = {("Lung_L", "ORGAN"): tube, ("Lungs-GTV", ""): tube, ("target", "PTV"): tube}
    path = structure_set(slices[0], tmp_path / "set", {**organs, ("GTV-1", ""): tube, ("ROI 5", ""): tube[:1]})
    assert volumes(path) == pytest.approx([np.pi * 2.6**2 * 2.5 * planes for planes in (3, 1)], rel=0.06)
    nodule = read_annotations(path)[0]
    assert nodule.note.endswith("1, 2, 3.") and nodule.belongs_to(only_study(save(slices, tmp_path / "scan")))
    with pytest.raises(InputError, match="its structures are organs"):
        read_annotations(structure_set(slices[0], path, organs))


def test_a_real_structure_set_outlines_the_lung(data):
    folder = data / "series" / "LCTSC-S1-101"
    frames = only_study(folder / "images.zip").series[0].stack.frames
    grid = Grid((len(frames), 128, 128), (3.9, 3.9, 3.0), frames[0].position)
    lung = StructureSet(folder / "contours.dcm").mask("Lung_R", grid)
    assert lung.sum() * grid.voxel_mm3 == pytest.approx(2.14e6, rel=0.02) and not lung[..., 70:].any()
