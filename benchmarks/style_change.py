"""Style change on spliced and real texts: python -m benchmarks.style_change DIRECTORY

DIRECTORY holds english_novels_100, french_novels_75, collaborations and
collaborations.segments.csv.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np

from analysis.core.exploration.boundaries import find_runs
from analysis.core.exploration.segmentation import BackgroundSpace, cluster_blocks
from benchmarks.rolling import load_segments
from corpus.text.document import Text, join_texts
from corpus.text.grouping import group_by
from tests.support.corpora import load_corpus

MAX_BOUNDARY_ERROR, PROBLEM_COUNT = 500, 40
type Problem = tuple[Text, list[int]]


def splice_works(works: list[Text], lengths: list[int], rng: Random) -> Text:
    sequence = list(works)
    while len(sequence) < len(lengths):
        sequence.append(rng.choice([work for work in works if work is not sequence[-1]]))
    starts = [rng.randrange(w.words - n) for w, n in zip(sequence, lengths, strict=True)]
    return join_texts(
        [w.get_passage(a, a + n) for w, a, n in zip(sequence, starts, lengths, strict=True)]
    )


def generate_problems(kind: str, authors: list[list[Text]]) -> Iterator[Problem]:
    rng = Random(kind)
    for _ in range(PROBLEM_COUNT):
        lengths = [rng.randint(3000, 8000) for _ in range(rng.randint(4, 7))]
        if kind == "two to four authors":
            works = [rng.choice(works) for works in rng.sample(authors, rng.randint(2, 4))]
            yield splice_works(works, lengths, rng), np.cumsum(lengths)[:-1].tolist()
        elif kind == "two novels by one author":
            yield splice_works(rng.sample(rng.choice(authors), 2), lengths, rng), []
        else:
            work = rng.choice([w for works in authors for w in works if w.words > sum(lengths)])
            yield splice_works([work], [sum(lengths)], rng), []


def print_scores(name: str, problems: list[Problem], background: BackgroundSpace) -> None:
    for space in (background, None):
        hit_count = total_count = split_count = 0
        for text, expected in problems:
            spans, labels, _ = cluster_blocks(text, space)
            actual = [spans[start][0] for start, _ in find_runs(labels)[1:]]
            hit_count += sum(
                any(abs(e - a) <= MAX_BOUNDARY_ERROR for a in actual) for e in expected
            )
            total_count += len(expected) + len(actual)
            split_count += bool(actual)
        print(
            f"{name}, {'with' if space else 'no'} background: {split_count} of {len(problems)} "
            f"split, boundary F1 {2 * hit_count / max(total_count, 1):.2f}",
            flush=True,
        )


def main(directory: Path) -> None:
    for name in ("french_novels_75", "english_novels_100"):
        novels = [text for text in load_corpus(directory / name) if text.author]
        authors = [works for _, works in sorted(group_by(novels, lambda t: t.author).items())]
        tested = [works for works in authors[1::3] if len(works) > 1]
        space = BackgroundSpace.fit([w for works in authors if works not in tested for w in works])
        for kind in ("two to four authors", "one novel", "two novels by one author"):
            print_scores(f"{name}, {kind}", list(generate_problems(kind, tested)), space)
        print_scores(f"{name}, whole novels", [(w, []) for works in tested for w in works], space)
    for text in load_corpus(directory / "collaborations"):
        segments = load_segments(directory / "collaborations.segments.csv", text)
        print_scores(text.name, [(text, [start for start, _, _ in segments[1:]])], space)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
