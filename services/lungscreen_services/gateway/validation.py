"""What is wrong with a request, in plain words and by field. No value is repeated, since it may be a password."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

MAX_PROBLEMS = 100
# By pydantic's error type. The names in braces are those of the error's context.
WORDS = {
    "missing": "This is required",
    "extra_forbidden": "There is no such field",
    "json_invalid": "The request is not valid JSON",
    "string_too_short": "Enter at least {min_length:,} characters",
    "string_too_long": "Enter at most {max_length:,} characters",
    "string_pattern_mismatch": "This is not in the expected form",
    "too_short": "Give at least {min_length:,}",
    "too_long": "Give at most {max_length:,}",
    "greater_than": "Enter more than {gt}",
    "greater_than_equal": "Enter {ge} or more",
    "less_than": "Enter less than {lt}",
    "less_than_equal": "Enter {le} or less",
    "finite_number": "Enter a number",
    "date_past": "Enter a date in the past",
    "date_future": "Enter a date in the future",
    "literal_error": "Choose {expected}",
    "enum": "Choose {expected}",
    "union_tag_invalid": "Its {discriminator} must be one of {expected_tags}",
    "union_tag_not_found": "Its {discriminator} is required",
    "value_error": "{error}",
    "assertion_error": "{error}",
}
WORDS_FOR_NOTHING = {"string_too_short": "This is required", "too_short": "Choose at least one"}
# For all other types, by their first word.
WORDS_BY_KIND = {
    "int": "Enter a whole number",
    "float": "Enter a number",
    "bool": "Choose true or false",
    "string": "Enter text",
    "date": "Enter a date, such as 2026-03-31",
    "datetime": "Enter a date and time, such as 2026-03-31T14:30:00Z",
    **dict.fromkeys(("list", "tuple", "set"), "Give a list"),
    **dict.fromkeys(("dict", "model", "dataclass"), "Give a JSON object"),
}


class FieldError(HTTPException):
    """A refusal that a form shows beside one of its fields."""

    def __init__(self, field: str, words: str, status: int = 422) -> None:
        super().__init__(status, words)
        self.field = field


def _words(problem: Mapping[str, Any]) -> str:
    kind = problem["type"]
    context = dict(problem.get("ctx", {}))
    for limit in context.keys() & {"gt", "ge", "lt", "le"}:
        context[limit] = str(context[limit]).removesuffix(".0")
    if context.get("min_length") == 1 and kind in WORDS_FOR_NOTHING:
        return WORDS_FOR_NOTHING[kind]
    if kind in WORDS:
        return WORDS[kind].format_map(context)
    return WORDS_BY_KIND.get(kind.partition("_")[0], "This value cannot be used")


def _holds(value: object, part: str | int) -> bool:
    return part in range(len(value)) if isinstance(value, list) else isinstance(value, Mapping) and part in value


def _field(problem: Mapping[str, Any], body: Any) -> str:
    """The dotted path as the caller wrote it, without the names that pydantic gives to a union's members."""
    source, *location = problem["loc"]
    if source != "body":
        return ".".join(map(str, location))
    path = []
    for place, part in enumerate(location, 1):
        if _holds(body, part):
            body = body[part]
        elif problem["type"] != "missing" or place < len(location):
            continue
        path.append(str(part))
    return ".".join(path)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def problems_by_field(problems: Sequence[Mapping[str, Any]], body: object) -> dict[str, str]:
    """The first of each field's problems. Those of the request as a whole stand under the empty name."""
    fields: dict[str, str] = {}
    for problem in problems[:MAX_PROBLEMS]:
        fields.setdefault(_printable(_field(problem, body)), _printable(_words(problem)))
    return fields


def explain_fields(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, FieldError):
        return JSONResponse({"detail": error.detail, "fields": {error.field: error.detail}}, error.status_code)
    assert isinstance(error, RequestValidationError)
    fields = problems_by_field(error.errors(), error.body)
    detail = "; ".join(f"{name or 'the body'}: {words}" for name, words in fields.items())
    fields.pop("", None)
    return JSONResponse({"detail": detail, "fields": fields}, 422)
