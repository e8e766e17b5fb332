"""The database's own identity, which its store holds too."""

from sqlalchemy import JSON, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from lungscreen_services.platform.database.schema import Base


class Installation(Base):
    """The one row, which the migration writes."""

    __tablename__ = "installation"

    id: Mapped[str] = mapped_column(primary_key=True)
    # Until a store has been paired: some of the folders that the right one holds. None afterwards.
    expected_folders: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))


def lock_installation(session: Session) -> Installation:
    """Makes rare changes, such as those to accounts, take turns until the session commits."""
    return session.scalars(select(Installation).with_for_update()).one()
