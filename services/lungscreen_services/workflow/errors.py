"""Why the workflow turns a request down."""

from lungscreen.errors import InputError


class NotFoundError(InputError):
    """Nothing has this id."""


class ConflictError(InputError):
    """The request is well formed, and does not fit the present state."""


class ForbiddenError(InputError):
    """In this state, the request needs a role that the caller lacks."""
