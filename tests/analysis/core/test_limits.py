"""Jobs that exceed the memory limit are rejected with an effective remedy."""

from dataclasses import replace

from analysis.core.case import Case
from analysis.core.method import find_method
from tests.analysis.core.dating.cases import create_dated_works
from tests.support.errors import raises_code
from tests.support.synthetic import build_small_corpus

KNOWN = list(build_small_corpus()[:24])  # of 2,000 words each


def test_zeta_rejects_trigrams_but_accepts_unigrams_under_memory_limit(monkeypatch):
    monkeypatch.setenv("WORDPRINT_MEMORY_GB", "0.002")
    run = find_method("explore", "zeta").run
    with raises_code("limit_exceeded", "ngram"):
        run(Case(KNOWN), ngram=3)
    assert run(Case(KNOWN)).metrics["preferred"]


def test_outliers_error_names_oversized_group(monkeypatch):
    monkeypatch.setenv("WORDPRINT_MEMORY_GB", "0.0005")
    run = find_method("explore", "outliers").run
    with raises_code("limit_exceeded", "20 texts", "group all"):
        run(Case([replace(text, group="all") for text in KNOWN[:20]] + KNOWN[20:]))
    assert len(run(Case(KNOWN)).findings) == 24


def test_study_rejects_samples_over_memory_limit(monkeypatch):
    monkeypatch.setenv("WORDPRINT_MEMORY_GB", "0.001")
    works = [
        replace(text, genre="ab"[index % 2]) for index, text in enumerate(create_dated_works())
    ]
    with raises_code("limit_exceeded", "samples"):
        find_method("date", "study").run(Case(works), families=["lexical", "entropic"])
