"""Find a sequence of query terms in a batch of texts, whose tokens are concatenated in memory.

A text has two token sequences: the words and marks of its word rule, and the tokens of its
annotation. They differ, because the parser splits didn't in two, so they are aligned by offset.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from corpus.text.batches import compute_bounds, merge_vocabularies, translate_ids
from corpus.text.document import Content, Text
from corpus.text.parser import Annotation
from corpus.text.query import LAYERS, Term, join_labels
from corpus.text.spelling import respell_text
from corpus.text.words import Tokens, WordRule

# Returns the content of each text. The index keeps none of what it reads from that content.
type ContentOpener = Callable[[Sequence[Text]], Sequence[Content]]
type Locations = tuple[np.ndarray, np.ndarray]  # each token's character offset and length
_MAX_COMPARED_IDS = 8  # beyond it, a lookup table is faster than a comparison per id


def get_contents(texts: Sequence[Text]) -> list[Content]:
    return [text.content for text in texts]


def locate_tokens(source: Tokens | Annotation) -> Locations:
    if isinstance(source, Annotation):
        return source.starts, source.lengths
    return source.starts, np.fromiter(map(len, source.forms), np.int64).take(source.ids)


@dataclass(frozen=True)
class Matches:
    """The token indices of each match's first and last term, each in that term's sequence."""

    first: np.ndarray
    last: np.ndarray
    first_bounds: np.ndarray  # see `_Column.bounds`
    last_bounds: np.ndarray

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of matches that start in each text."""
        return np.diff(np.searchsorted(self.first, self.first_bounds))

    def drop_crossing(self) -> Matches:
        """Return the matches that end in the text in which they start."""
        is_kept = self.last < self.last_bounds[1:].repeat(self.counts)
        return Matches(self.first[is_kept], self.last[is_kept], self.first_bounds, self.last_bounds)

    def iter_by_text(self, start: int, stop: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Yield matches `start` to `stop` as a text's index, and `first` and `last` within it."""
        bounds = np.searchsorted(self.first, self.first_bounds).clip(start, stop)
        for index in np.flatnonzero(np.diff(bounds)).tolist():
            rows = slice(bounds[index], bounds[index + 1])
            first, last = self.first[rows], self.last[rows]
            yield index, first - self.first_bounds[index], last - self.last_bounds[index]


@dataclass(frozen=True)
class _Column:
    """The label of every token of a batch, in one layer."""

    labels: list[str]  # `join_labels` of the distinct labels, in each spelling that matches
    is_mark: np.ndarray  # by label
    ids: np.ndarray  # by token: the index of its label
    bounds: np.ndarray  # the index of each text's first token, followed by the token count

    def find_tokens(self, term: Term, indices: np.ndarray | None = None) -> np.ndarray:
        """Return the indices of the tokens that match `term`, among all or within `indices`."""
        matches_all = term == Term("word", "*")
        is_target = np.full(len(self.is_mark), matches_all)
        for lines in () if matches_all else self.labels:
            is_target[term.find_matches(lines)] = True
        is_target &= self.is_mark == (term.layer == "mark")
        ids = self.ids if indices is None else self.ids.take(indices, mode="clip")
        if len(target_ids := np.flatnonzero(is_target)) > _MAX_COMPARED_IDS:
            return np.flatnonzero(is_target.take(ids))
        is_match = np.zeros(len(ids), bool)
        for target_id in target_ids.tolist():
            is_match |= ids == target_id
        return np.flatnonzero(is_match)


class _Reader:
    """Reads each sequence of a batch at most once, for the columns that one query lacks."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    @cached_property
    def contents(self) -> Sequence[Content]:
        return self.batch.open_contents(self.batch.texts)

    @cached_property
    def tokens(self) -> list[Tokens]:
        return [content.get_tokens() for content in self.contents]

    @cached_property
    def annotations(self) -> list[Annotation]:
        return [content.get_annotation() for content in self.contents]

    def read_column(self, layer: str) -> _Column:
        if layer in LAYERS:
            text_labels = [annotation.strings for annotation in self.annotations]
            text_ids = [getattr(annotation, layer) for annotation in self.annotations]
            marks: Iterator[str] = iter(())
        else:
            text_labels = [tokens.forms for tokens in self.tokens]
            text_ids = [tokens.ids for tokens in self.tokens]
            marks = chain.from_iterable(item.forms[item.word_forms :] for item in self.tokens)
        label_ids, merged_ids = merge_vocabularies(text_labels)
        is_mark = np.zeros(len(label_ids), bool)
        is_mark[[label_ids[mark] for mark in set(marks)]] = True
        spellings = [join_labels(label_ids)]
        if layer not in LAYERS and self.batch.spelling:
            forms = zip(label_ids, is_mark.tolist(), strict=True)
            words = "\n".join("" if is_form_mark else form for form, is_form_mark in forms)
            spellings.append(join_labels([respell_text(words, self.batch.spelling)]))
        ids = translate_ids(_narrow_dtype(merged_ids), compute_bounds(text_labels), text_ids)
        return _Column(spellings, is_mark, ids, compute_bounds(text_ids))

    def read_locations(self) -> list[Locations]:
        """Return the locations of both sequences, as if the texts were concatenated."""
        sequences = [list(map(locate_tokens, items)) for items in (self.tokens, self.annotations)]
        extents = [
            1 + max(int((starts + lengths).max(initial=0)) for starts, lengths in pair)
            for pair in zip(*sequences, strict=True)
        ]
        text_starts = np.cumsum([0, *extents])
        dtype, locations = np.min_scalar_type(text_starts[-1]), []
        for sequence in sequences:
            starts, lengths = zip(*sequence, strict=True)
            shifts = text_starts[:-1].repeat(list(map(len, starts)))
            # A last offset beyond all tokens makes every result of `searchsorted` a valid index.
            all_starts = np.append(np.concatenate(starts) + shifts, text_starts[-1])
            locations.append((all_starts.astype(dtype), _narrow_dtype(np.concatenate(lengths))))
        return locations


def _get_column_name(term: Term) -> str:
    return term.layer if term.layer in LAYERS else "word"


def _narrow_dtype(values: np.ndarray) -> np.ndarray:
    return values.astype(np.min_scalar_type(values.max(initial=0)))


@dataclass
class Batch:
    """Texts that share a word rule and a spelling, and the columns that queries have read."""

    texts: list[Text]
    open_contents: ContentOpener
    rule: WordRule
    spelling: str  # a word also matches in this normalised spelling, in which results name it
    is_contiguous: bool  # whether the annotations cover their texts without gaps or overlaps
    columns: dict[str, _Column] = field(default_factory=dict)
    locations: list[Locations] = field(default_factory=list)  # of the tokens, then the annotation

    def find_matches(self, terms: Sequence[Term]) -> Matches:
        reader = _Reader(self)
        columns = [self._get_column(term, reader) for term in terms]
        first = last = columns[0].find_tokens(terms[0])
        sequences = [term.layer in LAYERS for term in terms]
        for step in range(1, len(terms)):
            if not self._needs_locations(terms):
                last = last + 1
                rows = columns[step].find_tokens(terms[step], last)
                last = last[rows]
            else:
                self.locations = self.locations or reader.read_locations()
                candidates = columns[step].find_tokens(terms[step])
                rows, last = self._align_tokens(last, candidates, *sequences[step - 1 : step + 1])
            first = first[rows]
        matches = Matches(first, last, columns[0].bounds, columns[-1].bounds)
        return matches.drop_crossing() if len(terms) > 1 else matches

    def is_loaded(self, terms: Sequence[Term]) -> bool:
        has_columns = all(_get_column_name(term) in self.columns for term in terms)
        return has_columns and bool(self.locations or not self._needs_locations(terms))

    def _needs_locations(self, terms: Sequence[Term]) -> bool:
        """Return whether consecutive `terms` may match other than consecutive token indices."""
        sequences = [term.layer in LAYERS for term in terms]
        return len(terms) > 1 and any(sequences) and not (all(sequences) and self.is_contiguous)

    def _get_column(self, term: Term, reader: _Reader) -> _Column:
        layer = _get_column_name(term)
        if layer not in self.columns:
            self.columns[layer] = reader.read_column(layer)
        return self.columns[layer]

    def _align_tokens(
        self, tokens: np.ndarray, candidates: np.ndarray, sequence: int, candidate_sequence: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of `tokens` that one of `candidates` follows, and those candidates."""
        starts, lengths = self.locations[sequence]
        stops = starts[tokens] + lengths[tokens]
        next_starts = np.minimum(
            *(offsets[np.searchsorted(offsets, stops)] for offsets, _ in self.locations)
        )
        candidate_starts = self.locations[candidate_sequence][0][candidates]
        indices = np.searchsorted(candidate_starts, next_starts)
        rows = np.flatnonzero(indices < len(candidates))
        rows = rows[candidate_starts[indices[rows]] == next_starts[rows]]
        return rows, candidates[indices[rows]]
