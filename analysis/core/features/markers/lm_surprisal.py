"""Markers of the distribution of token surprisal under the language model."""

import numpy as np

from corpus.text.document import Text
from corpus.text.errors import InputError
from corpus.text.language_model.loading import select_language_model
from corpus.text.language_model.scores import TokenScores
from corpus.text.language_model.scoring import load_scores, store_scores

MAX_BLOCKS = 10
SEGMENT_TOKENS = 25


def compute_markers(text: Text) -> dict[str, float]:
    if text.words < 2:
        raise InputError(
            f"{text.name} has fewer than 2 words to measure. Exclude it.", code="text_too_short"
        )
    model = select_language_model()
    store_scores([text.content], model, max_blocks=MAX_BLOCKS)
    return summarise_scores(load_scores(text.content, model, MAX_BLOCKS))


def summarise_scores(scores: TokenScores) -> dict[str, float]:
    bits, ranks = scores.surprisal, scores.rank
    segments = np.array_split(bits, max(len(bits) // SEGMENT_TOKENS, 1))
    markers = {
        "mean token surprisal": bits.mean(),
        "token surprisal deviation": bits.std(),
        "median token surprisal": np.median(bits),
        "token surprisal step": np.abs(np.diff(bits)).sum() / max(len(bits) - 1, 1),
        "token surprisal burstiness": np.std([segment.mean() for segment in segments]),
        "mean token entropy": scores.entropy.mean(),
        "token entropy deviation": scores.entropy.std(),
        "tokens of rank 1": 100 * np.mean(ranks == 1),
        "tokens of rank 2 to 10": 100 * np.mean((ranks > 1) & (ranks <= 10)),
        "tokens of rank 11 to 100": 100 * np.mean((ranks > 10) & (ranks <= 100)),
        "tokens of rank over 100": 100 * np.mean(ranks > 100),
    }
    return {name: float(value) for name, value in markers.items()}
