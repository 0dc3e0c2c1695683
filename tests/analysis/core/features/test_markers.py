from importlib import import_module
from math import log, log2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.text.document import create_text
from corpus.text.lexicons import WordSense, get_phones, get_word_sense
from tests.support.errors import raises_code
from tests.support.synthetic import generate_text

WORD_FAMILIES = ("lexical", "entropic", "semantic", "phonetic")


def compute_markers(family, content, language="en"):
    text = create_text("t.txt", content, language=language)
    return import_module(f"analysis.core.features.markers.{family}").compute_markers(text)


def assert_markers_equal(markers, expected):
    assert {name: markers[name] for name in expected} == pytest.approx(expected)


def test_lexical_markers_match_hand_calculation():
    # Eight words: "the" three times, "cat" twice and three others once.
    expected = {
        "word length": 29 / 8,
        "type-token ratio": 5 / 8,
        "hapax legomena": 60,
        "dis legomena": 20,
        "Yule's K": 10_000 * (9 + 4 + 3 - 8) / 64,
        "Honoré's R": 100 * log(8) / 0.4,
        "capitalised words": 12.5,
    }
    assert_markers_equal(
        compute_markers("lexical", "The cat saw the cat and the elephant."), expected
    )


def test_entropic_markers_match_hand_calculation():
    # After "a" come "b" and "c" equally often, and after "b" always "a".
    assert_markers_equal(
        compute_markers("entropic", "a b a c"),
        {"word entropy": 1.5, "conditional word entropy": 2 / 3},
    )
    # Of the 12 ordered pairs of letters in "noon", 4 are alike.
    assert_markers_equal(
        compute_markers("entropic", "Noon"),
        {"letter entropy": 1, "letter collision entropy": log2(3)},
    )


def test_wordnet_handles_inflections_and_hypernym_cycle():
    assert get_word_sense("dogs") == WordSense("noun.animal", depth=13, sense_count=8)
    assert get_word_sense("went").supersense == "verb.motion"
    assert get_word_sense("inhibit").depth < 10
    assert get_word_sense("blorft") is None


def test_semantic_markers_count_content_words_only():
    expected = {"noun.animal": 50, "verb.motion": 25, "noun.person": 25, "WordNet coverage": 80}
    assert_markers_equal(
        compute_markers("semantic", "The dogs and horses went to the blorft children."), expected
    )


def test_phonetic_markers_match_hand_calculation():
    # DH AH | B IH G | B EH R || S AE T | DH EH R, and a word that no dictionary lists.
    expected = {
        "syllables per word": 1,
        "vowels": 100 * 5 / 14,
        "plosives": 100 * 4 / 14,
        "liquids": 100 * 2 / 14,
        "stressed syllables": 60,
        "alliteration": 50,
        "end rhyme": 100,
        "CMUdict coverage": 100 * 5 / 6,
    }
    assert_markers_equal(compute_markers("phonetic", "The big bear\nblorft sat there."), expected)


def test_poetic_and_british_spellings_have_phones():
    assert get_phones("lov'd") == ["L", "AH1", "V", "D"]
    assert get_phones("honours") == get_phones("honors") != []


def test_syntactic_markers_match_hand_calculation():
    markers = compute_markers(
        "syntactic", "The letter was written by Anne. The man who read it laughed; we left."
    )
    assert_markers_equal(
        markers, dict.fromkeys(("passives", "relative clauses", "semicolons"), 100 / 14)
    )
    assert markers["past tense"] == 100


@pytest.mark.parametrize("family", WORD_FAMILIES)
def test_markers_are_nearly_independent_of_length(family):
    long_markers = compute_markers(family, generate_text("Ash", "long", 30_000))
    short_markers = [compute_markers(family, generate_text("Ash", n, 150)) for n in range(60)]
    for name in long_markers.keys() - {"end rhyme"}:  # these texts have no lines
        values = np.array([markers[name] for markers in short_markers])
        assert abs(values.mean() - long_markers[name]) <= 0.6 * values.std() + 1e-9, name


@pytest.mark.parametrize("family", WORD_FAMILIES)
@given(words=st.text("aeist' \n.éБ字", max_size=60))
def test_any_text_gives_the_same_finite_markers(family, words):
    markers = compute_markers(family, f"a {words}")
    assert list(markers) == list(compute_markers(family, "I"))
    assert all(0 <= value < np.inf for value in markers.values())


@pytest.mark.parametrize("family", ["semantic", "phonetic"])
@pytest.mark.parametrize("language", ["fr", ""])
def test_english_only_families_reject_other_languages(family, language):
    with raises_code("unsupported_language", "t.txt", "'fr'"):
        compute_markers(family, "Le chat est dans la maison et il ne dort pas. " * 20, language)
