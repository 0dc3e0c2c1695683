"""Split a text at headings or divisions, and compute word-level differences between versions."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import regex
lazy from rapidfuzz.distance import Levenshtein

from corpus.text.errors import InputError, format_list
from corpus.text.structure import NO_STRUCTURE, Structure
from corpus.text.words import normalise_text, tokenise_text

MIN_WORDS, MAX_HEADINGS, SEARCH_TIMEOUT_SECONDS = 20, 5000, 3.0

_DIVISIONS = (
    "chapter|book|part|volume|letter|canto|act|essay|sermon|sonnet|story|tale|stave"
    "|chapitre|livre|partie|lettre|kapitel|buch|teil|brief|cap[ií]tulo|capitolo|libro|parte|liber"
)
_NUMBER = (
    r"(?:\d+|(?-i:[IVXLC]+)|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|(?:the )?(?:first|second|third|last|\w+th)|premi(?:er|ère))\b"
)
_NUMBERED = rf"(?=\p{{Lu}})(?i:(?:{_DIVISIONS}) +{_NUMBER})(?! +\p{{Ll}})"
# A wrapped line of prose may begin with "Chapter 3" too. So a heading must have no further text,
# be in upper case, or follow a blank line.
_HEADING = (
    rf"^[ \t]*(?:{_NUMBERED}|(?=\p{{Lu}}{{3}}){_NUMBERED}.{{0,100}})[ \t]*$"
    rf"|^(?<=\A\n?|\n[ \t]*\n)[ \t]*(?:{_NUMBERED}.{{0,100}}"
    r"|(?:\p{Lu}+ )?N[Oo]\. ?\d+\.?|[IVXLC]+\.?|#{1,3} .{1,100})[ \t]*$"
)
_MAX_PATTERN_LENGTH, _MAX_REPEATS = 2000, 100_000
_CONTEXT_WORDS, _MAX_PASSAGE_WORDS = 10, 150
# Diff time is proportional to word count times edit count. This limit takes about two seconds.
_MAX_STEPS = 2 * 10**10


@dataclass(frozen=True)
class Section:
    title: str
    text: str  # with its heading
    words: int
    structure: Structure = NO_STRUCTURE


def split_at_headings(
    text: str, pattern: str = "", least_words: int = MIN_WORDS, keep_front: bool = True
) -> list[Section]:
    """Split `text` before each line that matches `pattern`. The sections concatenate to `text`.

    A section under `least_words` words, such as a table of contents entry, joins the previous one.
    """
    titles = {}
    for start in _iter_heading_offsets(text, normalise_text(pattern) or _HEADING):
        line = text[start : start + 1000].partition("\n")[0]
        heading = " ".join(line.split()).lstrip("# ")[:200]
        titles[start] = heading if any(map(str.isalnum, heading)) else ""
    criterion = f"lines that match “{pattern}”" if pattern else "headings such as “Chapter 2”"
    return _split_at_offsets(text, titles, criterion, least_words, keep_front)


def split_at_divisions(
    text: str, structure: Structure, kind: str, least_words: int, keep_front: bool
) -> list[Section]:
    """Like `split_at_headings`, before each division of `kind`."""
    paths = structure.label_divisions(kind.strip().lower())
    if not paths:
        kinds = format_list(sorted({division.kind for division in structure.divisions}), 30)
        raise InputError(
            f"The text has no division of kind {kind!r}. "
            + (f"Choose from {kinds}." if kinds else "Split it at its headings instead."),
            code="unknown_division",
        )
    titles: dict[int, str] = {}
    previous_stop = 0
    for label, path in paths.items():
        # An act's heading belongs with its first scene.
        start = min((item.start for item in path if item.start >= previous_stop), default=0)
        titles[start if titles else path[-1].start], previous_stop = label, path[-1].stop
    return _split_at_offsets(text, titles, f"divisions of kind {kind!r}", least_words, keep_front)


def _split_at_offsets(
    text: str, titles: dict[int, str], criterion: str, least_words: int, keep_front: bool
) -> list[Section]:
    least_words, starts = max(least_words, 1), list(titles)
    sections = [_create_section("front matter", text[: starts[0]] if starts else text)]
    for start, end in pairwise([*starts, len(text)]):
        section = _create_section(titles[start], text[start:end])
        if section.words < least_words:
            section = _join_sections(sections[-1].title, sections.pop(), section)
        sections.append(section)
    front, *sections = sections
    if keep_front and front.words >= least_words:
        sections.insert(0, front)
    elif keep_front and sections:
        sections[0] = _join_sections(sections[0].title, front, sections[0])
    if len(sections) < 2:
        raise InputError(
            f"There are too few {criterion} to make two pieces of {least_words:,} words or more. "
            "Give a pattern that fits this text's headings, or allow shorter pieces.",
            code="too_few_sections",
        )
    return sections


def _create_section(title: str, text: str) -> Section:
    return Section(title, text, int(tokenise_text(text).is_word.sum()))


def _join_sections(title: str, first: Section, second: Section) -> Section:
    return Section(title, first.text + second.text, first.words + second.words)


def _iter_heading_offsets(text: str, pattern: str) -> Iterator[int]:
    """Yield the start offset of each line that matches `pattern`."""
    compiled = _compile_pattern(pattern)
    offset, deadline = 0, time.monotonic() + SEARCH_TIMEOUT_SECONDS * (1 + len(text) / 1e7)
    for _ in range(MAX_HEADINGS + 1):
        try:
            timeout = max(deadline - time.monotonic(), 1e-3)
            match = compiled.search(text, offset, timeout=timeout, concurrent=True)
        except TimeoutError, MemoryError:
            raise InputError(
                f"The search for the pattern “{pattern[:100]}” timed out. Simplify it: "
                "begin it with ^, and avoid nested repetition, such as (a+)+.",
                code="pattern_timeout",
            ) from None
        if not match:
            return
        heading_start = match.end() - len(match[0].lstrip())
        yield text.rfind("\n", 0, heading_start) + 1
        if not (offset := text.find("\n", heading_start) + 1):
            return
    raise InputError(
        f"The pattern matches more than {MAX_HEADINGS:,} lines. Make it stricter.",
        code="limit_exceeded",
    )


def _compile_pattern(pattern: str) -> regex.Pattern:
    # Compilation expands each counted repetition, and has no timeout.
    repeats = regex.findall(r"\{\s*(\d[\d\s]*)", pattern[:_MAX_PATTERN_LENGTH])
    size = math.prod(int("".join(count.split())) + 1 for count in repeats)
    if len(pattern) > _MAX_PATTERN_LENGTH or size > _MAX_REPEATS:
        raise InputError(
            f"The pattern exceeds {_MAX_PATTERN_LENGTH:,} characters or {_MAX_REPEATS:,} counted "
            "repetitions. Shorten it, or use + instead of {n}.",
            code="limit_exceeded",
        )
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise InputError(
            f"The pattern “{pattern}” is not a valid regular expression ({error}). "
            "Put a backslash before each of ( ) [ ] * + ? . that is meant literally.",
            code="invalid_pattern",
        ) from None


@dataclass(frozen=True)
class Difference:
    place: int  # word index in the older text; the name is a key in API responses
    before: str
    removed: str
    added: str
    after: str


def compute_differences(older: str, newer: str) -> list[Difference]:
    """Return the changed passages, ignoring whitespace. Long passages are abbreviated."""
    old, new, ids = older.split(), newer.split(), dict[str, int]()
    first, second = ([ids.setdefault(word, len(ids)) for word in words] for words in (old, new))
    max_edit_count = _MAX_STEPS // max(len(old), len(new), 1)
    edit_count = Levenshtein.distance(first, second, score_cutoff=max_edit_count, score_hint=64)
    if edit_count > max_edit_count:
        raise InputError(
            f"These long texts differ in more than {max_edit_count:,} words, too many to show. "
            "Download both to compare them.",
            code="limit_exceeded",
        )
    spans: list[list[int]] = []
    for edit in Levenshtein.opcodes(first, second, score_hint=edit_count):
        if edit.tag == "equal":
            continue
        # Merge across up to two equal words, which would fragment a rewritten passage.
        if spans and edit.src_start - spans[-1][1] <= 2:
            spans[-1][1::2] = edit.src_end, edit.dest_end
        else:
            spans.append([edit.src_start, edit.src_end, edit.dest_start, edit.dest_end])
    return [
        Difference(
            start,
            " ".join(old[max(start - _CONTEXT_WORDS, 0) : start]),
            _format_passage(old[start:end]),
            _format_passage(new[new_start:new_end]),
            " ".join(old[end : end + _CONTEXT_WORDS]),
        )
        for start, end, new_start, new_end in spans
    ]


def _format_passage(words: list[str]) -> str:
    if len(words) > _MAX_PASSAGE_WORDS + _CONTEXT_WORDS:
        half = _MAX_PASSAGE_WORDS // 2
        words = [
            *words[:half],
            f"[… {len(words) - _MAX_PASSAGE_WORDS:,} more words …]",
            *words[-half:],
        ]
    return " ".join(words)
