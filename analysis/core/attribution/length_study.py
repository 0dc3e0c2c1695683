"""Accuracy as a function of the length of the text."""

from dataclasses import replace

import numpy as np

from analysis.core.attribution import delta
from analysis.core.attribution.classification import Samples
from analysis.core.attribution.dataset import AttributionDataset, prepare_dataset
from analysis.core.attribution.results import CAVEATS, REVISIONS
from analysis.core.attribution.ridge import run_ridge
from analysis.core.attribution.tables import build_length_chart
from analysis.core.attribution.trials import TRIAL_LENGTHS
from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.evaluation import compute_balanced_weights
from analysis.core.features.counts import compute_even_spans
from analysis.core.method import Method
from analysis.core.result import Result, Table

_PASSAGE_COUNT, _MIN_PASSAGES = 300, 10
_TARGET_PERCENT = 90


def run_length_study(case: Case, settings: delta.Settings, context: Context) -> Result:
    result = run_ridge(case, settings, context)
    points = [
        {"words": words, "method": "the default model", "percent": percent}
        for words, outcome, percent in result.tables["lengths"].data
        if outcome == "true author first"
    ]
    points += _compute_delta_curve(prepare_dataset(case, settings), settings, context)
    note = (
        "The percentage of passages from held-out known works whose true author comes first. "
        "Every candidate counts the same."
    )
    result.tables = {
        "length_study": Table.from_records("Accuracy by length", points, note=note)
    } | result.tables
    result.charts.insert(
        0, build_length_chart("Accuracy by length", "length_study", "method", note)
    )
    sentences = []
    for method in dict.fromkeys(point["method"] for point in points):
        sufficient_lengths = [
            p["words"] for p in points if p["method"] == method and p["percent"] >= _TARGET_PERCENT
        ]
        threshold = (
            f"from about {sufficient_lengths[0]:,} words"
            if sufficient_lengths
            else "at no length that was tested"
        )
        sentences.append(f"{method} is {_TARGET_PERCENT}% right {threshold}")
    result.summary = f"On the known works, {'; '.join(sentences)}."
    return result


def _compute_delta_curve(
    dataset: AttributionDataset, settings: delta.Settings, context: Context
) -> list[dict]:
    texts = dataset.known[:: 1 + len(dataset.known) // _PASSAGE_COUNT]
    max_count, passages = -(-_PASSAGE_COUNT // len(texts)), []
    for text in texts:
        # The middle of each stretch, since a work's opening is seldom typical.
        middles = [
            (a + b) // 2
            for a, b in compute_even_spans(text.words, max(text.words // max_count, 1), max_count)
        ]
        spans = [
            (start, start + length)
            for length in TRIAL_LENGTHS
            for middle in middles[: text.words // length]
            for start in [min(max(middle - length // 2, 0), text.words - length)]
        ]
        passages += [(text, passage) for passage in text.copy_excerpts(spans)]
    indices = {text: index for index, text in enumerate(dataset.known)}
    text_indices = np.array([indices[text] for text, _ in passages], int)
    word_counts = np.array([passage.words for _, passage in passages], int)

    whole_settings = settings.model_copy(update={"sampling": "whole"})
    samples = Samples.from_dataset(
        replace(dataset, questioned=[p for _, p in passages]), whole_settings, context
    )
    folds, classifier = samples.assign_folds(settings.folds), settings.build_classifier()
    true_labels = samples.labels[text_indices]
    is_correct = np.zeros(len(passages))
    test_folds = np.unique(folds[text_indices][folds[text_indices] >= 0])
    row_splits = [
        (samples.known_rows[folds != f], samples.questioned_rows[folds[text_indices] == f])
        for f in test_folds
    ]
    for fold, scores in zip(
        test_folds, samples.score_splits(classifier, row_splits, context), strict=True
    ):
        is_test = folds[text_indices] == fold
        is_correct[is_test] = scores.argmax(axis=1) == true_labels[is_test]
    points = []
    for length in np.unique(word_counts[folds[text_indices] >= 0]).tolist():
        rows = (word_counts == length) & (folds[text_indices] >= 0)
        # The longest passages may come from one author alone, whom guessing would get right.
        if (
            len(set(true_labels[rows])) < max(2, len(dataset.names) / 2)
            or rows.sum() < _MIN_PASSAGES
        ):
            continue
        percent = round(
            100 * float(compute_balanced_weights(true_labels[rows]) @ is_correct[rows]), 1
        )
        points.append({"words": length, "method": classifier.title, "percent": percent})
    return points


METHOD = Method(
    name="length_study",
    task="attribute",
    title="Length study",
    description="Tests the default model, and Delta trained on whole works, on passages of 50 to "
    "10,000 words from the known works. It needs no questioned text; any are answered by the "
    "default model.",
    parameters=delta.Settings,
    function=run_length_study,
    main=("distance", "features"),
    caveats=CAVEATS,
    revisions=REVISIONS,
)
