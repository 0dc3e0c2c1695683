from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from analysis.core.attribution.case_report.agreement import apply_prior
from analysis.core.attribution.case_report.omission import iter_block_deletions
from analysis.core.attribution.case_report.rankers import ImpostersClassifier, find_winners
from analysis.core.case import Case, build_case
from analysis.core.method import find_method
from corpus.text.document import create_text
from tests.support.errors import raises_code
from tests.support.poems import generate_verse
from tests.support.synthetic import build_small_corpus, generate_text


def run_method(name, case, **settings):
    return find_method("attribute", name).run(case, **settings)


def build_small_case():
    texts = [text for text in build_small_corpus() if text.name[-5] in "012"]
    return build_case("attribute", texts, candidates=["Ash", "Birch", "Cedar"])


@cache
def get_report():
    return run_method("case_report", build_small_case())


def get_records(table):
    return [dict(zip(table.columns, row, strict=True)) for row in table.data]


def test_block_deletions_equal_refitted_ridge_regressions():
    rng = np.random.default_rng(0)
    x, targets, new = rng.normal(size=(12, 20)), rng.normal(size=(12, 3)), rng.normal(size=(2, 20))
    weights, blocks = rng.uniform(0.5, 2, 12), [np.array([0]), np.array([3, 4, 9])]
    full = Ridge(2).fit(x, targets, weights).predict(new)
    deletions = iter_block_deletions(x @ x.T, 2 / weights, targets, new @ x.T, blocks)
    for rows, (changes, norms) in zip(blocks, deletions, strict=True):
        expected = Ridge(2).fit(*(np.delete(a, rows, axis=0) for a in (x, targets, weights)))
        assert full + changes == pytest.approx(expected.predict(new))
        assert norms == pytest.approx(np.linalg.norm(expected.coef_, axis=1))


def test_imposters_win_rate_is_one_for_the_author_of_a_copy():
    x = np.random.default_rng(0).random((30, 40))
    rates = ImpostersClassifier().fit(x, np.arange(30) % 3).compute_win_rates(x[[4]])
    assert rates[0, 1] == 1 and rates[0, [0, 2]].max() < 0.5


def test_prior_of_three_to_one_triples_the_odds_of_an_unlisted_author():
    assert apply_prior(np.array([0.6, 0.15]), 0.75) == pytest.approx([0.6 / 1.5, 0.15 / 1.5])


def test_tied_scores_have_no_winner():
    assert find_winners(np.array([[1, 1, 0], [0, 2, 1]])).tolist() == [-1, 1]


def test_verdicts_and_probabilities_are_those_of_the_default_method():
    expected = run_method("ridge", build_small_case()).findings
    assert [(f.verdict, f.author, f.values["probability"]) for f in get_report().findings] == [
        (f.verdict, f.author, f.values["probability"]) for f in expected
    ]


@pytest.mark.parametrize(("title", "name"), [("Delta", "delta"), ("Shrunken centroids", "nsc")])
def test_opinion_is_the_ranking_of_its_own_method(title, name):
    expected = run_method(name, build_small_case(), open_set=False).findings
    assert [f.values["opinions"][title] for f in get_report().findings] == [
        finding.author for finding in expected
    ]


def test_outsider_gets_no_name_although_every_opinion_ranks_someone_first():
    outsider = get_report().findings[2]
    assert outsider.author is None and all(outsider.values["opinions"].values())
    assert "only rank the listed authors" in outsider.sentence
    assert "Agreement is not proof" in get_report().summary


def test_disagreement_is_counted_and_stated():
    findings = get_report().findings
    for finding in findings:
        opinions, first = finding.values["opinions"], finding.values["first"]
        assert finding.values["dissenting"] == [t for t in opinions if opinions[t] != first]
        assert ("The methods disagree" in finding.sentence) == bool(finding.values["dissenting"])
    assert [bool(finding.values["dissenting"]) for finding in findings] == [False, False, True]
    assert get_report().metrics["contested_texts"] == 1


def test_omission_finds_the_mislabelled_work_that_supports_an_author():
    case = build_small_case()
    decoy = create_text("Decoy.txt", generate_text("Willow", "decoy", 6000), "Ash", genre="tale")
    case = Case([*case.known, decoy], case.questioned[2:])
    (row,) = get_records(run_method("case_report", case).tables["omissions"])
    assert (row["first"], row["work that matters most"]) == ("Ash", "Decoy.txt")
    assert row["lowest"] < 0.25 < 0.5 < row["probability"]


def test_checks_that_the_texts_do_not_permit_are_listed():
    case = build_small_case()
    case = replace(case, known=case.known[::3], questioned=case.questioned[:1])
    result = run_method("case_report", case, words_only=True)
    assert {row[0] for row in result.tables["skipped"].data} >= {
        "Shrunken centroids",
        "Words only",
        "Leaving out each known work",
    }
    assert list(result.findings[0].values["opinions"]) == ["Delta", "Imposters"]
    assert "Authors with one work" in [row[0] for row in result.tables["health"].data]


def test_case_report_requires_a_questioned_work():
    with raises_code("no_questioned_works"):
        run_method("case_report", Case(build_small_case().known))


def test_verse_gets_an_opinion_from_its_metre():
    known = [
        generate_verse(f"{author}_{index}.txt", author, feminine_rate)
        for author, feminine_rate in (("Ash", 0), ("Birch", 0.8))
        for index in range(3)
    ]
    case = Case(known, [generate_verse("Disputed.txt", None, 0.8)])
    (finding,) = run_method("case_report", case, words_only=True).findings
    assert finding.values["opinions"]["Verse"] == "Birch"


def test_verdict_that_rests_on_one_work_gets_a_warning():
    case = build_small_case()
    decoy = create_text("Decoy.txt", generate_text("Willow", "decoy", 6000), "Ash", genre="tale")
    case = Case([*case.known, decoy], case.questioned[2:])
    result = run_method("case_report", case, unlisted_prior=0.1)
    assert result.findings[0].verdict == "named"
    assert any("single known work can change" in warning for warning in result.warnings)
    result = run_method("case_report", case, unlisted_prior=0.99)
    assert result.findings[0].verdict != "named"
    assert not any("single known work" in warning for warning in result.warnings)
