"""The evaluation's plots, as SVG."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix, roc_curve

from lungscreen.training.evaluation.statistics import auc, proportion


def _axes(title: str, x: str, y: str) -> Axes:
    return Figure(figsize=(4.4, 3.9), layout="constrained").add_subplot(title=title, xlabel=x, ylabel=y)


def _svg(axes: Axes) -> str:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=8)
    text = io.StringIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()[text.getvalue().index("<svg") :]


def roc(title: str, curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> str:
    axes = _axes(title, "False positive rate", "Sensitivity")
    for name, (truth, scores) in curves.items():
        axes.plot(*roc_curve(truth, scores)[:2], label=f"{name}: {auc(truth, scores):.3f}")
    return _svg(axes)


def froc(curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> str:
    axes = _axes("Finder", "False positives a scan", "Sensitivity")
    for name, (false_positives, sensitivity) in curves.items():
        axes.step(false_positives, sensitivity, where="post", label=name)
    axes.set(xlim=(0, 8), ylim=(0.5, 1))
    return _svg(axes)


def calibration(title: str, truth: np.ndarray, chances: np.ndarray, edges: Sequence[float]) -> str:
    axes = _axes(title, "Predicted", "Observed, with 95 % interval")
    bins = np.digitize(chances, edges)
    for members in (bins == level for level in np.unique(bins)):
        seen = proportion(truth[members].sum(), members.sum())
        axes.errorbar(
            chances[members].mean(), seen.value, [[seen.value - seen.low], [seen.high - seen.value]], fmt="oC0"
        )
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    return _svg(axes)


def bland_altman(ours: np.ndarray, readers: np.ndarray) -> str:
    axes = _axes("Mean diameter", "Mean of ours and the readers', mm", "Ours less the readers', mm")
    error = ours - readers
    axes.scatter((ours + readers) / 2, error, s=9, alpha=0.6)
    for deviations in (-1.96, 0, 1.96):
        axes.axhline(error.mean() + deviations * error.std(), color="grey", linestyle="--" if deviations else "-")
    return _svg(axes)


def confusion(title: str, truth: np.ndarray, called: np.ndarray, names: Sequence[str]) -> str:
    axes = _axes(title, "Ours", "Readers")
    counts = confusion_matrix(truth, called, labels=range(len(names)))
    axes.imshow(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), cmap="Blues", vmin=0, vmax=1.6)
    for (row, column), count in np.ndenumerate(counts):
        axes.text(column, row, str(count), ha="center", va="center")
    axes.set(xticks=range(len(names)), yticks=range(len(names)), xticklabels=names, yticklabels=names)
    return _svg(axes)


def bars(title: str, label: str, values: Mapping[str, float]) -> str:
    axes = _axes(title, label, "")
    names = sorted(values, key=values.__getitem__)
    axes.barh(names, [values[name] for name in names])
    axes.tick_params(labelsize=8)
    return _svg(axes)
