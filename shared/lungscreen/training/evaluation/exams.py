"""Whole exams, drafted as a user gets them, against what is known of each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lungscreen.anatomy.lobes import Lobes
from lungscreen.api import segment_lungs
from lungscreen.imaging.dicom.structure_set import StructureSet
from lungscreen.inference.backend import Backend
from lungscreen.pipeline.stages import Options, analyse
from lungscreen.records import Category, ExamCategory, Nodule, Result
from lungscreen.reporting.pictures import key_images
from lungscreen.training.chests.scans import COORDINATES, Mark, WholeScan
from lungscreen.training.cubes import read_nodule_table
from lungscreen.training.evaluation.pictures import lobe_picture
from lungscreen.training.evaluation.sections import Figure, Picture, Section, counted
from lungscreen.training.evaluation.statistics import rate
from lungscreen.training.evaluation.unseen import CHEST_MODELS, runs_on_whole_scans, seen_or_not

POSITIVE_MM = 6.0
# Points 10 and 16 mm to either side of fissures that a model traced on sagittal pictures of the public scans.
LOBE_POINTS = Path(__file__).with_name("model_labelled_lobes.csv")


@dataclass(frozen=True)
class ScoredExam:
    scan: WholeScan
    result: Result
    lobes_right: list[bool]
    lung_dice: float | None
    pictures: list[Picture]

    @property
    def category(self) -> ExamCategory:
        assert self.result.lung_rads is not None
        return self.result.lung_rads.category

    def nodules_at(self, mark: Mark) -> list[Nodule]:
        return [nodule for nodule in self.result.nodules if mark.covers(nodule.center_mm)]


def _kind_of(nodule: Nodule, scan: WholeScan) -> str:
    marks = sorted(scan.marks, key=lambda mark: math.dist(mark.center_mm, nodule.center_mm))
    kind = next((mark.kind for mark in marks if mark.covers(nodule.center_mm)), None)
    return kind or ("not_nodule" if scan.fully_marked else "unmarked")


def _lung_dice(scan: WholeScan, backend: Backend) -> float | None:
    if not (path := scan.path.with_name("contours.dcm")).is_file():
        return None
    contours = StructureSet(path)
    volume = scan.study().read()
    drawn = [
        contours.mask(each.name, volume.grid) for each in contours.structures if each.name.lower().startswith("lung")
    ]
    truth = np.any(drawn, axis=0)
    ours = segment_lungs(volume, backend)
    return float(2 * (truth & ours).sum() / (truth.sum() + ours.sum())) if drawn else None


def _score(scan: WholeScan, backend: Backend, lobe_points: pd.DataFrame) -> ScoredExam:
    result, imagery = analyse(scan.study(), Options(), backend)
    lobes = Lobes.of(imagery.region.sides, imagery.region.windowed, backend)
    points = lobe_points[lobe_points["series"] == scan.name]
    called = [lobes.place(point).lobe for point in points[list(COORDINATES)].to_numpy(float)]
    pictures = [Picture(f"{scan.name}: lobes", lobe_picture(imagery.region.windowed, lobes.label_map()))]
    for nodule in result.nodules:
        caption = f"{scan.name}: {nodule.mean_mm} mm, {nodule.type}, {nodule.lobe}, category {nodule.category}, "
        caption += f"score {nodule.score}; known as {_kind_of(nodule, scan)}"
        pictures.append(Picture(caption, key_images(nodule, imagery.views[nodule.number])))
    return ScoredExam(scan, result, list(points["lobe"] == called), _lung_dice(scan, backend), pictures)


def _truth(scan: WholeScan, table: pd.DataFrame) -> str:
    own = table[(table["patient_id"] == scan.name) & (table["not_calcified"] >= 0.5)]
    if any(mark.kind == "tumour" for mark in scan.marks):
        return "tumour"
    if ((own["long_mm"] + own["short_mm"]) / 2 >= POSITIVE_MM).any():
        return "a nodule of 6 mm"
    return "negative" if scan.fully_marked else "not known"


def _summary(exams: Sequence[ScoredExam], table: pd.DataFrame) -> Iterator[Figure]:
    listed = [(exam, mark) for exam in exams for mark in exam.scan.marks if mark.listed]
    tumours = [
        any(Category(str(nodule.category)).rank >= Category.SUSPICIOUS.rank for nodule in exam.nodules_at(mark))
        for exam, mark in listed
        if mark.kind == "tumour"
    ]
    yield Figure("Tumours found, at 4A or worse", counted(tumours))
    anatomy = [bool(exam.nodules_at(mark)) for exam, mark in listed if mark.kind == "not_nodule"]
    yield Figure("Listed plain anatomy that is reported", counted(anatomy))
    recalled = [
        exam.category.base.rank >= Category.PROBABLY_BENIGN.rank
        for exam in exams
        if _truth(exam.scan, table) == "negative"
    ]
    yield Figure("False recalls among negative scans", counted(recalled), "about 1 in 8, a programme")
    kinds = [_kind_of(n, exam.scan) for exam in exams for n in exam.result.nodules if n.mean_mm >= POSITIVE_MM]
    for kind, name in (("not_nodule", "known to be no nodule"), ("unmarked", "to judge from the pictures")):
        count = kinds.count(kind)
        yield Figure(
            f"Findings from 6 mm {name}, a scan", f"{rate(count, len(exams)).text(2)}, {count} in {len(exams)}"
        )
    yield Figure("Lungs called incomplete", counted([bool(exam.result.unseen_lung) for exam in exams]))
    if dices := [exam.lung_dice for exam in exams if exam.lung_dice is not None]:
        yield Figure("Lung Dice against drawn contours", f"{np.mean(dices):.3f}, in {len(dices)}")
    if lobes := [right for exam in exams for right in exam.lobes_right]:
        yield Figure("Lobe near a visible fissure, model-labelled points", counted(lobes))


def evaluate_exams(data: Path, repositories: list[Path]) -> Section:
    table = read_nodule_table(data)
    lobe_points = pd.read_csv(LOBE_POINTS)
    runs = runs_on_whole_scans(data, repositories, CHEST_MODELS)
    exams = [_score(scan, backend, lobe_points) for scan, backend in runs]
    each = [
        Figure(exam.scan.name, f"{exam.category}, with {len(exam.result.nodules)} findings", _truth(exam.scan, table))
        for exam in exams
    ]
    method = (
        f"{len(exams)} whole scans, {seen_or_not(repositories, CHEST_MODELS)}. A scan's line gives its category, "
        "and under Baseline what is known of it. Most marks outside LIDC's scans are model-labelled."
    )
    pictures = [picture for exam in exams for picture in exam.pictures]
    return Section("Whole exams", method, [*_summary(exams, table), *each], pictures=pictures)
