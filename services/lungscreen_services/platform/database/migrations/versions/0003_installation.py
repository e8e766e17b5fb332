"""The identity that pairs a database with its store, and log-ins through an identity provider."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# Surest first: a drafted study always has files, and an inbox's name is the same wherever its study is sent.
FOLDERS_WITH_FILES = (
    "SELECT id FROM studies WHERE drafted_at IS NOT NULL ORDER BY created_at DESC",
    "SELECT upload_id FROM studies WHERE inbox_id IS NULL AND request IS NULL AND NOT upload_removed "
    "UNION SELECT inbox_id FROM arrivals",
)
# Revision 0002 deleted a revoked key at the next log-in, and the next start then made another first key.
FIRST_KEY_STAYS_REVOKED = """
    INSERT INTO tokens (sha256, expires_at) SELECT 'revoked', 0
    WHERE EXISTS (SELECT 1 FROM audit WHERE action = 'revoke key' AND detail = 'First key')
    AND NOT EXISTS (SELECT 1 FROM tokens WHERE user_id IS NULL AND name IS NULL)
"""


def _expected_folders() -> list[str]:
    for query in FOLDERS_WITH_FILES:
        if folders := list(op.get_bind().scalars(sa.text(f"{query} LIMIT 100"))):
            return folders
    return []


def upgrade() -> None:
    installation = op.create_table(
        "installation", sa.Column("id", sa.Text(), primary_key=True), sa.Column("expected_folders", sa.JSON())
    )
    op.bulk_insert(installation, [{"id": uuid.uuid4().hex, "expected_folders": _expected_folders()}])
    op.create_table(
        "provider_logins",
        sa.Column("sha256", sa.Text(), primary_key=True),
        sa.Column("username", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("roles", sa.JSON(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
    )
    op.execute(FIRST_KEY_STAYS_REVOKED)
