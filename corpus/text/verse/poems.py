"""Scan whole texts, a section at a time, with or without the editor's markup."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from string import ascii_lowercase

from corpus.text.document import Text, detect_language
from corpus.text.verse.lines import VerseLine, find_lines, split_words
from corpus.text.verse.metre import FEET, LENGTHS, Scansion, scan_lines
from corpus.text.verse.rhyme import RhymeCounts, SoundPair, find_rhymes
from corpus.text.verse.rimes import Rime, get_rime

_SECTION_LINES = 500  # a section ends at the next stanza break, or at twice as many lines
MAX_LEARNING_LINES = 50_000
_STRESS_MARKS = str.maketrans(dict.fromkeys("/1Ss¯", "+") | dict.fromkeys("XxUuWw0˘", "-"))


@dataclass
class Section:
    """Consecutive lines of one poem."""

    lines: list[VerseLine]
    language: str

    @cached_property
    def words(self) -> list[list[str]]:
        return [split_words(line.text) for line in self.lines]

    @cached_property
    def stanzas(self) -> list[int]:
        return [line.stanza for line in self.lines]

    @cached_property
    def rimes(self) -> list[Rime]:
        return [get_rime(words[-1], self.language) for words in self.words]

    @cached_property
    def scansions(self) -> list[Scansion | None]:
        if self.language != "en":
            return [None] * len(self.lines)
        return [*scan_lines(self.words, self.stanzas)]


@dataclass(frozen=True, slots=True)
class ScannedLine:
    line: VerseLine
    stress: str | None
    metre: str | None
    rhyme: str


def iter_sections(text: Text) -> Iterator[Section]:
    if not (all_lines := find_lines(text)):
        return
    # Language detection gives no answer for a few lines.
    language = detect_language([text]) or "en"
    for _, poem in groupby(all_lines, lambda line: line.poem):
        lines: list[VerseLine] = []
        for line in poem:
            if lines and len(lines) >= _SECTION_LINES * (1 + (line.stanza == lines[-1].stanza)):
                yield Section(lines, language)
                lines = []
            lines.append(line)
        yield Section(lines, language)


def learn_rhymes(texts: Iterable[Text]) -> dict[str, set[SoundPair]]:
    """Return, by language, the unlike sounds that rhyme in the first MAX_LEARNING_LINES lines."""
    counts: dict[str, RhymeCounts] = {}
    line_count = 0
    for section in (section for text in texts for section in iter_sections(text)):
        counts.setdefault(section.language, RhymeCounts()).add_poem(section.rimes, section.stanzas)
        if (line_count := line_count + len(section.lines)) >= MAX_LEARNING_LINES:
            break
    return {language: item.select_pairs() for language, item in counts.items()}


def scan_text(
    text: Text, learnt: dict[str, set[SoundPair]] | None = None, uses_markup: bool = True
) -> Iterator[ScannedLine]:
    """Yield each verse line. Rhyme labels are not reused within `text`."""
    label_count = 0
    for section in iter_sections(text):
        pairs: Collection[SoundPair] = (learnt or {}).get(section.language, ())
        roots = find_rhymes(section.rimes, section.stanzas, pairs)
        markup = _read_markup(section) if uses_markup else [("", "", "")] * len(roots)
        roots = _apply_editor_rhymes(section, roots, [label for *_, label in markup])
        labels = {root: label_count + index for index, root in enumerate(dict.fromkeys(roots))}
        label_count += len(labels)
        for line, scansion, root, (real, met, _) in zip(
            section.lines, section.scansions, roots, markup, strict=True
        ):
            stress, metre = (scansion.stress, scansion.metre) if scansion else (None, None)
            yield ScannedLine(
                line,
                parse_stress(real, len(stress or "")) or stress,
                parse_metre(met, metre) or metre,
                format_label(labels[root]),
            )


def format_label(index: int) -> str:
    """Return a to z, then a2 to z2, and so on."""
    cycle, letter = divmod(index, len(ascii_lowercase))
    return f"{ascii_lowercase[letter]}{cycle + 1 if cycle else ''}"


def _read_markup(section: Section) -> list[tuple[str, str, str]]:
    """Return each line's real, met and rhyme. A line inherits the last two from its group."""
    markup = []
    for _, stanza in groupby(section.lines, lambda line: line.stanza):
        lines = list(stanza)
        group = lines[0].group
        scheme = re.sub(r"[\s|/,]", "", group.rhyme) if group else ""
        patterns = _split_group_metre(group.met) if group else [""]
        for index, line in enumerate(lines):
            met, rhyme = patterns[index % len(patterns)], ""
            if scheme and len(lines) % len(scheme) == 0:
                cycle, position = divmod(index, len(scheme))
                # In TEI, - and x are unrhymed lines.
                rhyme = f"{scheme[position]}{index if scheme[position] in '-xX' else cycle}"
            if own := line.markup:
                markup.append((own.real, own.met or met, rhyme or own.rhyme))
            else:
                markup.append(("", met, rhyme))
    return markup


def _split_group_metre(met: str) -> list[str]:
    """Return a pattern per line, from "-+(4/3)" or from "-+-+-+-+/-+-+-+"."""
    if match := re.fullmatch(r"([+-]+)\(([1-8](?:/[1-8])*)\)", met):
        return [match[1] * int(count) for count in match[2].split("/")]
    return met.strip("/").split("/") if "+" in met else [met]


def _apply_editor_rhymes(section: Section, roots: list[int], labels: list[str]) -> list[int]:
    """Replace `roots` where there are `labels`. A label spans stanzas only if its sound does."""
    first_lines: dict[tuple[int, str], int] = {}
    result = list(roots)
    for index, (stanza, label) in enumerate(zip(section.stanzas, labels, strict=True)):
        if label and (stanza, label) not in first_lines:
            previous = first_lines.get((stanza - 1, label))
            is_same = (
                previous is not None and section.rimes[previous].sound == section.rimes[index].sound
            )
            first_lines[stanza, label] = first_lines[stanza - 1, label] if is_same else index
        if label:  # negative, so that no computed root equals it
            result[index] = -1 - first_lines[stanza, label]
    return result


def _normalise_marks(pattern: str) -> str:
    """Return `pattern` with + and -, or "" if its notation is unknown."""
    if "+" not in pattern:
        pattern = pattern.translate(_STRESS_MARKS)
    return pattern if re.fullmatch(r"[-+|/()\s]*\+[-+|/()\s]*", pattern) else ""


def parse_stress(real: str, syllable_count: int) -> str:
    """Return the first reading in `real`, where | separates either readings or feet."""
    readings = re.sub(r"\(.*?\)|[/()\s]", "", _normalise_marks(real)).split("|")
    joined = "".join(readings)
    syllable_count = syllable_count or (len(readings[0]) if len(readings[0]) > 4 else len(joined))
    return min(readings[0], joined, key=lambda marks: abs(len(marks) - syllable_count))


def parse_metre(met: str, computed: str | None = None) -> str | None:
    """Name the pattern `met`. A single foot takes its length from the `computed` metre."""
    if re.fullmatch(r"[^\W\d]{5,}( [^\W\d]+)*", met) and not _normalise_marks(met):
        return met  # already a name
    marks = re.sub(r"\(.*?\)|[^-+]", "", _normalise_marks(met))
    beat_count = marks.count("+")
    for name, foot in FEET.items():
        if marks == foot and computed:
            return f"{name} {computed.split()[1]}"
        if 0 < beat_count <= len(LENGTHS) and marks.rstrip("-") == (foot * beat_count).rstrip("-"):
            return f"{name} {LENGTHS[beat_count - 1]}meter"
    return None
