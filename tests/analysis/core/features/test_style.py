import pickle
from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.features.blocks import compute_block_spans
from analysis.core.features.style import compute_quota, fit_style_vectorizer
from corpus.text.document import create_text
from tests.support.errors import raises_code
from tests.support.synthetic import VOCABULARY, build_small_corpus


@cache
def fit_style(words_only=False):
    return fit_style_vectorizer(build_small_corpus()[:12], 200, 300, 200, 100, words_only)


def get_features(style, text, family):
    row = style.transform([create_text("a", text)]).toarray()[0]
    columns = zip(style.labels, style.families, row, strict=True)
    return {
        label: value for label, column_family, value in columns if column_family == family and value
    }


@given(st.lists(st.sampled_from([*VOCABULARY[:40], "The", "Zzz", ",", "."]), max_size=80))
def test_a_block_is_the_root_of_its_counts_per_250_words(tokens):
    style, text = fit_style(), " ".join(["the", *tokens])
    tokens = text.split()
    words = [f"_{word.lower()}_" for word in regex.findall(r"\p{L}+", text)]
    expected_items = {
        "tokens": tokens,
        "bigrams": [f"{a} {b}".lower() for a, b in pairwise(tokens)],
        "characters": [w[i : i + n] for w in words for n in (3, 4) for i in range(len(w) - n + 1)],
    }
    for family, items in expected_items.items():
        known = set(np.array(style.labels)[style.families == family])
        roots = {f: (n * 250 / len(words)) ** 0.5 for f, n in Counter(items).items() if f in known}
        assert get_features(style, text, family) == pytest.approx(roots, rel=1e-5)


def test_the_mask_keeps_common_tokens_and_hides_the_rest():
    names = ["Anna", "Boris", "Clara", "Denis", "Edith", "Frank"]
    texts = [create_text(n, f"the {n} was {n.lower()}ing") for n in names]
    masked = get_features(fit_style_vectorizer(texts), "the Zoe was walking", "masked")
    assert set(masked) == {"the [Capital]", "[Capital] was", "was [-ng]"}


def test_a_passage_is_the_mean_of_its_blocks_and_equals_its_excerpt():
    style, text = fit_style(), build_small_corpus()[20]
    whole = style.transform([text]).toarray()[0]
    assert whole == pytest.approx(
        style.transform([text], [compute_block_spans(0, text.words)]).toarray().mean(axis=0),
        abs=1e-5,
    )
    spans = [(100, 900), (500, 1999)]
    excerpts = style.transform(text.copy_excerpts(spans)).toarray()
    assert style.transform([text], [spans]).toarray() == pytest.approx(excerpts)


def test_a_name_in_one_work_ranks_below_a_rarer_word_in_all():
    texts = [create_text(str(n), "upon " * 10 + "it " * 1240) for n in range(5)]
    # 5 * sqrt(10 / 1250) = 0.447 for upon, against sqrt(240 / 1250) = 0.438 for Emma.
    texts.append(create_text("Emma", ("Emma " * 48 + "it " * 202) * 5))
    assert fit_style_vectorizer(texts, 10, 0, 0, 0).labels == ["it", "upon", "Emma"]


def test_quotation_marks_are_one_token_and_words_only_ignores_punctuation():
    style = fit_style_vectorizer([create_text(str(n), '"so it is"') for n in range(5)])
    assert get_features(style, "“so it is”", "bigrams") == get_features(
        style, '"so it is"', "bigrams"
    )
    plain, punctuated = (create_text("a", text) for text in ("of the and", "of, the. and!"))
    assert (fit_style(True).transform([plain]) != fit_style(True).transform([punctuated])).nnz == 0


def test_weights_fall_with_rank_and_survive_pickling():
    style = pickle.loads(pickle.dumps(fit_style()))
    assert style.weights[[0, 199, 200, -1]] == pytest.approx([1, (3000 / 3199) ** 0.5, 1, 0.5])


def test_too_little_text_is_rejected():
    with raises_code("text_too_short"):
        fit_style_vectorizer([create_text("a", "A few words.")])


@given(st.integers(0, 5000), st.integers(1, 5000))
def test_blocks_cover_a_span_equally(start, word_count):
    spans = compute_block_spans(start, start + word_count)
    assert (spans[0][0], spans[-1][1]) == (start, start + word_count)
    assert np.ptp([stop - first for first, stop in spans]) <= 1


def test_quota_gives_unused_share_of_short_works_to_long_ones():
    assert compute_quota([1, 100, 100], 21) == 10


def test_shapes_count_case_and_spacing_but_not_line_breaks():
    text = "Yes,  he said"
    style = fit_style_vectorizer([create_text("a", text)], 0, 0, 0, 0, shapes=99, min_blocks=1)
    symbols = ["Aa", ",", "  ", "a", " ", "a"]
    ngrams = Counter("".join(symbols[i : i + n]) for n in range(1, 5) for i in range(7 - n))
    expected = {ngram: (count * 250 / 3) ** 0.5 for ngram, count in ngrams.items()}
    assert get_features(style, text, "shapes") == pytest.approx(expected)
    assert get_features(style, "No,  we\nwent", "shapes") == pytest.approx(expected)
