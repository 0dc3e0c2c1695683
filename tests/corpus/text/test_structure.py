import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.text.document import InMemoryContent, Text, join_texts
from corpus.text.metadata import ImportOptions
from corpus.text.parts import extract_parts, list_parts
from corpus.text.readers import read_text
from corpus.text.structure import Line, Structure, pack_structure, unpack_structure
from tests.support.plays import build_tei

CAST = '<person xml:id="a"><persName>Ann</persName></person><person xml:id="b"/>'
PLAY = """<div type="play"><div type="acte" n="I"><head>Act one</head>
<div type="scene"><sp who="#a"><speaker>An.</speaker><lg type="couplet" met="-+" rhyme="aa">
<l n="1" real="++">The ﬁrst li<lb break="no"/>ne<note>A note</note></l>
<l part="I">is <rhyme label="a">mine</rhyme></l></lg></sp>
<sp who="#b"><p>Plain pro&#x17f;e.</p></sp></div>
<div type="scene"><sp who="#b #a"><l>Both speak</l></sp><sp><speaker>CY.</speaker><p>Last</p></sp>
</div></div><div type="act"><div type="scene"><sp who="#a"><p>Again</p></sp></div></div></div>"""


def read_tei(body, header=CAST):
    result = read_text(".xml", build_tei(body, header), ImportOptions())
    content = InMemoryContent(result.text, structure=result.structure)
    return Text("play.xml", content, "digest", int(content.get_counts().total))


def get_slices(text, name):
    ranges = getattr(text.content.get_structure(), name)
    return [text.content.get_text()[item.start : item.stop] for item in ranges]


def divide_text(text, *kinds):
    parts = list_parts(text.content.get_structure(), text.content.get_text(), kinds)
    return {part.part: part for part in extract_parts(text, parts)}


def get_words(parts):
    return {label: " ".join(part.content.get_text().split()) for label, part in parts.items()}


def test_tei_reader_records_lines_groups_and_speakers():
    text = read_tei(PLAY)
    structure = text.content.get_structure()
    assert get_slices(text, "lines") == ["The first line", "is mine", "Both speak"]
    assert [(x.group, x.number, x.part, x.real, x.rhyme) for x in structure.lines] == [
        (0, "1", "", "++", ""),
        (0, "", "I", "", "a"),
        (None, "", "", "", ""),
    ]
    assert [(x.kind, x.met, x.rhyme) for x in structure.groups] == [("couplet", "-+", "aa")]
    speakers = [speech.speakers for speech in structure.speeches]
    assert speakers == [("Ann",), ("b",), ("b", "Ann"), ("Cy",), ("Ann",)]
    assert structure.divisions[1].title == "Act one"
    assert unpack_structure(pack_structure(structure)) == structure


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        (
            ["act", "scene"],
            {
                "act I, scene 1": "The first line is mine Plain prose.",
                "act I, scene 2": "Both speak Last",
                "act 2, scene 1": "Again",
            },
        ),
        (
            ["form"],
            {"verse": "The first line is mine Both speak", "prose": "Plain prose. Last Again"},
        ),
        (
            ["speaker", "form"],
            {
                "Ann, verse": "The first line is mine",
                "Ann, prose": "Again",
                "b, prose": "Plain prose.",
                "Ann and b, verse": "Both speak",
                "Cy, prose": "Last",
            },
        ),
    ],
)
def test_parts_contain_exactly_their_words(kinds, expected):
    parts = divide_text(read_tei(PLAY), *kinds)
    assert get_words(parts) == expected
    assert [part.words for part in parts.values()] == [len(x.split()) for x in expected.values()]
    assert {part.unit for part in parts.values()} == {"group play.xml"}


def test_parts_passages_and_joined_texts_keep_their_lines():
    text = read_tei(PLAY)
    lines = get_slices(text, "lines")
    assert get_slices(divide_text(text, "form")["verse"], "lines") == lines
    assert get_slices(text.get_passage(3, 7), "lines") == ["first line", "is mine"]
    joined = join_texts([text, text])
    assert get_slices(joined, "lines") == lines * 2
    assert [line.group for line in joined.content.get_structure().lines][3:] == [1, 1, None]


def test_scenes_are_inferred_only_where_the_stage_is_cleared():
    text = read_tei(
        """<div type="act"><sp who="#a"><l>one</l></sp><sp who="#b"><l>two</l></sp>
        <stage>Exit B.</stage><stage>Enter C.</stage><sp who="#a"><l>three</l>
        <stage>Exeunt.</stage></sp><stage>Enter B.</stage><sp who="#b"><l>four</l></sp>
        <stage>Enter A.</stage><sp who="#a"><l>five</l></sp></div>"""
    )
    assert get_words(divide_text(text, "scene")) == {
        "scene 1 (inferred)": "one two three",
        "scene 2 (inferred)": "four five",
    }


def test_gutenberg_boilerplate_does_not_shift_offsets():
    text = read_tei("<p>*** START OF THE PROJECT GUTENBERG EBOOK X ***</p><l>A line</l>")
    assert get_slices(text, "lines") == ["A line"]


_FRAGMENTS = ["ab", " ", "\n", "e\u0301", "ﬁ", "<lb/>", "<pb/>", "<note>x</note>", "<hi>c</hi>"]


@given(st.lists(st.lists(st.sampled_from(_FRAGMENTS)).map("".join), min_size=1, max_size=5))
def test_each_line_has_the_text_that_it_would_have_alone(lines):
    text = read_tei("".join(f"<l>{line}z</l>" for line in lines))
    expected = [read_tei(f"<p>{line}z</p>").content.get_text() for line in lines]
    assert get_slices(text, "lines") == expected


def test_external_dtd_is_ignored(tmp_path):
    (dtd := tmp_path / "tei.dtd").write_text("not a DTD")
    data = f'<!DOCTYPE TEI SYSTEM "{dtd.as_uri()}">'.encode() + build_tei("<l>A line</l>")
    assert read_text(".xml", data, ImportOptions()).text == "A line"


def test_syllable_break_joins_a_word_across_segments():
    text = read_tei("<l><seg>the U<sb/></seg>\n <seg>ni<sb/>verse </seg><seg>glows</seg></l>")
    assert get_slices(text, "lines") == ["the Universe glows"]


RANGES = st.tuples(st.integers(0, 30), st.integers(1, 30)).map(lambda r: (r[0], r[0] + r[1]))


@given(st.lists(RANGES, max_size=8), RANGES)
def test_select_spans_clips_nested_and_overlapping_ranges(ranges, span):
    structure, (start, stop) = Structure(lines=tuple(Line(*r) for r in sorted(ranges))), span
    expected = [
        Line(max(a, start) - start, min(b, stop) - start)
        for a, b in sorted(ranges)
        if a < stop and b > start
    ]
    packed = pack_structure(structure)
    assert list(structure.select_spans([span]).lines) == expected
    assert pack_structure(structure) == packed  # the cached bounds are not stored
