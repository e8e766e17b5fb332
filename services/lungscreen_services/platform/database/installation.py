"""The database's own identity, which its store holds too."""

from sqlalchemy import JSON, inspect, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from lungscreen_services.platform.database.schema import Base


class Installation(Base):
    """The one row, which the migration writes."""

    __tablename__ = "installation"

    id: Mapped[str] = mapped_column(primary_key=True)
    # Until a store has been paired: some of the folders that the right one holds. None afterwards.
    expected_folders: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))


def paired_identity(session: Session) -> str | None:
    """None until a store has been paired, also in a database that is empty or not migrated yet."""
    if not inspect(session.connection()).has_table(Installation.__tablename__):
        return None
    return session.scalar(select(Installation.id).where(Installation.expected_folders.is_(None)))


def lock_installation(session: Session) -> Installation:
    """Makes rare changes, such as those to accounts, take turns until the session commits."""
    return session.scalars(select(Installation).with_for_update()).one()
