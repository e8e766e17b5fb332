"""The stage that holds the whole scan: lungs, lobes, and each nodule found, outlined and measured."""

from collections.abc import Iterator, Sequence

import numpy as np

from lungscreen.anatomy.airless import airless_parts
from lungscreen.anatomy.chest import Chest, load_chest
from lungscreen.anatomy.sides import LEFT, RIGHT
from lungscreen.chest_findings.measuring import add_chest_findings
from lungscreen.follow_up.tracks import own_track
from lungscreen.imaging.studies import Study
from lungscreen.imaging.volume import as_point
from lungscreen.inference.backend import Backend
from lungscreen.nodules.annotations import Annotation
from lungscreen.nodules.detection import Detector, SearchField
from lungscreen.nodules.finder import Finder
from lungscreen.nodules.finding import DEFAULT_MIN_SCORE, NEAR_MISS_SCORE, search
from lungscreen.nodules.imagery import Imagery, Region
from lungscreen.nodules.in_chest import ChestMeasurer
from lungscreen.nodules.placing import measure_annotations
from lungscreen.records import Candidate, Caution, Result
from lungscreen.version import VERSION

MAX_NEAR_MISSES = 10


def _notes(chest: Chest) -> Iterator[str]:
    yield from chest.series.stack.notes if chest.series else ()
    for series in chest.passed_over:
        if series.broken:
            yield f"Another series of this study could not be used: {series.reason}."


def preprocess(
    study: Study,
    backend: Backend,
    given: Sequence[Annotation] = (),
    min_score: float = DEFAULT_MIN_SCORE,
    chest: Chest | None = None,
    detector: Detector | None = None,
) -> tuple[Result, Imagery]:
    own = [nodule for nodule in given if nodule.belongs_to(study)]
    chest = chest or load_chest(study, backend)
    sides, notes = chest.lungs.sides, list(_notes(chest))
    measurer = ChestMeasurer(Region.of(chest), backend, chest.volume)
    cautions = [Caution(code="technique", text=doubt) for doubt in chest.soundness.doubts]
    if own:
        found = []
        measured, remarks, questions = measure_annotations(own, chest.technique, measurer, backend)
        has_points = any(nodule.source == "point" for nodule, _ in measured)
        used = backend.versions("verifier", "outliner") if has_points else {}
        notes += remarks
        cautions += [Caution(code="uncertain_finding", text=question) for question in questions]
    else:
        detector = detector or Finder(backend)
        field = SearchField(chest.volume, chest.windowed, sides, chest.lungs.anatomy.lesions)
        found = search(field, detector.detect(field), backend, min(NEAR_MISS_SCORE, min_score), min_score)
        found = [nodule for nodule in found if not (nodule.outline and chest.soundness.is_artefact(nodule.outline))]
        measured = [measurer.measure(nodule.outline, "finder", nodule.score) for nodule in found if nodule.outline]
        used = detector.versions() | backend.versions("outliner")
        notes += ["None of the given nodules is for this study, so the lungs were searched."] if given else []

    measured.sort(key=lambda pair: (-pair[0].mean_mm, pair[0].center_mm))
    airless = airless_parts(chest.lungs.anatomy, (view.outline for _, view in measured))
    faint = [nodule for nodule in found if not nodule.outline][:MAX_NEAR_MISSES]
    millilitres = np.bincount(sides.values.ravel(), minlength=3) * sides.grid.voxel_mm3 / 1000
    result = Result(
        study_uid=study.uid,
        patient=study.patient,
        exam=study.exam,
        technique=chest.technique,
        passed_over=list(chest.passed_over),
        lung_volume_ml={"right": round(millilitres[RIGHT]), "left": round(millilitres[LEFT])},
        unseen_lung=[*chest.unseen, *chest.lungs.obscured, *airless],
        searched=not own,
        nodules=[own_track(nodule.changed(number=number), study.uid) for number, (nodule, _) in enumerate(measured, 1)],
        near_misses=[Candidate(center_mm=as_point(np.round(f.center_mm, 1)), score=round(f.score, 4)) for f in faint],
        notes=notes,
        cautions=cautions,
        models=backend.versions("anatomy", "fissures") | used,
        software=f"lungscreen {VERSION}",
    )
    result = add_chest_findings(result, measurer.region.volume, chest.lungs.anatomy.organs, measurer.lobes)
    return result, Imagery(measurer.region, {number: view for number, (_, view) in enumerate(measured, 1)})
