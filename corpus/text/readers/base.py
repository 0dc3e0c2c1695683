"""The result type, import limits, decoding and in-memory zip access that readers share."""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import regex
lazy import chardet

from corpus.text.errors import InputError, format_count
from corpus.text.metadata import EMPTY_DESCRIPTION, Description, ImportOptions
from corpus.text.parser import Annotation
from corpus.text.structure import NO_STRUCTURE, Structure
from corpus.text.words import normalise_text, replace_characters

MAX_FILE_BYTES = 200_000_000
MAX_IMPORT_BYTES = 2_000_000_000
MAX_FILES = 50_000

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)
# Mail encodings that plain ASCII can resemble by chance.
_ASCII_LIKE_ENCODINGS = ("utf-7", "hz")
# Weights on chardet's confidence. In a short text, rarer code pages outscore this one by chance.
_PRIORS: dict[str | None, float] = {"Windows-1252": 1.3}
# Replaces a line-end hyphen and its line break until `dehyphenate_text` resolves it.
LINE_END_HYPHEN = "\ufffe"
# Marks the start or end of an element until `markup.flatten_with_spans` has its offset.
BOUNDARY = "\x07"
_CONTINUATION = regex.compile(
    rf"[\u00ad¬](?<=[\p{{L}}\p{{M}}].)[ \t]*(?:\r\n?|\n)[ \t]*(?={BOUNDARY}*\p{{L}})"
)


@dataclass(frozen=True)
class ReaderResult:
    """A file's text. A reader's errors omit the file name, which the caller prepends."""

    text: str
    settings: Mapping[str, str]  # stored; see `build_settings`
    header: Description = EMPTY_DESCRIPTION
    cuts: tuple[str, ...] = ()
    annotation: Annotation | None = None
    structure: Structure = NO_STRUCTURE  # if there is one, `text` is already clean


def _detect_encoding(data: bytes) -> str | None:
    candidates = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data),
        prefer_superset=not data.isascii(),
        exclude_encodings=_ASCII_LIKE_ENCODINGS,
    )
    best = max(candidates, key=lambda item: item["confidence"] * _PRIORS.get(item["encoding"], 1))
    return best["encoding"]


def _reject_damaged_utf8(data: bytes) -> None:
    """Reject `data` if, as UTF-8, it has invalid bytes but no fewer multibyte characters."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        valid = data.decode(errors="ignore")
        if len(valid) - len(valid.encode("ascii", "ignore")) >= len(data) - len(valid.encode()):
            raise InputError(
                f"the file appears to be UTF-8, but line {data.count(b'\n', 0, error.start) + 1:,} "
                f"has the invalid byte {data[error.start]:#x}. Retype that character, "
                "or name the right encoding.",
                code="invalid_encoding",
            ) from None


def decode_bytes(data: bytes, encoding: str = "") -> tuple[str, str]:
    """Return the text and the encoding used. A blank `encoding` is detected."""
    if not data:
        return "", "utf-8"
    name = encoding or _detect_encoding(data)
    if name is None:
        raise InputError(
            "the file is binary, or its encoding is unknown. Save it as UTF-8 text.",
            code="invalid_encoding",
        )
    if not encoding and not name.lower().startswith(("utf", "ascii")):
        _reject_damaged_utf8(data)
    try:
        if not name.isascii():  # Python deprecates looking such a name up
            raise LookupError(name)
        return data.decode(name), name.lower()
    except LookupError:
        raise InputError(
            f"there is no encoding “{name}”. Try utf-8 or cp1252.", code="unknown_encoding"
        ) from None
    except UnicodeDecodeError as error:
        raise InputError(
            f"byte {error.start:,} is not valid {name}. Name the right encoding, or save as UTF-8.",
            code="invalid_encoding",
        ) from None


def clean_text(text: str) -> str:
    """Return `text` normalised, without long s, tatweel and line-end continuation marks.

    Queries use `normalise_text` alone, because a stored text may contain these characters.
    """
    text = replace_characters(text, {"\u017f": "s", "\u0640": ""})
    if "\u00ad" in text or "¬" in text:
        text = _CONTINUATION.sub("", text)
    return normalise_text(text)


def dehyphenate_text(text: str, removals: Counter[str]) -> str:
    """Join the words split by `LINE_END_HYPHEN`. A compound hyphenated elsewhere stays so."""
    if LINE_END_HYPHEN not in text:
        return text
    compounds = set(regex.findall(r"\b\w+-\w+", text.lower()))

    def join_word(match: regex.Match[str]) -> str:
        head, tail = match.groups()
        if f"{head}-{tail}".lower() in compounds or (tail[0].isupper() and not head.isupper()):
            return f"{head}-"
        removals["line-end hyphen"] += 1
        return head

    pattern = rf"\b([^\W\d]+){LINE_END_HYPHEN}(?=([^\W\d]+))"
    return regex.sub(pattern, join_word, text).replace(LINE_END_HYPHEN, "-\n")


def has_words(text: str) -> bool:
    return any(match[0].isalpha() for match in re.finditer(r"[^\W\d_]", text))


def describe_removals(removals: Counter[str]) -> tuple[str, ...]:
    return tuple(format_count(count, noun) for noun, count in removals.items() if count)


def build_settings(format_name: str, options: ImportOptions, **details: str) -> dict[str, str]:
    """Return a markup reader's settings. The keys "format", "encoding" and "keep" are stored."""
    keep = {"keep": ", ".join(sorted(options.keep))} if options.keep else {}
    return {"format": format_name, **details, **keep}


class _PicklableZipFile(zipfile.ZipFile):
    def __reduce__(self) -> tuple[type, tuple[str | None]]:
        """Pickle by file name, so that another process reopens the archive."""
        return _PicklableZipFile, (self.filename,)


def open_zip(file: Path | io.BytesIO) -> zipfile.ZipFile:
    try:
        return _PicklableZipFile(file)
    except _ZIP_ERRORS as error:
        raise InputError(
            f"the file is damaged, password-protected or not in the format of its extension "
            f"({error}). Save it again.",
            code="invalid_file",
        ) from None


def open_archive(data: bytes) -> zipfile.ZipFile:
    """Open a zip-based document, such as EPUB or DOCX."""
    archive = open_zip(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
        raise InputError(
            f"the file unpacks to more than {MAX_FILE_BYTES // 10**6} MB. Split it.",
            code="limit_exceeded",
        )
    return archive


def read_archive_member(archive: zipfile.ZipFile, name: str) -> bytes:
    try:
        member = archive.getinfo(name)
        if member.flag_bits & 1:
            raise RuntimeError("password-protected")
        with archive.open(member) as file:
            # Read only the declared size, so that a false size cannot exhaust memory.
            return file.read(member.file_size + 1)
    except KeyError:
        raise InputError(
            f"the archive member {name} is missing. Save the file again.", code="invalid_file"
        ) from None
    except (*_ZIP_ERRORS, RuntimeError) as error:
        raise InputError(
            f"{name} cannot be unpacked ({error}). Create the archive again.", code="invalid_file"
        ) from None
