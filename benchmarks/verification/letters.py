"""Letters against novels: python -m benchmarks.verification.letters DIRECTORY NOVELS

DIRECTORY is that of the dating benchmarks. Genres are hidden. Letters are joined to the length
of an extract, and each author is verified alone, so that no rival can veto a verdict.
"""

import sys
from dataclasses import replace

from analysis.core.case import Case
from analysis.core.method import find_method
from benchmarks.dating.corpora import load_dated_corpora
from corpus.text.document import join_texts
from corpus.text.grouping import merge_to_size, sample_evenly
from tests.support.corpora import MemoryCacheContext, load_corpus

AUTHORS = ("Burns", "Dickens", "James", "Twain")


def main(directory: str, novel_directory: str) -> None:
    texts_by_corpus, context = load_dated_corpora(directory), MemoryCacheContext()
    background = [text for text in load_corpus(novel_directory) if text.author not in AUTHORS]
    for word_count in (500, 2000, 5000, 20_000):
        known, questioned = {}, []
        for author in AUTHORS:
            letters = [[replace(text, genre="")] for text in texts_by_corpus[f"{author} letters"]]
            samples = [
                join_texts(group)
                for group in merge_to_size(letters, lambda text: text.words, word_count)
            ]
            known[author] = sample_evenly(samples[::2], 3)
            questioned += sample_evenly(samples[1::2], 10)
        cases = (
            Case(known[author], questioned, background, authors=[author]) for author in AUTHORS
        )
        runs = (find_method("verify").run(case, context) for case in cases)
        negatives = [
            finding
            for run in runs
            for finding in run.findings
            if finding.author != finding.text.author
        ]
        high_ratio_count = sum(finding.values["log10_lr"] >= 1 for finding in negatives)
        same_count = sum(finding.verdict == "same" for finding in negatives)
        print(
            f"{word_count:,} words: of {len(negatives)} pairs by two writers, "
            f"{high_ratio_count} have a ratio of 10 or more, and {same_count} the verdict same"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
