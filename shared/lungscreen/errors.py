"""The one family of errors. Messages name the cause and hold no patient facts."""

from typing import Literal

QuestionCode = Literal["outside_lung", "listed_nodule", "other_side", "comment_changed"]


class LungscreenError(Exception):
    """Base of every error that is meant for a user to read."""


class InputError(LungscreenError):
    """A table, a mask, a template or an option cannot be used."""


class RefusedError(InputError):
    """A study cannot be screened, and trying again will not help."""


class QuestionError(InputError):
    """A reader's edit is probably a slip. If it is `confirmable`, the same edit with `confirmed` goes through."""

    def __init__(self, message: str, code: QuestionCode, confirmable: bool = True, nodule: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.confirmable = confirmable
        self.nodule = nodule


class SetupError(LungscreenError):
    """Something that the installation needs is missing or wrong."""


class UnavailableError(LungscreenError):
    """A server did not answer; the same call may work later."""
