"""Do the lm_surprisal markers help attribution at 250 words?

    python -m benchmarks.machine_text.attribution CORPORA CACHE

The default model's scores are added to those of a discriminant analysis of the markers. The weight
of the markers for each corpus is chosen on the other. Test passages come from held-out works.
"""

import random
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from analysis.core.case import Case
from analysis.core.features.counts import compute_even_spans
from analysis.core.features.markers.lm_surprisal import summarise_scores
from analysis.core.method import find_method
from benchmarks.machine_text.samples import load_scores
from corpus.text.document import Text
from corpus.text.grouping import group_by
from corpus.text.language_model.loading import DEFAULT_MODEL
from tests.support.corpora import load_corpus

AUTHOR_COUNT, PASSAGE_COUNT, PASSAGE_WORDS, KNOWN_WORDS = 10, 5, 250, 20_000
WEIGHTS = (0, 0.02, 0.05, 0.1, 0.2, 0.4)


def sample_passages(works: list[Text]) -> list[Text]:
    passages = [
        passage
        for work in works
        if work.words >= PASSAGE_WORDS
        for passage in work.copy_excerpts(
            compute_even_spans(work.words, PASSAGE_WORDS, PASSAGE_COUNT)
        )
    ]
    return random.Random(0).sample(passages, PASSAGE_COUNT)


def split_works(works: list[Text]) -> tuple[list[Text], list[Text]]:
    """Return the known and held-out works: Reuters' own split, or all but the last novel."""
    if held_out := [work for work in works if work.name.startswith("test")]:
        return [work for work in works if work not in held_out], held_out
    excerpts = [work.copy_excerpts([(1000, 1000 + KNOWN_WORDS)])[0] for work in works]
    return excerpts[:-1], excerpts[-1:]


def count_errors(directory: Path, cache_directory: Path) -> list[int]:
    """Return the number of wrong first candidates for each of WEIGHTS."""

    def compute_markers(texts: list[Text]) -> list[list[float]]:
        scores = (
            load_scores(text.content.get_text(), DEFAULT_MODEL, cache_directory) for text in texts
        )
        return [list(summarise_scores(item).values()) for item in scores]

    works = group_by([text for text in load_corpus(directory) if text.author], lambda t: t.author)
    authors = sorted(random.Random(0).sample(sorted(works), AUTHOR_COUNT))
    known, training, testing = [], [], []
    for author in authors:
        known_works, held_out = split_works(works[author])
        known += known_works
        training += sample_passages(known_works)
        testing += sample_passages(held_out)
    del works
    discriminant = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    discriminant.fit(compute_markers(training), [text.author for text in training])
    marker_scores = discriminant.predict_log_proba(compute_markers(testing))
    questioned = [replace(text, authors=(), status="anonymous") for text in testing]
    findings = find_method("attribute").run(Case(known, questioned)).findings
    by_name = {finding.text.name: dict(finding.scores) for finding in findings}
    scores = np.array([[by_name[text.name][author] for author in authors] for text in testing])
    labels = np.array([authors.index(text.author) for text in testing])
    print(f"{directory.name}: {len(testing)} passages")
    print(f"  errors of the markers alone: {(marker_scores.argmax(axis=1) != labels).sum()}")
    combined = (scores / scores.std() + weight * marker_scores for weight in WEIGHTS)
    errors = [int((item.argmax(axis=1) != labels).sum()) for item in combined]
    print(f"  errors by the markers' weight: {dict(zip(WEIGHTS, errors, strict=True))}", flush=True)
    return errors


if __name__ == "__main__":
    corpora, cache_directory = map(Path, sys.argv[1:])
    news, novels = (
        count_errors(corpora / name, cache_directory)
        for name in ("reuters_c50", "english_novels_100")
    )
    with_markers = news[np.argmin(novels)] + novels[np.argmin(news)]
    print(f"Errors without the markers: {news[0] + novels[0]}, and with them: {with_markers}")
