"""Scans made for tests, and later visits made from real ones."""

import csv
import io
import math
import zipfile
from functools import cache

import numpy as np
import pydicom
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lungscreen import Volume
from lungscreen.imaging.dicom.writing import ct_slices, write_series
from lungscreen.imaging.phantom import Ball, add_balls
from lungscreen.imaging.volume import Grid


def small_volume(slices=8):
    hu = np.random.default_rng(0).integers(-1000, 1500, (slices, 12, 10))
    return Volume.from_array(hu, (0.7, 0.8, 2.5), (-10.0, 20.0, -100.0))


@cache
def small_chest(mm=9.0):
    """A chest with one nodule, of a child's size so that it is screened in a fraction of the time."""
    grid = Grid((1, 1, 1), (200.0, 130.0, 150.0), (0.0, 0.0, 0.0)).respaced((1.3, 1.3, 1.6))
    x, y, z = np.moveaxis(grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    hu = np.where((x / 95) ** 4 + (y / 60) ** 4 > 1, -1000, 40)
    hu[((np.abs(x) - 48) / 33) ** 2 + (y / 44) ** 2 + (z / 58) ** 2 < 1] = -850
    noisy = ndimage.gaussian_filter(hu + np.random.default_rng(0).normal(0, 50, grid.shape), 0.6)
    return add_balls(
        Volume.from_array(noisy, grid.spacing_mm, grid.origin_mm), [Ball((-45, 12, -18), mm)] if mm else []
    )


def exam(folder, patient, day="20260301", mm=9.0, **attributes):
    """The small chest as one patient's exam."""
    attributes = {"PatientID": patient, "StudyDate": day, "AccessionNumber": f"{patient}{day[2:4]}", **attributes}
    return write_series(small_chest(mm), folder / f"{patient}-{day}-{mm}", patient + day, **attributes)


def copies(folder, placeholder):
    """Makes zips of a series whose patient ID is the placeholder, each as another patient's study."""
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    study_uid = pydicom.dcmread(next(folder.iterdir())).StudyInstanceUID.encode()

    def copy(number):
        with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
            for name, data in files.items():
                header = data[:2048].replace(placeholder.encode(), b"%0*d" % (len(placeholder), number))
                archive.writestr(name, header.replace(study_uid, study_uid[:-8] + b"%08d" % number) + data[2048:])
        return body.getvalue()

    return copy


def small_series(seed="small", volume=None, **attributes):
    return list(ct_slices(volume or small_volume(), seed, **attributes))


def save(datasets, folder, name="{}.dcm"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, dataset in enumerate(datasets):
        dataset.save_as(folder / name.format(index), enforce_file_format=True)
    return folder


def same_volume(one, other):
    places = [(*volume.spacing_mm, *volume.origin_mm) for volume in (one, other)]
    return np.array_equal(one.hu, other.hu) and np.allclose(*places, atol=2e-3)


def marked_nodules(data, name):
    """For a scan of `scans/`: each nodule's centre, mean diameter and number of readers."""
    with (data / "lidc_nodules" / "nodules.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["patient_id"] == f"LIDC-IDRI-{name}"]
    return [
        (
            [float(row[f"{axis}_mm"]) for axis in "xyz"],
            (float(row["long_mm"]) + float(row["short_mm"])) / 2,
            int(row["readers"]),
        )
        for row in rows
    ]


def nearest(nodules, point, within=4.0):
    found = min(nodules, key=lambda nodule: math.dist(nodule.center_mm, point), default=None)
    return found if found and math.dist(found.center_mm, point) <= within else None


def free_places(volume, lungs, count, seed=0, avoid=(), apart=35):
    """Places deep in the lungs, clear of large vessels."""
    rng, places = np.random.default_rng(seed), list(avoid)
    for index in rng.permutation(np.argwhere(lungs[::2, ::6, ::6])) * (2, 6, 6):
        point = volume.grid.to_mm(index)
        box = volume.grid.box_of(Grid.around(point, 1, 18))
        if (
            lungs[box].all()
            and (volume.hu[box] > -400).mean() < 0.01
            and all(math.dist(point, p) > apart for p in places)
        ):
            places.append(tuple(point))
        if len(places) == count + len(avoid):
            return places[len(avoid) :]
    raise AssertionError("too few free places")


def remove_nodule(volume, center_mm, radius_mm):
    hu, offsets = volume.hu.copy(), np.ogrid[tuple(slice(n) for n in volume.hu.shape)]
    index, spacing = volume.grid.to_index(center_mm), volume.spacing_mm[::-1]
    hu[sum(((o - i) * s) ** 2 for o, i, s in zip(offsets, index, spacing, strict=True)) < radius_mm**2] = -870
    return Volume(hu, volume.grid)


class Visit:
    """The same chest on another day: shifted, rotated, deeper in breath, noisier and sliced otherwise."""

    def __init__(self, volume, seed, slice_mm=2.0, noise_hu=35):
        self.rng, self.volume, self.slice_mm, self.noise_hu = np.random.default_rng(seed), volume, slice_mm, noise_hu
        self.center = volume.grid.center_mm
        self.turn = Rotation.from_euler("xyz", self.rng.uniform(-1, 1, 3) * (4, 4, 7), degrees=True).as_matrix()
        self.shift = self.rng.uniform(-1, 1, 3) * (30, 30, 200)
        self.breath_mm, self.phase = self.rng.choice([-1, 1]) * self.rng.uniform(5, 10), self.rng.uniform(0, 6, 3)

    def source(self, points):
        """Where points of this visit lay in the original."""
        local = (points - self.shift - self.center) @ self.turn
        ripple = 2.0 * np.sin(local[..., [1, 2, 0]] / 55 + self.phase)
        ripple[..., 2] += self.breath_mm * (0.5 - 0.5 * np.tanh(local[..., 2] / 90))
        return local + ripple + self.center

    def place(self, point):
        moved = np.add(point, self.shift)
        for _ in range(20):
            moved = moved + (point - self.source(moved)) @ self.turn.T
        return tuple(moved)

    def scan(self, volume=None):
        volume = volume or self.volume
        field = Grid((1, 1, 1), volume.grid.extent_mm + (0, 0, 30), tuple(self.center + self.shift))
        grid = field.respaced((0.85, 0.85, self.slice_mm))
        plane, hu = np.moveaxis(np.indices((1, *grid.shape[1:])), 0, -1)[0], np.empty(grid.shape, np.float32)
        for level in range(grid.shape[0]):
            indices = np.moveaxis(volume.grid.to_index(self.source(grid.to_mm(plane + (level, 0, 0)))), -1, 0)
            hu[level] = ndimage.map_coordinates(volume.hu, indices, order=1, mode="nearest")
        noise = ndimage.gaussian_filter(self.rng.standard_normal(grid.shape, np.float32), (0, 0.6, 0.6))
        return Volume.from_array(hu + noise * (self.noise_hu / noise.std()), grid.spacing_mm, grid.origin_mm)
