"""Remove Project Gutenberg's header, credits and licence."""

import re
from dataclasses import replace

from corpus.text.metadata import clean_header_name, describe_from_header, fill_missing_fields
from corpus.text.readers.base import ReaderResult

# The header and licence are within this many characters of the ends; the limit saves time.
_SEARCH_LENGTH = 60_000
_FLAGS = re.IGNORECASE | re.MULTILINE
_START = re.compile(
    r"^[ \t]*\*{3} ?START OF (?:TH(?:E|IS) )?(?:COPYRIGHTED )?PROJECT GUTENBERG"
    r"(?:[^*]{0,300}\*{3}|.*)"
    r"|^[ \t]*\*END\*? ?THE SMALL PRINT.*",
    _FLAGS,
)
_END = re.compile(
    r"^[ \t]*(?:\*{3} ?END OF (?:TH(?:E|IS) )?(?:COPYRIGHTED )?PROJECT GUTENBERG"
    r"|\**(?-i:End|END) of (?:th(?:e|is) )?"
    r"(?:\w+/)?Project Gutenberg(?:['’]s|,? E-?(?:book|text)))",
    _FLAGS,
)
_CREDIT = re.compile(
    r"\s*(?:(?:This )?e-?(?:text|book) (?:was )?(?:prepared|produced|scanned|created)"
    r"|(?:Produced|Prepared|Transcribed|Scanned)(?: and \w+)? (?:by|from)|Credits:"
    r"|Note: Project Gutenberg|\[Portions of this header)(?:.+\n){1,12}(?=\s*\n)",
    re.IGNORECASE,
)


def strip_boilerplate(result: ReaderResult) -> ReaderResult:
    text = result.text
    head, tail_start = text[:_SEARCH_LENGTH], max(len(text) - _SEARCH_LENGTH, 0)
    starts = list(_START.finditer(head)) if _has_marker(head) else []
    end = _END.search(text, tail_start) if starts or _has_marker(text[tail_start:]) else None
    if end is None and starts:
        end = _END.search(text, starts[0].end())
    stop = end.start() if end else len(text)
    # Some old files put their small print after the book.
    start = max((match.end() for match in starts if match.end() <= stop), default=0)
    if not start and not end:
        return result

    header, removals = text[:start], []
    if start:
        while credit := _CREDIT.match(text, start, stop):
            start = credit.end()
        removals.append(f"Project Gutenberg's header ({len(text[:start].split()):,} words)")
    if end:
        removals.append(f"Project Gutenberg's licence ({len(text[stop:].split()):,} words)")
    title, authors = _get_header_field(header, "Title"), _get_header_field(header, "Authors?")
    banner_pattern = r"Project Gutenberg(?:'s)? E-?(?:text|book),? of ([^*\n]+?),? by ([^*\n]+)"
    if not title and (banner := re.search(banner_pattern, header, re.IGNORECASE)):
        title, authors = banner.groups()
    description = describe_from_header(
        title, _split_authors(authors), language=_get_header_field(header, "Language")
    )
    body = text[start:stop].strip()
    start = text.index(body, start)
    return replace(
        result,
        text=body + "\n",
        structure=result.structure.select_spans([(start, start + len(body))]),
        header=fill_missing_fields(description, result.header),
        cuts=(*removals, *result.cuts),
    )


def _has_marker(text: str) -> bool:
    return any(name in text for name in ("Gutenberg", "GUTENBERG", "SMALL PRINT"))


def _get_header_field(header: str, name: str) -> str:
    """Return the value of the header field `name`, with its indented continuation lines."""
    match = re.search(rf"^ *{name} ?: *(.+(?:\n[ \t]+(?![\w ]+:)\S.*)*)", header, re.MULTILINE)
    return match[1] if match else ""


def _split_authors(authors: str) -> list[str]:
    authors = clean_header_name(authors)
    # A comma separates names only in a list with "and", since it also precedes "Jr."
    separator = r",? and |\n|, (?![JS]r\b)" if " and " in authors else r"\n"
    return [name for name in re.split(separator, authors) if name.strip() != "Various"]
