"""What follows, in the same transaction, whenever a study leaves the stages or is signed."""

from sqlalchemy.orm import Session

from lungscreen_services.platform.config.site import Site
from lungscreen_services.platform.database.schema import StudyRow
from lungscreen_services.workflow.orders import after_search
from lungscreen_services.workflow.outbox import announce
from lungscreen_services.workflow.priors import Chain
from lungscreen_services.workflow.versions import is_whole, settle_versions


def settle(session: Session, site: Site, row: StudyRow) -> None:
    original = session.get_one(StudyRow, row.same_as) if row.same_as else row
    if row is original:
        settle_versions(session, row)
        announce(session, site, row)
    elif row.request_id and original.stage is None:
        announce(session, site, original, only_events=True)  # whoever asked again still needs an answer
    if row.prior_for:
        after_search(session, row, is_whole(original) or original.stage is not None)
    Chain(session, row.patient_id).reconcile()
