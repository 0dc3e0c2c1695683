"""Compute a text's summary measures. An undefined measure is omitted, never set to 0."""

from typing import Any

import numpy as np

from corpus.text.parser import Annotation
from corpus.text.words import Tokens, WordCounts

# The keys of these mappings are stored in each work's profile.
LEXICAL_MEASURES = {
    "word_length": "Mean characters in a word.",
    "long_words": "Words of seven characters or more, per 100 words.",
    "richness": "Distinct words expected among 100 drawn at random, or in all of a shorter text.",
    "yule_k": "Yule's K: repetitiveness, which hardly depends on length.",
    "words_per_sentence": "Mean words in a sentence, going by punctuation and capitals.",
    "punctuation": "Punctuation marks and symbols per 100 words.",
}
_TAGS = {
    "nouns": "NOUN",
    "proper_nouns": "PROPN",
    "verbs": "VERB",
    "auxiliaries": "AUX",
    "adjectives": "ADJ",
    "adverbs": "ADV",
    "pronouns": "PRON",
    "determiners": "DET",
    "adpositions": "ADP",
    "coordinators": "CCONJ",
    "subordinators": "SCONJ",
}
SYNTACTIC_MEASURES = {
    "sentence_length": "Mean tokens in a parsed sentence, without punctuation.",
    "sentence_length_sd": "Standard deviation of that length.",
    "dependency_depth": "Mean steps from a sentence's root to its deepest token.",
    "dependency_distance": "Mean distance in tokens from a token to its head.",
} | {name: f"Tokens tagged {tag} per 100, without punctuation." for name, tag in _TAGS.items()}
MEASURES = LEXICAL_MEASURES | SYNTACTIC_MEASURES

_TERMINATORS = frozenset(".!?…。！？।؟։።")
_TITLES = frozenset({"Mr", "Mrs", "Ms", "Dr", "St", "Messrs", "Mme", "Mlle", "MM", "Sr", "Sra"})
_ABBREVIATIONS = _TITLES | frozenset("ABCDEFGHJKLMNOPQRSTUVWXYZ")
# Rarer forms are not case-folded: that takes most of the time and changes no measure.
_MIN_FOLDED_FREQUENCY = 1 / 5000


def compute_lexical_profile(source: Tokens | WordCounts) -> dict[str, float]:
    """Return the measures of `source`. Counts give no sentence measures; truncated counts, none."""
    word_counts = source.get_counts() if isinstance(source, Tokens) else source
    counts, total = word_counts.counts.astype(np.float64), word_counts.total
    if not total or counts.sum() != total:
        return {}
    code_points = np.frombuffer("\0".join([*word_counts.forms, ""]).encode("utf-32-le"), np.uint32)
    ends = np.flatnonzero(code_points == 0)
    lengths = ends.copy()
    lengths[1:] -= ends[:-1] + 1

    common = np.flatnonzero(counts >= total * _MIN_FOLDED_FREQUENCY)
    indices, folded = common.tolist(), dict[str, int]()
    forms = [word_counts.forms[index] for index in indices]
    merged = np.arange(len(counts))
    merged[common] = list(map(folded.setdefault, map(str.lower, forms), indices, strict=True))
    frequencies = np.bincount(merged, counts)
    # Dot products would start BLAS threads, whose spinning takes a fifth of an import's CPU time.
    profile: dict[str, Any] = {
        "word_length": (counts * lengths).sum() / total,
        "long_words": 100 * counts[lengths >= 7].sum() / total,
        "richness": _compute_expected_richness(frequencies, total, min(100, int(total))),
        "yule_k": 10_000 * ((frequencies**2).sum() - total) / total**2,
    }
    if isinstance(source, Tokens):
        is_abbreviation = np.zeros(len(counts), bool)
        is_abbreviation[common] = list(map(_ABBREVIATIONS.__contains__, forms))
        initials = code_points[ends - lengths].view("<U1")
        profile["words_per_sentence"] = total / _count_sentences(source, initials, is_abbreviation)
        profile["punctuation"] = 100 * (len(source.ids) - total) / total
    return {name: float(value) for name, value in profile.items()}


def _compute_expected_richness(frequencies: np.ndarray, total: float, sample_size: int) -> float:
    """Return the expected distinct words: one of count f is missed with p = C(N-f, n) / C(N, n)."""
    spectrum = np.bincount(frequencies.astype(np.int64))[1:]
    miss_probabilities = np.cumprod(
        np.maximum(1 - sample_size / (total - np.arange(len(spectrum))), 0)
    )
    return float((spectrum * (1 - miss_probabilities)).sum())


def _count_sentences(tokens: Tokens, initials: np.ndarray, is_abbreviation: np.ndarray) -> int:
    """Count terminators, except before lower case or after a title or an initial."""
    is_terminator = np.array(
        [mark in _TERMINATORS for mark in tokens.forms[tokens.word_forms :]], bool
    )
    is_word = tokens.is_word
    marks, word_ids = np.flatnonzero(~is_word), tokens.ids[is_word]
    following = (marks - np.arange(len(marks)))[
        is_terminator[tokens.ids[marks] - tokens.word_forms]
    ]
    following = following[(following > 0) & (following < len(word_ids))]
    is_start = ~np.strings.islower(initials[word_ids[following]])
    is_start &= ~is_abbreviation[word_ids[following - 1]]
    is_start[1:] &= following[1:] != following[:-1]
    return 1 + int(np.count_nonzero(is_start))


def compute_syntactic_profile(annotation: Annotation) -> dict[str, float]:
    strings = np.array(annotation.strings, object)
    is_word = (strings != "PUNCT")[annotation.pos]
    if not is_word.any():
        return {}
    sentence_ids = np.cumsum(annotation.sentence_start)[is_word]
    start_indices = np.flatnonzero(np.diff(sentence_ids, prepend=-1))
    lengths = np.diff(start_indices, append=len(sentence_ids))
    profile = {"sentence_length": lengths.mean(), "sentence_length_sd": lengths.std()}

    head = annotation.head.astype(np.int64)
    if (arcs := head[is_word & (head != 0)]).size:
        profile["dependency_depth"] = np.maximum.reduceat(
            _compute_depths(head)[is_word], start_indices
        ).mean()
        profile["dependency_distance"] = np.abs(arcs).mean()
    if (strings != "")[annotation.pos].any():
        pos_counts = np.bincount(annotation.pos, minlength=len(strings))
        for name, tag in _TAGS.items():
            profile[name] = 100 * pos_counts[strings == tag].sum() / len(sentence_ids)
    if has_chinese_labels(annotation):  # no token is tagged AUX
        is_auxiliary = np.isin(strings, ("aux:modal", "auxpass", "cop"))[annotation.dependency]
        profile["auxiliaries"] = 100 * is_auxiliary.sum() / len(sentence_ids)
    return {name: float(value) for name, value in profile.items()}


def has_chinese_labels(annotation: Annotation) -> bool:
    """Return whether `annotation` is from an official Chinese model, which does not use UD."""
    return annotation.model.startswith("zh_core_web_")


def _compute_depths(head: np.ndarray) -> np.ndarray:
    """Return each token's distance to its root by pointer jumping, in logarithmic time."""
    ancestors, depths = np.arange(len(head)) + head, (head != 0).astype(np.int64)
    for _ in range(len(head).bit_length()):
        if not (ancestor_depths := depths[ancestors]).any():
            break
        ancestors, depths = ancestors[ancestors], depths + ancestor_depths
    return depths
