"""Process the tokens of many texts, or any arrays, on all cores."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from corpus.text.document import Text
from corpus.text.words import Tokens

_MIN_MEAN_WORDS = 20_000  # on shorter texts, NumPy releases the GIL too briefly


def map_in_threads[Item, Value](
    function: Callable[[Item], Value], items: Iterable[Item], min_buffer_size: int = 0
) -> Iterator[Value]:
    """Yield `function` of each item. `items` is read in the calling thread, a few items ahead."""
    thread_count = os.process_cpu_count() or 1
    with ThreadPoolExecutor(thread_count) as pool:
        yield from pool.map(function, items, buffersize=max(2 * thread_count, min_buffer_size))


def map_tokens[Value](
    function: Callable[[Tokens], Value], texts: Sequence[Text]
) -> Iterator[Value]:
    """Yield `function` of each text's tokens.

    The tokens are loaded in the calling thread, which owns the database connection.
    """
    tokens = (text.content.get_tokens() for text in texts)
    are_long = sum(text.words for text in texts) > _MIN_MEAN_WORDS * len(texts)
    return map_in_threads(function, tokens) if are_long else map(function, tokens)
