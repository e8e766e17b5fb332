"""Batches, inboxes, the outbox, the audit trail, scoped keys, and several arrivals of one exam."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _required(**types: sa.types.TypeEngine) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _extend_studies() -> None:
    for name in ("inbox_id", "request", "request_id", "batch_id", "label", "prior_for"):
        op.add_column("studies", sa.Column(name, sa.Text()))
    for name in ("fingerprint", "same_as", "superseded_by"):
        op.add_column("studies", sa.Column(name, sa.Text()))
    for name in ("reference", "upload_removed", "lungs_removed", "held"):
        op.add_column("studies", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("studies", sa.Column("item", sa.Integer()))
    op.add_column("studies", sa.Column("models", sa.JSON()))
    op.add_column("studies", sa.Column("priority", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("studies", sa.Column("plan_name", sa.Text(), nullable=False, server_default="plan.json"))
    op.add_column("studies", sa.Column("imagery_name", sa.Text(), nullable=False, server_default="imagery"))
    op.drop_index("studies_by_stage", "studies")
    op.create_index("studies_by_stage", "studies", ["stage", "held", "priority", "attempts", "created_at"])
    op.drop_index("studies_by_urgency", "studies")
    op.create_index("studies_by_urgency", "studies", ["urgency", "created_at", "search_text"])
    op.create_index("studies_by_time", "studies", ["created_at", "urgency", "search_text"])


def _add_audit_trail() -> None:
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("study_id", sa.Text()),
        *_required(at=sa.Double(), actor=sa.Text(), action=sa.Text(), detail=sa.Text()),
    )
    op.execute(
        "INSERT INTO audit (at, actor, action, study_id, detail) "
        "SELECT at, actor, kind, study_id, '' FROM events ORDER BY id"
    )
    refusal = "'the audit trail is append-only'"
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(f"CREATE TRIGGER no_{change} BEFORE {change} ON audit BEGIN SELECT RAISE(ABORT, {refusal}); END")
    else:
        op.execute(f"CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE {refusal}; END $$")
        op.execute("CREATE TRIGGER no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE FUNCTION refuse()")


def upgrade() -> None:
    _extend_studies()
    op.add_column("tokens", sa.Column("name", sa.Text()))
    op.add_column("tokens", sa.Column("scopes", sa.JSON()))
    op.create_table(
        "batches",
        sa.Column("id", sa.Text(), primary_key=True),
        *_required(created_at=sa.Double(), name=sa.Text(), state=sa.Text(), lung_rads_version=sa.Text()),
        *_required(items=sa.Integer(), priority=sa.Integer()),
    )
    op.create_table(
        "arrivals",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("inbox_id", "name", "sha256")),
        sa.Column("patient_id", sa.Text()),
        *_required(at=sa.Double(), quarantined=sa.Boolean()),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("study_id", sa.Text(), sa.ForeignKey("studies.id"), nullable=False),
        *_required(destination=sa.Text(), status=sa.Text(), at=sa.Double(), available_at=sa.Double()),
        *_required(attempts=sa.Integer(), dropped=sa.Boolean()),
        sa.Column("revision", sa.Integer()),
        sa.Column("lease", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.Column("done_at", sa.Double()),
    )
    op.create_index("deliveries_waiting", "deliveries", ["done_at", "destination", "available_at"])
    _add_audit_trail()
    for table, columns in {
        "studies": ("inbox_id", "request_id", "batch_id", "same_as", "study_uid"),
        "batches": ("created_at",),
        "arrivals": ("patient_id", "quarantined"),
        "deliveries": ("study_id",),
        "audit": ("actor", "study_id"),
    }.items():
        for column in columns:
            op.create_index(f"ix_{table}_{column}", table, [column])
