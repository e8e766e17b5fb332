"""The risk ANN against Lung-RADS and Brock, on the trial's unseen participants."""

from pathlib import Path

import numpy as np

from lungscreen.errors import InputError
from lungscreen.inference.backend import Backend
from lungscreen.lung_rads.findings import Finding, Policy, Size, mean_tenths, rank
from lungscreen.lung_rads.rules import categorise
from lungscreen.risk.brock import brock
from lungscreen.risk.screens import TYPICAL_MM, RiskNodule, Screen
from lungscreen.training.evaluation import plots
from lungscreen.training.evaluation.sections import Figure, Section, by_unseen_fold, fold_names
from lungscreen.training.evaluation.statistics import auc, by_patient, delong, diagnostic_table, youden_cutoff
from lungscreen.training.trial import load_trial

RESAMPLES = 200


def _size_rule(nodule: RiskNodule) -> int:
    """The trial recorded no cores, so a part-solid nodule counts as having a small one."""
    long_mm = nodule.long_mm or TYPICAL_MM
    finding = Finding(nodule.type or "solid", Size(mean_tenths(long_mm, nodule.short_mm or long_mm)), Size(0))
    return rank(categorise(finding, Policy()).category)


def _brock(screen: Screen) -> float:
    return max((brock(screen, nodule).low for nodule in screen.nodules), default=0.0)


def _importance(inputs: np.ndarray, cancer: np.ndarray, backend: Backend) -> np.ndarray:
    """How far the AUC falls when each input is shuffled."""
    rng, whole, falls = np.random.default_rng(0), auc(cancer, backend.infer("ann", inputs)[:, 0]), []
    for column in range(inputs.shape[1]):
        shuffled = inputs.copy()
        shuffled[:, column] = rng.permutation(inputs[:, column])
        falls.append(whole - auc(cancer, backend.infer("ann", shuffled)[:, 0]))
    return np.array(falls)


def evaluate_ann(data: Path, repositories: list[Path]) -> Section:
    backends, trial = by_unseen_fold(repositories, "ann"), load_trial(data)
    risks, recalled, falls, cutoffs = np.zeros(len(trial.cancer)), np.zeros(len(trial.cancer), bool), [], []
    for fold, backend in backends.items():
        if backend.served("ann").input_shape != (len(trial.names),):
            raise InputError(f"this ANN was trained on other inputs than the {len(trial.names)} of {data}")
        own, scores = trial.folds == fold, backend.infer("ann", trial.inputs)[:, 0]
        cutoffs.append(youden_cutoff(trial.cancer[~own], scores[~own]))
        risks[own], recalled[own] = scores[own], scores[own] >= cutoffs[-1]
        falls.append(_importance(trial.inputs[own], trial.cancer[own], backend))
    tested = np.flatnonzero(np.isin(trial.folds, list(backends)))
    screens, cancer, people = [trial.screens[row] for row in tested], trial.cancer[tested], trial.participants[tested]
    risks, recalled = risks[tested], recalled[tested]
    rules = np.array([max(map(_size_rule, screen.nodules), default=rank("1")) for screen in screens])
    brocks, positive = np.array([_brock(screen) for screen in screens]), rules >= rank("3")

    def auc_figure(name: str, part: np.ndarray, paper: str = "") -> Figure:
        ours = by_patient(lambda rows: auc(cancer[part][rows], risks[part][rows]), people[part], RESAMPLES).text()
        return Figure(
            name,
            ours,
            f"{auc(cancer[part], rules[part]):.3f}, Lung-RADS; {auc(cancer[part], brocks[part]):.3f}, Brock",
            paper,
        )

    def fewer_recalls(rows: np.ndarray) -> float:
        ill = cancer[rows]
        threshold = np.sort(risks[rows][ill])[::-1][(positive[rows] & ill).sum() - 1]
        return 1 - (risks[rows][~ill] >= threshold).sum() / positive[rows][~ill].sum()

    figures = [
        auc_figure("AUC, all screens", np.ones(len(cancer), bool), "0.873"),
        auc_figure("AUC, screens with a nodule", np.array([bool(screen.nodules) for screen in screens])),
        Figure("DeLong's p against Lung-RADS, all screens", f"{delong(cancer, risks, rules):.2g}"),
        Figure(
            "Fewer false recalls at Lung-RADS's sensitivity", by_patient(fewer_recalls, people, RESAMPLES).text(0, True)
        ),
        Figure("Cancers expected; observed", f"{risks.sum():.0f}; {cancer.sum()}"),
        Figure("Youden cut-off, from the training folds", f"{np.mean(cutoffs):.4f}", "category 3", "0.012"),
    ]
    ours, theirs = (
        diagnostic_table(*((ill & call).sum() for ill in (cancer, ~cancer) for call in (calls, ~calls)))
        for calls in (recalled, positive)
    )
    for name, paper in (("sensitivity", "75.0 %"), ("specificity", "85.0 %"), ("PPV", "15.0 %"), ("NPV", "99.0 %")):
        figures.append(
            Figure(
                f"At the cut-off: {name}",
                ours[name].text(1, True),
                f"{100 * theirs[name].value:.1f} %, Lung-RADS",
                paper,
            )
        )
    pictures = [
        plots.roc(
            "Cancer within a year", {"ANN": (cancer, risks), "Lung-RADS": (cancer, rules), "Brock": (cancer, brocks)}
        ),
        plots.calibration("ANN", cancer, risks, (0.003, 0.01, 0.03, 0.1, 0.2, 0.35)),
        plots.bars(
            "Permutation importance", "Fall in AUC", dict(zip(trial.names, np.mean(falls, axis=0), strict=True))
        ),
    ]
    method = (
        f"{len(cancer):,} screens with {cancer.sum()} cancers, of {fold_names(backends)} by participant, "
        "from the radiologists' measurements."
    )
    return Section("Risk ANN", method, figures, pictures)
