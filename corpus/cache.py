"""Keep what is derived from a set of works in the process's memory, until the catalogue changes.

An entry's key is the ids that the caller's queryset selects now, so the queryset decides access.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache
from threading import Condition, Lock
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from django.db.models import Model, QuerySet, StringAgg, TextField, Value
from django.db.models.functions import Cast

from corpus.content import build_texts
from corpus.database import open_read_transaction
from corpus.models import Attribution, Author, Corpus, Genre, StoredTokens, TextVersion, Work
from corpus.snapshots import load_current_entries

# In words. A search index takes 2 or 3 bytes a word, and a work's metadata as much as 1,000 words.
MAX_CACHE_WEIGHT, WORK_WEIGHT = 150_000_000, 1000


class CurrentWorks:
    """The current entries and texts of some works. Threads share them, so they are read-only.

    Read the texts' content through `reopen_contents`, or else it stays in memory with them.
    """

    def __init__(self, works: QuerySet[Work]) -> None:
        self.entries = load_current_entries(works)
        self.texts = build_texts(self.entries)
        self._values: dict[str, tuple[Hashable, Any]] = {}
        self._locks: dict[str, Lock] = {}

    def get_or_compute[Result](
        self, name: str, compute: Callable[[], Result], version: Hashable = None
    ) -> Result:
        """Return the value `name`, which is computed again whenever `version` differs."""
        with self._locks.setdefault(name, Lock()):
            if (value := self.get_value(name, version)) is None:
                self._values[name] = version, (value := compute())
            return value

    def get_value(self, name: str, version: Hashable = None) -> Any:
        """Return the value `name` if it has been computed for `version`, else None."""
        cached_version, value = self._values.get(name, (None, None))
        return value if cached_version == version else None

    def compute_weight(self) -> int:
        """Return the weight in the cache. One that exceeds the limit evicts all other entries."""
        return min(sum(text.words + WORK_WEIGHT for text in self.texts) + 1, MAX_CACHE_WEIGHT)


def load_cached_works(works: QuerySet[Work]) -> CurrentWorks:
    """Return the entry of `works`. Concurrent calls wait for one load."""
    with open_read_transaction():  # the key must describe exactly the rows that are loaded
        return _create_loader(get_catalogue_version())(works, _fetch_ids(works))


def find_cached_works(works: QuerySet[Work]) -> CurrentWorks | None:
    loader = _create_loader(get_catalogue_version())
    if not loader.cache:
        return None
    work_ids = _fetch_ids(works)
    with loader.cache_lock:
        return loader.cache.get(work_ids)


@lru_cache(maxsize=1)
def _create_loader(catalogue_version: Hashable) -> Any:
    """Return a loader with an empty cache. That of the previous version is freed."""
    cache = LRUCache[bytes, CurrentWorks](MAX_CACHE_WEIGHT, CurrentWorks.compute_weight)
    decorate = cached(cache, key=lambda works, work_ids: work_ids, condition=Condition())
    return decorate(lambda works, work_ids: CurrentWorks(works))


def _fetch_ids(works: QuerySet[Work]) -> bytes:
    """Return the sorted ids. Joining them in the database is several times faster than rows."""
    joined = works.aggregate(ids=StringAgg(Cast("pk", TextField()), Value(" ")))["ids"]
    return np.sort(np.fromstring(joined or "", np.int64, sep=" ")).tobytes()


def get_catalogue_version() -> Hashable:
    """Return a value that differs after any change to a work, its text, claims or corpora.

    Edits append to a history table. A change of scope, which moves authors and genres, does not.
    """
    histories = (model.history.model for model in (Work, Attribution, Author, Genre))
    return (
        *(get_table_version(history, "history_date") for history in histories),
        get_table_version(TextVersion, "created"),
        get_table_version(StoredTokens),  # a purge deletes from it
        get_table_version(Corpus.works.through),
        *Corpus.objects.order_by("pk").values_list("pk", "name", "scope"),
    )


def get_table_version(model: type[Model], *time_fields: str) -> Hashable:
    """Return a value that differs after an insertion into `model`'s table, or a deletion.

    The row count reveals a transaction that commits after one with higher ids, and `time_fields`
    reveal an id that is reused after a restore.
    """
    rows = model._default_manager.order_by("-pk")
    return rows.count(), rows.values_list("pk", *time_fields).first()
