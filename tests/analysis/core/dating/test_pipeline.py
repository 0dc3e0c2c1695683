from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import truncnorm

from analysis.core.dating.chronology import aggregate_texts, build_chronology
from corpus.text.document import create_text
from tests.analysis.core.dating.cases import create_work

catalogues = st.lists(
    st.tuples(st.integers(1800, 1812), st.sampled_from(["", "", "a", "b"]), st.integers(1, 30)),
    min_size=1,
    max_size=30,
)


def create_texts(catalogue):
    return [
        create_text(f"{n}.txt", "word " * word_count, "Ash", date=(year, year), group=group)
        for n, (year, group, word_count) in enumerate(catalogue)
    ]


@given(catalogues, st.integers(2, 10))
def test_folds_split_neither_a_year_nor_a_group(catalogue, fold_count):
    texts = create_texts(catalogue)
    folds = build_chronology(texts).assign_folds(fold_count).tolist()
    for keys in ([text.date for text in texts], [text.unit for text in texts]):
        assert len(set(zip(keys, folds, strict=True))) == len(set(keys))


def test_pooled_authors_are_held_out_whole():
    texts = [create_work(year, 10, author) for author in ("Ash", "Elm") for year in (1830, 1840)]
    assert build_chronology(texts).assign_folds(10).tolist() == [0, 0, 1, 1]


@given(catalogues, st.one_of(st.none(), st.integers(1, 100)))
def test_aggregation_preserves_word_count_and_reaches_min_words(catalogue, min_words):
    texts = create_texts(catalogue)
    composites, total = aggregate_texts(texts, min_words), sum(text.words for text in texts)
    assert sum(text.content.get_counts().total for text in composites) == total
    if min_words:
        assert min(text.words for text in composites) >= min(min_words, total)
    else:
        assert sorted(text.date for text in composites) == sorted({text.date for text in texts})


def test_imprecise_year_is_truncated_normal_mean():
    dates = [(1840, 1849), (1860, None), (None, 1700)]
    chronology = build_chronology([replace(create_work(1850, 10), date=date) for date in dates])
    expected = [truncnorm.mean(-2.1, -0.1, 1850, 5), truncnorm.mean(1.9, np.inf, 1850, 5), 1700]
    assert chronology.estimate_years(np.arange(3), np.full(3, 1850.0), 5) == pytest.approx(expected)
