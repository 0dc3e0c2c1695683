"""The shape family of style features: n-grams of capitals, punctuation and spacing.

Words are reduced to their letter case, so these features carry no topic. Spacing is the number
of characters between two tokens, so a line break equals a space and hard wrapping has no effect.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from analysis.core.features.blocks import MAX_GAP, Blocks, ColumnLimits, FeatureCounter

MAX_SYMBOLS, MAX_ORDER = 63, 4
_BITS = 6  # per symbol. Symbol 0 pads the end of a block and stands for rare symbols.
_GAP_SYMBOLS = [" " * length for length in range(1, MAX_GAP + 1)]


def _get_shape(form: str, is_word: bool) -> str:
    if not is_word:
        return form
    shape = "a" if not form[0].isupper() else "A" if form.isupper() else "Aa"
    return f"{shape}'" if "'" in form else shape


def _list_shapes(blocks: Blocks) -> list[str]:
    return list(map(_get_shape, blocks.forms, blocks.is_word.tolist(), strict=True))


def _encode_forms(blocks: Blocks, symbols: list[str]) -> np.ndarray:
    ids = {symbol: index for index, symbol in enumerate(symbols, start=1)}
    return np.array([ids.get(shape, 0) for shape in _list_shapes(blocks)], np.int8)


def _count_windows(blocks: Blocks, form_ids: np.ndarray) -> tuple[csr_array, np.ndarray]:
    """Count the windows of MAX_ORDER symbols. Return blocks by windows, and the windows' codes."""
    is_first = np.diff(blocks.block_indices, prepend=-1) > 0
    # Each token follows its gap symbol, if it has one, and each block follows its padding.
    widths = 1 + np.where(is_first, MAX_ORDER - 1, blocks.gaps > 0)
    ends = np.cumsum(widths)
    sequence = np.zeros(widths.sum() + MAX_ORDER - 1, np.int32)
    has_gap = widths == 2
    sequence[ends[has_gap] - 2] = blocks.gaps[has_gap]
    sequence[ends - 1] = form_ids[blocks.ids]

    length = len(sequence) - MAX_ORDER + 1
    codes = sum(sequence[i : length + i] << (_BITS * i) for i in range(MAX_ORDER))
    rows = np.repeat(blocks.block_indices, widths).astype(np.int64)
    keys, counts = np.unique(rows << (_BITS * MAX_ORDER) | codes, return_counts=True)
    windows, columns = np.unique(keys & ((1 << (_BITS * MAX_ORDER)) - 1), return_inverse=True)
    cells = (keys >> (_BITS * MAX_ORDER)).astype(np.int32), columns.astype(np.int32)
    shape = len(blocks.word_counts), len(windows)
    return csr_array((counts.astype(np.float32), cells), shape), windows


def _list_prefixes(windows: np.ndarray) -> np.ndarray:
    """Return the code of each window's prefix of each order, or 0 if it contains symbol 0."""
    shifts = _BITS * np.arange(MAX_ORDER)
    is_valid = np.logical_and.accumulate((windows[:, None] >> shifts) % (1 << _BITS) > 0, axis=1)
    return is_valid * (windows[:, None] % (1 << (shifts + _BITS)))


def _count_ngrams(window_counts: csr_array, windows: np.ndarray, codes: np.ndarray) -> csr_array:
    prefixes = _list_prefixes(windows)
    rows, orders = np.nonzero(np.isin(prefixes, codes))
    sorter = np.argsort(codes)
    columns = sorter[np.searchsorted(codes, prefixes[rows, orders], sorter=sorter)]
    cells = rows.astype(np.int32), columns.astype(np.int32)
    shape = len(windows), len(codes)
    return window_counts @ csr_array((np.ones(len(rows), np.float32), cells), shape)


@dataclass(frozen=True)
class ShapeFamily:
    symbols: list[str]
    codes: np.ndarray  # of the n-grams: _BITS bits per symbol, the first symbol lowest

    @classmethod
    def fit(cls, blocks: Blocks, limits: ColumnLimits) -> Self:
        shapes, shape_ids = np.unique(_list_shapes(blocks), return_inverse=True)
        totals = np.bincount(shape_ids, blocks.counts.sum(axis=0))
        frequent = shapes[np.argsort(-totals, kind="stable")].tolist()
        symbols = (_GAP_SYMBOLS + frequent)[:MAX_SYMBOLS]
        window_counts, windows = _count_windows(blocks, _encode_forms(blocks, symbols))
        codes = np.setdiff1d(_list_prefixes(windows), 0)
        columns = limits.select_columns(_count_ngrams(window_counts, windows, codes), blocks)
        return cls(symbols, codes[columns])

    @property
    def labels(self) -> list[str]:
        ids = (self.codes[:, None] >> (_BITS * np.arange(MAX_ORDER))) % (1 << _BITS)
        return ["".join(self.symbols[i - 1] for i in row if i) for row in ids.tolist()]

    def build_counter(self, blocks: Blocks) -> FeatureCounter:
        form_ids = _encode_forms(blocks, self.symbols)
        return lambda blocks: _count_ngrams(*_count_windows(blocks, form_ids), self.codes)
