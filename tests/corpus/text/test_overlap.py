import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import DisjointSet

from corpus.text.document import create_text
from corpus.text.overlap import compute_fingerprints, find_connected_components, find_overlaps
from tests.support.synthetic import build_small_corpus, generate_text
from tests.support.texts import create_counts_only_text, edit_text, slice_text

NOVEL = generate_text("Ash", "novel", 30_000)


def compare_texts(*texts):
    return find_overlaps(compute_fingerprints([create_text("text", text) for text in texts]))


def test_distinct_works_do_not_overlap():
    assert find_overlaps(compute_fingerprints(build_small_corpus()), min_fraction=0.05) == []


def test_identical_match_ignores_case_punctuation_and_layout():
    (overlap,) = compare_texts(NOVEL, NOVEL.upper().replace(",", ";\n"))
    assert overlap.identical


def test_overlap_equals_fraction_of_unchanged_shingles():
    (overlap,) = compare_texts(NOVEL, edit_text(NOVEL, every=20))
    assert not overlap.identical
    assert overlap.fraction_of_shorter == pytest.approx(14 / 20, abs=0.03)


@given(st.integers(0, 29_800))
def test_any_200_word_excerpt_is_detected(start):
    (overlap,) = compare_texts(NOVEL, slice_text(NOVEL, start, start + 200))
    assert (overlap.shorter, overlap.longer, overlap.fraction_of_shorter) == (1, 0, 1)
    assert overlap.fraction_of_longer < 0.02


def test_tiny_texts_overlap_only_if_identical():
    overlaps = compare_texts("dog bites man", "", "man bites dog", "Dog bites man!", "")
    assert [(overlap.shorter, overlap.longer) for overlap in overlaps] == [(0, 3)]


def test_many_copies_form_one_component():
    base = slice_text(NOVEL, 0, 300)
    overlaps = compare_texts(*(f"{base} {'x' * n}" for n in range(1, 101)))
    assert find_connected_components((overlap.shorter, overlap.longer) for overlap in overlaps) == [
        list(range(100))
    ]


def test_frequency_tables_have_no_overlaps():
    table = create_counts_only_text(build_small_corpus()[0])
    assert find_overlaps(compute_fingerprints([table, table])) == []
    assert find_overlaps([]) == []


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 15))))
def test_connected_components_match_scipy(pairs):
    sets = DisjointSet(node for pair in pairs for node in pair)
    for pair in pairs:
        sets.merge(*pair)
    assert find_connected_components(pairs) == sorted(map(sorted, sets.subsets()))
