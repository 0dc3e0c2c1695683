from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.attribution.dataset import build_composites
from corpus.text.document import create_text
from tests.analysis.core.attribution.cases import (
    BY_ASH,
    BY_BIRCH,
    BY_OUTSIDER,
    KNOWN,
    run_attribution,
)
from tests.support.errors import raises_code


def test_priors_multiply_odds_and_equal_priors_are_reported():
    settings = {"questioned": [BY_OUTSIDER], "threshold": 4, "open_set": False}
    equal_scores = dict(run_attribution("nsc", **settings).findings[0].scores)
    (finding,) = run_attribution("nsc", priors="ash: 3; Elm: 0", **settings).findings
    weighted_scores = dict(finding.scores)
    assert weighted_scores["Ash"] / weighted_scores["Birch"] == pytest.approx(
        3 * equal_scores["Ash"] / equal_scores["Birch"]
    )
    assert finding.scores[-1] == ("Elm", 0)
    assert {s["candidate"]: s["score"] for s in finding.values["equal_priors"]} == equal_scores


def test_zero_prior_withholds_name_without_naming_another():
    (finding,) = run_attribution(questioned=[BY_ASH], priors={"Ash": 0}).findings
    assert finding.verdict == "inconclusive" and "Ash, whom the priors rule out" in finding.sentence


def test_life_dates_rule_a_candidate_out_text_by_text():
    known = [replace(text, life=(1800, 1871)) for text in KNOWN]
    dated = [replace(BY_ASH, date=(1880, 1885)), replace(BY_BIRCH, date=(1870, 1885))]
    late, possible = run_attribution(known=known, questioned=dated, priors_from_dates=True).findings
    assert (late.verdict, possible.author) == ("inconclusive", "Birch")


@pytest.mark.parametrize(
    ("settings", "code", "value"),
    [
        ({"priors": "Ahs: 1"}, "unknown_author", "Ahs"),
        ({"priors": "Ash: 0; Birch: 0; Cedar: 0; Elm: 0"}, "invalid_setting", "priors"),
        ({"priors": "Ash: -1"}, "invalid_setting", "priors"),
        ({"unlisted_prior": 1}, "invalid_setting", "unlisted_prior"),
        ({"split": "Ash: colour"}, "invalid_filter", "colour"),
        ({"join": "colour"}, "invalid_filter", "colour"),
    ],
)
def test_invalid_settings_are_rejected(settings, code, value):
    with raises_code(code, value):
        run_attribution(**settings)


@pytest.mark.parametrize("method", ["ridge", "delta"])
def test_an_author_split_in_two_is_still_named(method):
    (finding,) = run_attribution(
        method, questioned=[BY_ASH], split="Ash: 1850; Elm: genre"
    ).findings
    assert finding.author == "Ash"
    parts = {"Ash (before 1850)", "Ash (from 1850)", "Elm (letter)", "Elm (tale)"}
    assert set(dict(finding.scores)) == parts | {"Birch", "Cedar"}


def test_joined_fragments_share_one_answer():
    fragments = BY_ASH.copy_excerpts([(start, start + 40) for start in range(0, 2000, 40)])
    assert {finding.verdict for finding in run_attribution(questioned=fragments[:3]).findings} == {
        "inconclusive"
    }
    joined = run_attribution(questioned=fragments, join="group").findings
    assert [finding.author for finding in joined] == ["Ash"] * 50
    assert {finding.text for finding in joined} == set(fragments)


def test_cross_validation_uses_composites():
    result = run_attribution("delta", questioned=[], composite=True, composite_words=4000)
    assert sum(map(sum, result.tables["confusion"].data)) == 12


@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.sampled_from("  xy"), st.integers(1, 12)), max_size=12
    )
)
def test_composites_keep_every_word_and_no_work_is_in_two_folds(works):
    # Each text is its own unit's name over and over, so a composite shows what it is made of.
    texts = [
        create_text(
            str(n), f"{a}{g.strip() or 'z' * (n + 1)} " * word_count, a, group=g.strip() and a + g
        )
        for n, (a, g, word_count) in enumerate(works)
    ]
    composites = build_composites(texts, 10)
    assert sum(t.words for t in composites) == sum(len(t.content.get_text().split()) for t in texts)
    word_units = {
        (word, t.author, t.unit) for t in composites for word in t.content.get_text().split()
    }
    assert all(word[0] == author for word, author, _ in word_units)
    assert set(Counter(word for word, _, _ in word_units).values()) <= {1}
    assert max(Counter(t.author for t in composites if t.words < 10).values(), default=0) <= 1
