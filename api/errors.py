"""Convert exceptions to {"code", "detail"} responses, with "fields" for validation errors."""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core import exceptions as django_exceptions
from django.db import IntegrityError
from django.db.models import ProtectedError, RestrictedError
from django.http import Http404
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error
from rest_framework.views import exception_handler

from corpus.models.base import EditConflict
from corpus.text.errors import InputError


class Conflict(exceptions.APIException):
    status_code, default_code = 409, "conflict"


class BodyTooLarge(exceptions.APIException):
    status_code, default_code = 413, "limit_exceeded"


def describe_body_limit() -> str:
    return (
        f"The request body exceeds the limit of {settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes. "
        "Upload a long text as a file, or split the request."
    )


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, exceptions.ValidationError | django_exceptions.ValidationError):
        errors = list(_flatten_errors(as_serializer_error(error)))
        messages = [(path, " ".join(details)) for path, details in errors]
        body = {
            "code": getattr(errors[0][1][0], "code", None) or "invalid",
            "detail": " ".join(f"{path}: {text}" if path else text for path, text in messages),
            "fields": {path: text for path, text in messages if path},
        }
        return Response(body, 400)
    if response := exception_handler(_convert_exception(error), context):
        response.data = {"code": response.data["detail"].code} | response.data
    return response


def _convert_exception(error: Exception) -> Exception:
    match error:
        case exceptions.NotAuthenticated():
            error.detail = exceptions.ErrorDetail(
                "Send the header `Authorization: Token ...`, or log in at /admin/. "
                "Create a token at /admin/accounts/token/.",
                error.default_code,
            )
        case Http404():  # before InputError, since an exception may be both
            return exceptions.NotFound(str(error) or None)
        case EditConflict():
            return Conflict(str(error), error.code)
        case InputError():
            return exceptions.ParseError(str(error), error.code)
        case django_exceptions.RequestDataTooBig():
            return BodyTooLarge(describe_body_limit())
        case django_exceptions.SuspiciousOperation():
            return exceptions.ParseError(str(error))
        case ProtectedError() | RestrictedError():
            return Conflict(
                "Other records depend on this one. Change or delete those first.",
                "deletion_blocked",
            )
        case IntegrityError():
            return Conflict("Another request changed the same records. Try again.", "edit_conflict")
    return error


def _flatten_errors(errors: Any, field_path: str = "") -> Iterator[tuple[str, list[str]]]:
    """Yield the path of each invalid field, such as `authors.0.name`, with its messages."""
    if isinstance(errors, str):
        yield field_path, [errors]
    elif errors and isinstance(errors, list) and all(isinstance(item, str) for item in errors):
        yield field_path, errors
    else:
        for key, nested in errors.items() if isinstance(errors, dict) else enumerate(errors):
            is_field = key not in ("non_field_errors", "__all__")
            nested_path = f"{field_path}.{key}".lstrip(".") if is_field else field_path
            yield from _flatten_errors(nested, nested_path)
