from lungscreen.imagery import load_imagery
from lungscreen.pipeline import add_attributes
from lungscreen_services.runtime.context import Runtime
from lungscreen_services.runtime.jobs import Commit, Job, pass_on


def handle(runtime: Runtime, job: Job) -> Commit:
    views = load_imagery(runtime.store.imagery(job.id), job.result).views
    return pass_on(add_attributes(job.result, views, runtime.backend))
