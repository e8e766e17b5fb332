"""The patient as a record of its own. One table of studies becomes patients, exams, versions, jobs and reports."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from lungscreen_services.platform.database.migrations.rows_of_0004 import copy_rows

revision = "0004"
down_revision = "0003"

TYPES: dict[str, Any] = {
    "text": sa.Text(),
    "enum": sa.String(20),
    "int": sa.Integer(),
    "time": sa.Double(),
    "date": sa.Date(),
    "bool": sa.Boolean(),
    "json": sa.JSON(),
    "term": sa.Text().with_variant(sa.Text(collation="C"), "postgresql"),
}
# Each column is name:type, or name:table for a reference. `!` marks the key, `?` one that may be null, `*` an index.
TABLES = {
    "patients": """id:text! root_id:text* hospital_id:text?* lock_name:text* created_at:time as_sent:text
        corrected:text is_split_off:bool""",
    "exams": """id:text! patient_id:patients* study_uid:text* lungs_confirmed:bool acknowledged_by:text?
        acknowledged_at:time?""",
    "decisions": "id:int! kind:enum patient_id:patients* other_id:patients* actor:text at:time undone_by:text?",
    "facts": """id:int! patient_id:patients?* hospital_id:text?* exam_id:exams?* source:enum facts:text
        stated_on:date? actor:text at:time?""",
    "outcomes": "id:int! patient_id:patients* exam_id:exams?* kind:enum day:date follow_up:text actor:text at:time?",
    "contacts": "id:int! patient_id:patients* exam_id:exams?* kind:enum day:date note:text actor:text at:time",
    "versions": """id:text! arrival:int created_at:time* exam_id:exams?* state:enum reason:text? dismissed:bool
        rank:int lung_rads_version:text guideline:text priority:int reference:bool upload_id:text* inbox_id:text?*
        request_id:text?* batch_id:text?* item:int? label:text? study_uid:text?* hospital_id:text?* as_sent:text
        accession_number:text? exam_date:date? fingerprint:text? same_as:text?* superseded_by:text? plan_name:text
        imagery_name:text report_name:text? upload_removed:bool lungs_removed:bool views:json prior_id:text?
        compared_with:text patient_notes:json revision:int edits:json drafted_at:time? signed_at:time?
        model_category:text? facts:text? category:text? badge:text? urgency:enum? summary:text? alerts:json
        digest:text shows_whole_lungs:bool unlike_id:text? result:text? model_result:text?""",
    "jobs": """id:int! study_id:versions* kind:enum state:enum stage:text priority:int held:bool created_at:time
        available_at:time sent_at:time? lease:text? attempts:int reason:text? awaits_prior:bool has_waited:bool
        models:json? working:text?""",
    "retrievals": "study_id:versions! state:enum request:text prior_for:text?*",
    "search_terms": "term:term! study_id:versions!*",
    "reports": """id:int! study_id:versions* exam_id:exams* number:int stands:bool report_name:text signed_at:time
        signed_by:text reason:text? edit_count:int last_fact_id:int category:text badge:text urgency:enum
        due_date:date? optional:bool digest:text shows_whole_lungs:bool unlike_id:text? draft:text""",
    "undo_steps": """id:int! study_id:versions* kind:text actor:text at:time revision:int category_before:text?
        fact_id:int? draft:text""",
    "recalls": """study_id:versions! patient_id:patients* state:enum* category:text badge:text urgency:enum
        due_date:date?* optional:bool outcome:enum? outcome_date:date?""",
    "events": "id:int! study_id:versions* at:time actor:text kind:text detail:text",
    "batches": """id:text! created_at:time* name:text state:enum items:int priority:int lung_rads_version:text
        guideline:text""",
    "awaited_uploads": "batch_id:batches! item:int! label:text refusal:text?",
    "deliveries": """id:text! study_id:versions* exam_key:text* number:int destination:text state:enum status:enum
        report_name:text? views:json at:time attempts:int available_at:time lease:text? error:text? done_at:time?""",
}
INDEXES = {
    "versions_by_rank": ("versions", ["rank", "arrival"]),
    "versions_by_arrival": ("versions", ["arrival", "rank"]),
    "jobs_by_queue": ("jobs", ["state", "held", "stage", "priority"]),
    "deliveries_waiting": ("deliveries", ["state", "destination", "available_at"]),
    "ix_audit_patient_ref": ("audit", ["patient_ref"]),
}
REBUILT = ("events", "deliveries", "batches")
REPLACED = ("signed_reports", "identity_decisions", "patient_facts", "studies")


def _column(text: str) -> sa.Column[Any]:
    name, marked = text.split(":")
    kind = marked.rstrip("!?*")
    definition: list[Any] = [TYPES[kind]] if kind in TYPES else [sa.Text(), sa.ForeignKey(f"{kind}.id")]
    return sa.Column(name, *definition, primary_key="!" in marked, nullable="?" in marked, index="*" in marked)


def upgrade() -> None:
    for name in REBUILT:
        op.execute(f"CREATE TABLE old_{name} AS SELECT * FROM {name}")
        op.drop_table(name)
    tables = {name: op.create_table(name, *map(_column, columns.split())) for name, columns in TABLES.items()}
    op.add_column("audit", sa.Column("patient_ref", sa.Text()))
    for name, (table, columns) in INDEXES.items():
        op.create_index(name, table, columns)
    copy_rows(op.get_bind(), tables)
    for name in (*(f"old_{name}" for name in REBUILT), *REPLACED):
        op.drop_table(name)
