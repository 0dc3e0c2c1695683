"""Verse lines, stress, metre and rhyme. Expected values are scanned by hand."""

import textwrap
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.text.document import InMemoryContent, create_text
from corpus.text.metadata import ImportOptions
from corpus.text.readers import read_text
from corpus.text.verse.english import list_readings
from corpus.text.verse.lines import find_plain_lines, is_verse
from corpus.text.verse.poems import learn_rhymes, parse_metre, parse_stress, scan_text
from corpus.text.verse.rimes import get_rime
from tests.support.poems import GRAY
from tests.support.synthetic import generate_text


def scan(content, language="en", learnt=None):
    return list(scan_text(create_text("poem", content, language=language), learnt))


def scan_tei(body, **options):
    xml = f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body>{body}</body></text></TEI>'
    result = read_text(".xml", xml.encode(), ImportOptions())
    content = InMemoryContent(result.text, "en", structure=result.structure)
    text = replace(create_text("poem", result.text, language="en"), content=content)
    return list(scan_text(text, **options))


def get_scheme(lines):
    return "".join(line.rhyme for line in lines)


@pytest.mark.parametrize(
    "content",
    [GRAY, GRAY.replace("\n", "\n\n"), GRAY.replace("\n", " \r\n  "), GRAY.replace("'", "’")],
)
def test_quatrain_is_scanned_however_it_is_typed(content):
    lines = scan(content)
    assert [line.stress for line in lines[:3]] == ["-+-+-+-+-+", "-+-+++-+-+", "-+-+-+-+-+"]
    assert {line.metre for line in lines} == {"iambic pentameter"}
    assert get_scheme(lines) == "abab"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "Tell me not, in mournful numbers,\nLife is but an empty dream!\n"
            "For the soul is dead that slumbers,\nAnd things are not what they seem.",
            "trochaic tetrameter",
        ),
        (
            "And the sheen of their spears was like stars on the sea,\n"
            "When the blue wave rolls nightly on deep Galilee.",
            "anapestic tetrameter",
        ),
        (
            "Take her up tenderly,\nLift her with care;\nFashioned so slenderly,\n"
            "Young, and so fair!",
            "dactylic dimeter",
        ),
    ],
)
def test_metre_is_named(content, expected):
    assert scan(content)[0].metre == expected


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        *[("vnkinde", "uP"), ("deuoure", "uPu"), ("heav'n", "M"), ("belov'd", "uP")],
        *[("wand'ring", "Pu"), ("speaketh", "Pu"), ("o'er", "m"), ("th'", ""), ("wingèd", "Mu")],
    ],
)
def test_old_spelling_and_elision_are_read(word, expected):
    assert list_readings(word)[0][0] == expected


@pytest.mark.parametrize(
    ("language", "word", "rhyming", "other"),
    [
        ("en", "delight", "white", "delay"),
        ("fr", "flamme", "âme", "flambeau"),
        ("fr", "mieulx", "cieux", "mien"),
        ("es", "cabeza", "tristeza", "cabezas"),
        ("es", "canción", "corazón", "cantaron"),
        ("es", "día", "alegría", "gloria"),
        ("de", "wind", "kind", "wand"),
        ("de", "gestalt", "wald", "gestalten"),
        ("de", "freude", "leide", "friede"),
    ],
)
def test_rime_matches_only_rhyming_word(language, word, rhyming, other):
    sound, rhyming_sound, other_sound = (
        get_rime(w, language).sound for w in (word, rhyming, other)
    )
    assert sound == rhyming_sound != other_sound


def test_rhyme_is_learnt_from_couplets():
    def write_lines(words):
        return "\n".join(f"And here we end upon the {word}," for word in words.split())

    couplets = write_lines("day way night light line join tree sea stone bone")
    known = [create_text(name, couplets, language="en") for name in "ab"]
    poem = write_lines("line cat dog join hat log")
    assert get_scheme(scan(poem)) == "abcabc"  # consonance, where nothing else rhymes
    poem = write_lines("line sun join run moon soon")
    assert get_scheme(scan(poem, learnt=learn_rhymes(known))) == "ababcc"
    assert learn_rhymes(known) == {"en": {("AY N", "OY N")}}


@pytest.mark.parametrize("width", [35, 50, 72])
@pytest.mark.parametrize("separator", ["\n", "\n\n"])
def test_wrapped_prose_is_not_verse(width, separator):
    paragraphs = (textwrap.fill(generate_text("Ash", index, 90), width) for index in range(4))
    assert find_plain_lines(separator.join(paragraphs)) == []


def test_line_number_is_ignored():
    assert find_plain_lines(f"{GRAY}      5")[-1].text == GRAY.splitlines()[-1]


def test_dialogue_is_not_verse():
    dialogue = "“Where have you been?”\nShe did not answer him.\n“I asked you a question.”\n" * 3
    assert not is_verse([create_text("novel", dialogue)])


def test_verse_is_found_within_prose():
    prose = generate_text("Ash", 0, 60)
    lines = find_plain_lines(f"{prose}\n\n{GRAY}\n\n{prose}")
    assert [line.text for line in lines] == GRAY.splitlines()


def test_editor_markup_overrides_computation():
    first, *others = GRAY.splitlines()
    stanza = f'<l real="++-+-+-+-+|-+-+-+-+-+">{first}</l><l>{"</l><l>".join(others)}</l>'
    body = f'<lg met="+-(5/4)" rhyme="aabb">{stanza}</lg>'
    lines = scan_tei(body)
    assert (lines[0].stress, lines[2].stress) == ("++-+-+-+-+", "-+-+-+-+-+")
    assert [line.metre for line in lines[:2]] == ["trochaic pentameter", "trochaic tetrameter"]
    assert get_scheme(lines) == "aabb"
    assert get_scheme(scan_tei(body, uses_markup=False)) == "abab"


def test_shared_line_is_joined():
    parts = '<l part="I">The curfew tolls</l></sp><sp><l part="F">the knell of parting day</l>'
    (line,) = scan_tei(f"<sp>{parts}</sp>")
    assert (line.line.text, line.metre) == (GRAY.partition(",")[0], "iambic pentameter")


def test_editor_notations_are_parsed():
    assert parse_stress("-+|-+|+-|-+/", 8) == "-+-++--+"
    assert parse_stress("0101", 4) == "-+-+"
    assert parse_stress("unknown", 4) == ""
    assert parse_metre("-+|-+|-+/") == "iambic trimeter"
    assert parse_metre("--+", "iambic tetrameter") == "anapestic tetrameter"
    assert parse_metre("alexandrine") == "alexandrine"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.text("aest'’é&日-, ", min_size=1, max_size=40), min_size=1, max_size=6),
    st.sampled_from(["en", "fr", "es", "de", "la"]),
)
def test_any_lines_get_valid_marks(lines, language):
    content = "\n".join([*(f"{line} a {line[::-1]}" for line in lines), GRAY])
    for line in scan(content, language):
        assert line.rhyme and set(line.stress or "") <= {"+", "-"}
