"""JSON parsing and rendering."""

from typing import Any

from pydantic_core import to_json
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import JSONParser
from rest_framework.renderers import BaseRenderer

from corpus.text.errors import validate_characters

MAX_INTEGER = 2**63 - 1
MAX_DEPTH = 12
_DEPTH_MESSAGE = f"The JSON is nested more than {MAX_DEPTH} levels deep."


class StorableJSONParser(JSONParser):
    """Reject values that a database could not store."""

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        try:
            data = super().parse(stream, media_type, {"encoding": "utf-8-sig"})
        except RecursionError:
            raise ParseError(_DEPTH_MESSAGE, "limit_exceeded") from None
        _validate_value(data, "the JSON", 0)
        return data


def _validate_value(value: Any, parent_key: str, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ParseError(_DEPTH_MESSAGE, "limit_exceeded")
    match value:
        case str():
            validate_characters(value, f"A string in {parent_key}")
        case int() | float() if abs(value) > MAX_INTEGER:
            raise ParseError(f"A number in {parent_key} is too large to store.", "limit_exceeded")
        case list():
            for item in value:
                _validate_value(item, parent_key, depth + 1)
        case dict():
            for key, item in value.items():
                _validate_value(key, parent_key, depth)
                _validate_value(item, key, depth + 1)


class JSONRenderer(BaseRenderer):
    """Several times faster than the standard library on numeric tables."""

    media_type, format, charset = "application/json", "json", None

    def render(self, data: Any, *args: Any, **options: Any) -> bytes:
        return b"" if data is None else to_json(data, inf_nan_mode="null")


class IgnoreAcceptNegotiation(DefaultContentNegotiation):
    """The URL alone selects the format, so `Accept: text/csv` on a CSV download is no error."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type
