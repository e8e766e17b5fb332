"""How many cautions a draft has, for lists, and which report an outcome was entered after."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("versions", sa.Column("caution_count", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("outcomes", sa.Column("last_report_id", sa.Integer()))
