"""The tables of people, keys and log-ins. Times are Unix seconds."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from lungscreen_services.platform.database.schema import Base, new_id


class User(Base):
    __tablename__ = "users"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    username: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    roles: Mapped[list[str]]  # none: the account is closed
    password_hash: Mapped[str]
    failed_logins: Mapped[int] = mapped_column(default=0)
    locked_until: Mapped[float] = mapped_column(default=0.0)


class Token(Base):
    """A log-in, or with no user, an API key. The key without a name is the one made at the first start."""

    __tablename__ = "tokens"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str | None] = mapped_column(ForeignKey("users.id"))
    expires_at: Mapped[float | None]  # 0 once a key is revoked
    name: Mapped[str | None]
    scopes: Mapped[list[str] | None]


class ProviderLogin(Base):
    """A log-in through the identity provider, with the name and roles that it gave at the time."""

    __tablename__ = "provider_logins"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    username: Mapped[str]
    name: Mapped[str]
    roles: Mapped[list[str]]
    expires_at: Mapped[float]
