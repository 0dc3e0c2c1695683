"""The verse family: the features of rhythm, pauses, rhyme and sound that each line has.

They are computed from the text alone, never from an editor's markup or from another text, so that
all works are measured alike. The labels are stored.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, count, pairwise
from weakref import WeakKeyDictionary

import numpy as np
import regex

from corpus.text.document import Text
from corpus.text.verse.english import CACHE_SIZE, get_phones
from corpus.text.verse.lines import is_run_on, split_words
from corpus.text.verse.metre import Scansion
from corpus.text.verse.poems import Section, iter_sections
from corpus.text.verse.rhyme import find_rhymes
from corpus.text.verse.rimes import count_vowels, transcribe_word

LINE = "line"
# The labels with these prefixes depend on punctuation, which may be an editor's.
PUNCTUATION_PREFIXES = ("pause", "strong pause", "run-on")
LEXICAL_PREFIXES = ("sound ", "end word ", "rhyme on ")
_MAX_POSITION = 12
_PAUSE = regex.compile(r"[,;:.?!—–()]+(?=.*\p{L})|--(?=.*\p{L})")
_SYLLABLE_NAMES = {"P": "word stress", "M": "lexical monosyllable"} | dict.fromkeys(
    "wc", "weak monosyllable"
)


@dataclass(frozen=True)
class LineFeatures:
    """Line i has the features `labels[j]` for j in `ids[offsets[i] : offsets[i + 1]]`."""

    labels: list[str]
    ids: np.ndarray
    offsets: np.ndarray
    word_indices: np.ndarray  # of each line's first word


_CACHE: WeakKeyDictionary[Text, LineFeatures] = WeakKeyDictionary()


def extract_line_features(text: Text) -> LineFeatures:
    """The result is cached while `text` exists, since a model reads each text several times."""
    if text not in _CACHE:
        label_ids: defaultdict[str, int] = defaultdict(count().__next__)
        ids, offsets, starts = [np.empty(0, np.int32)], [0], []
        for section in iter_sections(text):
            labels: list[str] = []
            for line, features in zip(section.lines, _iter_features(section), strict=True):
                labels += features
                offsets.append(offsets[-1] + len(features))
                starts.append((line.start, line.start))
            ids.append(np.fromiter(map(label_ids.__getitem__, labels), np.int32, len(labels)))
        word_indices = [start for start, _ in text.locate_words(starts)] if starts else []
        _CACHE[text] = LineFeatures(
            list(label_ids),
            np.concatenate(ids).astype(np.min_scalar_type(len(label_ids))),
            np.array(offsets),
            np.array(word_indices, int),
        )
    return _CACHE[text]


def _iter_features(section: Section) -> Iterator[list[str]]:
    rhymes = _list_rhyme_features(section)
    for line, words, scansion, rime, rhyme_features in zip(
        section.lines, section.words, section.scansions, section.rimes, rhymes, strict=True
    ):
        features = [LINE, *rhyme_features]
        descriptions = [_describe_word(word, section.language) for word in words]
        for sounds, _, _ in descriptions:
            features += sounds
        onsets = [onset for _, onset, _ in descriptions]
        if scansion:
            features += _list_rhythm_features(scansion)
            sizes = list(map(len, scansion.syllables))
            pairs = zip(onsets, scansion.syllables, strict=True)
            onsets = [onset for onset, syllables in pairs if syllables[:1] in ("P", "M")]
        else:
            sizes = [size for _, _, size in descriptions]
            features += ["feminine ending"] * rime.is_feminine
        features += ["alliteration" for a, b in pairwise(onsets) if a and a == b]
        ends = [0, *accumulate(sizes)]
        features += _list_boundary_features(tuple(ends))
        for match in _PAUSE.finditer(line.text):
            word_count = min(len(split_words(line.text[: match.start()])), len(sizes))
            if word_count:
                position = min(ends[word_count], _MAX_POSITION)
                features += ["pause within the line", f"pause after syllable {position}"]
                if match[0].strip(",()"):
                    features += ["strong pause within the line", f"strong pause after {position}"]
        if is_run_on(line.text):
            features.append("run-on line")
        yield features


@lru_cache(CACHE_SIZE)
def _describe_word(word: str, language: str) -> tuple[tuple[str, ...], str, int]:
    """Return the labels of its sounds, its first sound if that is a consonant, and its length."""
    if language == "en":
        sounds = [phone.rstrip("012") for phone in get_phones(word)]
    else:
        sounds = list(transcribe_word(word, language))
    onset = sounds[0] if sounds and not count_vowels(sounds[0][0].replace("W", "w")) else ""
    return tuple(f"sound {sound}" for sound in sounds), onset, count_vowels("".join(sounds))


@lru_cache(CACHE_SIZE)
def _list_boundary_features(ends: tuple[int, ...]) -> list[str]:
    """`ends` has 0 and then the number of syllables up to the end of each word."""
    return [
        f"{ends[-1]} syllables",
        f"last word of {ends[-1] - ends[-2]} syllables",
        *(f"word break after syllable {end}" for end in ends[1:-1] if 0 < end <= _MAX_POSITION),
    ]


def _list_rhythm_features(scansion: Scansion) -> list[str]:
    features = [scansion.metre or "no metre", *_list_stress_features(scansion.stress)]
    syllables = "".join(scansion.syllables)
    features += filter(None, map(_name_syllable, syllables[:_MAX_POSITION], count(1)))
    features += [f"word rhythm {word}" for word in scansion.syllables if len(word) > 1]
    if scansion.beats.endswith("+-"):
        features.append("feminine ending")
        if len(scansion.syllables[-1]) == 1:
            features.append("feminine ending on a monosyllable")
            features += ["feminine ending on a stress"] * (syllables[-1] in "Mm")
    elif syllables.endswith(("w", "c")):
        features.append("weak ending")
    if scansion.beats.startswith("+--"):
        features.append("inverted first foot")
    return features


@lru_cache(CACHE_SIZE)
def _list_stress_features(stress: str) -> list[str]:
    marks = enumerate(stress[:_MAX_POSITION], start=1)
    return [f"rhythm {stress}", *(f"stress on syllable {i}" for i, mark in marks if mark == "+")]


@lru_cache(CACHE_SIZE)
def _name_syllable(syllable: str, position: int) -> str:
    return f"{_SYLLABLE_NAMES[syllable]} at {position}" if syllable in _SYLLABLE_NAMES else ""


def _list_rhyme_features(section: Section) -> list[list[str]]:
    features: list[list[str]] = [[f"end word {words[-1]}"] for words in section.words]
    previous: dict[int, int] = {}
    for index, root in enumerate(find_rhymes(section.rimes, section.stanzas)):
        if (other := previous.get(root)) is not None:
            rime = section.rimes[index]
            kind = "perfect" if rime.sound == section.rimes[other].sound else "imperfect"
            if section.words[index][-1] == section.words[other][-1]:
                kind = "identical"
            features[index] += [
                f"{kind} rhyme",
                f"{'feminine' if rime.is_feminine else 'masculine'} rhyme",
                f"rhyme at distance {index - other}",
                f"rhyme on {rime.sound.strip()}",
            ]
        previous[root] = index
    return features
