"""Computes each nodule's radiomics features."""

from lungscreen.pipeline.stages import add_radiomics
from lungscreen_services.platform.context import Runtime
from lungscreen_services.workflow.jobs import Commit, Job, pass_on


def handle(runtime: Runtime, job: Job) -> Commit:
    views = runtime.files(job.row).views(job.result)
    return pass_on(add_radiomics(job.result, views, runtime.settings.radiomics_parameters))
