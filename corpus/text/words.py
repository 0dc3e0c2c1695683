"""Tokenise a text into words and punctuation marks.

A word is a run of letters and marks in any script, with inner apostrophes and joiners kept.
ICU's dictionaries segment Thai, Lao, Khmer and Burmese, and optionally Han and kana, which
otherwise count singly. Every punctuation mark or symbol is a separate token. Digits and spaces only
separate.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
import regex
lazy from icu4py.breakers import WordBreaker

_TYPESETTING = {
    "\ufb00": "ff",
    "\ufb01": "fi",
    "\ufb02": "fl",
    "\ufb03": "ffi",
    "\ufb04": "ffl",
    "\ufb05": "st",
    "\ufb06": "st",
    "\u00ad": "",
    "\ufeff": "",
    "\0": "",
}
APOSTROPHES = "'\u2019\u2018\u02bc"
HYPHENS = "-\u2010\u2011"
# Middle dot, geresh, gershayim and hyphenation point, which Unicode's UAX #29 keeps in a word.
_INNER_MARKS = "\u00b7\u05f3\u05f4\u2027"
_IDEOGRAPH = r"(?=\p{L})[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]"
# A letter of the other scripts that do not separate words with spaces.
UNSPACED_LETTER = r"(?=[\p{L}\p{M}])\p{Line_Break=SA}"

# Bit flags for a character's role in a token.
_LETTER, _SINGLE, _INNER, _MARK, _UNSPACED = 1, 2, 4, 8, 16
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# A longer text is tokenised in chunks, because the temporary arrays take 15 bytes a character.
CHUNK_LENGTH = 4_000_000
# Under every word rule, no token continues into or across one of these characters.
_CHUNK_BOUNDARY = re.compile(r"[\s.,。]")


@dataclass(frozen=True)
class WordRule:
    """Tokeniser options. The field names are stored in snapshots and bundles."""

    split_apostrophes: bool = False
    keep_hyphens: bool = False
    version: int = 1  # version 0 has no `_INNER_MARKS`, segmentation or normalisation
    segment_ideographs: bool = False
    normalise_spelling: bool = False  # applied to stored texts; see `corpus.text.spelling`
    language: str = ""  # whose spelling applies to the texts that declare no language


DEFAULT_RULE = WordRule()  # of the stored tokens
ANALYSIS_RULE = WordRule(segment_ideographs=True, normalise_spelling=True)


def parse_rule(stored: Mapping[str, Any]) -> WordRule:
    return WordRule(**{"version": 0, **stored})


def serialize_rule(rule: WordRule) -> dict[str, Any]:
    """Return the stored form of `rule`, which enters the digest of a snapshot."""
    if rule.version:
        return asdict(rule)
    return {"split_apostrophes": rule.split_apostrophes, "keep_hyphens": rule.keep_hyphens}


def depends_on_rule(text: str, first: WordRule, second: WordRule) -> bool:
    """Return whether two rules treat a non-ASCII character of `text` differently."""
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    return not text.isascii() and any(
        _get_role(chr(code), first) != _get_role(chr(code), second)
        for code in np.flatnonzero(np.bincount(codes)).tolist()
        if code >= 128
    )


def format_rule_digest(digest: str, rule: WordRule) -> str:
    """Return a text's `digest` under a non-default `rule`. It enters seeds: do not change it."""
    options = f"split_apostrophes={rule.split_apostrophes}, keep_hyphens={rule.keep_hyphens}"
    return f"{digest} WordRule({options})"


@dataclass(frozen=True)
class WordCounts:
    """The count of each case-sensitive form. `total` is the word count of the whole text."""

    forms: list[str]
    counts: np.ndarray
    total: float

    def merge_case(self) -> dict[str, float]:
        merged: dict[str, float] = {}
        for form, count in zip(self.forms, self.counts.tolist(), strict=True):
            word = form.lower()
            merged[word] = merged.get(word, 0) + count
        return merged


@dataclass(frozen=True)
class Tokens:
    """A text as integers: token i is `forms[ids[i]]`. The first `word_forms` forms are words."""

    forms: list[str]
    word_forms: int
    ids: np.ndarray
    gaps: np.ndarray  # characters from the start of the previous token

    @property
    def starts(self) -> np.ndarray:
        """The character offset of each token."""
        return np.cumsum(self.gaps, dtype=np.int64)

    @property
    def is_word(self) -> np.ndarray:
        return self.ids < self.word_forms

    @property
    def word_ids(self) -> np.ndarray:
        return self.ids[self.is_word]

    def get_counts(self) -> WordCounts:
        counts = np.zeros(self.word_forms, np.intp)
        for start in range(0, len(self.ids), CHUNK_LENGTH):  # bincount copies its input to int64
            ids = self.ids[start : start + CHUNK_LENGTH]
            counts += np.bincount(ids, minlength=self.word_forms)[: self.word_forms]
        return WordCounts(self.forms[: self.word_forms], counts, int(counts.sum()))

    def get_character_span(self, start: int, stop: int) -> tuple[int, int | None]:
        """Return the character range of words `start` to `stop`, with trailing punctuation."""
        offsets = self.starts[self.is_word]
        first = int(offsets[start]) if 0 < start < len(offsets) else 0
        return first, int(offsets[stop]) if stop < len(offsets) else None


def normalise_text(text: str) -> str:
    """Return `text` in NFC with Unix newlines, no ligatures and no invisible typesetting."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", replace_characters(text, _TYPESETTING))


def replace_characters(text: str, replacements: Mapping[str, str]) -> str:
    for character, replacement in replacements.items():
        if character in text:  # in non-ASCII text, far faster than a `replace` without a match
            text = text.replace(character, replacement)
    return text


@cache
def _get_role(character: str, rule: WordRule) -> int:
    if character in APOSTROPHES:
        return _MARK if rule.split_apostrophes else _MARK | _INNER
    if character in HYPHENS:
        return _MARK | _INNER if rule.keep_hyphens else _MARK
    if regex.match(r"[\p{Join_Control}\p{Variation_Selector}]", character):
        return _INNER
    if rule.version and character in _INNER_MARKS:
        return _MARK | _INNER
    if rule.version and regex.match(UNSPACED_LETTER, character):
        return _UNSPACED
    if regex.match(_IDEOGRAPH, character):
        return _UNSPACED if rule.segment_ideographs else _SINGLE
    if regex.match(r"[\p{L}\p{Mn}\p{Mc}]", character):
        return _LETTER
    return _MARK if regex.match(r"[\p{P}\p{S}]", character) else 0


def tokenise_text(text: str, rule: WordRule = DEFAULT_RULE) -> Tokens:
    """Tokenise the normalised `text`. Forms are ordered by their last occurrence."""
    if len(text) <= CHUNK_LENGTH:
        return _tokenise_chunk(text, rule)
    provisional_ids: dict[str, int] = {}
    sort_keys: dict[int, tuple[bool, int, int]] = {}
    id_chunks, gap_chunks, previous_start = [], [], 0
    for offset, chunk in _split_into_chunks(text):
        tokens = _tokenise_chunk(chunk, rule)
        form_ids = [provisional_ids.setdefault(form, len(provisional_ids)) for form in tokens.forms]
        for index, form_id in enumerate(form_ids):
            sort_keys[form_id] = index >= tokens.word_forms, offset, index
        gaps = tokens.gaps
        if len(gaps):
            gaps[0] += offset - previous_start
            previous_start += int(gaps.sum())
        id_chunks.append(np.array(form_ids, np.int32).take(tokens.ids))
        gap_chunks.append(gaps.astype(np.min_scalar_type(gaps.max(initial=0))))
    forms = sorted(provisional_ids, key=lambda form: sort_keys[provisional_ids[form]])
    final_ids = np.empty(len(forms), np.int32)
    final_ids[[provisional_ids[form] for form in forms]] = np.arange(len(forms))
    for ids in id_chunks:
        ids[:] = final_ids.take(ids)
    all_ids = np.concatenate(id_chunks)
    id_chunks.clear()
    word_form_count = sum(not is_mark for is_mark, _, _ in sort_keys.values())
    return Tokens(forms, word_form_count, all_ids, np.concatenate(gap_chunks))


def _split_into_chunks(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of consecutive chunks, without splitting a token."""
    start = 0
    while start < len(text):
        boundary = _CHUNK_BOUNDARY.search(text, start + CHUNK_LENGTH)
        stop = boundary.start() if boundary else len(text)
        yield start, text[start:stop]
        start = stop


def _tokenise_chunk(text: str, rule: WordRule) -> Tokens:
    text = replace_characters(text, dict.fromkeys(APOSTROPHES[1:], "'"))
    letters, roles = _encode_characters(text, rule)
    starts, stops = _find_token_boundaries(text, roles)
    last_indices = _find_last_occurrences(_compute_token_keys(text, letters, starts, stops))

    representatives = np.flatnonzero(last_indices == np.arange(len(last_indices)))
    is_word = (roles[starts[representatives]] & (_LETTER | _SINGLE | _UNSPACED)) > 0
    representatives = np.concatenate([representatives[is_word], representatives[~is_word]])
    ids = np.empty(len(last_indices), np.int32)
    ids[representatives] = np.arange(len(representatives))
    spans = zip(starts[representatives].tolist(), stops[representatives].tolist(), strict=True)
    return Tokens(
        forms=[text[start:stop] for start, stop in spans],
        word_forms=int(is_word.sum()),
        ids=ids.take(last_indices),
        gaps=np.diff(starts, prepend=0),
    )


def _encode_characters(text: str, rule: WordRule) -> tuple[np.ndarray, np.ndarray]:
    """Return each character's index in the alphabet of `text` and its role, padded for lookahead.

    The alphabet starts with ASCII, so only non-ASCII characters need a lookup.
    """
    codes = np.frombuffer(f"{text}\0\0\0\0\0\0\0\0".encode("utf-32-le"), np.uint32)
    letters = codes.astype(np.uint8)
    roles = np.frombuffer(
        bytearray(letters.data).translate(_build_ascii_role_table(rule)), np.uint8
    )
    if not text.isascii():
        indices = np.flatnonzero(codes >= 128)
        codes = codes.take(indices)
        alphabet = np.flatnonzero(np.bincount(codes))
        table = np.zeros(alphabet[-1] + 1, np.min_scalar_type(128 + len(alphabet)))
        table[alphabet] = 128 + np.arange(len(alphabet))
        letters = letters.astype(table.dtype, copy=False)
        letters[indices] = table.take(codes)
        table[alphabet] = [_get_role(chr(code), rule) for code in alphabet.tolist()]
        roles[indices] = table.take(codes)
    return letters, roles


@cache
def _build_ascii_role_table(rule: WordRule) -> bytes:
    """Return the roles of the ASCII characters as a table for `bytes.translate`."""
    return bytes(_get_role(chr(code), rule) for code in range(128)).ljust(256, b"\0")


def _find_token_boundaries(text: str, roles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and stop offsets of the tokens."""
    is_letter = roles == _LETTER
    in_word = is_letter.copy()
    in_word[1:-1] |= ((roles[1:-1] & _INNER) > 0) & is_letter[:-2] & is_letter[2:]
    in_token = in_word | ((roles & (_SINGLE | _MARK | _UNSPACED)) > 0)
    is_continued = in_word[:-1] & in_word[1:]
    if roles.max() == _UNSPACED:
        is_unspaced = roles == _UNSPACED
        is_continued |= is_unspaced[:-1] & is_unspaced[1:]
        stops = np.fromiter(accumulate(map(len, WordBreaker(text, ""))), np.int64)
        is_continued[stops[is_unspaced[stops]] - 1] = False
    first, last = in_token.copy(), in_token
    first[1:] &= ~is_continued
    last[:-1] &= ~is_continued
    return np.flatnonzero(first), np.flatnonzero(last) + 1


def _compute_token_keys(
    text: str, letters: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """Return an integer key per token, such that keys are equal exactly when forms are.

    Creating a string per token is the slow part of tokenising. Instead, a token of up to 8 bytes is
    its own key, and one of up to 16 is identified by its first 8 bytes, last 8 bytes and length.
    Only longer tokens become strings.
    """
    letters_per_key = 8 // letters.itemsize
    lengths = stops - starts
    windows = np.ndarray(
        len(letters) - letters_per_key + 1, "<u8", letters.data, strides=letters.strides
    )
    masks = np.array(
        [2 ** (8 * letters.itemsize * n) - 1 for n in range(letters_per_key + 1)], np.uint64
    )
    keys = windows[starts] & masks.take(lengths, mode="clip")

    long_indices = np.flatnonzero(lengths > letters_per_key)
    discriminators = lengths[long_indices]
    string_indices = np.flatnonzero(discriminators > 2 * letters_per_key)
    string_ids: dict[str, int] = {}
    spans = zip(
        starts[long_indices[string_indices]].tolist(),
        stops[long_indices[string_indices]].tolist(),
        strict=True,
    )
    discriminators[string_indices] = [
        -1 - string_ids.setdefault(text[start:stop], len(string_ids)) for start, stop in spans
    ]
    long_ids = _find_last_occurrences(keys[long_indices])
    for part in (windows[stops[long_indices] - letters_per_key], discriminators.astype(np.uint64)):
        long_ids = _find_last_occurrences(
            (long_ids * len(long_indices) + _find_last_occurrences(part)).astype(np.uint64)
        )
    # No token starts with letter 0, so keys whose first letter is 0 are free for the long ones.
    keys[long_indices] = long_ids.astype(np.uint64) << np.uint64(8 * letters.itemsize)
    return keys


def _find_last_occurrences(keys: np.ndarray) -> np.ndarray:
    """Return the index of each key's last occurrence. Four times faster than sorting.

    Each key is written to a hash table, and those that collide with another key are rehashed.
    """
    bits = min(max(len(keys).bit_length(), 13), 22)
    slots = ((keys * _HASH_MULTIPLIER) >> np.uint64(64 - bits)).view(np.int64)
    table = np.empty(2**bits, np.intp)
    table[slots] = np.arange(len(keys))
    last_indices = table.take(slots)
    collisions = np.flatnonzero(keys.take(last_indices) != keys)
    if len(collisions):  # multiplying by an odd number keeps different keys different
        last_indices[collisions] = collisions[
            _find_last_occurrences(keys[collisions] * _HASH_MULTIPLIER)
        ]
    return last_indices
