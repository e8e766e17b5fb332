"""Hashing passwords, and checking them slowly enough that guessing fails."""

import secrets
import threading
import time
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from fastapi import HTTPException
from sqlalchemy import select

from lungscreen_services.platform.database.access_schema import User
from lungscreen_services.platform.database.engine import Database
from lungscreen_services.platform.observability.audit import audit

FREE_ATTEMPTS = 5
LOCK_SECONDS = 60
_hasher = PasswordHasher()
_hashing = threading.Semaphore(2)  # each hash takes 64 MiB


def hash_password(password: str) -> str:
    with _hashing:
        return _hasher.hash(password)


@cache
def _nobodys_hash() -> str:
    """Checked for unknown names, so that the time taken does not tell which names exist."""
    return hash_password(secrets.token_hex())


def _matches(password_hash: str, password: str) -> bool:
    try:
        with _hashing:
            return _hasher.verify(password_hash, password)
    except (VerificationError, UnicodeError):
        return False


def unlock(user: User) -> None:
    user.failed_logins = 0
    user.locked_until = 0


def user_with_password(database: Database, username: str, password: str) -> User | None:
    """None for a wrong name or password, or a closed account. The try counts as failed until `unlock`."""
    # The try is counted before it is checked, so that guesses sent at once cannot slip past the limit.
    with database.write() as session:
        user = session.scalar(select(User).filter_by(username=username).with_for_update())
        if user and user.locked_until > time.time():
            raise HTTPException(429, "too many failed log-ins: wait a minute", {"Retry-After": str(LOCK_SECONDS)})
        if user:
            user.failed_logins += 1
            user.locked_until = time.time() + LOCK_SECONDS if user.failed_logins >= FREE_ATTEMPTS else 0
    if _matches(user.password_hash if user and user.roles else _nobodys_hash(), password):
        return user
    if user:  # an unknown name may be a password that was typed in the wrong field
        with database.write() as session:
            audit(session, user.username, "failed log-in")
    return None
