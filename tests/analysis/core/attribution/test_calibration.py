import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from analysis.core.attribution.calibration import bound_log_odds
from analysis.core.attribution.judging import compute_wilson_interval
from corpus.text.document import create_text
from tests.analysis.core.attribution.cases import (
    BY_ASH,
    BY_OUTSIDER,
    KNOWN,
    QUESTIONED,
    run_attribution,
)
from tests.support.stylo import CountsOnly, create_table_texts
from tests.support.synthetic import build_small_corpus


def get_values(text, **settings):
    (finding,) = run_attribution(questioned=[text], **settings).findings
    return finding.values


def convert_to_table(text):
    content = CountsOnly(text.content.get_counts())
    return replace(text, content=content, counts_only=True, words=0, digest=f"{text.digest} table")


@pytest.mark.parametrize("method", ["ridge", "delta", "nsc_open"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"open_set": False}, {"priors": "Ash: 3; Elm: 0"}, {"split": "Ash: genre"}],
    ids=str,
)
def test_probabilities_sum_to_one(method, settings):
    for finding in run_attribution(method, **settings).findings:
        values = finding.values
        assert sum(values["probabilities"]) + values["unlisted_probability"] == pytest.approx(1)
        assert values["probability"] == values["probabilities"][0]


def test_unlisted_prior_multiplies_the_odds():
    even, high = (get_values(BY_ASH, unlisted_prior=p)["unlisted_probability"] for p in (0.5, 0.9))
    assert high / (1 - high) == pytest.approx(9 * even / (1 - even))


def test_zero_unlisted_prior_gives_the_closed_set_probability():
    closed = get_values(BY_OUTSIDER, unlisted_prior=0)
    assert closed["unlisted_probability"] == 0
    assert closed["probability"] == pytest.approx(get_values(BY_OUTSIDER)["closed_set_probability"])


def test_very_short_text_is_not_named_in_a_closed_set():
    values = get_values(create_text("scrap", "The house."), unlisted_prior=0)
    assert values["probability"] < 0.5


@pytest.mark.parametrize("author_count", [2, 4, 8])
def test_odds_are_bounded_by_the_number_of_comparable_authors(author_count):
    values = get_values(BY_ASH, known=build_small_corpus()[: 6 * author_count])
    assert values["rival_count"] == author_count - 1
    assert 3 < values["probability"] / values["unlisted_probability"] <= 10 * author_count


def test_rivals_of_another_genre_do_not_count():
    known = [replace(text, genre="ode") if text.author == "Elm" else text for text in KNOWN]
    assert get_values(BY_ASH, known=known)["rivals"] == ["Birch", "Cedar"]


@pytest.mark.parametrize("genre", ["Tales", "fiction"])
def test_plural_and_general_genre_labels_match(genre):
    known = [replace(text, genre=genre) if text.author == "Elm" else text for text in KNOWN]
    assert get_values(BY_ASH, known=known)["rivals"] == ["Birch", "Cedar", "Elm"]


def test_text_of_another_genre_is_not_rejected():
    (finding,) = run_attribution(questioned=[replace(BY_OUTSIDER, genre="sermon")]).findings
    assert finding.verdict == "inconclusive" and "sermon" in finding.values["reason"]


@pytest.mark.parametrize(
    "change", [str.upper, str.lower, lambda text: re.sub(r"[^\w\s]", "", text)]
)
def test_typography_keeps_the_name_and_gives_no_rejection(change):
    texts = [create_text(text.name, change(text.content.get_text())) for text in QUESTIONED]
    findings = run_attribution(questioned=texts).findings
    assert [f.author or f.verdict for f in findings] == ["Ash", "Birch", "inconclusive"]


@pytest.mark.parametrize("method", ["ridge", "delta"])
@pytest.mark.parametrize(
    "known", [KNOWN, list(map(convert_to_table, KNOWN))], ids=["text", "table"]
)
def test_frequency_table_gets_probabilities_and_verdicts(method, known):
    findings = run_attribution(method, known, map(convert_to_table, QUESTIONED)).findings
    assert [finding.author for finding in findings] == ["Ash", "Birch", None]
    assert findings[2].values["unlisted_probability"] > 0.5


@pytest.mark.reference
@pytest.mark.parametrize(
    ("name", "pattern", "author"),
    [("galbraith", "galbraith", "rowling"), ("lee", "Watchman", "HarperLee")],
)
def test_stylo_tables_put_the_accepted_author_first(reference, name, pattern, author):
    table = pd.read_csv(reference / "stylo" / f"{name}_input.csv", index_col=0)
    texts = create_table_texts(list(table.index), list(table.columns), table.to_numpy())
    questioned = [text for text in texts if pattern in text.name]
    result = run_attribution(known=set(texts) - set(questioned), questioned=questioned)
    assert {finding.values["first"] for finding in result.findings} == {author}
    assert {finding.verdict for finding in result.findings} <= {"named", "inconclusive"}


@given(st.floats(-50, 50), st.floats(0, 10))
def test_bounded_odds_are_monotonic_and_within_bounds(log_odds, step):
    low, high = np.exp(bound_log_odds(np.array([log_odds, log_odds + step]), 0.04, 30))
    assert 0.04 - 1e-9 <= low <= high + 1e-9 <= 30 + 1e-6


@pytest.mark.parametrize(("count", "total"), [(0, 4), (3, 22)])
def test_wilson_interval_equals_scipy(count, total):
    expected = binomtest(count, total).proportion_ci(0.9, "wilson")
    assert compute_wilson_interval(count / total, total) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("word_count", [20, 100])
def test_frequency_table_names_no_short_or_foreign_text(word_count):
    counts = [Counter(text.content.get_counts().merge_case()) for text in KNOWN]
    words = [word for word, _ in sum(counts, Counter()).most_common(word_count)]
    rates = [[100 * count[word] / count.total() for word in words] for count in counts]
    known = create_table_texts([text.name for text in KNOWN], words, rates)
    questioned = [
        BY_ASH,
        replace(BY_ASH.get_passage(0, 30), name="short"),
        create_text("foreign", "le chat dort sur la table " * 300),
    ]
    findings = run_attribution(known=known, questioned=questioned).findings
    reasons = {finding.text.name: finding.values.get("reason", "") for finding in findings}
    assert "takes 1,000" in reasons["short"] and "far from every" in reasons["foreign"]
    assert "far from every" not in reasons[BY_ASH.name]
    assert {f.verdict for f in findings if f.text is not BY_ASH} == {"inconclusive"}
