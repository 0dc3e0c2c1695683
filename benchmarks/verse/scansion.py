"""Stress, metre and rhyme against the editors' markup, and speed.

Every second file of each corpus, starting with the first, was used for development.
"""

import re
import tracemalloc
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from lxml import etree
from rapidfuzz.distance import Levenshtein

from analysis.core.case import Case
from analysis.core.method import find_method
from benchmarks.attribution.corpora import print_table
from benchmarks.timing import measure_cpu_time
from corpus.text.document import InMemoryContent, Text, create_text
from corpus.text.metadata import ImportOptions
from corpus.text.readers import read_text
from corpus.text.verse.lines import find_lines
from corpus.text.verse.poems import ScannedLine, learn_rhymes, scan_text

SPLITS = {"development": slice(0, None, 2), "held out": slice(1, None, 2)}
EMPTY_POEM = "Shelley - Mont Blanc 1-11.xml"  # it has markup but no words
type Stanza = tuple[list[str], list[str]]  # the lines and their rhyme labels


def load_tei(path: Path) -> Text:
    """Some files of the corpus are malformed, and the reader would refuse them."""
    root = etree.fromstring(path.read_bytes(), etree.XMLParser(recover=True))
    result = read_text(".xml", etree.tostring(root), ImportOptions())
    text = create_text(path.name, result.text, language="en")
    return replace(text, content=InMemoryContent(result.text, "en", structure=result.structure))


def get_main_metre(lines: list[ScannedLine]) -> str:
    counts = Counter(line.metre or "" for line in lines)
    return max(sorted(counts), key=counts.__getitem__)


def list_editor_readings(real: str) -> list[str]:
    """A syllable in brackets is optional."""
    return [
        re.sub(r"[^-+]", "", variant)
        for reading in real.split("|")
        for variant in (re.sub(r"\(.*?\)", "", reading), reading)
    ]


def measure_stress(paths: list[Path]) -> dict[str, object]:
    """An inserted, deleted or changed syllable is one error."""
    totals = Counter[str]()
    paths = [path for path in paths if path.name != EMPTY_POEM]
    for text in map(load_tei, paths):
        computed = list(scan_text(text, uses_markup=False))
        totals["metres"] += get_main_metre(computed) == get_main_metre(list(scan_text(text)))
        for scanned in computed:
            if (markup := scanned.line.markup) and markup.real:
                readings = list_editor_readings(markup.real)
                errors = [Levenshtein.distance(scanned.stress or "", r) for r in readings]
                totals.update(syllables=len(readings[0]), first=errors[0], nearest=min(errors))
    return {
        "syllables": totals["syllables"],
        "stress, any editor's reading": f"{1 - totals['nearest'] / totals['syllables']:.1%}",
        "first reading": f"{1 - totals['first'] / totals['syllables']:.1%}",
        "metre": f"{totals['metres']} of {len(paths)}",
    }


def read_poems(path: Path) -> Iterator[list[Stanza]]:
    """Yield each poem's stanzas. One whose scheme does not fit its lines has no labels."""
    content = path.read_text("utf-8", errors="replace")
    for poem in re.split(r"(?m)^TITLE.*$", re.sub(r"(?m)^(RHYME-POEM|AUTHOR).*$", "", content))[1:]:
        stanzas = []
        for part in re.split(r"(?m)^RHYME ", poem)[1:]:
            header, *rest = part.splitlines()
            lines, scheme = [line.strip() for line in rest if line.strip()], header.split()
            if scheme[-1] == "*":
                size = len(scheme) - 1
                scheme = [f"{scheme[i % size]}{i // size}" for i in range(len(lines))]
            if lines:
                stanzas.append((lines, scheme if len(scheme) == len(lines) else []))
        if stanzas:
            yield stanzas


def build_poem(name: str, stanzas: list[Stanza], author: str, language: str) -> Text:
    content = "\n\n".join("\n".join(lines) for lines, _ in stanzas)
    return create_text(name, content, author, language=language, genre="poem")


def measure_rhyme(paths: list[Path], language: str) -> dict[str, object]:
    """A line that is not recognised as verse rhymes with nothing."""
    poems = [stanzas for path in paths for stanzas in read_poems(path)]
    texts = [build_poem(str(index), poem, "poet", language) for index, poem in enumerate(poems)]
    row: dict[str, object] = {}
    for name, learnt in (("without learning", None), ("F1", learn_rhymes(texts))):
        totals = Counter[str]()
        for poem, text in zip(poems, texts, strict=True):
            labels = {line.line.start: line.rhyme for line in scan_text(text, learnt)}
            starts = (match.start() for match in re.finditer(".+", text.content.get_text()))
            for lines, scheme in poem:
                actual = [labels.get(start, start) for _, start in zip(lines, starts, strict=False)]
                for a, b in combinations(range(len(scheme)), 2):
                    is_found, is_expected = actual[a] == actual[b], scheme[a] == scheme[b]
                    if is_found or is_expected:
                        totals.update(
                            found=+is_found, true=+is_expected, both=is_found & is_expected
                        )
        row[name] = f"{2 * totals['both'] / (totals['found'] + totals['true']):.3f}"
    return row | {
        "precision": f"{totals['both'] / totals['found']:.3f}",
        "recall": f"{totals['both'] / totals['true']:.3f}",
        "pairs": totals["true"],
    }


def print_accuracy(directory: Path, splits: dict[str, slice] = SPLITS) -> None:
    paths = sorted(directory.glob("scansion/*.xml"))
    rows = [{"poems": name} | measure_stress(paths[part]) for name, part in splits.items()]
    print_table("Stress and metre (targets: 90% and 90%)", rows)
    rows = [
        {"poets": f"{corpus}, {name}"}
        | measure_rhyme(sorted(directory.glob(f"rhyme/{corpus}_raw/*"))[part], language)
        for corpus, language in (("english", "en"), ("french", "fr"))
        for name, part in splits.items()
    ]
    print_table("Pairs of rhyming lines within a stanza (target: F1 0.93)", rows)


def print_speed(directory: Path) -> None:
    """Run this first, so that no word of the timed text is cached."""
    method = find_method("explore", "scansion")
    method.run(Case([create_text("start-up", "The day is done,\nAnd gone the sun.", "poet")]))
    stanzas = [s for poem in read_poems(directory / "rhyme/english_raw/spenser.txt") for s in poem]
    lines = build_poem("", stanzas, "poet", "en").content.get_text().splitlines()
    last = [index for index, line in enumerate(lines) if line][5000]
    text = create_text("poem", "\n".join(lines[:last]), "poet", language="en")
    seconds = measure_cpu_time(lambda: method.run(Case([text])))[1]
    row: dict[str, object] = {"lines": len(find_lines(text)), "CPU seconds": f"{seconds:.2f}"}
    for count in (2, 8):
        case = Case([replace(text, name=str(index)) for index in range(count)])
        tracemalloc.start()
        method.run(case, max_lines=5000)
        row[f"peak MB, {count} such texts"] = round(tracemalloc.get_traced_memory()[1] / 1e6, 1)
        tracemalloc.stop()
    print_table("Speed (target: 1 s), and memory with a table of 5,000 lines", [row])
