"""Assertions on error codes."""

from contextlib import contextmanager

import pytest
from django.core.management.base import CommandError

from corpus.text.errors import InputError


@contextmanager
def raises_code(code, *values):
    """Expect an InputError with `code`, raised directly or through a command.

    `values` are the file names or parameter values that its message must contain.
    """
    with pytest.raises((InputError, CommandError)) as exception_info:
        yield exception_info
    error = exception_info.value
    assert (
        getattr(error.__cause__ if isinstance(error, CommandError) else error, "code", None) == code
    ), error
    assert [value for value in values if value not in str(error)] == [], error
