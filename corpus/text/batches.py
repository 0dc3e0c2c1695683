"""Process many texts in few NumPy calls, by giving a batch of them one vocabulary."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count

import numpy as np

from corpus.text.document import Text
from corpus.text.grouping import merge_to_size

# A batch has about this many words, counting each text as `_TEXT_OVERHEAD` more than it has.
_BATCH_WORDS, _TEXT_OVERHEAD = 2_000_000, 2000


def split_into_batches(texts: Iterable[Text]) -> list[list[Text]]:
    pieces = ([text] for text in texts)
    return merge_to_size(pieces, lambda text: text.words + _TEXT_OVERHEAD, _BATCH_WORDS)


def merge_vocabularies(vocabularies: Sequence[list[str]]) -> tuple[dict[str, int], np.ndarray]:
    """Return the id of each distinct label, and the ids of the concatenated `vocabularies`."""
    label_ids: defaultdict[str, int] = defaultdict(count().__next__)
    return label_ids, np.fromiter(map(label_ids.__getitem__, chain(*vocabularies)), np.int32)


def compute_bounds(sequences: Iterable[Sequence[object] | np.ndarray]) -> np.ndarray:
    """Return where each of `sequences` starts in their concatenation, then its length."""
    return np.cumsum([0, *map(len, sequences)])


def translate_ids(
    merged_ids: np.ndarray, bounds: np.ndarray, text_ids: Sequence[np.ndarray]
) -> np.ndarray:
    """Concatenate `text_ids`, as ids in the merged vocabulary. `bounds` delimits `merged_ids`."""
    starts = bounds[:-1].tolist()
    return np.concatenate(
        [merged_ids[start:].take(ids) for start, ids in zip(starts, text_ids, strict=True)]
    )
