"""What all tables share, and the audit trail. A change to a table needs a migration; a test compares the two.

Times are Unix seconds, and only ever shown. What came first is known from an integer id or number.
"""

import enum
import uuid

from sqlalchemy import JSON, Double, Enum, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


def new_id() -> str:
    return uuid.uuid4().hex


class Words(TypeDecorator[str]):
    """Text without what a database cannot hold: NUL, and half of a surrogate pair."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}").encode(errors="replace").decode()


class Base(DeclarativeBase):
    type_annotation_map = {
        str: Words,
        float: Double,
        list[str]: JSON,
        dict[str, str]: JSON,
        enum.StrEnum: Enum(enum.StrEnum, native_enum=False, length=20, values_callable=lambda kind: [*map(str, kind)]),
    }


class AuditEntry(Base):
    """Triggers refuse every update and deletion."""

    __tablename__ = "audit"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[float]
    actor: Mapped[str] = mapped_column(index=True)
    action: Mapped[str]
    study_id: Mapped[str | None] = mapped_column(index=True)
    detail: Mapped[str]
    patient_ref: Mapped[str | None] = mapped_column(index=True)  # our own id, for what concerns no single study
