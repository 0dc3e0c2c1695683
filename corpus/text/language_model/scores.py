"""Per-token scores, their stored format, and the blocks of text that are scored at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import batched

import numpy as np

from corpus.text.codec import pack_bytes, unpack_bytes

BLOCK_WORDS = 2000  # an interrupted job loses at most one block
# Databases store this format, so it must stay readable.
RECORD = np.dtype(
    [
        ("ends", "<u4"),
        ("surprisal", "<f2"),
        ("entropy", "<f2"),
        ("variance", "<f2"),
        ("rank", "<u4"),
    ]
)


@dataclass(frozen=True)
class TokenScores:
    """One value per token of the model. Surprisal and entropy are in bits."""

    ends: np.ndarray  # the character offset at which the token ends
    surprisal: np.ndarray
    entropy: np.ndarray  # the expected surprisal, under the model's own distribution
    variance: np.ndarray  # of the surprisal, under that distribution
    rank: np.ndarray  # 1 for the token that the model finds most probable

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, index: slice | np.ndarray) -> TokenScores:
        return TokenScores(*(getattr(self, item.name)[index] for item in fields(self)))

    def sum_by_range(self, values: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Sum the per-token `values` over the consecutive character ranges that stop at `ends`."""
        indices = np.searchsorted(ends, self.ends)
        return np.bincount(indices, values, len(ends) + 1)[: len(ends)]


def pack_scores(scores: TokenScores) -> bytes:
    columns = [getattr(scores, item.name) for item in fields(scores)]
    return pack_bytes(np.rec.fromarrays(columns, dtype=RECORD).tobytes())


def unpack_scores(blocks: Sequence[tuple[int, bytes]]) -> TokenScores:
    """Concatenate `blocks`, each a character offset and the packed scores of the text there."""
    arrays = [np.empty(0, RECORD)]
    for offset, packed in blocks:
        arrays.append(np.frombuffer(unpack_bytes(packed), RECORD).copy())
        arrays[-1]["ends"] += offset
    records = np.concatenate(arrays)
    return TokenScores(
        *(
            records[item.name].astype(float if RECORD[item.name].kind == "f" else int)
            for item in fields(TokenScores)
        )
    )


def iter_blocks(text: str) -> Iterator[tuple[int, str]]:
    """Yield the character offset and the text of each block of BLOCK_WORDS words."""
    for words in batched(re.finditer(r"\S{1,100}", text), BLOCK_WORDS, strict=False):
        yield words[0].start(), text[words[0].start() : words[-1].end()]
