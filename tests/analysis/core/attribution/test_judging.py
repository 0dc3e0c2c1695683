import json
from dataclasses import replace

import numpy as np
import pytest

from analysis.core.attribution import METHODS
from analysis.core.attribution.batch import compute_q_values
from corpus.text.document import create_text
from tests.analysis.core.attribution.cases import (
    BY_ASH,
    BY_OUTSIDER,
    KNOWN,
    QUESTIONED,
    run_attribution,
)
from tests.support.errors import raises_code
from tests.support.examples.attribute import get_example
from tests.support.synthetic import generate_text
from tests.support.texts import get_table_rows


def get_verdicts(result):
    return [finding.author or finding.verdict for finding in result.findings]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_names_insiders_and_rejects_outsider(method):
    result = run_attribution(method, **get_example(method)[1])
    assert get_verdicts(result) == ["Ash", "Birch", "none"]
    assert all(len(finding.scores) == 4 for finding in result.findings)
    json.dumps([(f.values, f.highlights, f.scores) for f in result.findings], allow_nan=False)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "case_report"])
def test_run_without_questioned_texts_reports_cross_validation(method):
    result = run_attribution(method, KNOWN[:12], [], **get_example(method)[1])
    assert not result.findings
    assert result.metrics.get("accuracy", result.metrics.get("nested_accuracy")) > 0.9


def test_open_set_false_gives_nearest_verdict():
    (finding,) = run_attribution("delta", questioned=[BY_OUTSIDER], open_set=False).findings
    assert (finding.verdict, finding.author) == ("nearest", finding.scores[0][0])
    assert "Nearest does not mean written by" in finding.sentence
    assert [score for _, score in finding.scores] == sorted(score for _, score in finding.scores)


def test_method_disagreeing_with_default_model_is_inconclusive():
    result = run_attribution("delta", questioned=QUESTIONED[:2], features=1, start_rank=300)
    wrong_findings = [
        f for f, a in zip(result.findings, ("Ash", "Birch"), strict=True) if f.scores[0][0] != a
    ]
    assert wrong_findings and all(
        "disagree" in f.values["reason"] and not f.author for f in wrong_findings
    )


@pytest.mark.parametrize(
    "text", ["", "...", "The house by the river.", "the " * 3000, "цвет луны " * 900]
)
@pytest.mark.parametrize("method", ["ridge", "delta", "nsc_open"])
def test_degenerate_texts_are_never_named(method, text):
    (finding,) = run_attribution(method, questioned=[create_text("odd", text)]).findings
    assert finding.author is None
    assert np.isfinite([score for _, score in finding.scores]).all()


def test_a_winner_with_no_comparable_rival_is_not_named():
    (finding,) = run_attribution(
        known=[replace(t, genre=t.author) for t in KNOWN[:12]], questioned=[BY_ASH]
    ).findings
    assert (finding.verdict, finding.scores[0][0]) == ("inconclusive", "Ash")
    assert "Add comparable authors" in finding.values["reason"]


def test_candidate_with_one_work_prevents_none_verdict():
    result = run_attribution(known=KNOWN[:19], questioned=[BY_OUTSIDER])
    assert get_verdicts(result) == ["inconclusive"]
    assert "only one known work by Elm" in result.warnings[0]


def test_background_authors_compete_but_are_never_named():
    result = run_attribution(known=KNOWN[:6], background=KNOWN)
    assert get_verdicts(result) == ["Ash", "none", "none"]
    assert [name for name, _ in result.findings[1].scores] == ["Ash"]


def test_single_candidate_is_rejected():
    with raises_code("too_few_authors", "Ash"):
        run_attribution(known=KNOWN[:6])


def test_shuffled_authors_give_chance_and_no_name():
    authors = ["Ash", "Birch", "Cedar"] * 8
    result = run_attribution(
        known=[replace(t, authors=(a,)) for t, a in zip(KNOWN, authors, strict=True)]
    )
    assert result.metrics["accuracy"] < 0.5
    assert get_verdicts(result) == ["inconclusive"] * 3


@pytest.mark.parametrize("method", ["ridge", "delta", "nsc"])
def test_contributions_give_true_rates_and_highlight_words_of_the_text(method):
    result = run_attribution(method, questioned=[BY_ASH])
    counts = BY_ASH.content.get_counts().merge_case()
    word_rows = [r for r in get_table_rows(result.tables["features"]) if r["feature"] in counts]
    assert word_rows and word_rows[0]["speaks for"] == "Ash"
    assert word_rows[0]["in the text"] == pytest.approx(
        counts[word_rows[0]["feature"]] / 2, rel=0.3
    )
    highlights = result.findings[0].highlights
    assert sum(highlights.values()) > 0
    assert all(phrase in BY_ASH.content.get_text().lower() for phrase in highlights)


def test_the_run_reports_its_own_reliability_at_the_questioned_length():
    (finding,) = run_attribution(questioned=BY_ASH.copy_excerpts([(0, 240)])).findings
    reliability = finding.values["reliability"]
    assert reliability["words"] == 250 and reliability["outsiders_named"] <= 0.1
    assert reliability["outsider_authors"] == 4 and reliability["outsiders_named_high"] > 0.4
    percentages = [
        r["percent"] for r in get_table_rows(run_attribution("length_study").tables["length_study"])
    ]
    assert percentages[0] < percentages[5] == 100


def test_q_value_is_mean_error_probability_of_verdicts_as_sure():
    q_values = compute_q_values(np.array([0.2, 0.02, 0.04, 0.04]))
    assert q_values == pytest.approx([0.3 / 4, 0.02, 0.1 / 3, 0.1 / 3])


def test_outsider_texts_are_clustered_by_author():
    outsider_texts = [
        create_text(f"{a} {n}", generate_text(a, n)) for a in ("Pine", "Yew") for n in range(3)
    ]
    result = run_attribution(questioned=[BY_ASH, *outsider_texts])
    clusters = {
        (r["hand"], r["text"].split()[0]) for r in get_table_rows(result.tables["unknown_hands"])
    }
    assert result.metrics["unknown_hands"] == len(clusters) == 2
    assert result.tables["false_discoveries"].note.startswith(
        result.summary[result.summary.index("Of the") :].partition(" With")[0]
    )
