"""Score texts block by block, and keep each block's scores in its content's store."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from corpus.text.codec import pack_bytes
from corpus.text.document import Content, ScoreKey, ScoreStore, compute_digest
from corpus.text.language_model.loading import THREAD_COUNT, LanguageModel
from corpus.text.language_model.scores import TokenScores, iter_blocks, unpack_scores

type PendingBlock = tuple[float, ScoreStore, ScoreKey, str]  # progress, store, key and text


def build_key(model: LanguageModel, text: str) -> ScoreKey:
    return model.key, compute_digest(text.encode())


def subsample_blocks(
    blocks: list[tuple[int, str]], max_blocks: int | None
) -> list[tuple[int, str]]:
    if max_blocks is None or len(blocks) <= max_blocks:
        return blocks
    return [blocks[index] for index in np.linspace(0, len(blocks) - 1, max_blocks, dtype=int)]


def store_scores(
    contents: Sequence[Content],
    model: LanguageModel,
    report_progress: Callable[[float, str], None] = lambda fraction, step: None,
    max_blocks: int | None = None,
) -> None:
    """Score the blocks that are not stored yet: of each text, at most `max_blocks`, evenly spaced.

    A text that is completely scored also has an entry under its own digest.
    """

    def iter_pending_blocks() -> Iterator[PendingBlock]:
        for index, content in enumerate(contents):
            text, store = content.get_text(), content.score_store
            if (text_key := build_key(model, text)) in store:
                continue
            all_blocks = list(iter_blocks(text))
            blocks = subsample_blocks(all_blocks, max_blocks)
            for offset, block in blocks:
                if (key := build_key(model, block)) not in store:
                    fraction = (offset + len(block)) / len(text)
                    yield (index + fraction) / len(contents), store, key, block
            if blocks is all_blocks and blocks != [(0, text)]:
                yield (index + 1) / len(contents), store, text_key, ""

    def score_block(pending: PendingBlock) -> tuple[PendingBlock, bytes]:
        return pending, model.score_block(pending[-1]) if pending[-1] else pack_bytes(b"")

    # Only this thread uses the stores, which may be in the database.
    pool = ThreadPoolExecutor(THREAD_COUNT)
    try:
        results = pool.map(score_block, iter_pending_blocks(), buffersize=4 * THREAD_COUNT)
        for (fraction, store, key, _), packed in results:
            store[key] = packed
            report_progress(fraction, f"Scoring with {model.name}")
    finally:
        pool.shutdown(cancel_futures=True)


def load_scores(
    content: Content, model: LanguageModel, max_blocks: int | None = None
) -> TokenScores:
    """Return the scores of the blocks of `content` that are stored."""
    store = content.score_store
    blocks = (
        (offset, store.get(build_key(model, block)))
        for offset, block in subsample_blocks(list(iter_blocks(content.get_text())), max_blocks)
    )
    return unpack_scores([(offset, packed) for offset, packed in blocks if packed])


def compute_word_surprisals(content: Content, scores: TokenScores) -> np.ndarray:
    """Return the bits of each word, without punctuation. A word without scores gets 0."""
    tokens = content.get_tokens()
    lengths = np.array([len(form) for form in tokens.forms], int)[tokens.ids]
    return scores.sum_by_range(scores.surprisal, tokens.starts + lengths)[tokens.is_word]
