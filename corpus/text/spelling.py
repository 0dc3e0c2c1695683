"""Normalise the spelling conventions that distinguish editions rather than authors.

A spelling is the name of a set of conventions, and "" means none. Respelling keeps the number of
words. Snapshots record it only as `WordRule.version`, so a change here needs a new version.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import fields, replace
from functools import cache, lru_cache
from itertools import accumulate, pairwise, product

import numpy as np
import regex

from corpus.text.structure import Structure
from corpus.text.word_frequencies import load_word_frequencies
from corpus.text.words import WordCounts, replace_characters

LONG_S = "long s"
DOTTED_I_LANGUAGES = ("tr", "az")
# For each language: frequent words in early modern printing, and their modern forms.
OLD_SPELLINGS = {
    "en": """haue:have vnto:unto vpon:upon vp:up loue:love euer:ever neuer:never euery:every
        giue:give ouer:over euen:even liue:live leaue:leave heauen:heaven vnder:under vse:use
        vvith:with vvhich:which vvas:was vvhat:what vvill:will vve:we vvhen:when vvho:who""",
    "fr": """vn:un vne:une ie:je auec:avec auoir:avoir auez:avez iamais:jamais deuant:devant
        souuent:souvent trouuer:trouver""",
}
_MIN_OLD_FRACTION = 0.02
# A word is respelt only if another spelling is this many times as frequent in modern use.
_MIN_FREQUENCY_RATIO = 10
_MAX_AMBIGUOUS_LETTERS = 6
_VOWEL = "[aeiouyàâéèêëîïôû]"
_AMBIGUOUS = re.compile(rf"(vv|u(?={_VOWEL}|['r])|v(?!{_VOWEL})|i(?={_VOWEL})|j(?!{_VOWEL}))")
_ALTERNATIVES = {"vv": "w", "u": "v", "v": "u", "i": "j", "j": "i"}
# For words that no modern list has, such as vnkinde and lou'd.
_OLD_PATTERNS = {
    "en": re.compile(r"vv|^v(?=[gmnpst])|(?<=[aeio])(?<!^yo)(?<!^tho)u(?=[ei']|our)"),
    "fr": re.compile(r"vv|^v(?=[gmnpst])|(?<=[aei])u(?=[aeio])"),
}
# English lists its contractions whole; French lists l' and un separately.
_WORDS = {"en": regex.compile(r"(\p{L}+(?:['’]\p{L}+)*)"), "fr": regex.compile(r"(\p{L}+)")}
_LATIN_LETTERS = {
    "v": "u",
    "V": "U",
    "j": "i",
    "J": "I",
    "æ": "ae",
    "Æ": "Ae",
    "œ": "oe",
    "Œ": "Oe",
}
# Lunate and final sigma, symbol forms of letters, and the marks that stand for an apostrophe.
_GREEK_LETTERS = dict(zip("ϲϹςϐϑϕϱϰ᾽᾿", "σΣσβθφρκ''", strict=True))
_FINAL_SIGMA = regex.compile(r"σ(?![\p{L}'’])")
_DIACRITICS = re.compile("[\u0300-\u036f]+")
_POLYTONIC = re.compile("[\u1f00-\u1fff]")


def _remove_diacritics(text: str) -> str:
    return unicodedata.normalize("NFC", _DIACRITICS.sub("", unicodedata.normalize("NFD", text)))


def _respell_ancient_greek(text: str) -> str:
    return _FINAL_SIGMA.sub("ς", _remove_diacritics(replace_characters(text, _GREEK_LETTERS)))


def _replace_grave_accents(text: str) -> str:
    decomposed = unicodedata.normalize("NFD", text)
    return unicodedata.normalize("NFC", decomposed.replace("\u0300", "\u0301"))


def _respell_turkish(text: str) -> str:
    """Lower-case the two letters for which `str.lower` is wrong in Turkish."""
    return replace_characters(text, {"İ": "i", "I": "ı"})


# The languages whose every text is respelt, letter by letter.
LETTER_SPELLINGS: dict[str, Callable[[str], str]] = {
    "la": lambda text: replace_characters(_remove_diacritics(text), _LATIN_LETTERS),
    "grc": _respell_ancient_greek,
    "el": _replace_grave_accents,
    "ru": lambda text: replace_characters(text, {"ё": "е", "Ё": "Е", "\u0301": ""}),
    **dict.fromkeys(DOTTED_I_LANGUAGES, _respell_turkish),
}


def select_spelling(language: str, vocabulary: str, get_counts: Callable[[], WordCounts]) -> str:
    """Return the spelling for a text in the base `language`. Modern English or French gets "".

    `vocabulary` has the text's forms, each followed by NUL: for most texts, a search of it decides.
    """
    if language in LETTER_SPELLINGS:
        return language
    pairs = [pair.split(":") for pair in OLD_SPELLINGS.get(language, "").split()]
    if pairs and re.search(f"\0(?:{'|'.join(old for old, _ in pairs)})\0", f"\0{vocabulary}"):
        counts = get_counts().merge_case()
        old_count, modern_count = (sum(counts.get(pair[i], 0) for pair in pairs) for i in (0, 1))
        if old_count > _MIN_OLD_FRACTION * (old_count + modern_count):
            return language
    return LONG_S if "ſ" in vocabulary else ""


def is_polytonic(counts: WordCounts) -> bool:
    """Return whether over a quarter of the words have Ancient Greek's breathings or accents."""
    matches = np.array([bool(_POLYTONIC.search(form)) for form in counts.forms], bool)
    return bool(counts.counts[matches].sum() > counts.total / 4)


def respell_text(text: str, spelling: str) -> str:
    if not spelling:
        return text
    text = text.replace("ſ", "s")
    if spelling in LETTER_SPELLINGS:
        return LETTER_SPELLINGS[spelling](text)
    if spelling in OLD_SPELLINGS:
        pieces = _WORDS[spelling].split(text)
        pieces[1::2] = [_modernise_word(word, spelling) for word in pieces[1::2]]
        return "".join(pieces)
    return text


@lru_cache(maxsize=200_000)
def _modernise_word(word: str, language: str) -> str:
    """Exchange u and v, i and j, or vv and w where that gives a far more frequent modern word."""
    lower = word.lower().replace("’", "'")
    pieces = _AMBIGUOUS.split(lower)
    if not 0 < len(pieces) // 2 <= _MAX_AMBIGUOUS_LETTERS or re.fullmatch("[ivxlc]+j?", lower):
        return word
    frequencies = _load_frequencies(language)
    choices = [
        (piece, _ALTERNATIVES[piece]) if index % 2 else (piece,)
        for index, piece in enumerate(pieces)
    ]
    modern = max(map("".join, product(*choices)), key=lambda form: frequencies.get(form, 0))
    if modern not in frequencies:
        modern = _OLD_PATTERNS[language].sub(lambda match: _ALTERNATIVES[match[0]], lower)
    elif frequencies[modern] < _MIN_FREQUENCY_RATIO * frequencies.get(lower, 0):
        return word
    if modern == lower:
        return word
    if word.isupper():
        return modern.upper()
    return modern.capitalize() if word[0].isupper() else modern


_load_frequencies = cache(load_word_frequencies)


def respell_words(words: Collection[str], spellings: Iterable[str]) -> set[str]:
    """Return `words` as they are written, and as each of `spellings` writes them."""
    return {respell_text(word, spelling) for spelling in {"", *spellings} for word in words}


def respell_counts(counts: WordCounts, spelling: str) -> WordCounts:
    indices: dict[str, int] = {}
    forms = respell_text("\n".join(counts.forms), spelling).split("\n")
    ids = [indices.setdefault(form, len(indices)) for form in forms]
    merged = np.bincount(ids, counts.counts).astype(counts.counts.dtype)
    return WordCounts(list(indices), merged, counts.total)


def convert_offsets(text: str, offsets: Iterable[int], spelling: str) -> dict[int, int]:
    """Map `offsets` between the words of `text` to those in its respelt form."""
    ordered = sorted({0, *offsets})
    lengths = (len(respell_text(text[start:stop], spelling)) for start, stop in pairwise(ordered))
    return dict(zip(ordered, accumulate(lengths, initial=0), strict=True))


def convert_structure(structure: Structure, text: str, spelling: str) -> Structure:
    columns: list[Sequence] = [getattr(structure, field.name) for field in fields(structure)]
    bounds = (offset for column in columns for item in column for offset in (item.start, item.stop))
    offsets = convert_offsets(text, bounds, spelling)
    return Structure(
        *(
            tuple(
                replace(item, start=offsets[item.start], stop=offsets[item.stop]) for item in column
            )
            for column in columns
        )
    )
