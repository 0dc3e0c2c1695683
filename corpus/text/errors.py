"""The user-facing error, and helpers that validate input and format messages."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Invalid input. `message` names the parameter, the value and the remedy.

    `code` is a stable snake_case identifier, which JSON output includes for programs to match.
    """

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message, code)
        self.message, self.code = message, code

    def __str__(self) -> str:
        return self.message


@contextmanager
def prefix_errors(prefix: str) -> Iterator[None]:
    """Prepend `prefix` to the message of an InputError, and preserve its code."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}: {error}", code=error.code) from None


def format_list(names: Iterable[object], max_count: int = 12) -> str:
    """Join the first `max_count` of `names`, and state how many are omitted."""
    labels = [str(name) for name in names]
    suffix = f" and {len(labels) - max_count:,} more" if len(labels) > max_count else ""
    return ", ".join(labels[:max_count]) + suffix


def format_count(count: int, noun: str) -> str:
    """Return `count` with the inflected `noun`: "1 work", "2,000 works"."""
    plural = re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
    return f"{count:,} {noun if count == 1 else plural}"


# NUL, and the surrogates into which Python decodes bytes that are not UTF-8.
INVALID_CHARACTER = re.compile("[\0\ud800-\udfff]")
# PostgreSQL's index on a work's path takes entries of at most 2,704 bytes.
MAX_PATH_BYTES = 2600


def validate_characters(value: object, label: str) -> None:
    """Reject an invalid character in a string, or in any string of nested lists and dicts."""
    if isinstance(value, str):
        if match := INVALID_CHARACTER.search(value):
            raise InputError(
                f"{label} contains {match[0]!a}, which is not a valid text character. "
                "Remove it, or encode the input as UTF-8.",
                code="invalid_character",
            )
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            validate_characters(item, label)


def validate_path(path: str) -> None:
    """Reject a work's path that a database could not store or index."""
    validate_characters(path, f"The path {path[:100]!r}")
    if (byte_count := len(path.encode())) > MAX_PATH_BYTES:
        raise InputError(
            f"The path {path[:100]}… has {byte_count:,} bytes in UTF-8, more than the "
            f"{MAX_PATH_BYTES:,} allowed. Shorten it.",
            code="limit_exceeded",
        )
