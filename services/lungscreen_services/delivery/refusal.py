"""A destination's no, with its own words for it."""

from collections.abc import Iterable

from lungscreen.errors import SetupError

MAX_REASON = 500


class RefusalError(SetupError):
    """The words may name the patient, so they stay out of the message, which is logged."""

    def __init__(self, message: str, reasons: Iterable[str]) -> None:
        super().__init__(message)
        tidy = (" ".join(reason.split()) for reason in reasons)
        reason = "; ".join(dict.fromkeys(filter(None, tidy)))[:MAX_REASON]
        self.with_reason = f"{message}: {reason}" if reason else message
