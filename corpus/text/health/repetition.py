"""Check for boilerplate and duplicates."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from corpus.text.document import Text
from corpus.text.health.issues import HealthIssue, create_issue, format_names
from corpus.text.health.loading import LoadedBatch
from corpus.text.overlap import (
    SHINGLE_WORDS,
    Fingerprint,
    Overlap,
    build_fingerprint,
    find_connected_components,
    find_overlaps,
    find_unique_hashes,
    hash_forms,
    hash_shingles,
)

# A notice is searched for only if its key is in the text's vocabulary, which is faster.
_NOTICES = {
    "gutenberg": r"project\s+gutenberg|gutenberg\.(?:org|net)",
    "proofreading": r"distributed\s+proofreading",
    "proofreaders": r"distributed\s+proofreaders",
    "etext": r"\betext\b",
    "transcriber's": r"transcriber['’]s\s+notes?",
    "reserved": r"all\s+rights\s+reserved",
    "réservés": r"tous\s+droits\s+réservés",
    "vorbehalten": r"alle\s+rechte\s+vorbehalten",
    "isbn": r"\bisbn[\s:-]*\d",
    "creative": r"creative\s+commons",
    "digitized": r"digitized\s+(?:by|for)\b",
    "ebooks": r"standard\s+ebooks|ebooks\s+libres",
    "wikisource": r"\bwikisource\b",
    "nbsp": r"&nbsp;",
    "div": r"</div>",
    "span": r"</span>",
    "p": r"</p>",
}
EDGE_WORDS = 150
MIN_REPEATED_WORDS = 30
MIN_WORKS = 3


class NoticeCheck:
    """Reports the notices of publishers and digitisers, and remains of HTML."""

    def __init__(self) -> None:
        self.texts_by_notice: dict[str, list[Text]] = {}

    def add_batch(self, batch: LoadedBatch) -> None:
        for index in np.flatnonzero(batch.count_words(_NOTICES)).tolist():
            form_ids = batch.form_ids[slice(*batch.text_ids.searchsorted([index, index + 1]))]
            forms = {batch.forms[form_id] for form_id in form_ids.tolist()}
            text, lower = batch.texts[index], batch.clean_texts[index].lower()
            matches = (re.search(notice, lower) for key, notice in _NOTICES.items() if key in forms)
            if match := next(filter(None, matches), None):
                self.texts_by_notice.setdefault(" ".join(match[0].split()), []).append(text)

    def iter_issues(self) -> Iterator[HealthIssue]:
        for notice, texts in self.texts_by_notice.items():
            yield create_issue("boilerplate", f"“{notice}” occurs in {format_names(texts)}.", texts)


class OverlapCheck:
    """Reports duplicates, and a passage that starts or ends several otherwise different works."""

    def __init__(self) -> None:
        self.texts: list[Text] = []
        self.fingerprints: list[Fingerprint] = []
        self.edges: dict[str, list[np.ndarray]] = {"open": [], "close": []}

    def add_batch(self, batch: LoadedBatch) -> None:
        word_hashes = hash_forms(batch.forms).take(batch.word_ids)
        shingles = hash_shingles(word_hashes)

        def get_shingles(start: int, stop: int) -> np.ndarray:
            return shingles[start : max(stop - SHINGLE_WORDS + 1, start)]

        self.texts += batch.texts
        for start, stop in pairwise(batch.word_bounds.tolist()):
            fingerprint = build_fingerprint(word_hashes[start:stop], get_shingles(start, stop))
            self.fingerprints.append(fingerprint)
            length = min(EDGE_WORDS, (stop - start) // 3)
            self.edges["open"].append(find_unique_hashes(get_shingles(start, start + length)))
            self.edges["close"].append(find_unique_hashes(get_shingles(stop - length, stop)))

    def iter_issues(self) -> Iterator[HealthIssue]:
        yield from _iter_duplicate_issues(self.texts, find_overlaps(self.fingerprints))
        for verb, edges in self.edges.items():
            for indices in _group_shared_edges(edges):
                if not _are_mostly_copies([self.fingerprints[index] for index in indices]):
                    texts = [self.texts[index] for index in indices]
                    message = f"{format_names(texts)} {verb} with the same passage."
                    yield create_issue("boilerplate", message, texts)


def _are_mostly_copies(fingerprints: list[Fingerprint]) -> bool:
    overlaps = find_overlaps(fingerprints)
    copy_count = sum(
        len(copies) - 1
        for copies in find_connected_components(
            (overlap.shorter, overlap.longer) for overlap in overlaps
        )
    )
    return len(fingerprints) - copy_count < MIN_WORKS


def _group_shared_edges(edges: list[np.ndarray]) -> list[list[int]]:
    """Return the index groups of the `edges` that share a passage."""
    edge_indices = np.repeat(np.arange(len(edges)), [len(edge) for edge in edges])
    hashes = np.concatenate([np.empty(0, np.uint64), *edges])
    _, first_indices, ids, edge_counts = np.unique(hashes, True, True, True)
    is_recurring = edge_counts[ids] >= MIN_WORKS
    is_candidate = (
        np.bincount(edge_indices, is_recurring, len(edges)) > MIN_REPEATED_WORDS - SHINGLE_WORDS
    )
    # Link each edge to the first edge that contains its passage.
    pairs, shared_counts = np.unique(
        (edge_indices * len(edges) + edge_indices[first_indices[ids]])[
            is_recurring & is_candidate[edge_indices]
        ],
        return_counts=True,
    )
    links = pairs[shared_counts > MIN_REPEATED_WORDS - SHINGLE_WORDS].tolist()
    components = find_connected_components(divmod(pair, len(edges)) for pair in links)
    return [indices for indices in components if len(indices) >= MIN_WORKS]


def _iter_duplicate_issues(texts: list[Text], all_overlaps: list[Overlap]) -> Iterator[HealthIssue]:
    duplicates, near_duplicates, parts = [], [], dict[int, list[Overlap]]()
    for overlap in all_overlaps:
        shorter, longer = texts[overlap.shorter], texts[overlap.longer]
        if overlap.identical:
            duplicates.append((overlap.shorter, overlap.longer))
        elif shorter.unit == longer.unit:
            continue
        elif shorter.words < 0.75 * longer.words and overlap.fraction_of_shorter >= 0.5:
            parts.setdefault(overlap.longer, []).append(overlap)
        else:
            near_duplicates.append(overlap)

    for indices in find_connected_components(duplicates):
        copies = [texts[index] for index in indices]
        message = f"{format_names(copies)} have the same words."
        yield _create_overlap_issue("duplicate", message, copies)
    max_fractions = [0.0] * len(texts)
    for overlap in near_duplicates:
        index = overlap.shorter
        max_fractions[index] = max(max_fractions[index], overlap.fraction_of_shorter)
    for indices in find_connected_components(
        (overlap.shorter, overlap.longer) for overlap in near_duplicates
    ):
        similar = [texts[index] for index in indices]
        fraction = max(max_fractions[index] for index in indices)
        message = f"{format_names(similar)} share up to {fraction:.0%} of their wording."
        yield _create_overlap_issue("near_duplicate", message, similar)
    for index, overlaps in parts.items():
        container, members = texts[index], [texts[overlap.shorter] for overlap in overlaps]
        fraction = min(overlap.fraction_of_shorter for overlap in overlaps)
        names = format_names(members)
        message = f"{container.name} holds at least {fraction:.0%} of the wording of {names}."
        yield _create_overlap_issue("contained", message, [container, *members])


def _create_overlap_issue(kind: str, message: str, texts: Sequence[Text]) -> HealthIssue:
    if len({text.author for text in texts}) > 1:
        message += " Their attributions differ."
    return create_issue(kind, message, texts)
