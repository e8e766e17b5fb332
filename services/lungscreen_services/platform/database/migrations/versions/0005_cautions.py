"""How many cautions a draft has, for lists. Results of 0.3 have none."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("versions", sa.Column("caution_count", sa.Integer(), nullable=False, server_default="0"))
