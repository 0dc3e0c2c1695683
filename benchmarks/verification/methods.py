"""Compare all methods: python -m benchmarks.verification.methods DIRECTORY [METHOD...]

The authors are partitioned into four panels, and each panel is verified against the other three as
background. Each work in turn supplies its author's known passage. The questioned passages come
from other works, by that author and by the rest of the panel.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from analysis.core.case import Case
from analysis.core.method import find_method, get_method_names
from analysis.core.verification.passages import group_by_author
from benchmarks.timing import measure_cpu_time
from benchmarks.verification.metrics import compute_metrics, print_metrics, sample_passage
from corpus.text.document import Text
from tests.support.corpora import MemoryCacheContext, load_corpus

PANEL_COUNT, ROUND_COUNT = 4, 3


def iter_cases(
    texts: list[Text],
    known_word_count: int,
    questioned_word_count: int,
    passage_count: int,
    max_background_authors: int = 1000,
) -> Iterator[Case]:
    authors, rng = group_by_author(texts), np.random.default_rng(0)
    for panel in range(PANEL_COUNT):
        names = [name for name in list(authors)[panel::PANEL_COUNT] if len(authors[name]) > 1]
        background_authors = set(
            rng.permutation([author for author in authors if author not in names])[
                :max_background_authors
            ]
        )
        questioned_by_work = {
            work: [
                sample_passage(
                    work, questioned_word_count, rng, name=f"{work.name} {index}", status="disputed"
                )
                for index in range(passage_count)
            ]
            for name in names
            for work in authors[name][:ROUND_COUNT]
        }
        for round_index in range(ROUND_COUNT):
            known_works = [authors[name][round_index % len(authors[name])] for name in names]
            yield Case(
                known=[sample_passage(work, known_word_count, rng) for work in known_works],
                questioned=[
                    text
                    for work in questioned_by_work
                    if work not in known_works
                    for text in questioned_by_work[work]
                ],
                background=[text for text in texts if text.author in background_authors],
                authors=names,
            )


def evaluate_method(name: str, problems: list[Case], **settings: object) -> dict[str, float]:
    method, context = find_method("verify", name), MemoryCacheContext()
    # No ratio reaches this threshold, which skips the search for rival authors.
    runs = (method.run(case, context, threshold=10_000, **settings) for case in problems)
    findings = [finding for run in runs for finding in run.findings]
    is_same_author = np.array([finding.author in finding.text.authors for finding in findings])
    case = problems[0]
    single_case = replace(case, questioned=case.questioned[:1], authors=case.authors[:1])
    seconds = measure_cpu_time(partial(method.run, single_case, **settings))[1]
    return compute_metrics(findings, is_same_author, "auc", "eer", "cllr") | {"seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("methods", nargs="*", default=get_method_names("verify"))
    parser.add_argument("--known", type=int, default=5000)
    parser.add_argument("--questioned", type=int, default=2000)
    parser.add_argument("--passages", type=int, default=2, help="from each questioned work")
    parser.add_argument("--background", type=int, default=1000, help="maximum author count")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    lengths = options.known, options.questioned, options.passages, options.background
    problems = list(iter_cases(load_corpus(options.directory), *lengths))
    print(f"{sum(len(case.questioned) * len(case.authors) for case in problems):,} problems")
    for name in options.methods:
        print_metrics(
            name, evaluate_method(name, problems, **dict(pair.split("=") for pair in options.set))
        )


if __name__ == "__main__":
    main()
