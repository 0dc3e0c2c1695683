from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.context import Context
from analysis.core.evaluation import assign_folds
from analysis.core.features.counts import find_unique_rows
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import build_feature_table
from corpus.text.document import create_text
from tests.support.errors import raises_code

A, B = "The cat and the dog, and she ran.", "The bird and the fish"


def compute_rates(*strings, training=None, **settings):
    """Return each row as {feature: percent}, in rank order."""
    texts = [create_text(f"t{i}", string, language="en") for i, string in enumerate(strings)]
    settings = FeatureSettings.parse_values(settings)
    table = build_feature_table(texts, settings, Context())
    columns = table.select_columns(None if training is None else np.array(training), settings)
    return [
        dict(zip(table.get_labels(columns), row, strict=True)) for row in table.get_values(columns)
    ]


def test_rates_are_percentages_of_all_words_with_alphabetical_ties():
    first, second = compute_rates(A, B, features=3)
    assert list(first.items()) == [("the", 25), ("and", 25), ("bird", 0)]
    assert second == {"the": 40, "and": 20, "bird": 20}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"culling": 100}, ["the", "and"]),
        ({"start_rank": 2, "features": 2}, ["and", "bird"]),
        ({"stop_words": "The, bird", "features": 2}, ["and", "cat"]),
        ({"family": "function_words"}, ["the", "and", "she"]),
        ({"family": "function_words", "remove_pronouns": True}, ["the", "and"]),
        ({"word_list": "# my list\nFish\nthe\nwhale"}, ["the", "fish"]),
        ({"keep_case": True, "features": 3}, ["and", "The", "the"]),
        ({"ngram": 2, "features": 2}, ["and the", "and she"]),
        ({"family": "characters", "ngram": 3, "features": 2}, ["he ", "the"]),
        ({"family": "punctuation"}, ["word", ",", "."]),
    ],
)
def test_settings_select_features(settings, expected):
    assert list(compute_rates(A, B, **settings)[0]) == expected


def test_vocabulary_depends_only_on_training_rows():
    assert list(compute_rates("b b a", "c c c c a a", training=[0])[1]) == ["b", "a"]


def test_consecutive_samples_drop_the_remainder():
    rows = compute_rates("a " * 10 + "b " * 15, sampling="consecutive", sample_size=10)
    assert rows == [{"a": 100, "b": 0}, {"a": 0, "b": 100}]


def test_random_samples_draw_without_replacement_and_ignore_other_texts():
    text = " ".join(a + b for a in "abcd" for b in "vwxyz")
    settings = {"sampling": "random", "sample_size": 10, "samples": 2}
    alone, with_other = (
        [
            {word for word, rate in row.items() if rate}
            for row in compute_rates(*texts, **settings)[-2:]
        ]
        for texts in ([text], ["q " * 30, text])
    )
    assert alone == with_other
    assert [len(sample) for sample in alone] == [10, 10]
    assert alone[0] != alone[1]


def test_text_shorter_than_sample_is_rejected():
    with raises_code("text_too_short", "t1", "5 words", "sample_size=10"):
        compute_rates("a " * 20, B, sampling="consecutive", sample_size=10)


@given(st.lists(st.sampled_from(["a", "A", "bb", "c"]), min_size=4, max_size=40), st.integers(1, 4))
def test_ngram_rates_match_naive_count(words, n):
    grams = [" ".join(words[i : i + n]).lower() for i in range(len(words) - n + 1)]
    expected = {gram: 100 * count / len(grams) for gram, count in Counter(grams).items()}
    assert compute_rates(" ".join(words), ngram=n)[0] == pytest.approx(expected)


@given(st.integers(0, 99), st.integers(1, 8), st.sampled_from([2, 300, 2**30]))
def test_find_unique_rows_matches_numpy(seed, width, base):
    rows = np.random.default_rng(seed).choice([0, 1, base], (50, width))
    expected, inverse = np.unique(rows, axis=0, return_inverse=True)
    unique_rows, ids = find_unique_rows(rows)
    assert (unique_rows.tolist(), ids.tolist()) == (expected.tolist(), inverse.tolist())


def test_folds_are_grouped_by_unit_and_stratified_by_class():
    folds = assign_folds(["a1", "a1", "a2", "b1", "b2", "b3"], list("AAABBB"), 3)
    assert folds.tolist() == [0, 0, 1, 2, 0, 1]
