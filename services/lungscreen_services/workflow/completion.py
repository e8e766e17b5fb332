"""What follows, in the same transaction, whenever a study leaves the stages or is signed."""

from sqlalchemy.orm import Session

from lungscreen_services.platform.config.site import Site
from lungscreen_services.platform.database.study_schema import VersionRow
from lungscreen_services.workflow.outbox import announce
from lungscreen_services.workflow.reconciling import reconcile_study
from lungscreen_services.workflow.retrievals import after_search
from lungscreen_services.workflow.versions import settle_versions


def complete(session: Session, site: Site, version: VersionRow) -> None:
    original = session.get_one(VersionRow, version.same_as) if version.same_as else version
    if version is original:
        settle_versions(session, version)
        announce(session, site, version)
    elif version.request_id and not original.job:
        announce(session, site, original, is_repeat=True)  # whoever asked again still needs an answer
    if not (original.shows_whole_lungs or original.job):
        after_search(session, version)
    reconcile_study(session, version)
