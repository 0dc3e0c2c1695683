"""Phonetic markers, from the CMU Pronouncing Dictionary."""

from collections import Counter
from itertools import pairwise

import numpy as np

from analysis.core.features.markers.base import (
    compute_mean,
    get_lowercase_ids,
    require_english,
    subsample_text,
)
from corpus.text.document import Text
from corpus.text.languages import get_function_words
from corpus.text.lexicons import get_phones, get_rime

_PHONE_CLASSES = {
    "front vowels": "IY IH EH AE",
    "central vowels": "AH ER",
    "back vowels": "AA AO UH UW",
    "diphthongs": "EY AY OY AW OW",
    "plosives": "P B T D K G",
    "fricatives": "F V TH DH S Z SH ZH HH",
    "affricates": "CH JH",
    "nasals": "M N NG",
    "liquids": "L R",
    "glides": "W Y",
    "voiceless consonants": "P T K F TH S SH HH CH",
}
_MAX_RHYME_DISTANCE = 3  # in lines; covers the scheme ABBA


def compute_markers(text: Text) -> dict[str, float]:
    text = subsample_text(text)
    require_english(text, "phonetic")
    words, word_ids = get_lowercase_ids(text)
    phones = [get_phones(word) for word in words]
    function_words = get_function_words("en")
    stresses = [_get_stresses(phones[i], word in function_words) for i, word in enumerate(words)]
    listed_ids = [i for i in word_ids.tolist() if phones[i]]
    syllable_counts = np.array([len(stresses[i]) for i in listed_ids])
    is_stressed = np.array([stress for i in listed_ids for stress in stresses[i]], bool)
    onsets = [phones[i][0] for i in listed_ids if words[i] not in function_words]
    alliterations = [a == b and a[-1].isalpha() for a, b in pairwise(onsets)]
    phone_counts = Counter[str]()
    for word_id, count in Counter(listed_ids).items():
        for phone in phones[word_id]:
            phone_counts[phone.rstrip("012")] += count
    total = max(phone_counts.total(), 1)
    endings = [
        (words[i], get_rime(phones[i])) for i in word_ids[_find_line_ends(text)] if phones[i]
    ]
    return {
        "syllables per word": compute_mean(syllable_counts),
        "monosyllables": 100 * compute_mean(syllable_counts == 1),
        "polysyllables": 100 * compute_mean(syllable_counts >= 3),
        "stressed syllables": 100 * compute_mean(is_stressed),
        "stress alternation": 100 * compute_mean(is_stressed[1:] != is_stressed[:-1]),
        "vowels": 100 * len(is_stressed) / total,
        **{
            name: 100 * sum(phone_counts[phone] for phone in members.split()) / total
            for name, members in _PHONE_CLASSES.items()
        },
        "alliteration": 100 * compute_mean(alliterations),
        "end rhyme": 100 * compute_mean([_has_rhyme(endings, i) for i in range(len(endings))]),
        "CMUdict coverage": 100 * len(listed_ids) / len(word_ids),
    }


def _get_stresses(phones: list[str], is_function_word: bool) -> list[bool]:
    """Return each syllable's stress. Words like "of" are unstressed in speech, unlike CMUdict."""
    stresses = [phone[-1] != "0" for phone in phones if phone[-1].isdigit()]
    return [False] if is_function_word and len(stresses) == 1 else stresses


def _find_line_ends(text: Text) -> np.ndarray:
    """Return a mask of the words that end a line."""
    tokens = text.content.get_tokens()
    breaks = np.flatnonzero(
        np.frombuffer(text.content.get_text().encode("utf-32-le"), "<U1") == "\n"
    )
    line_indices = np.searchsorted(breaks, tokens.starts[tokens.is_word])
    return np.append(line_indices[1:] != line_indices[:-1], True)


def _has_rhyme(endings: list[tuple[str, tuple[str, ...]]], index: int) -> bool:
    word, rime = endings[index]
    neighbours = endings[max(index - _MAX_RHYME_DISTANCE, 0) : index + _MAX_RHYME_DISTANCE + 1]
    return any(other != word and rime == other_rime for other, other_rime in neighbours)
