from collections import Counter
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.text.parser import annotate_text
from corpus.text.profile import (
    LEXICAL_MEASURES,
    SYNTACTIC_MEASURES,
    compute_lexical_profile,
    compute_syntactic_profile,
)
from corpus.text.words import WordCounts, tokenise_text
from tests.support.synthetic import generate_text


def test_lexical_measures_match_hand_calculation():
    profile = compute_lexical_profile(tokenise_text("The cat saw the dog. Nothing happened!"))
    assert profile.keys() == LEXICAL_MEASURES.keys()
    assert profile == pytest.approx(
        {
            "word_length": 30 / 7,
            "long_words": 200 / 7,
            "richness": 6,
            "yule_k": 10_000 * (4 + 5 - 7) / 49,
            "words_per_sentence": 3.5,
            "punctuation": 200 / 7,
        }
    )


def test_sentence_count_ignores_titles_initials_decimals_and_repeated_terminators():
    text = '"What?" said Mr. J. Brown... He paid 3.5 pounds?! So did I. Yes'
    assert compute_lexical_profile(tokenise_text(text))["words_per_sentence"] == 12 / 4


@given(st.lists(st.sampled_from([*"abcdefgABC", "word", "Word"]), min_size=1, max_size=300))
def test_richness_equals_hypergeometric_expectation(words):
    total, sample_size = len(words), min(len(words), 100)
    counts = Counter(word.lower() for word in words).values()
    expected = sum(
        1 - comb(total - count, sample_size) / comb(total, sample_size) for count in counts
    )
    assert compute_lexical_profile(tokenise_text(" ".join(words)))["richness"] == pytest.approx(
        expected
    )


def test_richness_is_independent_of_length():
    short, long = (
        compute_lexical_profile(tokenise_text(generate_text("Ash", 1, n))) for n in (2_000, 40_000)
    )
    assert short["richness"] == pytest.approx(long["richness"], rel=0.04)


def test_undefined_measures_are_omitted():
    assert compute_lexical_profile(tokenise_text("1847.")) == {}
    assert compute_lexical_profile(WordCounts(["the", "of"], np.array([6.1, 3.2]), 100)) == {}
    assert "words_per_sentence" not in compute_lexical_profile(
        tokenise_text("A b. C d.").get_counts()
    )
    assert compute_syntactic_profile(annotate_text("", "en")) == {}


def test_syntactic_measures_match_hand_calculation():
    # sang > children > The, and slept > She
    profile = compute_syntactic_profile(annotate_text("The children sang songs. She slept.", "en"))
    assert profile.keys() == SYNTACTIC_MEASURES.keys()
    assert (profile["sentence_length"], profile["sentence_length_sd"]) == (3, 1)
    assert (profile["dependency_depth"], profile["dependency_distance"]) == (1.5, 1)
    assert (profile["nouns"], profile["pronouns"]) == pytest.approx((200 / 6, 100 / 6))


def test_dependency_depth_of_long_chain():
    # sat > on > top > of > hill > the
    annotation = annotate_text("She sat on top of the hill.", "en")
    assert compute_syntactic_profile(annotation)["dependency_depth"] == 5
