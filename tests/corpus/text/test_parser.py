import pickle
import textwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.text import parser
from corpus.text.parser import (
    COLUMNS,
    LABELS,
    annotate_part,
    annotate_text,
    join_parts,
    open_annotation,
    pack_annotation,
    split_parts,
    unpack_annotation,
)
from corpus.text.words import normalise_text
from tests.support.errors import raises_code

PROSE = (
    "Mr. Brown walked slowly to the station. He had lost his ticket;--and he didn’t care. "
    "The children were singing in the garden when the long train arrived. "
) * 4


def get_forms(text, annotation):
    return [
        text[start : start + length]
        for start, length in zip(annotation.starts, annotation.lengths, strict=True)
    ]


def get_labels(annotation, column):
    return [annotation.strings[label] for label in getattr(annotation, column)]


def assert_annotations_equal(first, second):
    assert (first.model, first.strings) == (second.model, second.strings)
    for column in COLUMNS:
        assert np.array_equal(getattr(first, column), getattr(second, column)), column


def test_annotate_text_labels_simple_sentence():
    text = "  The children\n   sang songs."
    annotation = annotate_text(text, "en")
    assert annotation.model == "en_core_web_sm 3.8.0"
    assert get_forms(text, annotation) == ["The", "children", "sang", "songs", "."]
    assert get_labels(annotation, "lemma") == ["the", "child", "sing", "song", "."]
    assert get_labels(annotation, "pos") == ["DET", "NOUN", "VERB", "NOUN", "PUNCT"]
    assert get_labels(annotation, "tag")[2] == "VBD"
    assert get_labels(annotation, "morphology")[1] == "Number=Plur"
    assert get_labels(annotation, "dependency") == ["det", "nsubj", "ROOT", "dobj", "punct"]
    assert annotation.head.tolist() == [1, 1, 0, -1, -2]
    assert annotation.sentence_start.tolist() == [True, False, False, False, False]


def test_labels_are_invariant_to_wrapping_and_quotation_marks():
    plain = annotate_text(PROSE.replace("’", "'"), "en")
    wrapped = annotate_text(
        textwrap.fill(PROSE.replace(". ", ".  "), 30, subsequent_indent=" "), "en"
    )
    for column in LABELS:
        assert get_labels(plain, column) == get_labels(wrapped, column)


def test_dashes_separate_tokens():
    text = "He left;--and wept."
    assert get_forms(text, annotate_text(text, "en")) == [
        "He",
        "left",
        ";",
        "--",
        "and",
        "wept",
        ".",
    ]


def test_heading_is_separate_sentence():
    text = "The Old\n\nHouse was dark"
    assert annotate_text(text, "en").sentence_start[2]


@given(st.text(" \n\t\xa0\x1c\u2028\u200b-—’.aB1é漢😀", max_size=30) | st.text(max_size=20))
def test_tokens_cover_non_whitespace_and_round_trip(text):
    text = normalise_text(text)
    annotation = annotate_text(text, "en")
    assert "".join(get_forms(text, annotation)) == "".join(text.split())
    for read_annotation in (unpack_annotation, open_annotation):
        assert_annotations_equal(read_annotation(pack_annotation(annotation)), annotation)


def test_joined_parts_equal_whole_annotation(monkeypatch):
    monkeypatch.setattr(parser, "PART_WORDS", 25)
    parts = pickle.loads(pickle.dumps(split_parts(PROSE, "en")))
    assert len(parts) > 3
    assert "".join(part.text for part in parts) == PROSE
    assert all(part.text.endswith(". ") for part in parts if part.text)
    stored = [pack_annotation(annotate_part(part)) for part in reversed(parts)]
    joined = join_parts([unpack_annotation(part) for part in reversed(stored)])
    assert_annotations_equal(joined, annotate_text(PROSE, "en"))
    assert "".join(get_forms(PROSE, joined)) == "".join(PROSE.split())
    assert get_labels(joined, "lemma").count("child") == 4


@pytest.mark.parametrize("text", [PROSE * 30, "word " * 3000, "漢" * 7000])
def test_chunks_are_bounded_and_lossless(text):
    chunks = parser.split_chunks(text)
    assert max(map(len, chunks)) <= 2000
    assert "".join("".join(chunks).split()) == "".join(text.split())
    assert not any(chunk.endswith("Mr.") for chunk in chunks)


def test_blank_language_is_guessed_without_english_fallback():
    assert annotate_text(PROSE, "").model.startswith("en_")
    with raises_code("unknown_language"):
        annotate_text("Kun hän tuli talolle, siellä ei ollut ketään.", "")
    with raises_code("model_unavailable", "WORDPRINT_SPACY_MODELS=la="):
        annotate_text("Cum ad domum venisset, nemo in ea erat nisi senex.", "")
