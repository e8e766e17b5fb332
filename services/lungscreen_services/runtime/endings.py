"""What follows, in the same transaction, whenever a study leaves the stages or is signed."""

from sqlalchemy.orm import Session

from lungscreen.records import Result
from lungscreen_services.runtime.orders import after_search
from lungscreen_services.runtime.outbox import announce
from lungscreen_services.runtime.priors import Chain
from lungscreen_services.runtime.schema import StudyRow
from lungscreen_services.runtime.site import Site
from lungscreen_services.runtime.versions import settle_versions


def settle(session: Session, site: Site, row: StudyRow) -> None:
    original = session.get_one(StudyRow, row.same_as) if row.same_as else row
    if row is original:
        settle_versions(session, row)
        announce(session, site, row)
    elif row.request_id and original.stage is None:
        announce(session, site, original, only_events=True)  # whoever asked again still needs an answer
    if row.prior_for:
        is_whole = bool(original.result) and not Result.model_validate_json(str(original.result)).unseen_lung
        after_search(session, row, is_whole or original.stage is not None)
    Chain(session, row.patient_id).reconcile()
