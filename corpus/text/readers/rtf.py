"""Read RTF, with tracked changes accepted. As in DOCX, properties are ignored."""

import re

from striprtf.striprtf import remove_pict_groups, rtf_to_text

from corpus.text.errors import InputError, validate_characters
from corpus.text.metadata import ImportOptions
from corpus.text.readers.base import ReaderResult

# Rewrites of the source, for constructs that striprtf would render differently from other readers.
_REWRITES = (
    (r"\\\\", r"\\'5c"),  # an escaped backslash must not start a control word below
    (r"\\par\b|\\\r?\n", r"\\par\\par "),  # a blank line separates paragraphs
    (r"\\(?:nest)?cell\b", r"\\tab"),  # rendered as "|"
    (r"(\\fldinst[^}]{0,200}?)HYPERLINK", r"\1"),  # the address would be appended to the text
    # WordPad switches hidden text on and off, without a group.
    (r"\\(v|deleted)\b(?:(?!\\\1\b)[^{}])*?\\\1[0] ?", ""),
    # A group of deleted or hidden text becomes an ignorable destination.
    (r"\{(?=(?:\\[a-z]+-?\d*\s*){0,50}?\\(?:deleted|v)\b)", r"{\\*\\omitted"),
)


def read_document(data: bytes, options: ImportOptions) -> ReaderResult:
    if not data.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{\\rtf"):
        raise InputError(
            "the file is not RTF. Correct its extension, or save it again.", code="invalid_file"
        )
    source = remove_pict_groups(data[data.index(b"{") :].decode("latin-1"))
    try:  # scripts and text editors write unescaped UTF-8
        source = source.encode("latin-1").decode()
    except UnicodeDecodeError:  # an unescaped byte is in the code page, like an escaped one
        source = re.sub("[\x80-\xff]", lambda byte: f"\\'{ord(byte[0]):x}", source)
    for pattern, replacement in _REWRITES:
        source = re.sub(pattern, replacement, source)
    try:
        text = rtf_to_text(source)
    except (ValueError, LookupError) as error:
        raise InputError(
            f"the RTF cannot be decoded ({error}). Save it as DOCX.", code="invalid_encoding"
        ) from None
    validate_characters(text.replace("\0", ""), "the text")
    return ReaderResult(re.sub(r"\n\n[ \n]*", "\n\n", text).strip(), {"format": "RTF"})
