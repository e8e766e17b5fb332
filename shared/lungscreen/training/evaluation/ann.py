"""The risk ANN against Lung-RADS and Brock, on the trial's unseen participants."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungscreen.errors import InputError
from lungscreen.inference.backend import Backend
from lungscreen.records import Category
from lungscreen.training.evaluation import plots
from lungscreen.training.evaluation.risk_baselines import brock_risks, lung_rads_ranks
from lungscreen.training.evaluation.sections import Figure, Section, by_scored_fold, fold_names, none_left_out
from lungscreen.training.evaluation.statistics import auc, by_patient, delong, diagnostic_table, youden_cutoff
from lungscreen.training.trial import Trial, load_trial

RESAMPLES = 200
PAPER = {"sensitivity": "75.0 %", "specificity": "85.0 %", "PPV": "15.0 %", "NPV": "99.0 %"}
NONE_LEFT_OUT = (
    " This network left no fold out: if it learnt from these participants, the figures flatter it."
    " To cross-validate, train one with each --test-fold and give them all as --models."
)


@dataclass(frozen=True)
class Scores:
    """A value for each tested screen."""

    participants: np.ndarray
    cancer: np.ndarray
    has_nodule: np.ndarray
    ann: np.ndarray
    uncompared_ann: np.ndarray
    cutoff: np.ndarray
    lung_rads: np.ndarray
    size_rules: np.ndarray
    brock: np.ndarray


def _risks(inputs: np.ndarray, backend: Backend) -> np.ndarray:
    return backend.infer("ann", inputs)[:, 0]


def _score(trial: Trial, backends: dict[int, Backend]) -> Scores:
    ann, uncompared_ann, cutoff = np.zeros((3, len(trial.cancer)))
    for fold, backend in backends.items():
        own = trial.folds == fold
        risks = _risks(trial.inputs, backend)
        ann[own] = risks[own]
        uncompared_ann[own] = _risks(trial.uncompared[own], backend)
        cutoff[own] = youden_cutoff(trial.cancer[~own], risks[~own])
    tested = np.flatnonzero(np.isin(trial.folds, list(backends)))
    screens = [trial.screens[row] for row in tested]
    return Scores(
        participants=trial.participants[tested],
        cancer=trial.cancer[tested],
        has_nodule=np.array([bool(screen.nodules) for screen in screens]),
        ann=ann[tested],
        uncompared_ann=uncompared_ann[tested],
        cutoff=cutoff[tested],
        lung_rads=lung_rads_ranks(screens),
        size_rules=lung_rads_ranks([screen.without_comparison() for screen in screens]),
        brock=brock_risks(screens),
    )


def _importance(trial: Trial, fold: int, backend: Backend) -> np.ndarray:
    """How far the AUC falls when each input is shuffled."""
    inputs = trial.inputs[trial.folds == fold]
    cancer = trial.cancer[trial.folds == fold]
    rng = np.random.default_rng(0)
    shuffled_aucs = []
    for column in range(inputs.shape[1]):
        shuffled = inputs.copy()
        shuffled[:, column] = rng.permutation(inputs[:, column])
        shuffled_aucs.append(auc(cancer, _risks(shuffled, backend)))
    return auc(cancer, _risks(inputs, backend)) - np.array(shuffled_aucs)


def _auc_figures(scores: Scores, name: str, part: np.ndarray, paper: str = "") -> Iterator[Figure]:
    cancer = scores.cancer[part]

    def with_interval(risks: np.ndarray) -> str:
        return by_patient(lambda rows: auc(cancer[rows], risks[rows]), scores.participants[part], RESAMPLES).text()

    def baselines(lung_rads: np.ndarray, rules: str) -> str:
        return f"{auc(cancer, lung_rads[part]):.3f}, {rules}; {auc(cancer, scores.brock[part]):.3f}, Brock"

    yield Figure(f"AUC, {name}", with_interval(scores.ann[part]), baselines(scores.lung_rads, "Lung-RADS"), paper)
    yield Figure(
        f"AUC, {name}, without preexisting, grew and denser",
        with_interval(scores.uncompared_ann[part]),
        baselines(scores.size_rules, "its size rules"),
    )


def _recall_figure(scores: Scores, rules: str, ranks: np.ndarray) -> Figure:
    positive = ranks >= Category.PROBABLY_BENIGN.rank

    def fewer_recalls(rows: np.ndarray) -> float:
        ill = rows[scores.cancer[rows]]
        well = rows[~scores.cancer[rows]]
        threshold = np.sort(scores.ann[ill])[::-1][positive[ill].sum() - 1]
        return 1 - (scores.ann[well] >= threshold).sum() / positive[well].sum()

    return Figure(
        f"Fewer false recalls than {rules}, for as many cancers",
        by_patient(fewer_recalls, scores.participants, RESAMPLES).text(0, True),
        f"{positive[~scores.cancer].sum():,} false recalls for {positive[scores.cancer].sum()} cancers",
    )


def _cutoff_figures(scores: Scores) -> Iterator[Figure]:
    ours, theirs = (
        diagnostic_table(*((ill & call).sum() for ill in (scores.cancer, ~scores.cancer) for call in (calls, ~calls)))
        for calls in (scores.ann >= scores.cutoff, scores.lung_rads >= Category.PROBABLY_BENIGN.rank)
    )
    yield Figure("Youden cut-off, from the training folds", f"{scores.cutoff.mean():.4f}", "category 3", "0.012")
    for name, paper in PAPER.items():
        baseline = f"{100 * theirs[name].value:.1f} %, Lung-RADS"
        yield Figure(f"At the cut-off: {name}", ours[name].text(1, True), baseline, paper)


def evaluate_ann(data: Path, repositories: list[Path]) -> Section:
    backends = by_scored_fold(repositories, "ann")
    trial = load_trial(data)
    if any(backend.served("ann").input_shape != (len(trial.names),) for backend in backends.values()):
        raise InputError(f"this ANN was trained on other inputs than the {len(trial.names)} of {data}: train it again")
    scores = _score(trial, backends)
    cancer = scores.cancer
    figures = [
        *_auc_figures(scores, "all screens", np.ones(len(cancer), bool), "0.873"),
        *_auc_figures(scores, "screens with a nodule", scores.has_nodule),
        Figure("DeLong's p against Lung-RADS, all screens", f"{delong(cancer, scores.ann, scores.lung_rads):.2g}"),
        _recall_figure(scores, "Lung-RADS with its follow-up rules", scores.lung_rads),
        _recall_figure(scores, "its size rules alone", scores.size_rules),
        Figure("Cancers expected; observed", f"{scores.ann.sum():.0f}; {cancer.sum()}"),
        *_cutoff_figures(scores),
    ]
    curves = {"ANN": (cancer, scores.ann), "Lung-RADS": (cancer, scores.lung_rads), "Brock": (cancer, scores.brock)}
    falls = np.mean([_importance(trial, fold, backend) for fold, backend in backends.items()], axis=0)
    pictures = [
        plots.roc("Cancer within a year", curves),
        plots.calibration("ANN", cancer, scores.ann, (0.003, 0.01, 0.03, 0.1, 0.2, 0.35)),
        plots.bars("Permutation importance", "Fall in AUC", dict(zip(trial.names, falls, strict=True))),
    ]
    method = (
        f"{len(cancer):,} screens with {cancer.sum()} cancers, of {fold_names(backends)} by participant, "
        "from the radiologists' measurements."
    )
    return Section("Risk ANN", method + NONE_LEFT_OUT * none_left_out(repositories, "ann"), figures, pictures)
