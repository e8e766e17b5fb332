"""The one family of errors. Messages name the cause and hold no patient facts."""


class LungscreenError(Exception):
    """Base of every error that is meant for a user to read."""


class InputError(LungscreenError):
    """A table, a mask, a template or an option cannot be used."""


class RefusedError(InputError):
    """A study cannot be screened, and trying again will not help."""


class SetupError(LungscreenError):
    """Something that the installation needs is missing or wrong."""


class UnavailableError(LungscreenError):
    """A server did not answer; the same call may work later."""
