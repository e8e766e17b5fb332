"""Adds the ANN's and Brock's cancer risks."""

from lungscreen.risk.scoring import add_risk
from lungscreen_services.platform.context import Runtime
from lungscreen_services.workflow.jobs import Commit, Job, pass_on


def handle(runtime: Runtime, job: Job) -> Commit:
    return pass_on(add_risk(job.result, runtime.backend))
