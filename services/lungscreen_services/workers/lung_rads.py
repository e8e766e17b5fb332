"""Categorises each nodule and the exam."""

from lungscreen.guidelines.stage import add_guideline
from lungscreen_services.platform.context import Runtime
from lungscreen_services.workflow.jobs import Commit, Job, pass_on


def handle(runtime: Runtime, job: Job) -> Commit:
    return pass_on(add_guideline(job.result, runtime.settings.policy(job.row.lung_rads_version)))
