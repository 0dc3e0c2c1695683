from dataclasses import replace

import pytest

from analysis.core.case import Case, build_case
from analysis.core.context import Context
from analysis.core.leaks import remove_leaks
from corpus.text.document import create_text
from tests.support.corpora import MemoryCacheContext, load_corpus
from tests.support.errors import raises_code
from tests.support.synthetic import build_small_corpus, generate_text
from tests.support.texts import create_counts_only_text, edit_text, slice_text

KNOWN = [text for text in build_small_corpus() if text.author]
FIRST, SECOND = (text.content.get_text() for text in KNOWN[:2])
OTHERS = [create_text(f"q{n}.txt", generate_text("Elm", f"q{n}", 300)) for n in range(20)]


def test_case_without_overlap_is_unchanged():
    case = build_case("attribute", build_small_corpus())
    assert remove_leaks(case, Context()) == (case, [])


def test_copies_in_any_role_merge_their_groups():
    known = [
        KNOWN[0],
        replace(KNOWN[1], group="saga"),
        replace(KNOWN[2], group="saga"),
        KNOWN[3],
        create_text("omnibus.txt", f"{FIRST} {SECOND}", "Ash"),
    ]
    background = [create_text("pirated.txt", edit_text(FIRST, every=15), "Pirate")]
    case, (warning,) = remove_leaks(Case(known, background=background), Context())
    assert [text.group for text in case.known] == ["saga", "saga", "saga", "", "saga"]
    assert case.background[0].group == "saga"
    assert "Ash_0.txt" in warning


@pytest.mark.parametrize("role", ["known", "background", "calibration"])
@pytest.mark.parametrize("text", [FIRST, edit_text(FIRST, every=20), slice_text(FIRST, 500, 700)])
def test_questioned_text_in_training_is_rejected(role, text):
    case = Case(questioned=[create_text("questioned.txt", text)], **{role: KNOWN})
    with raises_code("training_leak", "questioned.txt", "% in Ash_0.txt", "file!=Ash_0.txt"):
        remove_leaks(case, Context())


def test_same_text_in_two_roles_is_rejected():
    with raises_code("training_leak", "100% in Ash_0.txt"):
        remove_leaks(Case(KNOWN, KNOWN[:1]), Context())


def test_questioned_volume_of_training_texts_is_rejected():
    volume = create_text("volume.txt", " ".join(text.content.get_text() for text in KNOWN[:5]))
    with raises_code("training_leak", "volume.txt"):
        remove_leaks(Case(KNOWN, [volume]), Context())


def test_quotation_gives_warning():
    questioned = create_text(
        "questioned.txt", f"{generate_text('Elm', 'own')} {slice_text(FIRST, 0, 500)}"
    )
    case, (warning,) = remove_leaks(Case(KNOWN, [questioned]), Context())
    assert case.known == KNOWN
    assert "questioned.txt" in warning
    assert "Ash_0.txt" in warning


def test_one_passage_in_many_training_texts_counts_once():
    passage = slice_text(FIRST, 0, 1200)
    questioned, *known = (
        create_text(f"{n}.txt", f"{generate_text('Elm', n)} {passage}", "Elm") for n in range(4)
    )
    case, warnings = remove_leaks(Case(known, [questioned]), Context())
    assert len(case.known) == 3
    assert "may sway" in warnings[0]


def test_duplicate_questioned_texts_are_accepted():
    case = Case(KNOWN, [OTHERS[0], replace(OTHERS[0], name="again.txt")])
    assert remove_leaks(case, Context()) == (case, [])


def test_batch_drops_training_duplicate_unless_candidate_is_lost():
    batch = [*OTHERS, create_text("questioned.txt", FIRST)]
    case, (warning,) = remove_leaks(Case(KNOWN, batch), Context())
    assert case.known == KNOWN[1:]
    assert "Left 1 work out of training" in warning
    with raises_code("training_leak"):
        remove_leaks(Case([KNOWN[0], *KNOWN[6:]], batch), Context())


def test_frequency_tables_are_accepted():
    case = Case(
        [create_counts_only_text(text) for text in KNOWN], [create_counts_only_text(OTHERS[0])]
    )
    assert remove_leaks(case, Context()) == (case, [])


def test_cache_avoids_reading_texts_and_still_detects_leaks():
    context, copy = MemoryCacheContext(), create_text("copy.txt", FIRST)
    remove_leaks(Case(KNOWN, OTHERS[:1]), context)
    unreadable = [replace(text, content=None) for text in KNOWN]
    remove_leaks(Case([*unreadable[1:], OTHERS[0]], unreadable[:1]), context)
    with raises_code("training_leak", "Ash_0.txt"):
        remove_leaks(Case(unreadable, [copy]), context)


@pytest.mark.reference
def test_book_of_mormon_training_excludes_quoted_chapters(real_corpus):
    case, warnings = remove_leaks(
        build_case("attribute", load_corpus(real_corpus("book_of_mormon"))), Context()
    )
    names = {text.name for text in case.known}
    assert "kjv_Isaiah_12.txt" not in names
    assert "kjv_Isaiah_40.txt" in names
    assert "out of training" in warnings[0]
