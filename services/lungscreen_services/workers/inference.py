"""Explains each nodule with HSNet, SCCNN and CT2Rep."""

from lungscreen.pipeline.stages import add_attributes
from lungscreen_services.platform.context import Runtime
from lungscreen_services.workflow.jobs import Commit, Job, pass_on


def handle(runtime: Runtime, job: Job) -> Commit:
    views = runtime.files(job.row).views(job.result)
    return pass_on(
        add_attributes(job.result, views, runtime.backend, runtime.settings.policy(job.row.lung_rads_version))
    )
