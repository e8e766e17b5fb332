"""What each stage does. `lungscreen run` calls them in a row; the service runs each on its own queue."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lungscreen.follow_up.comparing import PriorExam, compare
from lungscreen.follow_up.identity import with_facts
from lungscreen.follow_up.matching import OtherExam
from lungscreen.guidelines.nodule_type import with_type
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.imaging.studies import Study
from lungscreen.inference.backend import Backend, also_used
from lungscreen.nodules.annotations import Annotation
from lungscreen.nodules.assessing import explain_nodule
from lungscreen.nodules.attributes.ct2rep import standard_radiomics
from lungscreen.nodules.detection import Detector
from lungscreen.nodules.finding import DEFAULT_MIN_SCORE
from lungscreen.nodules.imagery import Imagery
from lungscreen.nodules.painting import painted
from lungscreen.nodules.views import NoduleView
from lungscreen.pipeline.preprocessing import preprocess
from lungscreen.pipeline.stage_names import STAGES, Stage
from lungscreen.radiomics.site import site_features
from lungscreen.records import Nodule, Patient, Result
from lungscreen.risk.scoring import add_risk


@dataclass(frozen=True)
class Options:
    policy: Policy = field(default_factory=Policy)
    given: Sequence[Annotation] = ()
    patients: Mapping[str, Patient] = field(default_factory=dict)
    min_score: float = DEFAULT_MIN_SCORE
    radiomics_parameters: Path | None = None
    detector: Detector | None = None  # None is our own finder
    # For a result: the exam to compare with, and why any other was not used.
    prior_of: Callable[[Result], tuple[PriorExam | None, list[str]]] = lambda result: (None, [])
    others_of: Callable[[Result], Sequence[OtherExam]] = lambda result: ()  # the earlier exams beside that one


def add_radiomics(result: Result, views: Mapping[int, NoduleView], parameters: Path | None = None) -> Result:
    def described(nodule: Nodule) -> Nodule:
        view = painted(views[nodule.number], nodule.strokes)
        if parameters and nodule.site_radiomics is None:
            features = site_features(view.surroundings, view.mask(view.surroundings.grid), parameters)
            nodule = nodule.changed(site_radiomics=features)
        return nodule.changed(radiomics=nodule.radiomics or standard_radiomics(nodule, view))

    return result.changed(nodules=list(map(described, result.nodules)))


def add_attributes(result: Result, views: Mapping[int, NoduleView], backend: Backend, policy: Policy) -> Result:
    """On a redraft, scores and a reader's choice of type stand."""
    contrast = result.technique.has_contrast
    nodules = [n if n.hsnet else explain_nodule(n, views[n.number], backend, contrast) for n in result.nodules]
    nodules = [n if "type" in n.corrected else with_type(n, result.exam.date, policy) for n in nodules]
    used = backend.versions("hsnet", "sccnn", "ct2rep") if any(not n.hsnet for n in result.nodules) else {}
    return result.changed(nodules=nodules, models=also_used(result.models, used))


@dataclass(frozen=True)
class Resources:
    """What the scoring stages draw on. A worker opens only what its own stage calls for."""

    options: Options
    views: Callable[[], Mapping[int, NoduleView]]
    backend: Callable[[], Backend]


# The stages that need no more of the scan than each nodule's view. A reader's edit runs them again.
SCORING: Mapping[Stage, Callable[[Result, Resources], Result]] = {
    Stage.RADIOMICS: lambda result, own: add_radiomics(result, own.views(), own.options.radiomics_parameters),
    Stage.INFERENCE: lambda result, own: add_attributes(result, own.views(), own.backend(), own.options.policy),
    Stage.LUNG_RADS: lambda result, own: add_guideline(result, own.options.policy),
    Stage.RISK: lambda result, own: add_risk(result, own.backend()),
}
WITH_MODELS = (Stage.PREPROCESSING, Stage.INFERENCE, Stage.RISK)


def score(
    result: Result,
    imagery: Imagery,
    options: Options,
    backend: Backend,
    on_stage: Callable[[Stage], None] = lambda stage: None,
) -> Result:
    """Every stage between preprocessing and the report."""
    resources = Resources(options, lambda: imagery.views, lambda: backend)
    for stage in filter(SCORING.__contains__, STAGES):
        on_stage(stage)
        result = SCORING[stage](result, resources)
    return result


def analyse(
    study: Study, options: Options, backend: Backend, on_stage: Callable[[Stage], None] = lambda stage: None
) -> tuple[Result, Imagery]:
    """Every stage between ingest and the report."""
    on_stage(Stage.PREPROCESSING)
    result, imagery = preprocess(study, backend, options.given, options.min_score, detector=options.detector)
    result = with_facts(result, options.patients.get(result.patient.id or ""))
    prior, not_compared = options.prior_of(result)
    result, imagery = compare(result, imagery, prior, backend, not_compared, options.others_of(result))
    return score(result, imagery, options, backend, on_stage), imagery
