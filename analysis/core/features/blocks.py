"""Blocks of about 250 words, and the families of style features that are counted in them.

Strings are processed once per distinct form, never per token.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, count, pairwise, repeat
from typing import Protocol, Self

import numpy as np
from scipy.sparse import csc_array, csr_array, sparray, vstack

from analysis.core.features.counts import find_unique_rows
from corpus.text.words import Tokens

BLOCK_WORDS = 250
BATCH_BLOCKS = 1000  # blocks that are counted together, so that they stay in the CPU cache
MAX_GAP = 5  # longer runs of spaces and digits between two tokens count as this long
MASK_TOKEN_COUNT, MASK_SUFFIX_COUNT = 200, 60
QUOTATION_MARKS = dict.fromkeys("'\"“”„‟‚‛«»‹›「」『』", '"')

type Span = tuple[int, int]  # half-open range of word indices
type SymbolFunction = Callable[[Blocks], list[str]]  # maps each form to a symbol
# Returns blocks by features. Duplicate entries of a cell are to be summed.
type FeatureCounter = Callable[[Blocks], sparray]


def split_span(start: int, stop: int, part_count: int) -> list[Span]:
    return list(pairwise(start + (stop - start) * i // part_count for i in range(part_count + 1)))


def compute_block_spans(start: int, stop: int) -> list[Span]:
    """Split a range of words into equal blocks of about BLOCK_WORDS."""
    return split_span(start, stop, max(1, round((stop - start) / BLOCK_WORDS)))


@dataclass
class Blocks:
    """Token i is `forms[ids[i]]`, and block j has the tokens `offsets[j]` to `offsets[j + 1]`."""

    forms: list[str]
    is_word: np.ndarray  # per form
    ids: np.ndarray
    gaps: np.ndarray  # per token, if read: the number of characters since the previous token
    offsets: np.ndarray
    word_counts: np.ndarray  # per block
    text_indices: np.ndarray  # per block

    @cached_property
    def block_indices(self) -> np.ndarray:
        """The block of each token."""
        return np.repeat(np.arange(len(self.word_counts), dtype=np.int32), np.diff(self.offsets))

    @cached_property
    def counts(self) -> csr_array:
        """The count matrix of blocks by forms."""
        form_ids = np.arange(len(self.forms))
        return self.count_in_batches(lambda batch: _count_codes(batch, batch.ids, form_ids))

    def count_in_batches(self, count_features: FeatureCounter) -> csr_array:
        block_count = len(self.word_counts)
        bounds = pairwise([*range(0, block_count, BATCH_BLOCKS), block_count])
        return vstack([count_features(self.select_range(*pair)).tocsr() for pair in bounds], "csr")

    @cached_property
    def text_counts(self) -> csr_array:
        """The count matrix of texts by forms."""
        return self.sum_by_text(self.counts)

    def sum_by_text(self, counts: sparray) -> csr_array:
        rows = np.arange(len(self.text_indices), dtype=np.int32)
        return csr_array((np.ones(len(rows), np.float32), (self.text_indices, rows))) @ counts

    def select_range(self, start: int, stop: int) -> Self:
        """Return a view of blocks `start` to `stop`, with the same forms."""
        tokens = slice(self.offsets[start], self.offsets[stop])
        return replace(
            self,
            ids=self.ids[tokens],
            gaps=self.gaps[tokens],
            offsets=self.offsets[start : stop + 1] - tokens.start,
            word_counts=self.word_counts[start:stop],
            text_indices=self.text_indices[start:stop],
        )


def read_blocks(
    texts: Iterable[tuple[Tokens, Sequence[Span]]],
    words_only: bool,
    lowercase: bool = False,
    with_gaps: bool = False,
) -> Blocks:
    """Read the given spans of each text. A block includes the punctuation after its last word."""
    form_ids: defaultdict[str, int] = defaultdict(count().__next__)
    marks: set[str] = set()
    ids, gaps, token_counts, word_counts, text_indices = [], [np.empty(0, np.int8)], [], [], []
    for text_index, (tokens, spans) in enumerate(texts):
        selected = tokens.is_word if words_only else slice(None)
        text_ids = tokens.ids[selected]
        word_starts = np.append(np.flatnonzero(text_ids < tokens.word_forms), len(text_ids))
        word_starts[0] = 0
        bounds = np.minimum(spans, len(word_starts) - 1)
        slices = [slice(*pair) for pair in word_starts[bounds].tolist()]
        block_ids = np.concatenate([text_ids[part] for part in slices], dtype=np.intp)

        words, punctuation = tokens.forms[: tokens.word_forms], tokens.forms[tokens.word_forms :]
        punctuation = [QUOTATION_MARKS.get(mark, mark) for mark in punctuation]
        marks.update(punctuation)
        if lowercase:  # a text without punctuation has also lost its apostrophes
            words = [word.lower().replace("'", "") for word in words]
        is_present = np.zeros(len(tokens.forms), bool)
        is_present[block_ids] = True
        present_forms = compress(words + punctuation, is_present.tolist())
        shared_ids = np.zeros(len(is_present), np.int32)
        shared_ids[is_present] = np.fromiter(map(form_ids.__getitem__, present_forms), np.int32)
        ids.append(shared_ids.take(block_ids))

        if with_gaps:
            lengths = np.fromiter(map(len, tokens.forms), np.int32, len(tokens.forms))
            text_gaps = (tokens.gaps - np.roll(lengths[tokens.ids], 1))[selected].clip(0, MAX_GAP)
            gaps += [text_gaps[part].astype(np.int8) for part in slices]
        token_counts.append(np.diff(word_starts[bounds]).ravel())
        word_counts.append(np.diff(bounds).ravel())
        text_indices += [text_index] * len(spans)

    return Blocks(
        forms=list(form_ids),
        is_word=~np.fromiter(map(marks.__contains__, form_ids), bool),
        ids=np.concatenate(ids),
        gaps=np.concatenate(gaps),
        offsets=np.cumulative_sum(np.concatenate(token_counts), include_initial=True),
        word_counts=np.concatenate(word_counts),
        text_indices=np.array(text_indices, np.int32),
    )


class Family(Protocol):
    @property
    def labels(self) -> list[str]: ...

    def build_counter(self, blocks: Blocks) -> FeatureCounter:
        """Process the forms of `blocks`, and return a counter for any range of those blocks."""


@dataclass(frozen=True)
class ColumnLimits:
    max_count: int
    min_blocks: int  # in which a feature must occur

    def select_columns(self, counts: csr_array, blocks: Blocks) -> np.ndarray:
        """Select among the columns of `counts`, a matrix of blocks by features."""
        block_counts = np.bincount(counts.indices)
        return self.rank_columns(blocks.sum_by_text(counts), block_counts, blocks)

    def rank_columns(
        self, text_counts: csr_array, block_counts: np.ndarray, blocks: Blocks
    ) -> np.ndarray:
        """Return the columns with the highest sum over texts of the root of relative frequency.

        The square root demotes names and topics, which are frequent in only a few texts.
        """
        lengths = np.maximum(np.bincount(blocks.text_indices, blocks.word_counts), 1)
        roots = np.sqrt(text_counts.data / np.repeat(lengths, np.diff(text_counts.indptr)))
        scores = np.bincount(text_counts.indices, roots, text_counts.shape[1]).round(9)
        usable = np.flatnonzero(block_counts >= self.min_blocks)
        return usable[np.argsort(-scores[usable], kind="stable")][: self.max_count]


def _look_up(symbols: Iterable[str], vocabulary: Iterable[str]) -> np.ndarray:
    """Return each symbol's index in `vocabulary`, or -1."""
    indices = dict(zip(vocabulary, count()))
    return np.fromiter(map(indices.get, symbols, repeat(-1)), np.int32)


@dataclass(frozen=True)
class SubwordIndex:
    """Form `form_ids[i]` contains the subword `labels[label_ids[i]]`."""

    labels: list[str]
    form_ids: np.ndarray
    label_ids: np.ndarray

    @classmethod
    def from_symbols(cls, symbols: list[str]) -> Self:
        return cls(symbols, np.arange(len(symbols)), np.arange(len(symbols)))

    def build_matrix(self, vocabulary: list[str], blocks: Blocks) -> csr_array:
        """Return how often each form (row) contains each subword of `vocabulary` (column)."""
        columns = _look_up(self.labels, vocabulary)[self.label_ids]
        is_known = columns >= 0
        cells = self.form_ids[is_known].astype(np.int32), columns[is_known]
        shape = len(blocks.forms), len(vocabulary)
        return csr_array((np.ones(is_known.sum(), np.float32), cells), shape)


def index_whole_forms(blocks: Blocks) -> SubwordIndex:
    return SubwordIndex.from_symbols(blocks.forms)


def index_character_ngrams(blocks: Blocks) -> SubwordIndex:
    """Index the 3- and 4-grams of each word, with _ for the space on either side."""
    pairs = zip(blocks.forms, blocks.is_word.tolist(), strict=True)
    words = [f"_{form.lower()}_" if is_word else "" for form, is_word in pairs]
    code_points = np.frombuffer("".join(words).encode("utf-32-le"), np.uint32)
    is_present = np.bincount(code_points) > 0
    alphabet = np.flatnonzero(is_present).astype("<u4")
    letters = (np.cumsum(is_present) - 1)[code_points]
    letter_forms = np.repeat(np.arange(len(words)), [len(word) for word in words])
    labels: list[str] = []
    form_ids, label_ids = [], []
    for n in (3, 4):
        starts = np.flatnonzero(letter_forms[: 1 - n] == letter_forms[n - 1 :])
        ngrams, ids = find_unique_rows(letters[starts[:, None] + np.arange(n)])
        form_ids.append(letter_forms[starts])
        label_ids.append(ids + len(labels))
        labels += alphabet[ngrams].view(f"<U{n}").ravel().tolist()
    return SubwordIndex(labels, np.concatenate(form_ids), np.concatenate(label_ids))


@dataclass(frozen=True)
class SubwordFamily:
    """Features that lie inside one token."""

    build_index: Callable[[Blocks], SubwordIndex]
    labels: list[str]

    @classmethod
    def fit(
        cls, build_index: Callable[[Blocks], SubwordIndex], blocks: Blocks, limits: ColumnLimits
    ) -> Self:
        index = build_index(blocks)
        labels = sorted(index.labels)
        matrix = index.build_matrix(labels, blocks)
        text_counts = blocks.text_counts @ matrix
        # A feature occurs in at least as many blocks as texts, so only rare ones need counting.
        block_counts = text_counts.count_nonzero(axis=0)
        is_rare = block_counts < limits.min_blocks
        block_counts[is_rare] = (blocks.counts @ matrix[:, is_rare]).count_nonzero(axis=0)
        columns = limits.rank_columns(text_counts, block_counts, blocks)
        return cls(build_index, [labels[column] for column in columns.tolist()])

    def build_counter(self, blocks: Blocks) -> FeatureCounter:
        matrix = self.build_index(blocks).build_matrix(self.labels, blocks)

        def count_subwords(blocks: Blocks) -> csr_array:
            rows, shape = matrix[blocks.ids], (len(blocks.word_counts), len(self.labels))
            return csr_array((rows.data, rows.indices, rows.indptr[blocks.offsets]), shape)

        return count_subwords


def lowercase_forms(blocks: Blocks) -> list[str]:
    return [form.lower() for form in blocks.forms]


@dataclass(frozen=True)
class TokenMask:
    """Keep the most frequent tokens, and reduce other words to a capital or a suffix."""

    tokens: frozenset[str]
    suffixes: frozenset[str]

    @classmethod
    def fit(cls, blocks: Blocks) -> Self:
        symbols = lowercase_forms(blocks)
        vocabulary = sorted(set(symbols))
        form_matrix = SubwordIndex.from_symbols(symbols).build_matrix(vocabulary, blocks)
        text_counts = blocks.text_counts @ form_matrix
        totals = text_counts.sum(axis=0)
        document_counts = np.bincount(text_counts.indices, minlength=len(vocabulary))
        widespread = np.flatnonzero(2 * document_counts >= text_counts.shape[0])
        columns = widespread[np.argsort(-totals[widespread], kind="stable")][:MASK_TOKEN_COUNT]
        tokens = frozenset(vocabulary[column] for column in columns.tolist())
        suffixes = Counter[str]()
        for symbol, total in zip(vocabulary, totals.tolist(), strict=True):
            if len(symbol) > 1 and symbol not in tokens:
                suffixes[symbol[-2:]] += int(total)
        return cls(tokens, frozenset(dict(suffixes.most_common(MASK_SUFFIX_COUNT))))

    def __call__(self, blocks: Blocks) -> list[str]:
        return list(map(self._mask_form, blocks.forms, blocks.is_word.tolist(), strict=True))

    def _mask_form(self, form: str, is_word: bool) -> str:
        lower = form.lower()
        if lower in self.tokens:
            return lower
        if not is_word:
            return "[mark]"
        if form[0].isupper():
            return "[Capital]"
        return f"[-{lower[-2:]}]" if lower[-2:] in self.suffixes else "[word]"


@dataclass(frozen=True)
class BigramFamily:
    """Two adjacent tokens. Feature j is the pair of symbols with the indices `pairs[j]`."""

    get_symbols: SymbolFunction
    symbols: list[str]
    pairs: np.ndarray

    @classmethod
    def fit(cls, get_symbols: SymbolFunction, blocks: Blocks, limits: ColumnLimits) -> Self:
        form_symbols = get_symbols(blocks)
        symbols = sorted(set(form_symbols))
        symbol_ids, base = _look_up(form_symbols, symbols), len(symbols) + 1
        distinct, counts = np.unique(_encode_bigrams(blocks, symbol_ids, base), return_counts=True)
        is_pair = distinct % base > 0
        # Only frequent bigrams can be selected, and ranking the rest would take most of the time.
        order = np.argsort(-counts[is_pair], kind="stable")
        frequent = distinct[is_pair][np.sort(order[: 5 * limits.max_count])]
        count_bigrams = partial(_count_bigrams, symbol_ids, base, frequent)
        columns = limits.select_columns(blocks.count_in_batches(count_bigrams), blocks)
        used, pairs = np.unique(np.divmod(frequent[columns], base), return_inverse=True)
        return cls(get_symbols, [symbols[i - 1] for i in used.tolist()], pairs.reshape(2, -1).T)

    @property
    def labels(self) -> list[str]:
        return [f"{self.symbols[a]} {self.symbols[b]}" for a, b in self.pairs.tolist()]

    def build_counter(self, blocks: Blocks) -> FeatureCounter:
        symbol_ids, base = _look_up(self.get_symbols(blocks), self.symbols), len(self.symbols) + 1
        return partial(_count_bigrams, symbol_ids, base, (self.pairs + 1) @ [base, 1])


def _count_bigrams(
    symbol_ids: np.ndarray, base: int, vocabulary: np.ndarray, blocks: Blocks
) -> csc_array:
    return _count_codes(blocks, _encode_bigrams(blocks, symbol_ids, base), vocabulary)


def _encode_bigrams(blocks: Blocks, symbol_ids: np.ndarray, base: int) -> np.ndarray:
    """Return a number of two digits in `base` for each token: its symbol and the next token's.

    A digit is a symbol's index plus 1, or 0 for an unknown symbol and for the end of a block.
    """
    digits = symbol_ids.take(blocks.ids) + 1
    next_digits = np.roll(digits, -1)
    next_digits[blocks.offsets[blocks.offsets > 0] - 1] = 0
    return digits.astype(np.min_scalar_type(-(base**2))) * base + next_digits


def _count_codes(blocks: Blocks, codes: np.ndarray, vocabulary: np.ndarray) -> csc_array:
    """Return the count matrix of blocks by `vocabulary`, given the code of each token."""
    row_count = len(blocks.word_counts)
    limit = (int(max(codes.max(initial=0), vocabulary.max(initial=0))) + 1) * row_count
    key_type = np.int32 if limit < 2**31 else np.int64  # the narrower type sorts twice as fast
    # Sorted by code and then by block, the occurrences of each code are contiguous.
    keys = codes.astype(key_type) * row_count + blocks.block_indices
    keys, counts = np.unique(keys, return_counts=True)
    first_keys = vocabulary.astype(key_type) * row_count
    starts, stops = np.searchsorted(keys, [first_keys, first_keys + row_count])
    sizes = stops - starts
    pointers = np.cumulative_sum(sizes, dtype=np.int32, include_initial=True)
    cells = np.repeat(starts - pointers[:-1], sizes) + np.arange(pointers[-1])
    rows = (keys.take(cells) - np.repeat(first_keys, sizes)).astype(np.int32, copy=False)
    shape = row_count, len(vocabulary)
    return csc_array((counts.take(cells).astype(np.float32), rows, pointers), shape)
