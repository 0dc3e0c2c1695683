"""Closed-set error of the default, and of two baselines at their best settings in hindsight."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.svm import LinearSVC

from analysis.core.attribution.judging import Judgement, fit_model, judge
from analysis.core.attribution.neighbours import DeltaClassifier
from analysis.core.attribution.segments import compute_chunk_spans
from analysis.core.context import Context
from analysis.core.distances import compute_z_scores, normalise_rows
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import build_feature_table
from benchmarks.attribution.corpora import list_works, load_authors, print_table, select_passages
from corpus.text.document import Text

FEATURE_COUNTS = (500, 2000, 5000)
type Split = tuple[list[Text], list[Text]]  # known and questioned


def _iter_corpora(directory: Path) -> Iterator[tuple[str, list[Split], tuple[int, ...]]]:
    for name in ("english_novels_100", "french_novels_75"):
        authors = load_authors(directory, name)
        folds = [[works[fold % len(works)] for works in authors.values()] for fold in range(3)]
        splits = [([t for t in list_works(authors) if t not in fold], fold) for fold in folds]
        yield name, splits, (1000, 250, 2000)
    yield "reuters_c50", [_split_reuters(directory)], (0,)


def _split_reuters(directory: Path) -> Split:
    stories = list_works(load_authors(directory, "reuters_c50"))
    known, questioned = ([t for t in stories if t.name.startswith(p)] for p in ("train", "test"))
    return known, questioned


def _judge_passages(split: Split, lengths: tuple[int, ...]) -> Iterator[tuple[int, str, Judgement]]:
    """Yield each passage's length, true author and judgement."""
    model, questioned = fit_model(split[0], Context()), split[1]
    for length in lengths:
        spans = [select_passages(text, length, 30) for text in questioned]
        authors = np.repeat([text.author for text in questioned], [*map(len, spans)])
        for author, judgement in zip(authors, judge(model, questioned, spans), strict=True):
            yield length, author, judgement


def measure_accuracy(directory: Path) -> None:
    rows = []
    for name, splits, lengths in _iter_corpora(directory):
        errors = defaultdict(list)
        for split in splits:
            for length, author, judgement in _judge_passages(split, lengths):
                errors[length or "whole"].append(author != judgement.nearest)
        rows.append({"Corpus": name} | {n: f"{100 * np.mean(e):.1f}" for n, e in errors.items()})
    print_table("The default's error in percent, by words", rows)

    known, questioned = _split_reuters(directory)
    labels = np.random.default_rng(0).permutation([text.author for text in known]).tolist()
    shuffled = [replace(text, authors=(label,)) for text, label in zip(known, labels, strict=True)]
    passages = _judge_passages((shuffled, questioned), (0,))
    right, named = 100 * np.mean([(a == j.nearest, bool(j.author)) for _, a, j in passages], axis=0)
    print(f"Reuters, authors shuffled: {right:.1f}% right, {named:.1f}% named.")


def _iter_baseline_errors(split: Split, length: int) -> Iterator[tuple[tuple, np.ndarray]]:
    """Yield each setting's errors. Long works are learnt in chunks of 2,000 words."""
    known, questioned = split
    if length:
        known = [
            c for t in known for c in t.copy_excerpts(compute_chunk_spans(0, t.words, 2000, 32))
        ]
        questioned = [
            p for t in questioned for p in t.copy_excerpts(select_passages(t, length, 30))
        ]
    settings = FeatureSettings(features=max(FEATURE_COUNTS))
    table = build_feature_table(known + questioned, settings, Context())
    values = table.get_values(table.select_columns(np.arange(len(known)), settings))
    labels, expected = [t.author for t in known], np.array([t.author for t in questioned])
    for count in FEATURE_COUNTS:
        train, test = np.split(values[:, :count], [len(known)])
        for nearest in ("centroid", "text"):
            delta = DeltaClassifier("cosine_delta", nearest).fit(train, labels)
            yield ("Cosine Delta", count, nearest), delta.predict(test) != expected
        train, test = (normalise_rows(compute_z_scores(rows, train)) for rows in (train, test))
        svm = LinearSVC(class_weight="balanced", tol=0.05, dual=True, random_state=0)
        yield ("Linear SVM", count), svm.fit(train, labels).predict(test) != expected


def measure_baselines(directory: Path) -> None:
    rows = []
    for name, splits, lengths in _iter_corpora(directory):
        errors = defaultdict(list)
        for split in splits:
            for setting, is_wrong in _iter_baseline_errors(split, lengths[0]):
                errors[setting].extend(is_wrong)
        rows.append({"Corpus": name})
        for method in ("Cosine Delta", "Linear SVM"):
            lowest = min(np.mean(e) for setting, e in errors.items() if setting[0] == method)
            rows[-1][method] = f"{100 * lowest:.1f}"
    print_table("The baselines' error in percent, at 1,000 words or on whole stories", rows)
