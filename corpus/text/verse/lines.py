"""Find the verse lines of a text, from its TEI structure or else from its line breaks."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from statistics import median

import regex

from corpus.text.document import Text
from corpus.text.grouping import sample_evenly
from corpus.text.structure import Line, LineGroup, Structure

WORD = regex.compile(r"'?\p{L}[\p{L}\p{M}]*(?:'\p{L}+)*'?")
MAX_LINE_LENGTH = 80  # in characters
MIN_VERSE_FRACTION = 1 / 3  # of the characters; many verse plays have long prose scenes
_PROSE_LINE_LENGTH = 58  # few verse lines are as long, and few wrapped lines are shorter
_PARAGRAPH = re.compile(r"(?:^[^\S\n]*\S.*\n?)+", re.MULTILINE)
_LINE = re.compile(r"\S(?:.*\S)?")
_SENTENCE_END = regex.compile(r"(?r)(?:[.?!][\W_]*|[—–-][\"'”’»]*|[\"”»])$")
_OPEN_END = regex.compile(r"(?r)[\p{L}\p{M}]['’]?$")
_NUMBER = re.compile(r"\d[.,]\d")  # as in a table
_LOWERCASE_START = regex.compile(r"\P{L}*\p{Ll}")
_MIN_MARGIN_BREAKS, _MAX_SAMPLED_TEXTS = 3, 9


@dataclass(frozen=True, slots=True)
class VerseLine:
    text: str
    start: int  # the character offset
    stanza: int
    poem: int = 0
    markup: Line | None = None
    group: LineGroup | None = None


def split_words(line: str) -> list[str]:
    return WORD.findall(line.lower().replace("’", "'").replace("&", " and "))


def is_run_on(line: str) -> bool:
    """Return whether `line` ends without punctuation."""
    return bool(_OPEN_END.match(line))


def find_lines(text: Text) -> list[VerseLine]:
    if text.counts_only:
        return []
    content, structure = text.content.get_text(), text.content.get_structure()
    return _read_tei_lines(content, structure) if structure.lines else find_plain_lines(content)


def is_verse(texts: Sequence[Text]) -> bool:
    """Return whether verse is, on average, at least MIN_VERSE_FRACTION of a sample of `texts`."""
    fractions = [
        sum(len(line.text) + 1 for line in find_lines(text)) / len(text.content.get_text())
        if text.words and not text.counts_only
        else 0
        for text in sample_evenly(texts, _MAX_SAMPLED_TEXTS)
    ]
    return bool(fractions) and sum(fractions) >= MIN_VERSE_FRACTION * len(fractions)


def _read_tei_lines(content: str, structure: Structure) -> list[VerseLine]:
    """Join the parts of a shared line. Each division and each heading starts a new poem."""
    poem_starts = sorted(item.start for item in (*structure.divisions, *structure.headings))
    lines: list[VerseLine] = []
    stanza, previous_key, is_open = 0, None, False
    for line in structure.lines:
        words = " ".join(content[line.start : line.stop].split())
        if not WORD.search(words):
            continue
        if is_open and line.part in ("M", "F"):
            first = lines.pop()
            lines.append(VerseLine(f"{first.text} {words}", first.start, first.stanza, first.poem))
        else:
            poem = bisect_right(poem_starts, line.start)
            stanza += (poem, line.group) != previous_key
            previous_key = poem, line.group
            group = None if line.group is None else structure.groups[line.group]
            lines.append(VerseLine(words, line.start, stanza, poem, line, group))
        is_open = line.part in ("I", "M")
    return lines


def find_plain_lines(content: str) -> list[VerseLine]:
    """Return the runs of short lines that are neither wrapped prose nor one-line paragraphs."""
    lines: list[VerseLine] = []
    for is_candidate, items in groupby(_iter_candidates(content), key=bool):
        run = [line for line in items if line]
        if is_candidate and _is_verse_run(run):
            lines += run
    if len({line.stanza for line in lines}) == len(lines):  # double spacing
        return [VerseLine(line.text, line.start, 0) for line in lines]
    return lines


def _iter_candidates(content: str) -> Iterator[VerseLine | None]:
    """Yield each line that may be verse, and None for prose."""
    paragraphs = [list(_LINE.finditer(content, *p.span())) for p in _PARAGRAPH.finditer(content)]
    breaks = [list(pairwise(match[0] for match in matches)) for matches in paragraphs]
    has_margin = _has_margin(list(chain.from_iterable(breaks)))
    for stanza, matches in enumerate(paragraphs):
        if _is_wrapped(breaks[stanza], has_margin):
            yield None
            continue
        for match in matches:
            line = match[0]
            if line[-1].isdigit():  # an edition's line number
                line = line.rstrip("0123456789").rstrip()
            if len(line) > MAX_LINE_LENGTH or _NUMBER.search(line):
                yield None
            elif WORD.search(line):
                yield VerseLine(line, match.start(), stanza)


def _has_margin(breaks: list[tuple[str, str]]) -> bool:
    """Return whether lines break within a sentence only where the next word would not fit."""
    breaks = [pair for pair in breaks if not _SENTENCE_END.match(pair[0])]
    if len(breaks) < _MIN_MARGIN_BREAKS:
        return False
    width: float = sorted(len(line) for line, _ in breaks)[int(0.9 * len(breaks))]
    # A proportional font fills the lines less evenly. Verse seldom breaks after a short word.
    short_count = sum(is_run_on(line) and len(line.split()[-1]) <= 3 for line, _ in breaks)
    width *= 0.85 if short_count >= 0.2 * len(breaks) else 1
    return sum(len(a) + 1 + len(b.split()[0]) > width for a, b in breaks) >= 0.85 * len(breaks)


def _is_wrapped(breaks: list[tuple[str, str]], has_margin: bool) -> bool:
    """Verse too may have long lines or a regular width, but then it starts them with capitals."""
    if not breaks:
        return False
    is_long = median(len(line) for line, _ in breaks) >= _PROSE_LINE_LENGTH
    lowercase_count = sum(bool(_LOWERCASE_START.match(line)) for _, line in breaks)
    if lowercase_count >= 0.3 * len(breaks):
        return is_long or has_margin
    return is_long and len(breaks) <= 2


def _is_verse_run(run: list[VerseLine]) -> bool:
    """Dialogue in prose ends a sentence in every line, and a list has few words in each."""
    open_count = sum(not _SENTENCE_END.match(line.text) for line in run)
    is_double_spaced = len({line.stanza for line in run}) == len(run)
    return (
        len(run) >= (4 if is_double_spaced else 2)
        and open_count >= 0.25 * len(run)
        and median(len(line.text.split()) for line in run) >= 3
    )
