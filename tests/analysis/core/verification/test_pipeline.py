import json
from dataclasses import replace

import pytest

from analysis.core.case import Case, build_case
from analysis.core.method import find_method, get_method_names
from corpus.text.document import create_text
from tests.support.errors import raises_code
from tests.support.examples.verify import get_example
from tests.support.stylo import create_table_texts
from tests.support.synthetic import AUTHORS, VOCABULARY, build_small_corpus, generate_text

KNOWN = [text for text in build_small_corpus() if text.author]
BY_ASH, BY_BIRCH = build_small_corpus()[-3:-1]


def run_verification(case, method="whitened", **settings):
    result = find_method("verify", method).run(case, **get_example(method)[1] | settings)
    json.dumps([finding.values for finding in result.findings], allow_nan=False)
    return result


def get_works_by(*authors):
    return [text for text in KNOWN if text.author in authors]


def assert_rejected(finding, reason):
    assert finding.verdict == "inconclusive"
    assert (finding.values["log10_lr"], finding.values["probability"]) == (0, 0.5)
    assert reason in finding.values["reason"] and reason in finding.sentence


@pytest.mark.parametrize("method", get_method_names("verify"))
def test_method_favours_true_author(method):
    result = run_verification(Case(KNOWN, [BY_ASH, BY_BIRCH], authors=["Ash"]), method)
    true_author_lr, other_author_lr = (finding.values["log10_lr"] for finding in result.findings)
    assert true_author_lr > max(0.3, other_author_lr + 0.6)


def test_default_method_gives_verdicts_within_ratio_cap():
    result = run_verification(Case(KNOWN, [BY_ASH], authors=["Ash", "Birch"]), threshold=5)
    assert [f.verdict for f in result.findings] == ["same", "different"]
    for finding in result.findings:
        values = finding.values
        assert values["log10_lr_low"] <= values["log10_lr"] <= values["log10_lr_high"]
        assert values["population_size"] == 7 and values["population"] in finding.sentence
        assert finding.author not in values["population"]
    assert "evidence that Ash wrote it" in result.findings[0].sentence
    assert "3,000 known words against 2,000 questioned words" in result.charts[0].title


def test_seven_other_authors_bound_ratio_at_eight():
    (finding,) = run_verification(Case(KNOWN, [BY_ASH], authors=["Ash"])).findings
    assert 10 ** finding.values["log10_lr"] == pytest.approx(8)
    assert finding.verdict == "inconclusive"
    assert "at least 9 comparable authors, and the background has 7" in finding.values["reason"]


def test_authors_of_another_genre_do_not_raise_bound():
    known = [replace(t, genre="sermon") if t.author > "Elm" else t for t in KNOWN]
    (finding,) = run_verification(Case(known, [BY_ASH], authors=["Ash"])).findings
    assert finding.values["population"] == "3 other authors (Birch, Cedar, Elm)"
    assert 10 ** finding.values["log10_lr"] == pytest.approx(4)


def test_structure_mismatch_is_detected_without_genres():
    """Background works repeat one name; the other texts have as many names, each used once."""

    def create_work(author, index, has_recurring_name):
        names = [f"{author}{'x' * index}{'' if has_recurring_name else w}" for w in VOCABULARY[:20]]
        text = " ".join(
            [generate_text(author, index, 990), *names, generate_text(author, ~index, 990)]
        )
        return create_text(f"{author} {index}", text, author)

    background = [create_work(author, index, True) for author in AUTHORS for index in range(3)]

    def get_finding(has_recurring_name):
        works = [create_work("Willow", index, has_recurring_name) for index in range(3)]
        case = Case(works[1:], works[:1], background, authors=["Willow"])
        return run_verification(case, threshold=3).findings[0]

    assert get_finding(True).verdict == "same"
    assert_rejected(get_finding(False), "their names recur")


@pytest.mark.parametrize("method", get_method_names("verify"))
@pytest.mark.parametrize("authors", [("Ash",), ("Ash", "Birch")])
def test_too_few_authors_give_no_ratio(method, authors):
    case = Case(get_works_by(*authors), [BY_ASH], authors=["Ash"])
    assert_rejected(run_verification(case, method, trials=8).findings[0], "background is too small")


def test_score_rank_is_reported_without_ratio():
    case = Case(get_works_by("Ash", "Birch"), [BY_BIRCH], authors=["Ash"])
    sentence = run_verification(case, "function_words").findings[0].sentence
    assert "100% of 12 pairs by one author" in sentence


def test_single_work_authors_cannot_calibrate():
    case = Case(KNOWN[::6], [BY_ASH], authors=["Ash"])
    assert_rejected(run_verification(case).findings[0], "two or more works")


def create_essay(name, author=None):
    """Return a text whose frequent words have different rates, as in another genre."""
    swapped = dict(zip(VOCABULARY[:60], VOCABULARY[:60][::-1], strict=True))
    words = generate_text(author or "Yew", name).split()
    return create_text(name, " ".join(swapped.get(word, word) for word in words), author)


def test_background_mismatch_is_detected_from_words():
    case = Case(
        [create_essay("a", "Pine"), create_essay("b", "Pine")],
        [create_essay("c")],
        KNOWN,
        authors=["Pine"],
    )
    assert_rejected(run_verification(case).findings[0], "unlike those of every background author")


@pytest.mark.parametrize("change", [{"genre": "sermon"}, {"language": "fr"}])
def test_background_mismatch_is_detected_from_catalogue(change):
    case = Case(KNOWN, [replace(BY_ASH, **change)], authors=["Ash"])
    assert_rejected(
        run_verification(case, "surprisal").findings[0], "does not suit the questioned text"
    )


def test_known_author_alone_does_not_make_background_match():
    known = [replace(text, genre="sermon") if text.author == "Ash" else text for text in KNOWN]
    case = Case(known, [replace(BY_BIRCH, genre="sermon")], authors=["Ash"])
    assert_rejected(run_verification(case, "surprisal").findings[0], "Its genre is sermon")


def test_negative_result_across_genres_is_inconclusive():
    known = [text for text in KNOWN if (text.author, text.genre) != ("Ash", "tale")]
    finding = run_verification(Case(known, [BY_BIRCH], authors=["Ash"]), "surprisal").findings[0]
    assert_rejected(finding, "so do the genres")


def test_nearer_rival_makes_verdict_inconclusive():
    """Twin has the style of Ash in the year of the questioned text."""
    twin = [create_text(f"Twin_{n}", generate_text("Ash", f"twin {n}"), "Twin") for n in range(4)]
    case = Case(twin + get_works_by("Ash"), [BY_ASH], KNOWN, authors=["Ash"])
    finding = run_verification(case, "function_words", threshold=5).findings[0]
    assert 10 ** finding.values["log10_lr"] > 5 and finding.verdict == "inconclusive"
    assert "like the works of Twin" in finding.values["reason"]


def test_short_texts_against_books_require_matching_genres():
    def get_finding(genre):
        books = [
            create_text(t.name, generate_text(t.author, t.name, 16_000), t.author)
            for t in KNOWN[::3]
        ]
        notes = [
            create_text(f"note {n}", generate_text("Willow", n, 150), "Willow") for n in range(16)
        ]
        books, notes = ([replace(t, genre=genre) for t in side] for side in (books, notes))
        case = Case(notes[1:], notes[:1], books, authors=["Willow"])
        return run_verification(case, "surprisal", threshold=2).findings[0]

    assert (
        "far shorter" in get_finding("").values["reason"]
        and get_finding("tale").values["log10_lr"] > 0
    )


def test_intermediate_length_texts_keep_verdict_only_if_typical():
    books = [
        create_text(t.name, generate_text(t.author, t.name, 16_000), t.author) for t in KNOWN[::3]
    ]

    def get_finding(ending):
        texts = [
            create_text(str(n), generate_text("Willow", n, 500) + ending, "Willow")
            for n in range(16)
        ]
        case = Case(texts[1:], texts[:1], books, authors=["Willow"])
        return run_verification(case, "surprisal", threshold=2).findings[0]

    extract, letter = get_finding(""), get_finding(" Yours truly." * 3)
    assert (extract.verdict, letter.verdict) == ("same", "inconclusive")
    assert "far shorter" in letter.values["reason"] and 10 ** letter.values["log10_lr"] > 2


@pytest.mark.parametrize("method", ["whitened", "imposters", "lambdag"])
def test_empty_known_works_do_not_affect_result(method):
    blanks = [create_text(f"{a} {n}", "1851.", a) for a in ("Ash", "Zed") for n in range(2)]
    plain, padded = (
        run_verification(Case(known, [BY_ASH], authors=["Ash"]), method).findings[0].values
        for known in (KNOWN, KNOWN + blanks)
    )
    assert padded == plain


def test_text_below_min_words_gives_no_ratio():
    case = Case(KNOWN, [create_text("note", "Gone to the river."), create_text("blank", "")])
    case.authors = ["Ash"]
    for finding in run_verification(case).findings:
        assert_rejected(finding, "at least 50")


@pytest.mark.parametrize("method", ["whitened", "imposters"])
def test_catalogue_author_of_questioned_work_is_ignored(method):
    values = [
        run_verification(Case(KNOWN, [text], authors=["Ash"]), method).findings[0].values
        for text in (BY_BIRCH, replace(BY_BIRCH, authors=("Birch",), status="known"))
    ]
    assert values[0] == values[1]


def test_text_pair_needs_no_author():
    first, second = (create_text(name, generate_text("Willow", name)) for name in ("one", "again"))
    (same,) = run_verification(Case(KNOWN, [first, second]), threshold=3).findings
    (different,) = run_verification(Case(KNOWN, [first, BY_ASH]), threshold=3).findings
    assert (same.verdict, same.author, different.verdict) == ("same", None, "different")
    assert {same.text.name, same.values["compared_with"]} == {"one", "again"}
    assert_rejected(run_verification(Case(questioned=[first, second])).findings[0], "0 authors")


def test_calibration_corpus_supplies_trials():
    background = [create_text(f"{a}{n}", generate_text(a, n), a) for a in "UVWX" for n in (0, 1)]
    calibration = [text for text in KNOWN if text.author != "Birch"]
    result = run_verification(
        Case(get_works_by("Birch"), [BY_ASH], background, calibration, authors=["Birch"]),
        "surprisal",
    )
    assert result.metrics["background_authors"] == 7
    assert result.findings[0].values["log10_lr"] < -0.3


def test_frequency_tables_are_compared_whole():
    def create_table(text, name, status="known"):
        counts = text.content.get_counts()
        [table_text] = create_table_texts(
            [name], counts.forms, [100 * counts.counts / counts.total]
        )
        return replace(table_text, status=status)

    known = [create_table(text, text.name) for text in KNOWN]
    case = Case(known, [create_table(BY_ASH, "asked", "disputed")], authors=["Ash"])
    result = run_verification(case, "imposters", threshold=5)
    assert result.findings[0].verdict == "same" and "whole works" in result.warnings[0]


def test_rival_comparison_needs_no_background():
    case = Case(get_works_by("Ash", "Birch"), [BY_ASH, BY_BIRCH], authors=["Ash"])
    result = run_verification(case, "surprisal", rival="birch", threshold=5)
    assert [finding.verdict for finding in result.findings] == ["same", "different"]
    assert "rather than Birch" in result.findings[0].sentence


@pytest.mark.parametrize(
    "content",
    ["the " * 2000, "мы шли по реке домой " * 400, "il pleut sur la ville " * 12],
    ids=["one word", "Russian", "short French"],
)
def test_rival_comparison_rejects_text_that_fits_neither(content):
    case = Case(get_works_by("Ash", "Birch"), [create_text("other", content)], authors=["Ash"])
    (finding,) = run_verification(case, "surprisal", rival="Birch").findings
    assert_rejected(finding, "fits neither author")


def test_neural_warns_of_overfitting():
    """Each work of Mixed has a different true author, so there is no style to learn."""
    mixed = [
        create_text(f"Mixed_{n}", generate_text(f"hand {n}", n, 4000), "Mixed") for n in range(3)
    ]
    case = Case(mixed + get_works_by("Ash", "Birch", "Elm", "Fir"), [BY_ASH], authors=["Mixed"])
    result = run_verification(
        case, "neural", known_words=12_000, chunk_size=500, epochs=40, trials=8
    )
    assert result.metrics["accuracy_training"] > 0.9 > result.metrics["accuracy_unseen_authors"]
    assert "has overfitted" in result.warnings[0]


@pytest.mark.parametrize(
    ("case", "settings", "code", "value"),
    [
        (build_case("verify", build_small_corpus()), {}, "missing_option", "3 texts"),
        (Case(KNOWN, authors=["Ash"]), {}, "no_questioned_works", ""),
        (Case(get_works_by("Elm"), [BY_ASH], authors=["Ash"]), {}, "too_few_texts", "Ash"),
        (Case(KNOWN, [BY_ASH], [BY_BIRCH], authors=["Ash"]), {}, "too_few_authors", "background"),
        (
            Case(KNOWN, [BY_ASH], authors=["Ash"]),
            {"rival": "Nobody"},
            "invalid_setting",
            "rival=Nobody",
        ),
    ],
)
def test_verification_rejects_invalid_case(case, settings, code, value):
    with raises_code(code, value):
        run_verification(case, "surprisal", **settings)
