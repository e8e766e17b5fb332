import io

import numpy as np
import pypdf
import pytest
from PIL import Image

from lungscreen.nodules.imagery import Imagery
from lungscreen.records import ChestFinding, LobeDensity, Stroke
from lungscreen.reporting.content import report_content
from lungscreen.reporting.pictures import CORE, OUTLINE, draw_pictures, key_images
from lungscreen.reporting.prior_images import PriorImages
from lungscreen.reporting.rendering import render
from lungscreen.reporting.tiles import GAP, PIXELS
from lungscreen_services.cli.main import main
from tests.support.reports import followed_up
from tests.support.scans import exam


def tiles(png):
    pixels = np.asarray(Image.open(io.BytesIO(png)))
    return [pixels[:, start : start + PIXELS] for start in range(0, pixels.shape[1], PIXELS + GAP)]


def width_of(colour, tile):
    columns = np.flatnonzero((tile == colour).all(axis=2).any(axis=0))
    return np.ptp(columns) if len(columns) else 0


def test_a_solid_core_is_drawn_at_its_size(phantom_draft):
    result, imagery = phantom_draft
    part_solid, solid = (tiles(key_images(n, imagery.views[n.number]))[1] for n in result.nodules[:2])
    share = width_of(CORE, part_solid) / width_of(OUTLINE, part_solid)
    assert share == pytest.approx(result.nodules[0].solid_mm / result.nodules[0].mean_mm, abs=0.1)
    assert width_of(CORE, solid) == 0


def test_a_readers_stroke_is_in_the_outline(phantom_draft):
    result, imagery = phantom_draft
    nodule = result.nodules[1]
    beside = (nodule.center_mm[0] + nodule.mean_mm / 2, nodule.center_mm[1], nodule.long_axis_mm[0][2])
    brushed = nodule.changed(strokes=[Stroke(points_mm=[beside], radius_mm=4, thickness_mm=2)])
    before, after = (width_of(OUTLINE, tiles(key_images(n, imagery.views[2]))[0]) for n in (nodule, brushed))
    assert (after - before) * 44 / PIXELS == pytest.approx(4, abs=1)


def test_fat_or_calcium_adds_a_soft_tissue_picture(phantom_draft):
    result, imagery = phantom_draft
    assert len(tiles(key_images(result.nodules[1], imagery.views[2]))) == 3
    lung, soft, *_ = drawn = tiles(key_images(result.nodules[1].changed(flags=["fat"]), imagery.views[2]))
    assert len(drawn) == 4
    assert np.median(soft) == 0 < np.median(lung)


def test_then_stands_beside_now_even_after_a_purge(phantom_draft):
    prior, imagery = phantom_draft
    # The first has the second's past, so that then and now differ.
    grown = prior.nodules[0].changed(number=2, track_uid=prior.nodules[1].track_uid)
    result = followed_up(prior, grown, prior.nodules[2].changed(number=9))
    today = Imagery(imagery.region, {2: imagery.views[1], 9: imagery.views[3]})

    def drawn(images):
        return draw_pictures(result, report_content(result), today, images, of_every_nodule=False)

    kept = drawn(PriorImages.of(prior, imagery))
    then, now, *_ = tiles(kept["nodule-2.png"])
    ratio = prior.nodules[1].mean_mm / grown.mean_mm
    assert width_of(OUTLINE, then) / width_of(OUTLINE, now) == pytest.approx(ratio, abs=0.08)
    assert [width_of(OUTLINE, tile) > 0 for tile in tiles(kept["nodule-9.png"])] == [False, True, True, True]

    purged = drawn(PriorImages(prior, imagery.views, lambda: None))
    assert purged["nodule-2.png"] == kept["nodule-2.png"]
    assert len(tiles(purged["nodule-9.png"])) == 3


def test_run_shows_the_prior_that_it_was_given(tmp_path):
    later = tmp_path / "later"
    out = tmp_path / "out"
    assert main(["run", str(exam(tmp_path, "THEN", "20250301", mm=6.5)), "--out", str(out)]) == 0
    assert main(["run", str(exam(tmp_path, "THEN", "20260301", mm=9)), "--prior", str(out), "--out", str(later)]) == 0
    page = pypdf.PdfReader(next(later.glob("*/report.pdf"))).pages[0]
    assert 4 * (PIXELS + GAP) - GAP in [image.image.width for image in page.images]
    assert "Volume doubling time" in page.extract_text().replace("\n", " ")


def test_emphysema_has_its_picture_when_even_one_lobe_has_some(phantom_draft):
    result, imagery = phantom_draft
    upper = LobeDensity(laa_950=9, perc15_hu=-940, grade="mild")
    finding = ChestFinding(kind="emphysema", value=3, grade="none", source="measured", lobes={"RUL": upper})
    files = render(result.changed(chest_findings=[finding]), imagery)
    assert b"low attenuation in colour" in files["report.html"]
    assert sum(len(page.images) for page in pypdf.PdfReader(io.BytesIO(files["report.pdf"])).pages) == 5
    assert b"By lobe: RUL 9.0 %" in files["report.txt"]
