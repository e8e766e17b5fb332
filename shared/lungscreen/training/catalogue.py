"""Everything that `lungscreen train` can train."""

from dataclasses import replace
from pathlib import Path

from lungscreen.errors import InputError
from lungscreen.inference.repository import newest_model_file
from lungscreen.training.classifying import Design
from lungscreen.training.export import export
from lungscreen.training.probe import with_probe
from lungscreen.training.recipes import anatomy, ann, context, ct2rep, finder, fissures, hsnet, outliner, sccnn
from lungscreen.training.run import WEIGHTS, TrainingRun, baseline_repository

# In the order to train them: the context network learns from the finder's mistakes, and the
# classifiers from the outliner's outlines.
SHIPPED = ("anatomy", "fissures", "finder", "verifier", "context", "outliner", "hsnet", "sccnn", "ct2rep", "ann")
PLAIN_RECIPES = {
    "anatomy": anatomy.train,
    "fissures": fissures.train,
    "context": context.train,
    "outliner": outliner.train,
    "ct2rep": ct2rep.train,
    "ann": ann.train,
}
PUBLISHED = Design(as_published=True)
BASELINES = {
    "hsnet-paper": PUBLISHED,
    "hsnet-hscnn": replace(PUBLISHED, separate_trunks=False),
    "hsnet-leaky": replace(PUBLISHED, leaky=True),
    "sccnn-paper": PUBLISHED,
    "sccnn-no-cbam": replace(PUBLISHED, attention=False),
    "sccnn-plain": replace(PUBLISHED, attention=False, residual=False, auxiliary=False),
}


def check_name(name: str) -> None:
    if name not in (*SHIPPED, *BASELINES):
        raise InputError(f"there is no model {name!r}; choose from {', '.join((*SHIPPED, *BASELINES))}")


def train(name: str, run: TrainingRun) -> Path:
    """Train a model and export it. A baseline goes to the work folder, where `lungscreen evaluate` finds it."""
    model = name.partition("-")[0]
    if run.start_from and run.start_from.is_dir():
        run = replace(run, start_from=newest_model_file(run.start_from, model).with_name(WEIGHTS))
    if model in ("finder", "verifier"):
        network = finder.train(run, name)
    elif model in ("hsnet", "sccnn"):
        recipe = hsnet if model == "hsnet" else sccnn
        network = recipe.train(run, name, BASELINES.get(name, Design()))
        if name in SHIPPED:
            network, probe = with_probe(run, name, network, recipe.SIGHT)
            return export(model, network, run, probe)
    else:
        network = PLAIN_RECIPES[model](run)
    return export(model, network, run if name in SHIPPED else replace(run, models=baseline_repository(run.work, name)))
