"""Outlines, sizes and attributes, through the product's own functions, from the readers' centres."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from lungscreen.guidelines.nodule_type import with_type
from lungscreen.guidelines.policy import Policy
from lungscreen.imaging.volume import Volume
from lungscreen.inference.backend import Backend
from lungscreen.nodules.assessing import assess_outline, measure_nodule
from lungscreen.nodules.attributes.ct2rep import MARGINS, TEXTURES
from lungscreen.nodules.attributes.hsnet import hsnet_scores
from lungscreen.nodules.attributes.sccnn import sccnn_scores
from lungscreen.nodules.outlining import outline_nodule
from lungscreen.nodules.views import NoduleView
from lungscreen.records.words import TYPES
from lungscreen.training import ratings
from lungscreen.training.augmentation import reslice
from lungscreen.training.chests.scans import SURE_READERS
from lungscreen.training.cubes import Cubes, load_cubes
from lungscreen.training.evaluation import plots
from lungscreen.training.evaluation.sections import Figure, Section, by_unseen_fold, fold_names, unseen_fold
from lungscreen.training.evaluation.statistics import auc, by_patient, proportion
from lungscreen.training.outlined import outline_cube
from lungscreen.training.run import baseline_repository

SIZE_BANDS_MM = (6, 8, 15)
SOLID_CALCIFICATION = 3  # on LIDC's scale
THIN_MM = 1.25
THICK_MM = 2.5
# The model that reports each attribute, extra trees on the 107 radiomics features, and HSNet's paper.
ATTRIBUTES = {
    "calcification": ("hsnet", "0.987", "0.994"),
    "texture": ("hsnet", "0.953", "0.983"),
    "spiculation": ("sccnn", "0.889", ""),
    "margin": ("hsnet", "0.869", "0.963"),
    "lobulation": ("sccnn", "0.841", ""),
    "subtlety": ("hsnet", "0.838", "0.956"),
    "sphericity": ("hsnet", "0.756", "0.929"),
}


def _mean_mm_on_thick_slices(volume: Volume, backend: Backend) -> float:
    thick = Volume.from_array(reslice(volume.hu.astype(np.float32), THICK_MM, 0.5), 1.0, volume.origin_mm)
    return measure_nodule(NoduleView(thick, outline_nodule(thick, (0, 0, 0), backend)), "point", backend).mean_mm


def _assess(cubes: Cubes, backend: Backend, baselines: dict[str, Backend]) -> Iterator[dict[str, object]]:
    for row in range(len(cubes)):
        nodule, view = outline_cube(cubes, row, backend)
        nodule = with_type(assess_outline(nodule, view, backend), None, Policy())
        assert nodule.hsnet and nodule.sccnn
        ours = view.mask(view.surroundings.grid)
        theirs = cubes.masks[row] >= 128
        is_thin = cubes.table["slice_mm"][row] <= THIN_MM
        others = {
            name: (
                hsnet_scores(nodule, view, other) if name.startswith("hsnet") else sccnn_scores(nodule, view, other)[0]
            )
            for name, other in baselines.items()
        }
        yield {
            "dice": 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()),
            "our_mm": nodule.mean_mm,
            "thick_mm": _mean_mm_on_thick_slices(view.surroundings, backend) if is_thin else np.nan,
            "type": TEXTURES.index(nodule.type or "solid"),
            "ct2rep_texture": TEXTURES.index(nodule.ct2rep.texture if nodule.ct2rep else "solid"),
            "ct2rep_margin": MARGINS.index(nodule.ct2rep.margin if nodule.ct2rep else "sharp"),
            "suspicion": nodule.suspicion,
            "calcium": "calc_complete" in nodule.measured_flags,
            "fat": "fat" in nodule.measured_flags,
            "interior_hu": nodule.interior_hu,
            **{f"hsnet {name}": score for name, score in nodule.hsnet},
            **{f"sccnn {name}": score for name, score in nodule.sccnn},
            **{f"baseline {name}": scores.malignancy for name, scores in others.items()},
        }


def _sizes(table: pd.DataFrame, method: str) -> Section:
    patients = table["patient_id"].to_numpy()
    ours = table["our_mm"].to_numpy()
    readers = (table["long_mm"] + table["short_mm"]).to_numpy() / 2
    same_band = np.digitize(ours, SIZE_BANDS_MM) == np.digitize(readers.round(1), SIZE_BANDS_MM)
    shift = (table["thick_mm"] - ours).to_numpy()

    def mean(values: np.ndarray, digits: int = 2, percent: bool = False) -> str:
        return by_patient(lambda rows: float(np.nanmean(values[rows])), patients).text(digits, percent)

    figures = [
        Figure("Outline Dice", mean(table["dice"].to_numpy(), 3), "0.79, a single-stage U-Net"),
        Figure("Mean diameter: mean error, mm", mean(np.abs(ours - readers)), "0.95, one radiologist"),
        Figure("Mean diameter: bias, mm", mean(ours - readers)),
        Figure("Same Lung-RADS size band", mean(same_band, 1, True), "80 %, one radiologist"),
        Figure(f"Mean change when thin slices are made {THICK_MM} mm, mm", mean(np.abs(shift))),
    ]
    return Section("Outlines and sizes", method, figures, [plots.bland_altman(ours, readers)])


def _auc_text(table: pd.DataFrame, attribute: str, column: str) -> str:
    truth = ratings.labels(table, attribute)
    rated = table[~np.isnan(truth)]
    truth = truth[~np.isnan(truth)]
    scores = rated[column].to_numpy(float)
    return by_patient(lambda rows: auc(truth[rows], scores[rows]), rated["patient_id"].to_numpy()).text()


def _attributes(table: pd.DataFrame, method: str) -> Section:
    table = table.assign(diameter=(table["long_mm"] + table["short_mm"]) / 2)
    rated = table[table["malignancy"] != 3]
    truth = ratings.labels(rated, "malignancy")
    diameter = f"{auc(truth, rated['diameter'].to_numpy()):.3f}, readers' diameter here"
    columns = {
        "suspicion": ("suspicion", ""),
        "HSNet": ("hsnet malignancy", "0.984"),
        "SCCNN": ("sccnn malignancy", "0.973"),
    }
    columns |= {
        str(column): (str(column), "")
        for column in table
        if str(column).startswith("baseline") and table[column].notna().all()
    }
    figures = [
        Figure(f"Malignancy AUC: {name}", _auc_text(table, "malignancy", c), diameter, paper)
        for name, (c, paper) in columns.items()
    ]
    for name, (model, trees, paper) in ATTRIBUTES.items():
        figures.append(
            Figure(f"{name.capitalize()} AUC", _auc_text(table, name, f"{model} {name}"), f"{trees}, trees", paper)
        )
    curves = {
        name: (truth, rated[name].to_numpy(float))
        for name in ("suspicion", "hsnet malignancy", "sccnn malignancy", "diameter")
    }
    each = {
        name: (ratings.labels(table, name), table[f"{model} {name}"].to_numpy())
        for name, (model, *_) in ATTRIBUTES.items()
    }
    calibration = plots.calibration("Suspicion", truth, rated["suspicion"].to_numpy(float), (0.2, 0.4, 0.6, 0.8))
    method += " The trees' figures are cross-validated over all folds. The papers used other splits; HSNet's leaks."
    return Section(
        "Suspicion and attributes",
        method,
        figures,
        [plots.roc("Malignancy", curves), plots.roc("Attributes", each), calibration],
    )


def _share(hits: pd.Series) -> str:
    return f"{proportion(int(hits.sum()), len(hits)).text(1, True)}, {hits.sum()} of {len(hits)}"


def _wholly_calcified(data: Path, table: pd.DataFrame) -> pd.Series:
    """By most readers. A data folder without each reader's ratings tells only that there is calcium."""
    path = data / "lidc_nodules" / "readers.csv"
    if not path.is_file():
        return table["not_calcified"] < 0.5
    readers = pd.read_csv(path)
    shares = (readers["calcification"] == SOLID_CALCIFICATION).groupby(readers["nodule_id"]).mean()
    return table["nodule_id"].map(shares) > 0.5


def _composition(table: pd.DataFrame, method: str) -> Section:
    size = (table["long_mm"] + table["short_mm"]) / 2
    flagged = table["calcium"] | table["fat"]
    uncalcified = table["not_calcified"] >= 0.5
    soft_tissue = uncalcified & (size >= 10) & (ratings.type_classes(table) == TEXTURES.index("solid"))
    interiors = table["interior_hu"][soft_tissue].quantile([0.5, 0.1, 0.9])
    figures = [
        Figure("Wholly calcified, flagged", _share(table["calcium"][table["wholly_calcified"]])),
        Figure("Uncalcified from 6 mm, flagged as fat or calcium", _share(flagged[uncalcified & (size >= 6)])),
        Figure("Rated malignant, flagged", _share(flagged[table["malignancy"] > 3])),
        Figure("Interior of uncalcified solid nodules from 10 mm, HU", "{:.0f} ({:.0f} to {:.0f})".format(*interiors)),
    ]
    method += " The cubes are clipped at +300 HU. The interior is a median, with the 10th and 90th centiles."
    return Section("Fat and calcium", method, figures)


def _classes(table: pd.DataFrame, method: str) -> Section:
    types = ratings.type_classes(table)
    margins = ratings.margin_classes(table)
    patients = table["patient_id"].to_numpy()

    def f1(truth: np.ndarray, column: str) -> str:
        called = table[column].to_numpy()
        return by_patient(lambda rows: f1_score(truth[rows], called[rows], average="weighted"), patients).text()

    large_solid = table["type"][(types == TEXTURES.index("solid")) & (table["long_mm"] + table["short_mm"] >= 16)]
    called_so = [
        Figure(f"Readers' {TYPES[kind]}, called so", _share(table["type"][types == index] == index))
        for index, kind in enumerate(TEXTURES)
    ]
    figures = [
        Figure("The draft's type: weighted F1", f1(types, "type"), "0.867, random forest"),
        *called_so,
        Figure("Solid from 8 mm, called non-solid", _share(large_solid == TEXTURES.index("non_solid"))),
        Figure("CT2Rep texture: weighted F1", f1(types, "ct2rep_texture"), "0.867, random forest", "0.941"),
        Figure("CT2Rep margin: weighted F1", f1(margins, "ct2rep_margin"), "0.692, random forest", "0.831"),
    ]
    pictures = [plots.confusion("The draft's type", types, table["type"].to_numpy(), TEXTURES)]
    return Section(
        "Type and margin",
        method,
        figures,
        [*pictures, plots.confusion("CT2Rep's margin", margins, table["ct2rep_margin"].to_numpy(), MARGINS)],
    )


def evaluate_nodules(data: Path, repositories: list[Path], work: Path) -> list[Section]:
    backends = by_unseen_fold(repositories, "outliner", "hsnet", "sccnn", "ct2rep")
    tables = []
    for fold, backend in backends.items():
        cubes = load_cubes(data, (fold,))
        cubes = cubes.where(cubes.table["readers"] >= SURE_READERS)
        trained = {path: path.name.partition("-")[0] for path in sorted(baseline_repository(work, "").glob("*"))}
        baselines = {
            path.name: by_unseen_fold([path], model)[fold]
            for path, model in trained.items()
            if unseen_fold(path, (model,)) == fold and not path.name.endswith("leaky")
        }
        tables.append(cubes.table.join(pd.DataFrame(_assess(cubes, backend, baselines))))
    table = pd.concat(tables, ignore_index=True)
    table["wholly_calcified"] = _wholly_calcified(data, table)
    patients = table["patient_id"].nunique()
    method = f"{len(table)} nodules of {SURE_READERS} or more readers; {patients} patients, {fold_names(backends)}."
    return [section(table, method) for section in (_sizes, _attributes, _classes, _composition)]
