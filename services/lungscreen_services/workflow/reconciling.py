"""After any change to a patient, in the same transaction: drafts, waiting jobs and the recall follow it."""

from sqlalchemy.orm import Session

from lungscreen.pipeline.stage_names import Stage
from lungscreen_services.platform.database.patient_schema import PatientRow
from lungscreen_services.platform.database.study_schema import VersionRow, VersionState
from lungscreen_services.workflow.facts import has_present_facts
from lungscreen_services.workflow.identity import review_identity
from lungscreen_services.workflow.patients import PatientFile, with_hospital_id
from lungscreen_services.workflow.priors import jobs_before, past_of
from lungscreen_services.workflow.recalls import write_recalls
from lungscreen_services.workflow.studies import move_job, start_job


def _is_out_of_date(file: PatientFile, version: VersionRow) -> bool:
    return version.compared_with != past_of(file, version).stamp or not has_present_facts(file, version)


def _follow(file: PatientFile) -> None:
    for version in file.versions:
        if version.state == VersionState.DRAFT and not version.lungs_removed and _is_out_of_date(file, version):
            start_job(file.session, version, Stage.PREPROCESSING)
    for version in file.versions:
        if (job := version.job) and job.awaits_prior and not jobs_before(file, version):
            move_job(file.session, job, job.stage)
    write_recalls(file)


def reconcile(session: Session, *patients: PatientRow) -> None:
    """For these patients, those merged with them, and their namesakes, whose drafts ask who is who."""
    members = [member for each in patients for member in PatientFile(session, each.root_id).members.values()]
    for patient in patients:
        review_identity(session, patient)
    hospital_ids = {member.hospital_id for member in members}
    members += [namesake for hospital_id in hospital_ids for namesake in with_hospital_id(session, hospital_id)]
    for root_id in {member.root_id for member in members}:
        _follow(PatientFile(session, root_id))


def reconcile_study(session: Session, version: VersionRow) -> None:
    """A version that has no exam yet may be a prior that someone is waiting for."""
    patients = [version.exam.patient] if version.exam else with_hospital_id(session, version.hospital_id)[:1]
    reconcile(session, *patients)
