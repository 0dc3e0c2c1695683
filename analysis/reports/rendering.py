"""Rendering a Vega-Lite specification with vl-convert, which is native code."""

import re
from typing import Any

lazy import vl_convert

# vl-convert aborts its process on a character that XML 1.0 forbids.
INVALID_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render_spec(spec: dict[str, Any], image_format: str) -> bytes:
    spec = _escape_invalid_xml(spec)
    if image_format == "svg":
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
    if image_format == "png":
        return vl_convert.vegalite_to_png(spec, ppi=216, allowed_base_urls=[])
    return vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])


def _escape_invalid_xml(value: Any) -> Any:
    """Escape, not remove: labels that differ only in such a character must stay distinct."""
    match value:
        case str():
            return INVALID_XML.sub(lambda match: ascii(match[0]).strip("'"), value)
        case list() | tuple():
            return [_escape_invalid_xml(item) for item in value]
        case dict():
            return {key: _escape_invalid_xml(item) for key, item in value.items()}
    return value
