"""Find overlapping texts from a sample of their shingles (sequences of six words).

A shingle is sampled by its hash alone, so two texts sample the same ones wherever they agree. Case,
punctuation and layout are ignored.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from corpus.text.document import Text
from corpus.text.parallel import map_tokens
from corpus.text.words import Tokens

SHINGLE_WORDS = 6
# From this fraction of the shorter text, two texts are not independent evidence. Changing one word
# in ten leaves about 0.53 of the shingles; separate works of one author share under 0.05.
DEPENDENT_OVERLAP = 0.3

_SAMPLE_BITS = 3  # one shingle in eight is sampled
_INDEX_BITS = 20  # the low bits of a hash are replaced by its text's index
_INDEX_MASK = np.uint64(2**_INDEX_BITS - 1)
_MIN_SHARED = 4
# Maximum pairs per text and shingle. Without it, a common footer takes quadratic time.
_MAX_NEIGHBOURS = 32
_HASH_MULTIPLIERS = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0xD6E8FEB86659FD93], np.uint64
)


@dataclass(frozen=True)
class Fingerprint:
    text_hash: int  # equal for the same words in the same order; 0 for a text without running words
    sample: np.ndarray


@dataclass(frozen=True)
class Overlap:
    """The indices of two texts, and the fraction of each that occurs in the other."""

    shorter: int
    longer: int
    fraction_of_shorter: float
    fraction_of_longer: float
    identical: bool = False


def hash_forms(forms: list[str]) -> np.ndarray:
    encoded = "\0".join(forms).lower().encode().split(b"\0")
    return np.fromiter(map(zlib.crc32, encoded), np.uint64, len(encoded)) * _HASH_MULTIPLIERS[0]


def hash_shingles(word_hashes: np.ndarray) -> np.ndarray:
    """Return a hash per shingle, given each word's hash from `hash_forms`."""
    bigrams = word_hashes[:-1] * _HASH_MULTIPLIERS[1]
    bigrams += word_hashes[1:]
    shingles = bigrams[:-4] * _HASH_MULTIPLIERS[2]
    shingles += bigrams[2:-2]
    shingles *= _HASH_MULTIPLIERS[3]
    shingles += bigrams[4:]
    return shingles


def compute_fingerprints(texts: Sequence[Text]) -> list[Fingerprint]:
    """A frequency table has no running text to compare, so its fingerprint is empty."""
    fingerprints = map_tokens(_compute_fingerprint, [t for t in texts if not t.counts_only])
    empty = Fingerprint(0, np.empty(0, np.uint64))
    return [empty if text.counts_only else next(fingerprints) for text in texts]


def _compute_fingerprint(tokens: Tokens) -> Fingerprint:
    form_hashes = hash_forms(tokens.forms[: tokens.word_forms])
    word_hashes = form_hashes.take(tokens.ids.compress(tokens.is_word))
    return build_fingerprint(word_hashes, hash_shingles(word_hashes))


def build_fingerprint(word_hashes: np.ndarray, hashes: np.ndarray) -> Fingerprint:
    """Return a text's fingerprint, given the hashes of its words and of its shingles."""
    sample = (hashes.compress(hashes < 2 ** (64 - _SAMPLE_BITS)) << _SAMPLE_BITS) & ~_INDEX_MASK
    # The sum ignores word order, so the sample and the first 50 words are hashed too.
    text_hash = (
        hash((int(word_hashes.sum()), int(sample.sum()), *word_hashes[:50].tolist()))
        if len(word_hashes)
        else 0
    )
    return Fingerprint(text_hash, find_unique_hashes(sample))


def find_overlaps(
    fingerprints: Sequence[Fingerprint], min_fraction: float = DEPENDENT_OVERLAP
) -> list[Overlap]:
    """Return the pairs that share at least `min_fraction` of the shorter text."""
    order = sorted(range(len(fingerprints)), key=lambda index: len(fingerprints[index].sample))
    sizes = np.array([len(fingerprints[index].sample) for index in order], np.int64)
    shorter, longer, shared_counts = _count_shared_hashes(
        [fingerprints[index].sample for index in order]
    )
    selected = (shared_counts >= _MIN_SHARED) & (shared_counts >= min_fraction * sizes[shorter])
    overlaps = {
        (order[i], order[j]): Overlap(
            order[i], order[j], float(count / sizes[i]), float(count / sizes[j])
        )
        for i, j, count in zip(
            shorter[selected], longer[selected], shared_counts[selected], strict=True
        )
    }
    copies: dict[int, list[int]] = {}
    for index in order:
        if text_hash := fingerprints[index].text_hash:
            for copy in copies.setdefault(text_hash, [])[-_MAX_NEIGHBOURS:]:
                overlaps[copy, index] = Overlap(copy, index, 1.0, 1.0, identical=True)
            copies[text_hash].append(index)
    return [overlaps[pair] for pair in sorted(overlaps)]


def find_connected_components(pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Return the connected components of the graph whose edges are `pairs`."""
    parent: dict[int, int] = {}

    def find_root(index: int) -> int:
        while parent.setdefault(index, index) != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    for first, second in pairs:
        parent[find_root(first)] = find_root(second)
    components: dict[int, list[int]] = {}
    for index in sorted(parent):
        components.setdefault(find_root(index), []).append(index)
    return list(components.values())


def _count_shared_hashes(samples: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the two indices and the shared hash count of each intersecting pair of `samples`."""
    keys = np.concatenate([np.empty(0, np.uint64), *samples])
    start = 0
    for text_index, sample in enumerate(samples):
        keys[start : start + len(sample)] |= np.uint64(text_index)
        start += len(sample)
    keys.sort()
    pairs, pair_counts = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
    positions = np.flatnonzero((keys[:-1] ^ keys[1:]) <= _INDEX_MASK)
    for step in range(1, _MAX_NEIGHBOURS + 1):
        positions = positions[positions + step < len(keys)]
        positions = positions[(keys[positions] ^ keys[positions + step]) <= _INDEX_MASK]
        codes = (keys[positions] & _INDEX_MASK) << _INDEX_BITS | keys[
            positions + step
        ] & _INDEX_MASK
        pair, counts = np.unique(codes, return_counts=True)
        pairs.append(pair)
        pair_counts.append(counts)
    codes, ids = np.unique(np.concatenate(pairs), return_inverse=True)
    return codes >> _INDEX_BITS, codes & _INDEX_MASK, np.bincount(ids, np.concatenate(pair_counts))


def find_unique_hashes(hashes: np.ndarray) -> np.ndarray:
    """Return `np.unique(hashes)`, several times faster."""
    ordered = np.sort(hashes)
    is_repeat = ordered[1:] == ordered[:-1]
    return np.delete(ordered, is_repeat.nonzero()[0]) if np.count_nonzero(is_repeat) else ordered
