"""`lungscreen run` and `lungscreen demo`: every stage in this process."""

import json
import math
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from lungscreen.errors import LungscreenError, RefusedError
from lungscreen.files import write_file
from lungscreen.follow_up.folders import IMAGERY_FOLDER, PriorFolder
from lungscreen.guidelines.protocol import guideline_named
from lungscreen.guidelines.stage import recommendation_of
from lungscreen.identifiers import derived_uid
from lungscreen.imaging.studies import Study, find_studies
from lungscreen.inference.backend import Backend, open_backend
from lungscreen.inference.signatures import SIGNATURES
from lungscreen.nodules.annotations import check_owners, read_annotations
from lungscreen.nodules.imagery import save_region, save_views
from lungscreen.nodules.site_detectors import load_detector
from lungscreen.pipeline.stage_names import STAGES, Stage
from lungscreen.pipeline.stages import Options, analyse
from lungscreen.radiomics.site import load_extractor
from lungscreen.records import Refusal, Result
from lungscreen.records.words import TYPES, percent
from lungscreen.reporting.exports import EXPORTED_NAMES, export
from lungscreen.reporting.impression import summary_of, warnings_of
from lungscreen.reporting.issued import IssuedReport
from lungscreen.reporting.prior_images import PriorImages
from lungscreen.reporting.rendering import TEXT_FILES, render
from lungscreen.reporting.risk import why_no_risk
from lungscreen.reporting.sender import Sender
from lungscreen.reporting.templating import load_ahead
from lungscreen.tables.patients import PatientTable, read_patients
from lungscreen_services.cli.terminal import print_table, say
from lungscreen_services.platform.config.settings import Settings, load_settings
from lungscreen_services.platform.config.site import load_site

EXPORT_FOLDER = "export"


def study_folder(out: Path, study: Study) -> Path:
    """Named by the study's UID, unless another patient's report lies there: some de-identifiers give all one UID."""
    folder = out / study.folder_name
    with suppress(OSError, ValueError, LookupError, TypeError):
        if study.patient.id and json.loads((folder / "result.json").read_bytes())["patient"]["id"] != study.patient.id:
            return out / derived_uid(f"{study.uid} {study.patient.id}".encode())
    return folder


@dataclass
class LocalRun:
    out: Path
    options: Options
    backend: Backend
    templates: Path | None
    sender: Sender
    priors: PriorFolder | None = None
    formats: Sequence[str] = ()

    def screen(self, study: Study, on_stage: Callable[[Stage], None]) -> Result | Refusal:
        folder = study_folder(self.out, study)
        try:
            result, imagery = analyse(study, self.options, self.backend, on_stage)
            on_stage(Stage.REPORT)
            prior = self.priors.compared_with(result) if self.priors else None
            files = render(result, imagery, self.templates, PriorImages.of(*prior) if prior else None)
            exports = export(IssuedReport(result, study, imagery.views, files, self.sender), self.formats)
        except Exception as error:  # whatever one study raises, the rest of the batch still gets its reports
            cause = str(error) if isinstance(error, LungscreenError) else f"internal error: {error!r}"
            refusal = Refusal(
                status="refused" if isinstance(error, RefusedError) else "failed", study_uid=study.uid, reason=cause
            )
            # A report from an earlier run of this study is kept, and so is the result that it belongs to.
            name = "refusal.json" if (folder / "report.pdf").exists() else "result.json"
            write_file(folder / name, refusal.model_dump_json(indent=1).encode())
            return refusal
        save_region(imagery.region, folder / IMAGERY_FOLDER)
        save_views(imagery.views.items(), folder / IMAGERY_FOLDER)
        for path in (folder / EXPORT_FOLDER).glob("*"):
            if re.fullmatch(EXPORTED_NAMES, path.name):  # an earlier run's, which would not match this result
                path.unlink()
        for name, data in (files | {f"{EXPORT_FOLDER}/{name}": data for name, data in exports.items()}).items():
            write_file(folder / name, data)
        (folder / "refusal.json").unlink(missing_ok=True)
        if self.priors:
            self.priors.add(result, folder)
        return result

    def screen_all(self, studies: Sequence[Study], as_json: bool) -> list[Result | Refusal]:
        outcomes = []
        columns = "{task.description:<30}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), disable=as_json) as progress:
            task = progress.add_task("", total=len(studies) * len(STAGES))
            for index, study in enumerate(studies):

                def on_stage(stage: Stage, index: int = index) -> None:
                    done = index * len(STAGES) + STAGES.index(stage)
                    progress.update(task, completed=done, description=f"Study {index + 1} of {len(studies)}: {stage}")

                outcomes.append(outcome := self.screen(study, on_stage))
                if as_json:
                    print(outcome.model_dump_json(), flush=True)
                if isinstance(outcome, Refusal):
                    say(f"{study.origin}: {outcome.status}: {outcome.reason}", stderr=True)
            progress.update(task, completed=len(studies) * len(STAGES), description="Done")
        return outcomes


def _summarise(out: Path, studies: Sequence[Study], outcomes: Sequence[Result | Refusal]) -> None:
    rows: list[tuple[object, ...]] = []
    reports = []
    heading = "Result"
    for study, outcome in zip(studies, outcomes, strict=True):
        who = study.patient.id or study.origin.name, study.exam.date
        if isinstance(outcome, Refusal):
            rows.append((*who, outcome.status, outcome.reason, ""))
            continue
        assert outcome.risk is not None
        advice = recommendation_of(outcome)
        heading = guideline_named(advice.guideline).title
        finding = " ".join([summary_of(outcome), *warnings_of(outcome)])
        rows.append((*who, advice.label, finding, "" if why_no_risk(outcome) else percent(outcome.risk.ann)))
        reports.append(study_folder(out, study) / "report.pdf")
    print_table(("Patient", "Date", heading, "Finding", "1-year risk"), rows)
    for report in reports:
        say(f"Report: {report}")


def _warming_up(settings: Settings) -> Backend:
    """Models and templates compile on another core while the scan is read. A fault shows again at their use."""
    backend = open_backend(settings.triton_url, settings.models)
    pool = ThreadPoolExecutor(1)
    pool.submit(backend.versions, *SIGNATURES)
    pool.submit(load_ahead, TEXT_FILES, settings.templates)
    pool.shutdown(wait=False)
    return backend


def _batch(settings: Settings, backend: Backend, out: Path, options: Options) -> LocalRun:
    if settings.radiomics_parameters:
        load_extractor(settings.radiomics_parameters)
    out.mkdir(parents=True, exist_ok=True)
    options = replace(options, min_score=settings.min_score, radiomics_parameters=settings.radiomics_parameters)
    options = replace(options, detector=load_detector(settings.detector))
    return LocalRun(out, options, backend, settings.templates, load_site(settings.site).sender)


def run(arguments: Namespace) -> int:
    settings = load_settings()
    patients = read_patients(arguments.patients) if arguments.patients else PatientTable()
    options = Options(
        policy=settings.policy(arguments.lung_rads, arguments.guideline),
        given=read_annotations(arguments.nodules, arguments.coordinates) if arguments.nodules else (),
        patients=patients,
    )
    priors = PriorFolder(arguments.prior) if arguments.prior else None
    not_scans = {path.resolve() for path in (arguments.nodules, arguments.patients) if path}
    backend = _warming_up(settings)
    studies = find_studies(arguments.paths, not_scans)
    if options.given:
        check_owners(options.given, studies)
    for column in patients.unread_columns:
        say(f"warning: the column {column[:40]!r} of {arguments.patients.name} is not read", stderr=True)
    for study in studies:
        if arguments.patients and not study.refusal and study.patient.id not in options.patients:
            print(f"warning: {study.origin}: its patient is not in {arguments.patients.name}", file=sys.stderr)
    if priors:
        # Oldest first, so that an exam can be the prior of a later one in the same batch.
        studies.sort(key=lambda study: study.exam.date or date.min)
        options = replace(options, prior_of=priors.prior_of, others_of=priors.others_of)
    batch = replace(_batch(settings, backend, arguments.out, options), priors=priors, formats=arguments.export)
    outcomes = batch.screen_all(studies, arguments.json)
    if not arguments.json:
        _summarise(arguments.out, studies, outcomes)
    return int(any(isinstance(outcome, Refusal) for outcome in outcomes))


def demo(arguments: Namespace) -> int:
    from lungscreen.imaging.dicom.writing import write_series
    from lungscreen.imaging.phantom import DEMO_NODULES, DEMO_PATIENT, chest_phantom

    settings = load_settings()
    scan = arguments.out / "scan"
    backend = _warming_up(settings)
    say(f"Generating a chest phantom with {len(DEMO_NODULES)} nodules in {scan}")
    write_series(chest_phantom(), scan, "demo", StudyDate=f"{date.today():%Y%m%d}", **DEMO_PATIENT)
    studies = find_studies([scan])
    outcomes = _batch(settings, backend, arguments.out, Options(settings.policy())).screen_all(studies, as_json=False)
    if isinstance(outcomes[0], Refusal):
        return 1
    rows: list[tuple[object, ...]] = []
    for ball in DEMO_NODULES:
        made = f"{ball.diameter_mm:.1f} mm" + (f", core {ball.core_mm:.1f} mm" if ball.core_mm else "")
        found = next(
            (nodule for nodule in outcomes[0].nodules if math.dist(nodule.center_mm, ball.center_mm) < 4), None
        )
        if found is None:
            rows.append((made, "not found"))
            continue
        measured = f"{found.mean_mm:.1f} mm" + (f", core {found.solid_mm:.1f} mm" if found.type == "part_solid" else "")
        rows.append((made, measured, TYPES[str(found.type)], found.lobe, found.category))
    print_table(("Made", "Measured", "Type", "Lobe", "Category"), rows)
    _summarise(arguments.out, studies, outcomes)
    return 0
