"""Convert a file's bytes to clean text. Each reader module is imported on first use."""

from dataclasses import replace
from importlib import import_module

from corpus.text.errors import InputError, format_list
from corpus.text.metadata import ImportOptions
from corpus.text.readers.base import ReaderResult, clean_text, decode_bytes, has_words
from corpus.text.readers.gutenberg import strip_boilerplate

# File extension to the module that defines `read_document(data, options)`, or "plain".
READERS = {
    ".txt": "plain",
    ".text": "plain",
    ".xml": "tei",
    ".tei": "tei",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".epub": "epub",
    ".docx": "docx",
    ".odt": "odt",
    ".rtf": "rtf",
    ".pdf": "pdf",
    ".md": "markdown",
    ".markdown": "markdown",
    ".conllu": "conllu",
    "": "plain",
}


def read_text(suffix: str, data: bytes, options: ImportOptions) -> ReaderResult:
    if suffix not in READERS:
        raise InputError(
            f"{suffix} cannot be read. Save it as one of {format_list(filter(None, READERS), 20)}.",
            code="unsupported_format",
        )
    if READERS[suffix] == "plain":
        result = _read_plain_text(data, options)
    else:
        result = import_module(f"{__name__}.{READERS[suffix]}").read_document(data, options)
    if result.structure:
        result = strip_boilerplate(result)
    elif result.annotation is None:  # removing text would invalidate its offsets
        result = strip_boilerplate(replace(result, text=clean_text(result.text)))
    if not has_words(result.text):
        raise InputError(
            "the file has no words. Add its text, or exclude it from the import.", code="empty_text"
        )
    return result


def _read_plain_text(data: bytes, options: ImportOptions) -> ReaderResult:
    if data.startswith((b"%PDF-", b"PK\3\4", b"{\\rtf")):
        raise InputError(
            "the file is not plain text. Correct its extension, or save it as text.",
            code="invalid_file",
        )
    text, encoding = decode_bytes(data, options.encoding)
    return ReaderResult(text, {"format": "text", "encoding": encoding})
