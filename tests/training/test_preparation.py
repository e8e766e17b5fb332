"""`prepare`, against the cube that others made from the same scan and readers."""

import numpy as np
import pandas as pd
import pydicom
import pytest
from scipy import ndimage

from lungscreen.imaging.dicom.segmentation import Segmentation
from lungscreen.training.cubes import load_cubes, read_nodule_table
from lungscreen.training.preparation.marks import SCALES
from lungscreen_services.cli.main import main

RATINGS = {**dict.fromkeys(SCALES, 4), "calcification": 6}


def as_lidc_xml(segs, volume, series_uid):
    """Each reader's mask as contours through the pixels just outside it."""
    sessions = []
    for path in segs:
        [(_, mask)] = Segmentation(path).segments()
        corner, regions = np.rint(volume.grid.to_index(mask.grid.origin_mm)).astype(int) - [0, 2, 2], []
        for level, plane in enumerate(np.pad(mask.values > 0, ((0, 0), (2, 2), (2, 2)))):
            ring = np.argwhere(ndimage.binary_dilation(plane) & ~ndimage.binary_fill_holes(plane))
            ring = ring[np.argsort(np.arctan2(*(ring - ring.mean(axis=0)).T))] + corner[1:]
            edges = "".join(f"<edgeMap><xCoord>{x}</xCoord><yCoord>{y}</yCoord></edgeMap>" for y, x in ring)
            regions.append(f"<roi><imageZposition>{mask.grid.to_mm([level, 0, 0])[2]}</imageZposition>{edges}</roi>")
        rated = "".join(f"<{name}>{value}</{name}>" for name, value in RATINGS.items())
        nodule = (
            f"<unblindedReadNodule><characteristics>{rated}</characteristics>{''.join(regions)}</unblindedReadNodule>"
        )
        sessions.append(f"<readingSession>{nodule}<unblindedReadNodule/></readingSession>")
    header = f"<ResponseHeader><SeriesInstanceUid>{series_uid}</SeriesInstanceUid></ResponseHeader>"
    return f'<LidcReadMessage xmlns="http://www.nih.gov">{header}{"".join(sessions)}</LidcReadMessage>'


@pytest.mark.parametrize("outlines", ["seg", "xml"])
def test_four_readers_become_one_nodule(data, real_scans, real_volumes, outlines, tmp_path):
    readers, scan = data / "scans" / "LIDC-IDRI-0001-readers", real_scans["0001"]
    segs = sorted(readers.glob("seg_*"))
    pd.DataFrame({"seg": [path.name for path in segs], **RATINGS}).to_csv(tmp_path / "ratings.csv", index=False)
    series_uid = pydicom.dcmread(next(scan.iterdir())).SeriesInstanceUID
    (tmp_path / "069.xml").write_text(as_lidc_xml(segs, real_volumes["0001"], series_uid))
    more = [readers, "--ratings", tmp_path / "ratings.csv"] if outlines == "seg" else [tmp_path / "069.xml"]
    assert main(["prepare", *map(str, (scan, *more, "--out", tmp_path / "data"))]) == 0

    ours, theirs = read_nodule_table(tmp_path / "data").iloc[0], read_nodule_table(data).iloc[0]
    assert (ours["readers"], ours["malignancy"], ours["not_calcified"]) == (4, 4, 1)
    places = ["x_mm", "y_mm", "z_mm", "long_mm"]
    assert list(ours[places]) == pytest.approx(list(theirs[places]), abs=1.0)
    cubes, published = (
        load_cubes(tmp_path / "data", (int(ours["fold"]),)),
        np.load(data / "lidc_nodules/fold_scans.npz"),
    )
    one, two = cubes.masks[0] >= 128, published["mask"][0] >= 128
    assert 2 * (one & two).sum() / (one.sum() + two.sum()) > 0.93
    assert np.corrcoef(cubes.images[0].ravel(), published["image"][0].ravel())[0, 1] > 0.98
    assert [path.name for path in (tmp_path / "data/volumes").iterdir()] == ["LIDC-IDRI-0001.nii.gz"]


def test_a_segment_without_ratings_is_an_error(data, tmp_path, capsys):
    assert main(["prepare", str(data / "scans" / "LIDC-IDRI-0001-readers"), "--out", str(tmp_path)]) == 2
    assert "has no ratings" in capsys.readouterr().err
