"""The verse family, and its part in the default methods."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import build_feature_table
from analysis.core.features.verse_vectors import VerseVectorizer
from analysis.core.method import find_method
from analysis.core.verification.scorer import Pair
from analysis.core.verification.whitened import Settings, Whitened
from corpus.text.document import create_text
from tests.support.errors import raises_code
from tests.support.poems import GRAY, generate_verse
from tests.support.synthetic import generate_text

RATES = {"Ash": 0.05, "Birch": 0.5, "Cedar": 0.95}
KNOWN = [generate_verse(f"{a} {i}", a, rate) for a, rate in RATES.items() for i in range(3)]
PROSE = create_text("prose", generate_text("Ash", 0, 300), language="en")
HAMLET = """To be, or not to be, that is the question:
Whether 'tis nobler in the mind to suffer
The slings and arrows of outrageous fortune,
And by opposing end them. So to sleep."""


def compute_rates(text):
    settings = FeatureSettings(family="verse")
    table = build_feature_table([text], settings, Context())
    columns = table.select_columns(None, settings)
    return dict(zip(table.get_labels(columns), table.get_values(columns)[0], strict=True))


def test_rates_are_per_hundred_lines():
    rates = compute_rates(create_text("Hamlet", HAMLET, language="en"))
    assert (rates["feminine ending"], rates["run-on line"]) == (75, 25)
    assert (rates["pause within the line"], rates["strong pause after 7"]) == (75, 25)
    rates = compute_rates(create_text("Gray", GRAY, language="en"))
    assert (rates["rhyme at distance 2"], rates["end word day"]) == (50, 25)
    assert rates["stress on syllable 2"] == 100 and "feminine ending" not in rates


def test_family_refuses_prose():
    with raises_code("no_verse"):
        compute_rates(PROSE)


def test_vectors_omit_punctuation_on_request_and_are_zero_for_prose():
    texts = [create_text("Hamlet", "\n".join([HAMLET] * 9), language="en")]
    assert "run-on line" in VerseVectorizer.fit(texts).labels
    vectorizer = VerseVectorizer.fit(texts, words_only=True)
    assert not [label for label in vectorizer.labels if "pause" in label or "run-on" in label]
    vectors, fractions = vectorizer.transform([PROSE])
    assert not vectors.any() and fractions == [0]


def test_attribution_shows_both_kinds_of_evidence_for_verse_only():
    case, method = (
        Case(KNOWN, [generate_verse("poem", None, 0.95), PROSE]),
        find_method("attribute"),
    )
    poem, prose = method.run(case).findings
    lexical_poem, lexical_prose = method.run(case, verse=False).findings
    assert poem.values["evidence"]["metrical"]["first"] == "Cedar"
    assert poem.values["evidence"]["lexical"]["first"] == lexical_poem.values["first"]
    assert dict(poem.scores)["Cedar"] > dict(lexical_poem.scores)["Cedar"]
    assert (prose.scores, prose.values) == (lexical_prose.scores, lexical_prose.values)
    (single,) = method.run(replace(case, questioned=case.questioned[:1])).findings
    assert single.values == poem.values


def test_verification_changes_scores_of_verse_only():
    known = (generate_verse("known", "Elm", 0.95),)
    pairs = [Pair(known, generate_verse("poem", None, 0.95)), Pair(known, PROSE)]
    with_verse, without = (
        Whitened(Case(), KNOWN, Settings(verse=verse), Context()).fit(KNOWN)(pairs)
        for verse in (True, False)
    )
    assert with_verse[0] != pytest.approx(without[0])
    assert with_verse[1] == pytest.approx(without[1])


def test_guide_dates_by_rising_feminine_endings():
    years = np.arange(1590, 1614).tolist()
    known = [generate_verse(str(y), "Ash", (y - 1590) / 24, 60, date=(y, y)) for y in years]
    settings = {"family": "verse", "word_list": ["feminine ending"], "folds": 4, "pruning_folds": 3}
    metrics = find_method("date", "guide").run(Case(known), **settings).metrics
    assert metrics["mean_absolute_error"] < 0.7 * metrics["guessing_error"]


def test_default_dating_follows_metre_that_words_hide():
    def create_poem(year):
        """The words are the same in every year. Only the line breaks move."""
        words = generate_verse("poem", "Ash", 1, 40).content.get_text().replace(",", "").split()
        size = 4 + (year - 1590) // 3
        lines = (" ".join(words[i : i + size]).upper() for i in range(0, len(words), size))
        return create_text(str(year), "\n".join(lines), "Ash", date=(year, year), language="en")

    case = Case([create_poem(year) for year in range(1590, 1608)])
    with_verse, without = (
        find_method("date").run(case, verse=verse, folds=3, tokens=10, bigrams=0).metrics
        for verse in (True, False)
    )
    assert with_verse["mean_absolute_error"] < without["mean_absolute_error"]


def test_rolling_lists_metrical_evidence():
    case = Case(KNOWN, [generate_verse("poem", None, 0.95)])
    table = find_method("explore", "rolling").run(case, window=500, step=250).tables["stretches"]
    assert {row[table.columns.index("metrical")] for row in table.data} == {"Cedar"}
