"""Panels of poets and dramatists, divided into folds of whole works, and samples of their lines."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.attribution.corpora import WorksByAuthor, load_authors
from benchmarks.verse.scansion import build_poem, read_poems
from corpus.text.document import Text, create_text
from corpus.text.grouping import sample_evenly
from corpus.text.verse.lines import find_lines, is_verse

PANELS = ("English poets", "English dramatists", "French dramatists")
FOLD_COUNT, AUTHOR_COUNT, MAX_PLAYS = 4, 10, 4
SPLITS = {"development": (0, 1), "held out": (2, 3)}


@cache
def load_panel(directory: Path, name: str) -> WorksByAuthor:
    """Return the AUTHOR_COUNT authors with the most words. There are nine English dramatists."""
    if name == "English poets":
        authors = {
            path.stem: [
                build_poem(f"{path.stem} {index}", stanzas, path.stem, "en")
                for index, stanzas in enumerate(read_poems(path))
            ]
            for path in sorted(directory.glob("rhyme/english_raw/*"))
        }
        authors = {author: works for author, works in authors.items() if len(works) >= FOLD_COUNT}
    else:
        corpora = ("jacobean_drama", "shakespeare") if "English" in name else ("french_comedy",)
        authors = {
            author: sample_evenly([work for work in works if is_verse([work])], MAX_PLAYS)
            for corpus in corpora
            for author, works in load_authors(directory, corpus, min_works=3).items()
        }
    names = sorted(authors, key=lambda author: -sum(work.words for work in authors[author]))
    return {author: authors[author] for author in sorted(names[:AUTHOR_COUNT])}


def split_fold(authors: WorksByAuthor, fold: int) -> tuple[list[Text], WorksByAuthor]:
    """Return the training works, and each author's held-out works."""
    held_out = {author: works[fold::FOLD_COUNT] for author, works in authors.items()}
    known = [w for author, works in authors.items() for w in works if w not in held_out[author]]
    return known, held_out


def iter_samples(held_out: WorksByAuthor, line_count: int, max_count: int) -> Iterator[Text]:
    """Yield disjoint runs of verse lines. A run continues from one short poem into the next."""
    for author, works in held_out.items():
        lines = [(work, line) for work in works for line in find_lines(work)]
        starts = range(0, len(lines) - line_count + 1, line_count)
        for start in sample_evenly(starts, max_count):
            content, previous = "", None
            for work, line in lines[start : start + line_count]:
                content += "\n" * ((work, line.stanza) != previous) + line.text + "\n"
                previous = work, line.stanza
            metadata = {"authors": (author,), "genre": work.genre, "language": work.language}
            yield create_text(f"{work.name} {start}", content.strip(), **metadata)
