from dataclasses import replace

import numpy as np
import pytest

from analysis.core.attribution.contributions import add_contributions
from analysis.core.attribution.findings import Answer
from analysis.core.attribution.ranking import Contributions, Ranking
from analysis.core.attribution.word_kinds import classify_words
from analysis.core.result import Result
from corpus.text.document import create_text
from corpus.text.languages import get_function_words
from tests.analysis.core.attribution.cases import BY_ASH, KNOWN, run_attribution
from tests.support.texts import get_table_rows

FORM_COUNTS = {"the": 90, "The": 9, "I": 20, "Sir": 6, "sir": 4, "Rose": 1, "rose": 5, "Hokus": 7}


def insert_name(text):
    words = text.content.get_text().split()
    words[::25] = ["Hokus"] * len(words[::25])
    return create_text(text.name, " ".join(words), text.author, work=text.work, language="en")


def test_word_kinds_follow_the_function_word_list_and_the_majority_case():
    expected = {
        **dict.fromkeys(["The", "I", "of the"], "function word"),
        **dict.fromkeys(["Sir", "hokus", "the hokus"], "capitalised word"),
        **dict.fromkeys(["Rose", "the rose"], "other word"),
    }
    assert classify_words([*expected], FORM_COUNTS.items(), KNOWN).tolist() == [*expected.values()]


def test_language_without_a_list_uses_common_words_that_are_not_capitalised():
    texts, form_counts = [replace(BY_ASH, language="hu")], [("az", 9), ("Pál", 5)]
    kinds = classify_words(["az", "pál", "ló"], form_counts, texts)
    assert kinds.tolist() == ["common word", "capitalised word", "other word"]


def test_texts_in_capitals_have_no_capitalised_words():
    assert classify_words(["ROSE"], [("THE", 9), ("ROSE", 5)], KNOWN).tolist() == ["other word"]


@pytest.mark.parametrize(("lead", "expected_share"), [(20, 0.2), (10, 0.4), (2, 1), (-1, None)])
def test_capitalised_share_matches_hand_calculation(lead, expected_share):
    labels, weights = ["Hokus", "Sir", "the", "rose", "The"], np.array([5, -1, 0.5, 2, 0.7])
    kinds, rates = classify_words(labels, FORM_COUNTS.items(), KNOWN), np.tile([[3], [2], [1]], 5)
    contributions = Contributions(labels, kinds, weights, rates, lead)
    ranking = Ranking("", np.zeros((1, 2)), compute_contributions=lambda *indices: contributions)
    scores, result = [("Ash", 1), ("Elm", 0)], Result("")
    answer = Answer(BY_ASH, [BY_ASH], np.arange(2), scores, "named", "Ash", "", {}, None, 0.9)
    assert add_contributions(result, [answer], ranking) == [{"the": 0.5}]
    features = [row["feature"] for row in get_table_rows(result.tables["features"])]
    assert features == ["The", "the", "Hokus", "rose", "Sir"]
    assert answer.values.get("capitalised_share") == expected_share
    assert bool(result.warnings) == (lead in (10, 2))


@pytest.mark.parametrize(("method", "settings"), [("ridge", {}), ("delta", {"features": 8})])
def test_frequent_name_is_listed_after_function_words_and_not_highlighted(method, settings):
    known = [*map(insert_name, KNOWN[:3]), *KNOWN[6:9]]
    result = run_attribution(method, known, [insert_name(BY_ASH)], **settings)
    rows, (finding,) = get_table_rows(result.tables["features"]), result.findings
    assert rows[0]["kind"] == "function word"
    assert {r["kind"] for r in rows if r["feature"].lower() == "hokus"} == {"capitalised word"}
    highlighted_words = set(" ".join(finding.highlights).split())
    assert highlighted_words and highlighted_words <= get_function_words("en")
    assert finding.values["capitalised_share"] > 0
