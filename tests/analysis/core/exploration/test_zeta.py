from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import PermutationMethod, chi2_contingency, mannwhitneyu

from analysis.core.case import build_case
from analysis.core.exploration.zeta import compute_log_likelihood, compute_mann_whitney
from analysis.core.method import find_method
from corpus.text.document import create_text
from tests.support.errors import raises_code
from tests.support.stylo import create_table_texts
from tests.support.synthetic import build_small_corpus, generate_text


def run_zeta(texts, **settings):
    return find_method("explore", "zeta").run(build_case("explore", texts), **settings)


def get_scores(result):
    return {row[0]: row[1] for side in ("preferred", "avoided") for row in result.tables[side].data}


def build_slices(*prefixes):
    return " ".join(" ".join([*words.split(), *["the"] * 10][:10]) for words in prefixes)


TEXTS = [
    create_text("a", build_slices("upon while", "upon", "upon upon", ""), "A"),
    create_text("b", build_slices("upon whilst", "whilst", "", ""), "B"),
    create_text("q", build_slices("whilst zebra"), authors=("A",), status="disputed"),
]


def test_craig_and_eder_zeta_match_hand_calculation():
    groups = {"primary": "author=A", "secondary": "author=B", "slice_words": 10}
    assert get_scores(run_zeta(TEXTS, **groups)) == {"upon": 0.5, "while": 0.25, "whilst": -0.5}
    assert get_scores(run_zeta(TEXTS, **groups, measure="eder")) == {"upon": 0.5}


def test_disputed_text_is_plotted_but_does_not_affect_markers():
    table = run_zeta(TEXTS, primary="author=A", slice_words=10).tables["points"]
    point = dict(zip(table.columns, table.data[-1], strict=True))
    assert (point["group"], point["x"], point["y"]) == ("neither", 0, pytest.approx(100 / 3))


@given(st.integers(1, 99), st.integers(0, 300))
def test_log_likelihood_matches_scipy(a, b):
    g, p = compute_log_likelihood(np.array([a]), 100, np.array([b]), 300)
    expected = chi2_contingency([[a, 100 - a], [b, 300 - b]], False, "log-likelihood")
    assert (abs(g[0]), p[0]) == pytest.approx((expected.statistic, expected.pvalue), abs=1e-6)
    assert g[0] * (3 * a - b) >= 0


def test_keyness_finds_no_markers_between_halves_of_one_author():
    texts = [create_text(str(n), generate_text("Ash", n, 500), "AB"[n % 2]) for n in range(20)]
    assert get_scores(run_zeta(texts, measure="mann_whitney")) == {}


def test_frequency_table_supports_only_mann_whitney():
    names = [f"{author}_{n}" for author in "AB" for n in range(6)]
    texts = create_table_texts(names, ["upon", "the"], [[9 - n / 2, 5 + n % 2] for n in range(12)])
    assert get_scores(run_zeta(texts, primary="author=A", measure="mann_whitney")) == {"upon": 1}
    for measure in ("craig", "log_likelihood"):
        with raises_code("no_running_text", "mann_whitney"):
            run_zeta(texts, measure=measure)


def test_excluded_short_texts_are_named_in_warning():
    short = replace(create_text("Note.txt", "the end"), authors=("Ash",), status="known")
    assert "Note.txt" in run_zeta([*build_small_corpus()[:12], short]).warnings[0]


def test_overlapping_groups_are_rejected():
    with raises_code("overlapping_groups", "Ash_0.txt"):
        run_zeta(build_small_corpus(), primary="author=Ash", secondary="genre=tale")


@pytest.mark.parametrize("primary", ["", "author=A", "author=B"])
def test_unquestioned_disputed_text_does_not_affect_markers(primary):
    case = build_case(
        "explore", [*TEXTS, create_text("x", build_slices("upon"))], questioned=["file=x"]
    )
    result = find_method("explore", "zeta").run(case, primary=primary, slice_words=10)
    sign = -1 if primary == "author=B" else 1
    assert get_scores(result) == {"upon": 0.5 * sign, "while": 0.25 * sign, "whilst": -0.5 * sign}


@given(*[st.lists(st.integers(0, 4), min_size=2, max_size=5)] * 2)
def test_mann_whitney_equals_full_permutation_test_with_ties(a, b):
    expected = mannwhitneyu(a, b, method=PermutationMethod(n_resamples=np.inf)).pvalue
    _, p_values = compute_mann_whitney(np.array(a)[:, None], np.array(b)[:, None])
    assert p_values[0] == pytest.approx(expected)


def test_mann_whitney_p_value_does_not_depend_on_ties_in_other_features():
    rates = np.column_stack([np.arange(12), np.zeros(12)])
    expected = [2 / 924, 1]  # C(12, 6) = 924
    assert compute_mann_whitney(rates[:6], rates[6:])[1] == pytest.approx(expected)


@pytest.mark.parametrize("ranks", [(0, 4, 20), (5, 60, 90), (100, 200, 390)])
def test_mann_whitney_approximates_exact_test_for_few_texts_against_many(ranks):
    a, b = np.array(ranks)[:, None] - 0.5, np.arange(400)[:, None]
    expected = mannwhitneyu(a, b, method="exact").pvalue
    assert compute_mann_whitney(a, b)[1] == pytest.approx(expected, rel=0.2)


def test_works_from_a_frequency_table_do_not_shorten_the_slice():
    texts = list(build_small_corpus()[:12])
    tables = create_table_texts(["Yew_1", "Yew_2", "Yew_3"], ["the"], [[5], [6], [7]])
    assert get_scores(run_zeta(texts + tables)) == get_scores(run_zeta(texts)) != {}
