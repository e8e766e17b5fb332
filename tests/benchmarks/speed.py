import logging
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK
from playwright.sync_api import sync_playwright
from pydicom.pixels import apply_modality_lut

from lungscreen import Volume, radiomics_features, read_volume, screen
from lungscreen.anatomy.chest import Chest
from lungscreen.follow_up.registration import register
from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.resampling import resample
from lungscreen.imaging.studies import only_study
from lungscreen.imaging.volume import Image, bounding_box
from lungscreen.inference.backend import open_backend
from lungscreen.nodules.imagery import Region
from lungscreen.pipeline.stages import Options, analyse
from lungscreen.reporting.exports import FORMATS, export
from lungscreen.reporting.issued import IssuedReport
from lungscreen.reporting.rendering import render
from lungscreen.training.cubes import load_cubes
from tests.support.needs import DATA, program
from tests.support.peers import Orthanc
from tests.support.scans import Visit, copies
from tests.support.servers import COMMAND, PASSWORD, Service, free_port, launch_chromium, write_site

COMPRESSED = DATA / "scans" / "LIDC-IDRI-0003"


def seconds(task, repeats=5):
    """The median, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        task()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def thin_series(folder):
    """261 uncompressed slices of 512 × 512."""
    if not (folder / "thin").exists():
        volume = read_volume(DATA / "volumes" / "LIDC-IDRI-0002.nii.gz")
        grid = volume.grid.respaced((*volume.grid.extent_mm[:2] / 512, volume.spacing_mm[2]))
        hu = resample(Image(volume.hu, volume.grid), grid)
        write_series(
            Volume.from_array(hu, grid.spacing_mm, grid.origin_mm), folder / "thin", "thin", PatientID="BENCHMARK"
        )
    return folder / "thin"


def usual_pydicom(folder):
    slices = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda dataset: float(dataset.ImagePositionPatient[2]))
    return np.stack([apply_modality_lut(dataset.pixel_array, dataset) for dataset in slices])


def simple_itk(folder):
    return SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


def scans(folder):
    thin = thin_series(folder)
    yardstick = seconds(lambda: usual_pydicom(thin))
    yield "Y: a usual pydicom script loads 261 slices", "", f"{yardstick:.2f} s"
    for name, task in {
        "261 slices to a volume": lambda: read_volume(thin),
        "261 slices to a result, warm": lambda: screen(thin),
        "140 JPEG-LS slices to a result, warm": lambda: screen(COMPRESSED),
        "`run` from a cold process, PDF included": lambda: subprocess.run(
            [*COMMAND, "run", thin, "--out", folder / "out"], capture_output=True, check=True
        ),
        "`--help`": lambda: subprocess.run([*COMMAND, "--help"], capture_output=True, check=True),
    }.items():
        taken = seconds(task, 3)
        yield name, f"{taken:.2f} s", f"{taken / yardstick:.2f} Y"
    ours, theirs = seconds(lambda: read_volume(COMPRESSED), 3), seconds(lambda: simple_itk(COMPRESSED), 3)
    yield "140 JPEG-LS slices to a volume", f"{ours:.2f} s", f"{theirs / ours:.1f} times as fast as SimpleITK"


def radiomics(folder):
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    cubes, extractor = load_cubes(DATA, (3,)), RadiomicsFeatureExtractor(additionalInfo=False)

    def timed(size):
        row = int((cubes.table["long_mm"] - size).abs().argmin())
        box = bounding_box(cubes.masks[row] >= 128, 1)
        volume, mask = Volume.from_array(cubes.volume(row).hu[box], 1), cubes.masks[row][box] >= 128
        images = [SimpleITK.GetImageFromArray(array) for array in (volume.hu, mask.astype(np.uint8))]
        ours, theirs = (
            seconds(lambda: radiomics_features(volume, mask), 15),
            seconds(lambda: extractor.execute(*images), 15),
        )
        return f"107 features, {size} mm", f"{1000 * ours:.1f} ms", f"{theirs / ours:.1f} times as fast as pyradiomics"

    return map(timed, (5, 12, 30))


def service(folder):
    thin, copy = thin_series(folder), copies(thin_series(folder), "BENCHMARK")
    warm = seconds(lambda: screen(thin), 2)
    with Service(folder) as running, sync_playwright() as playwright:
        waits = []
        for number in range(4):  # each another patient's, since a copy is not screened again
            study_id = running.client.post("/v1/studies", content=copy(number)).json()["id"]
            started = time.perf_counter()
            running.finished(study_id)
            waits.append(time.perf_counter() - started)
        yield "Upload finished to draft", f"{statistics.median(waits[1:]):.2f} s", f"{warm:.2f} s in process"

        reader = running.log_in("reader", "reader")
        study_id = running.finished(running.submit(COMPRESSED))["id"]

        def edit(**fields):
            body = {"revision": running.state(study_id)["revision"], "edit": fields}
            reader.post(f"/v1/studies/{study_id}/edits", json=body).raise_for_status()

        def reject_and_add():
            nodule = running.state(study_id)["result"]["nodules"][-1]
            edit(action="reject", nodule=nodule["number"])
            edit(action="add", center_mm=nodule["center_mm"])

        yield "An edit, scored again", f"{seconds(lambda: edit(action='correct', nodule=1, lobe='LUL')):.2f} s", ""
        yield "Reject a nodule and add one", f"{seconds(reject_and_add):.2f} s", ""

        browser = launch_chromium(playwright)

        def first_image():
            with browser.new_context(base_url=running.url) as context:
                page = context.new_page()
                page.request.post("/v1/session", data={"username": "reader", "password": PASSWORD})
                started = time.perf_counter()
                page.goto(f"/#/study/{study_id}", wait_until="commit")
                page.wait_for_function("() => document.querySelector('.pane.main[aria-busy=false]')")
                return time.perf_counter() - started

        taken = statistics.median(first_image() for _ in range(5))
        yield "The viewer's first image, with an empty cache", f"{taken:.2f} s", ""


def features(folder):
    study = only_study(COMPRESSED)
    result, imagery = analyse(study, Options(), open_backend())
    later = Chest.of(Visit(study.read(), 0).scan(), open_backend())
    region = Region.cut(later.volume, later.lungs.sides)
    taken = seconds(
        lambda: register(Region(region.volume, region.sides), Region(imagery.region.volume, imagery.region.sides)), 3
    )
    yield "Registering to a prior", f"{taken:.2f} s", ""
    yield (
        f"The report of {len(result.nodules)} nodules, PDF included",
        f"{seconds(lambda: render(result, imagery)):.2f} s",
        "",
    )
    issue = IssuedReport(result, study, imagery.views, render(result, imagery))
    each = (f"{seconds(lambda name=name: export(issue, [name]), 3):.2f}" for name in FORMATS)
    yield f"Exports: {', '.join(FORMATS)}", f"{', '.join(each)} s", ""

    tools, own_port = Path(program("dcmdump")).parent, free_port()

    def sent(port):
        started = time.perf_counter()
        options = ["-aec", "LUNGSCREEN", "--scan-directories", "127.0.0.1", str(port), thin_series(folder)]
        subprocess.run([tools / "storescu", *options], env={"TCP_NODELAY": "1"}, check=True)
        return time.perf_counter() - started

    thin_series(folder)
    site = write_site(folder / "site.toml", receiver={"port": own_port, "callers": ["STORESCU"]})
    with (
        Service(folder / "receiving", site=site),
        Orthanc(folder / "orthanc", own_port, DicomAet="LUNGSCREEN", SyncStorageArea=True) as orthanc,
    ):
        ours, theirs = sent(own_port), sent(orthanc.port)
    yield "C-STORE of 261 slices, each flushed to disk", f"{ours:.2f} s", f"{theirs:.2f} s into Orthanc"


def training(folder):
    """The difference of two runs, which leaves out loading, tracing and export."""

    def taken(steps):
        started = time.perf_counter()
        options = ["--data", DATA, "--work", folder / "work", "--out", folder / "models", "--steps", str(steps)]
        subprocess.run([*COMMAND, "train", "outliner", *options], capture_output=True, check=True)
        return time.perf_counter() - started

    yield "Training the outliner", f"{24 * 250 / (taken(260) - taken(10)):.0f} cubes a second", ""
