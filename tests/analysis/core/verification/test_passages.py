import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.verification.background import choose_background
from analysis.core.verification.passages import (
    extract_passage,
    round_down_length,
    sample_passages,
    split_windows,
    sum_word_counts,
)
from analysis.core.verification.trials import Lengths, build_trials
from corpus.text.document import create_text
from tests.support.synthetic import build_small_corpus

WORK = create_text("work", "“Well,” she said—it’s 3 o’clock; and (as ever) he’d gone. " * 3)


def describe_tokens(text):
    tokens = text.content.get_tokens()
    return [tokens.forms[i] for i in tokens.ids], tokens.starts.tolist(), tokens.is_word.tolist()


@given(st.integers(0, WORK.words - 1), st.integers(1, WORK.words - 1))
def test_passage_matches_excerpt_of_same_span(start, word_count):
    word_count = min(word_count, WORK.words - start)
    passage, (excerpt,) = (
        extract_passage(WORK, start, word_count),
        WORK.copy_excerpts([(start, start + word_count)]),
    )
    assert passage.content.get_text() == excerpt.content.get_text()
    assert describe_tokens(passage) == describe_tokens(excerpt)


@given(st.integers(1, 10**7))
def test_round_down_length_loses_at_most_thirty_percent(word_count):
    assert 0.7 * word_count <= round_down_length(word_count) <= word_count


def test_windows_overlap_to_cover_text():
    spans = [passage.digest.partition("[")[2] for passage in split_windows(WORK, 12, 5)]
    assert (WORK.words, spans) == (30, ["0:12]", "9:21]", "18:30]"])


@given(st.integers(50, 12_000), st.integers(1, 6))
def test_sample_has_requested_word_count(word_count, passage_count):
    sample = sample_passages(
        build_small_corpus()[:6], word_count, passage_count, np.random.default_rng(0)
    )
    assert (
        word_count - len(sample) < sum_word_counts(sample) <= word_count
        and len(sample) >= passage_count
    )


def test_trials_hold_out_whole_works_and_authors():
    background = choose_background(Case(known=list(build_small_corpus())), Context())
    for fold in background.folds:
        pairs = build_trials(
            background.calibration, [fold.test_authors], Lengths(3000, 2, 700), 16, Context()
        )
        assert {pair.author == pair.questioned.author for pair in pairs} == {True, False}
        training_authors = {work.author for work in fold.training}
        for pair in pairs:
            assert not {pair.author, pair.questioned.author} & training_authors
            assert pair.questioned.unit not in {passage.unit for passage in pair.known}
            assert (sum_word_counts(pair.known), pair.questioned.words) == (3000, 700)
