"""The services that a run provides to a method: seeding, progress, caching and parallelism."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from corpus.text.document import Text


@dataclass
class Context:
    """The default services, for notebooks and tests. A stored run overrides them."""

    seed: int = 0

    def create_rng(self, *purpose: object) -> np.random.Generator:
        """Return an independent generator for `purpose`.

        Include a text's digest in `purpose` to make its draws independent of other texts.

        Stored runs are reproduced from this seed format, the SHA-256 of `repr((seed, *purpose))`.
        Never change it, nor the strings, order or types that a caller passes as `purpose`.
        """
        digest = hashlib.sha256(repr((self.seed, *purpose)).encode()).digest()
        return np.random.default_rng(int.from_bytes(digest))

    def report_progress(self, fraction: float, step: str) -> None:
        """Report the completed `fraction` and the current `step`. Frequent calls are cheap."""

    def get_or_compute[Value](self, key: tuple[object, ...], compute: Callable[[], Value]) -> Value:
        """Return the cached value for `key`, or else the result of `compute`.

        `repr(key)` must identify every input of the value, including the seed if it is used (see
        `compute_cache_key`). The value must be picklable, so it cannot contain a Text.
        """
        return compute()

    def map[Item, Value](
        self, task: Callable[[Item], Value], items: Iterable[Item], step: str
    ) -> list[Value]:
        """Apply `task` to each of `items`, possibly on other cores or machines.

        `task` must be a picklable pure function of arrays, and must not read a Text's content.
        """
        return [task(item) for item in items]


def compute_cache_key(texts: Iterable[Text]) -> str:
    """Return a digest of `texts`, in order, with the metadata that models are trained on."""
    rows = [(t.digest, t.name, t.author, t.unit, t.date, t.genre, t.language) for t in texts]
    return hashlib.sha256(repr(rows).encode()).hexdigest()
