from sqlalchemy.orm import Session

from lungscreen.follow_up.comparing import Exam, compare
from lungscreen.imagery import Imagery, load_imagery, save_region, save_views
from lungscreen.nodules.given import read_given
from lungscreen.patients import with_facts
from lungscreen.preprocessing import preprocess
from lungscreen.records import Patient, Result
from lungscreen_services.runtime.context import Runtime
from lungscreen_services.runtime.jobs import Commit, Job, pass_on
from lungscreen_services.runtime.plans import load_plan
from lungscreen_services.runtime.priors import Chain
from lungscreen_services.runtime.schema import StudyRow


def _first_pass(runtime: Runtime, job: Job) -> tuple[Result, Imagery]:
    store, upload_id = runtime.store, job.row.upload_id
    given = [nodule for file in store.given_nodules(upload_id).glob("*") for nodule in read_given(file)]
    result, imagery = preprocess(
        load_plan(store, job.id, upload_id), runtime.backend, given, runtime.settings.min_score
    )
    save_region(imagery.region, store.imagery(job.id), durable=True)
    return result, imagery


def handle(runtime: Runtime, job: Job) -> Commit:
    folder = runtime.store.imagery(job.id)
    # A study that has a result is here for a redraft: its nodules and a reader's edits stand.
    result, imagery = (job.result, load_imagery(folder, job.result)) if job.stored else _first_pass(runtime, job)
    stored = set(imagery.views) if job.stored else set()
    with runtime.database.read() as session:
        chain = Chain(session, result.patient.id)
        choice = chain.prior_of(job.id, result)
    prior = None
    if choice.row and choice.result:
        prior = Exam(choice.result, load_imagery(runtime.store.imagery(choice.row.id), choice.result).region)
    result = with_facts(result, Patient.model_validate_json(chain.facts) if chain.facts else None)
    result, imagery = compare(result, imagery, prior, runtime.backend, choice.not_compared)
    save_views(((number, view) for number, view in imagery.views.items() if number not in stored), folder, durable=True)

    def commit(session: Session, row: StudyRow) -> None:
        row.prior_id, row.compared_with = choice.row.id if choice.row else None, choice.stamp
        pass_on(result)(session, row)

    return commit
