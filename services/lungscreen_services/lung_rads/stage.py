from lungscreen.lung_rads.scoring import add_lung_rads
from lungscreen_services.runtime.context import Runtime
from lungscreen_services.runtime.jobs import Commit, Job, pass_on


def handle(runtime: Runtime, job: Job) -> Commit:
    return pass_on(add_lung_rads(job.result, runtime.settings.policy(job.row.lung_rads_version)))
