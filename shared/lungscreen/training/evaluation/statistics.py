"""Intervals and tests."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

Z = float(stats.norm.ppf(0.975))
RESAMPLES = 400


@dataclass(frozen=True)
class Estimate:
    """A value with its 95 % interval."""

    value: float
    low: float
    high: float

    def text(self, digits: int = 3, percent: bool = False) -> str:
        value, low, high = (f"{(100 if percent else 1) * x:.{digits}f}" for x in (self.value, self.low, self.high))
        return f"{value}{' %' * percent} ({low} to {high})"


def proportion(hits: int, total: int) -> Estimate:
    """Clopper and Pearson's exact interval."""
    if not total:
        return Estimate(np.nan, np.nan, np.nan)
    return Estimate(hits / total, *stats.binomtest(int(hits), int(total)).proportion_ci())


def rate(count: int, exposure: int) -> Estimate:
    low, high = np.nan_to_num(stats.chi2.ppf([0.025, 0.975], [2 * count, 2 * count + 2])) / 2
    return Estimate(count / exposure, low / exposure, high / exposure)


def by_patient(statistic: Callable[[np.ndarray], float], patients: np.ndarray, resamples: int = RESAMPLES) -> Estimate:
    """The statistic of all rows, with an interval from resampling whole patients, whose rows are not independent."""
    names, owners = np.unique(patients, return_inverse=True)
    rng = np.random.default_rng(0)
    rows = np.arange(len(patients))
    draws = (np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names)) for _ in range(resamples))
    return Estimate(
        statistic(rows), *np.nanquantile([statistic(rows.repeat(times[owners])) for times in draws], [0.025, 0.975])
    )


def _placements(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each case the share of controls below it, and for each control the share of cases above it."""
    ranks = stats.rankdata(scores)
    cases = truth.astype(bool)
    below = (ranks[cases] - stats.rankdata(scores[cases])) / (~cases).sum()
    return below, 1 - (ranks[~cases] - stats.rankdata(scores[~cases])) / cases.sum()


def auc(truth: np.ndarray, scores: np.ndarray) -> float:
    return float(_placements(truth, scores)[0].mean()) if 0 < truth.sum() < len(truth) else np.nan


def delong(truth: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """The two-sided p that two scores of the same people have equal AUCs (DeLong et al., 1988)."""
    cases, controls = (a - b for a, b in zip(_placements(truth, first), _placements(truth, second), strict=True))
    variance = cases.var(ddof=1) / len(cases) + controls.var(ddof=1) / len(controls)
    return float(2 * stats.norm.sf(abs(cases.mean()) / np.sqrt(variance))) if variance else float(cases.mean() == 0)


def youden_cutoff(truth: np.ndarray, scores: np.ndarray) -> float:
    """The score from which calling cancer gives the largest sum of sensitivity and specificity."""
    values, levels = np.unique(scores, return_inverse=True)
    gains = np.bincount(levels, np.where(truth, 1 / truth.sum(), -1 / (len(truth) - truth.sum())))
    return float(values[gains[::-1].cumsum()[::-1].argmax()])


def diagnostic_table(
    true_positive: int, false_negative: int, false_positive: int, true_negative: int
) -> dict[str, Estimate]:
    """As the ANN's paper reports them; predictive values take their intervals from the likelihood ratios'."""
    ill = true_positive + false_negative
    well = false_positive + true_negative

    def likelihood_ratio(of_ill: int, of_well: int) -> Estimate:
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = np.divide(of_ill / ill, of_well / well)
            spread = np.exp(Z * np.sqrt(np.divide(1, of_ill) - 1 / ill + np.divide(1, of_well) - 1 / well))
            return Estimate(float(ratio), float(ratio / spread), float(ratio * spread))

    def chances(ratio: Estimate) -> list[float]:
        return [1 - 1 / (1 + x * ill / well) for x in (ratio.value, ratio.low, ratio.high)]

    positive = likelihood_ratio(true_positive, false_positive)
    negative = likelihood_ratio(false_negative, true_negative)
    missed, fewest, most = chances(negative)
    return {
        "accuracy": proportion(true_positive + true_negative, ill + well),
        "sensitivity": proportion(true_positive, ill),
        "specificity": proportion(true_negative, well),
        "PPV": Estimate(*chances(positive)),
        "NPV": Estimate(1 - missed, 1 - most, 1 - fewest),
        "LR+": positive,
        "LR-": negative,
    }
