import unicodedata

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from corpus.text.codec import pack_array, pack_strings, unpack_array, unpack_strings
from corpus.text.document import create_text
from corpus.text.words import WordRule, format_rule_digest, normalise_text, tokenise_text

SINGLE = r"(?=\p{L})[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]"
LETTER = rf"(?:(?!{SINGLE}|\p{{Variation_Selector}})[\p{{L}}\p{{Mn}}\p{{Mc}}])"
EDGE_CASE_CHARACTERS = "ab É'’ʼ-‐—_2.,\n\u200c\u200d\ufe0fहिन्दीλό日本ーの😀𐌰"


def tokenise_with_regex(text, rule):
    inner = r"\p{Join_Control}\p{Variation_Selector}"
    inner += "'" * (not rule.split_apostrophes) + "\\-\u2010\u2011" * rule.keep_hyphens
    pattern = rf"{SINGLE}|{LETTER}+(?:[{inner}]{LETTER}+)*|[\p{{P}}\p{{S}}]"
    text = regex.sub("[’‘ʼ]", "'", text)
    return [(match.start(), match.group()) for match in regex.finditer(pattern, text)]


def extract_words(text, **rule):
    tokens = tokenise_text(normalise_text(text), WordRule(**rule))
    return [tokens.forms[i] for i in tokens.word_ids]


@given(
    st.text(EDGE_CASE_CHARACTERS, max_size=60) | st.text(max_size=400), st.booleans(), st.booleans()
)
def test_tokens_match_reference_regex(text, split, hyphens):
    text, rule = normalise_text(text), WordRule(split, hyphens, version=0)
    tokens = tokenise_text(text, rule)
    actual = list(zip(tokens.starts.tolist(), [tokens.forms[i] for i in tokens.ids], strict=True))
    assert actual == tokenise_with_regex(text, rule)
    assert len(set(tokens.forms)) == len(tokens.forms)


@given(
    st.lists(
        st.builds(
            lambda a, b, c: "a" * a + b + "a" * c,
            *[st.integers(0, 12), st.sampled_from("ab"), st.integers(0, 12)],
        )
    )
)
def test_similar_long_words_get_distinct_forms(forms):
    assert extract_words(" ".join(forms)) == forms
    assert len(tokenise_text(" ".join(forms)).forms) == len(set(forms))


def test_tokeniser_handles_alphabet_over_256_letters():
    text = " ".join(chr(0x4E00 + i) for i in range(300)) + " abcd abcde abcdf abcd"
    assert extract_words(text)[-5:] == [chr(0x4E00 + 299), "abcd", "abcde", "abcdf", "abcd"]


@pytest.mark.parametrize(
    ("text", "rule", "expected"),
    [
        ("Don’t, 'tis the twins'", {}, ["Don't", "tis", "the", "twins"]),
        ("left;--and well-known x_y 2nd", {}, ["left", "and", "well", "known", "x", "y", "nd"]),
        ("l’eau", {"split_apostrophes": True}, ["l", "eau"]),
        ("well-known--but half-", {"keep_hyphens": True}, ["well-known", "but", "half"]),
        ("हिन्दी भाषा", {}, ["हिन्दी", "भाषा"]),
        ("日本語abc", {}, ["日", "本", "語", "abc"]),
        (
            "我们𠮷今天去。私は学生ですabc",
            {"segment_ideographs": True},
            ["我们", "𠮷", "今天", "去", "私", "は", "学生", "です", "abc"],
        ),
        ("😀ภาษาไทยง่ายมาก", {}, ["ภาษา", "ไทย", "ง่าย", "มาก"]),
        ("ภาษาไทย col·legi", {"version": 0}, ["ภาษาไทย", "col", "legi"]),
        (unicodedata.normalize("NFD", "café"), {}, ["café"]),
        ("ﬁrst man\u00adœuvre ⚠️", {}, ["first", "manœuvre"]),
    ],
)
def test_words_follow_word_rule(text, rule, expected):
    assert extract_words(text, **rule) == expected


def test_rule_digest_has_released_format():
    digest = format_rule_digest("abc", WordRule(keep_hyphens=True))
    assert digest == "abc WordRule(split_apostrophes=False, keep_hyphens=True)"


def test_excerpts_include_trailing_punctuation():
    text = create_text("a", "“One, two; three. Four five!”")
    excerpts = text.copy_excerpts([(0, 2), (2, 4), (4, 9)])
    assert [excerpt.content.get_text() for excerpt in excerpts] == [
        "“One, two; ",
        "three. Four ",
        "five!”",
    ]
    assert [excerpt.words for excerpt in excerpts] == [2, 2, 1]
    assert len({excerpt.unit for excerpt in excerpts}) == 1


@given(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-130, 260)))
def test_packed_integers_round_trip(values):
    assert unpack_array(pack_array(np.array(values, np.int64))).tolist() == values


@given(st.lists(st.text(st.characters(exclude_characters="\0", codec="utf-8"))))
def test_packed_strings_round_trip(strings):
    assert unpack_strings(pack_strings(strings)) == strings
