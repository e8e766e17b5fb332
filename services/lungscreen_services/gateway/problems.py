"""Errors as the API answers them."""

import errno

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from lungscreen.errors import InputError, QuestionCode, QuestionError
from lungscreen.records import Record
from lungscreen_services.platform.context import QueueFullError
from lungscreen_services.workflow.errors import ConflictError, ForbiddenError, NotFoundError

STATUSES: dict[type, int] = {ForbiddenError: 403, NotFoundError: 404, ConflictError: 409}


class Question(Record):
    """An edit is probably a slip. If it is `confirmable`, the same edit goes through with `confirmed`."""

    code: QuestionCode
    confirmable: bool
    nodule: int | None


class Problem(Record):
    """The body of every error."""

    detail: str
    fields: dict[str, str] = {}  # what is wrong with each field of the request, by its dotted name
    question: Question | None = None


def explain(request: Request, error: Exception) -> Response:
    if isinstance(error, QuestionError):
        question = Question(code=error.code, confirmable=error.confirmable, nodule=error.nodule)
        return JSONResponse(Problem(detail=str(error), question=question).model_dump(), 422)
    if isinstance(error, InputError | ClientDisconnect):
        return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, STATUSES.get(type(error), 422))
    if isinstance(error, OSError) and error.errno not in (errno.ENOSPC, errno.EDQUOT):
        raise error
    cause = "the disk is full" if isinstance(error, OSError) else str(error)
    return JSONResponse({"detail": cause}, 429 if isinstance(error, QueueFullError) else 503, {"Retry-After": "10"})
