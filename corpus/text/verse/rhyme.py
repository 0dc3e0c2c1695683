"""Find the rhyming lines of a poem, from their sounds, its stanza form and learnt rhymes."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
lazy from scipy.ndimage import convolve1d, uniform_filter1d

from corpus.text.verse.rimes import Rime

type SoundPair = tuple[str, str]

MAX_DISTANCE = 7  # in lines
_NEAR_DISTANCE = 4  # a farther line is linked only if one of the two has no other rhyme
# The evidence from two rimes, on a scale where a link needs 1 alone and _WEAK with support.
_SAME_SOUND, _LEARNT, _SAME_SPELLING, _SAME_CONSONANTS, _SAME_VOWEL = 1.3, 1.0, 0.8, 0.55, 0.3
_WEAK, _FORM_WEIGHT, _DISTANCE_COST = 0.45, 0.9, 0.04
_MIN_RHYMED_FRACTION, _DENSITY_WINDOW = 0.55, 21
_MIN_LEARNT_COUNT, _MIN_LEARNT_FRACTION = 2, 0.5


@dataclass
class RhymeCounts:
    """How often two different sounds end nearby lines, and how often those lines rhyme."""

    neighbours: Counter[SoundPair] = field(default_factory=Counter)
    links: Counter[SoundPair] = field(default_factory=Counter)

    def add_poem(self, rimes: Sequence[Rime], stanzas: Sequence[int]) -> None:
        labels = find_rhymes(rimes, stanzas)
        for index, rime in enumerate(rimes):
            for other in range(max(index - 2, 0), index):
                if rime.sound != rimes[other].sound and stanzas[index] == stanzas[other]:
                    pair = _sort_pair(rime.sound, rimes[other].sound)
                    self.neighbours[pair] += 1
                    if labels[index] == labels[other]:
                        self.links[pair] += 1

    def select_pairs(self) -> set[SoundPair]:
        return {
            pair
            for pair, count in self.links.items()
            if count >= max(_MIN_LEARNT_COUNT, _MIN_LEARNT_FRACTION * self.neighbours[pair])
        }


def _sort_pair(first: str, second: str) -> SoundPair:
    return (first, second) if first < second else (second, first)


def _encode_keys(keys: Iterable[str]) -> np.ndarray:
    ids: dict[str, int] = {}
    return np.array([ids.setdefault(key, len(ids)) for key in keys])


def _compare_rimes(
    rimes: Sequence[Rime], earlier: np.ndarray, learnt: Collection[SoundPair]
) -> np.ndarray:
    """Return the evidence that each line rhymes with each of the lines `earlier[line]`."""
    evidence = np.zeros(earlier.shape)
    sounds, *other_keys, _ = zip(*rimes, strict=True)
    values = _SAME_SOUND, _SAME_SPELLING, _SAME_CONSONANTS, _SAME_VOWEL
    for keys, value in zip((sounds, *other_keys), values, strict=True):
        ids = _encode_keys(keys)
        evidence = np.maximum(evidence, value * (ids[:, None] == ids[earlier]))
    if learnt:
        is_learnt = [
            [_sort_pair(sound, sounds[other]) in learnt for other in others]
            for sound, others in zip(sounds, earlier.tolist(), strict=True)
        ]
        evidence = np.maximum(evidence, _LEARNT * np.array(is_learnt))
    return evidence


def _estimate_form(is_rhyme: np.ndarray, stanzas: np.ndarray) -> np.ndarray:
    """Return how often the same two positions rhyme elsewhere in the poem.

    The positions are those of other stanzas of the same length, or else every second line nearby.
    """
    _, starts, indices, sizes = np.unique(stanzas, True, True, True)
    positions = np.arange(len(stanzas)) - starts[indices]
    keys = sizes[indices] * len(stanzas) + positions
    _, groups, counts = np.unique(keys, return_inverse=True, return_counts=True)
    totals = np.zeros((len(counts), MAX_DISTANCE))
    np.add.at(totals, groups, is_rhyme)
    by_stanza = (totals[groups] - is_rhyme) / (counts[groups, None] - 0.5)
    kernel = np.array([1, 0, 1, 0, 0, 0, 1, 0, 1]) / 4
    by_period = convolve1d(is_rhyme, kernel, axis=0, mode="constant")
    is_repeated = (counts[groups] > 2) & (sizes[indices] <= 20)
    return np.where(is_repeated[:, None], by_stanza, by_period**2)


def find_rhymes(
    rimes: Sequence[Rime], stanzas: Sequence[int], learnt: Collection[SoundPair] = ()
) -> list[int]:
    """Return, for each line, the index of the first line that rhymes with it, or its own."""
    stanza_array, distances = np.array(stanzas), np.arange(1, MAX_DISTANCE + 1)
    earlier = np.arange(len(rimes))[:, None] - distances
    is_valid, earlier = earlier >= 0, np.maximum(earlier, 0)
    evidence = _compare_rimes(rimes, earlier, learnt) * is_valid
    is_inside = is_valid & (stanza_array[:, None] == stanza_array[earlier])
    is_rhyme = (evidence >= _SAME_SPELLING) & is_inside

    # Blank verse has chance rhymes, so there only a perfect rhyme within two lines counts.
    is_near_rhyme = (evidence >= _SAME_SPELLING) & (distances <= 3)
    has_rhyme = is_near_rhyme.any(axis=1)
    has_rhyme[earlier[is_near_rhyme]] = True
    density = uniform_filter1d(has_rhyme.astype(float), _DENSITY_WINDOW)
    form = _estimate_form(is_rhyme.astype(float), stanza_array) * is_inside
    is_rhymed = (density[:, None] >= _MIN_RHYMED_FRACTION) | (form > 0.5)
    scores = evidence + _FORM_WEIGHT * form - _DISTANCE_COST * (distances - 1)
    scores = np.where(is_inside, scores, (evidence == _SAME_SOUND) * is_valid * _WEAK)
    scores *= is_rhymed | ((evidence == _SAME_SOUND) & (distances <= 2))

    lines, columns = np.nonzero(scores >= _WEAK)
    order = np.argsort(-scores[lines, columns], kind="stable")
    cells = lines[order], columns[order]
    parents, is_linked = list(range(len(rimes))), [False] * len(rimes)

    def find_root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for line, other, score, strength in zip(
        *(array.tolist() for array in (cells[0], earlier[cells], scores[cells], evidence[cells])),
        strict=True,
    ):
        link_count = is_linked[line] + is_linked[other]
        is_strong = score >= 1 and line - other <= _NEAR_DISTANCE
        if is_strong or link_count == 0 or (link_count == 1 and (score > 0.7 or strength >= 1)):
            first, second = sorted((find_root(line), find_root(other)))
            parents[second] = first
            is_linked[line] = is_linked[other] = True
    return [find_root(index) for index in range(len(rimes))]
