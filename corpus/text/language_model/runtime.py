"""Score text with a CTranslate2 model."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from corpus.text.language_model.scores import TokenScores

WINDOW_TOKENS = 512
CONTEXT_TOKENS = 64  # of the previous window, which are read again but not scored again
_CHUNK_ROWS = 8  # rows of logits that fit in the processor's cache
# Typography depends on the editor that saved a text, not on its writer.
_PLAIN_TYPOGRAPHY = str.maketrans("‘’“”", "''\"\"")


@dataclass(frozen=True)
class Runtime:
    generator: Any
    tokenizer: Any
    start_token: int

    def score_text(self, text: str) -> TokenScores:
        """Score `text`, with straight quotation marks and each run of whitespace as one space."""
        plain_text = " ".join(text.translate(_PLAIN_TYPOGRAPHY).split())
        ids = self.encode_text(plain_text)
        windows = []
        for start in range(0, len(ids), WINDOW_TOKENS):
            targets = ids[start : start + WINDOW_TOKENS]
            # The start token has extreme activations, so a quantised model's prediction directly
            # after it is inaccurate. The first window has a newline in between.
            context = ids[max(start - CONTEXT_TOKENS, 0) : start] or self.encode_text("\n")
            logits = self.compute_logits([self.start_token, *context, *targets[:-1]])
            windows.append(compute_statistics(logits[len(context) :], np.array(targets)))
        return TokenScores(self.locate_tokens(ids, text), *np.concatenate(windows, axis=1))

    def encode_text(self, text: str) -> list[int]:
        encoding = self.tokenizer.encode(
            text,
            add_special_tokens=False,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        )
        return list(encoding.ids)

    def compute_logits(self, ids: list[int]) -> np.ndarray:
        logits = self.generator.forward_batch([ids])
        if logits.device != "cpu":
            logits = logits.to_device(ctranslate2.Device.cpu)
        return np.asarray(logits)[0]

    def locate_tokens(self, ids: list[int], text: str) -> np.ndarray:
        """Return the offset in `text` at which each token ends, by counting visible characters.

        A token that is whitespace or an incomplete character ends with the next character.
        """
        stream = self.tokenizer.decode_stream()
        lengths = np.array([len("".join((stream.step(token) or "").split())) for token in ids])
        character_ends = np.array([match.end() for match in re.finditer(r"\S", text)])
        indices = np.cumsum(lengths) - (lengths > 0)
        return character_ends[np.minimum(indices, len(character_ends) - 1)]


def open_runtime(
    directory: Path, tokenizer_path: Path, start_token: int, device: str, thread_count: int
) -> Runtime:
    """Load the converted model. A call uses one core, so no score depends on the core count."""
    generator = ctranslate2.Generator(
        str(directory),
        device,
        compute_type="int8_float32",
        inter_threads=thread_count,
        intra_threads=1,
    )
    return Runtime(generator, Tokenizer.from_file(str(tokenizer_path)).compile(), start_token)


def compute_statistics(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return rows of surprisal, entropy, variance and rank, with a column per row of `logits`."""
    chunks = []
    for start in range(0, len(targets), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        shifted = logits[rows] - logits[rows].max(axis=1, keepdims=True)
        observed = np.take_along_axis(shifted, targets[rows, None], axis=1)
        weights = np.exp(shifted)
        total = weights.sum(axis=1)
        weights *= shifted
        mean = weights.sum(axis=1) / total
        variance = np.maximum(np.vecdot(weights, shifted) / total - mean**2, 0)
        chunks.append(
            [
                (np.log(total) - observed[:, 0]) / math.log(2),
                (np.log(total) - mean) / math.log(2),
                variance / math.log(2) ** 2,
                1 + np.count_nonzero(shifted > observed, axis=1),
            ]
        )
    return np.concatenate(chunks, axis=1)
