from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from analysis.core.case import build_case
from analysis.core.features.markers.surprisal import compute_markers, load_general_frequencies
from analysis.core.method import find_method
from corpus.text.document import create_text
from tests.support.errors import raises_code
from tests.support.stylo import create_table_texts
from tests.support.synthetic import build_small_corpus, generate_text

REFERENCE = list(build_small_corpus()[12:30])


def create_works(author, count, word_count=1500):
    return [
        create_text(f"{author}{n}", generate_text(author, n, word_count), author)
        for n in range(count)
    ]


def run_outliers(texts, reference=REFERENCE, **settings):
    case = replace(build_case("explore", texts), reference=reference)
    return find_method("explore", "outliers").run(case, **settings)


def list_outlier_names(result):
    return [finding.text.name for finding in result.findings if finding.verdict == "outlier"]


@pytest.mark.parametrize("measure", ["divergence", "likelihood_ratio"])
def test_outliers_flags_only_text_by_other_author(measure):
    assert list_outlier_names(run_outliers(create_works("Ash", 20), measure=measure)) == []
    assert list_outlier_names(
        run_outliers(create_works("Ash", 20) + create_works("Birch", 1, 4000), measure=measure)
    ) == ["Birch0"]


def test_percentile_alone_determines_flagged_fraction():
    assert (
        len(
            list_outlier_names(run_outliers(create_works("Ash", 20), significance=1, percentile=80))
        )
        == 4
    )


def test_score_is_uncorrelated_with_length():
    rng = np.random.default_rng(0)
    words = rng.permutation(generate_text("Ash", "long", 70_000).split())
    ends = np.cumsum(np.geomspace(100, 3000, 60).astype(int))
    blocks = [create_text(str(n), " ".join(b)) for n, b in enumerate(np.split(words, ends)[:-1])]
    findings = run_outliers(blocks).findings
    assert abs(spearmanr([(f.text.words, f.values["score"]) for f in findings]).statistic) < 0.3


def test_finding_lists_and_highlights_top_words():
    outlier = create_text("odd", generate_text("Ash", "odd", 1000) + " garden" * 150 + " zyzzyva")
    first = run_outliers([*create_works("Ash", 10), outlier]).findings[0]
    assert (first.text, first.verdict, first.values["words"][0]) == (outlier, "outlier", "garden")
    assert first.highlights["zyzzyva"] < 0 and "the" not in first.highlights


def test_baseline_excludes_questioned_texts_and_same_group():
    other_texts = create_works("Birch", 2)
    expected_score = (
        run_outliers(create_works("Ash", 8) + other_texts[:1]).findings[0].values["score"]
    )
    for change in ({"status": "disputed"}, {"group": "one book"}):
        findings = run_outliers(
            create_works("Ash", 8) + [replace(text, **change) for text in other_texts]
        ).findings
        assert {f.text.name: f.values["score"] for f in findings}["Birch0"] == expected_score


def test_unsuitable_reference_gives_warnings():
    result = run_outliers(create_works("Ash", 6), [create_text("de", "der die und das " * 50)])
    assert result.tables["references"].data[0][:2] == ("the reference corpus", 0)
    assert "cover only 0%" in result.warnings[0] and "general word list" in result.warnings[1]
    assert run_outliers(create_works("Ash", 6)).warnings == []


def test_unsupported_language_uses_corpus_as_reference():
    texts = [replace(text, language="la") for text in create_works("Ash", 6)]
    assert "own reference" in run_outliers(texts, []).warnings[0]
    with raises_code("unsupported_language", "measure=reference"):
        run_outliers(texts, [], measure="reference")


def test_outliers_skips_short_texts_and_rejects_unusable_corpora():
    assert (
        run_outliers([*create_works("Ash", 6), create_text("note", "the end")]).findings[-1].verdict
        == "too short"
    )
    with raises_code("too_few_texts", "5"):
        run_outliers(create_works("Ash", 4))
    with raises_code("no_running_text", "A_1"):
        run_outliers(create_table_texts(["A_1"], ["the"], [[5]]))


def test_surprisal_markers_match_hand_calculation():
    the, unlisted = -np.log2([load_general_frequencies("en")["the"], 1e-7])
    markers = compute_markers(create_text("a", "The qqqzzz, the the.", language="en"))
    assert markers["mean surprisal"] == pytest.approx((3 * the + unlisted) / 4)
    assert markers["surprisal step"] == pytest.approx(2 * (unlisted - the) / 3)
    assert (markers["unlisted words"], markers["words under 7 bits"]) == (25, 75)


def test_baseline_excludes_disputed_works_that_are_not_questioned():
    texts = create_works("Ash", 8) + [
        replace(text, status="disputed") for text in create_works("Birch", 8)
    ]
    case = replace(build_case("explore", texts, questioned=["file=Birch0"]), reference=REFERENCE)
    assert (
        list_outlier_names(find_method("explore", "outliers").run(case))
        == list_outlier_names(run_outliers(texts))
        != []
    )


@pytest.mark.parametrize(
    ("author", "expected"),
    [(None, ["outlier"] * 4), ("Ash", ["inconclusive"] + ["outlier"] * 3)],
    ids=["questioned", "known"],
)
def test_more_outliers_than_the_percentile_allows_are_not_ordinary(author, expected):
    # The 90th percentile of 24 known works lies between the third and the fourth highest.
    lists = [create_text(f"list{n}", "bright road " * (300 + n), author) for n in range(4)]
    findings = run_outliers(create_works("Ash", 20) + lists).findings
    assert sorted(finding.verdict for finding in findings if finding.text in lists) == expected
