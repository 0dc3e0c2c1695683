"""Works, frequencies, health reports and concordances as JSON, for the API and the commands.

The OpenAPI schema is derived from the TypedDicts and their attribute docstrings.
"""

from collections.abc import Hashable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any, Literal, TypedDict, cast

import numpy as np
from django.core.cache import cache
from django.db.models import QuerySet

from corpus.annotations import is_annotated
from corpus.cache import find_cached_works, get_table_version, load_cached_works
from corpus.content import StoredContent, build_texts, reopen_contents
from corpus.models import StoredAnnotation, Work
from corpus.snapshots import compute_snapshot_digest, load_current_texts
from corpus.text.concordance import SearchIndex, validate_search
from corpus.text.document import Text
from corpus.text.grouping import compute_overview
from corpus.text.health import check_health
from corpus.text.languages import get_base_code
from corpus.text.parts import list_kinds, list_parts
from corpus.text.query import needs_annotation
from corpus.text.spelling import DOTTED_I_LANGUAGES, respell_counts
from corpus.text.structure import Division, Line, LineGroup, Speech
from corpus.text.words import DEFAULT_RULE


class ClaimData(TypedDict):
    name: str
    status: Literal["known", "disputed", "rejected"]
    source: str


class YearsData(TypedDict):
    """-44 is 44 BCE, and null is an open end."""

    earliest: int | None
    latest: int | None


class WorkData(TypedDict):
    id: int
    file: str
    path: str
    title: str
    authors: list[ClaimData]
    status: Literal["known", "disputed", "joint", "anonymous"]
    date: YearsData | None
    """Of composition, else of publication."""
    composed: str
    published: str
    genre: str | None
    language: str
    group: str
    words: int
    extra: dict[str, str]
    """The further columns of its metadata."""
    profile: dict[str, float]
    home: int
    """The corpus that determines who may see it."""
    volume: int | None
    """The work from which it was split."""
    revision: int


class FrequenciesData(TypedDict):
    id: int
    file: str
    words: int
    counts: dict[str, float]


class GroupTotalData(TypedDict):
    label: str
    works: int
    words: int


class HealthIssueData(TypedDict):
    kind: str
    message: str
    works: list[int]
    remedy: str


class HealthData(TypedDict):
    works: int
    words: int
    overview: dict[str, list[GroupTotalData]]
    concerns: list[HealthIssueData]


class LineData(TypedDict):
    work: int
    name: str
    left: str
    match: str
    right: str
    position: int


class RateData(TypedDict):
    label: str
    hits: int
    words: int
    per_million: float


class ConcordanceData(TypedDict):
    query: str
    total: int
    lines: list[LineData]
    by_author: list[RateData]
    by_date: list[RateData]
    searched: int
    unannotated: int
    counts_only: int


def prefetch_for_listing(works: QuerySet[Work]) -> QuerySet[Work]:
    """Load what `serialize_work` reads in a fixed number of queries."""
    return works.select_related("genre", "text").prefetch_related("attributions__author")


def serialize_work(work: Work) -> WorkData:
    return {
        "id": work.pk,
        "file": work.file,
        "path": work.path,
        "title": work.title,
        "authors": [
            {"name": claim.author.name, "status": claim.status, "source": claim.source}
            for claim in work.attributions.all()
        ],
        "status": work.status,
        "date": {"earliest": work.earliest, "latest": work.latest} if work.years else None,
        "composed": work.composed,
        "published": work.published,
        "genre": work.genre.name if work.genre else None,
        "language": work.language,
        "group": work.group,
        "words": work.text.words if work.text else 0,
        "extra": work.extra,
        "profile": work.profile,
        "home": work.home_id,
        "volume": work.volume_id,
        "revision": work.revision,
    }


def serialize_frequencies(
    works: QuerySet[Work], top: int | None = None
) -> Iterator[FrequenciesData]:
    """Yield each work's lower-cased word counts in descending order, limited to `top` words."""
    for text in load_current_texts(works):
        word_counts, language = text.content.get_counts(), get_base_code(text.language)
        if language in DOTTED_I_LANGUAGES:
            word_counts = respell_counts(word_counts, language)
        counts = word_counts.merge_case()
        sorted_counts = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        yield {
            "id": text.work,
            "file": text.file,
            "words": text.words,
            "counts": dict(sorted_counts[:top]),
        }


def serialize_health(works: QuerySet[Work]) -> HealthData:
    """`works` must contain only works whose texts the user may read.

    The result is shared, so do not modify it. It is also cached under a digest of the texts and
    their metadata, and so outlasts a change to other works.
    """
    cached_works = load_cached_works(works)

    def load_health() -> HealthData:
        entries = cached_works.entries
        key = f"health:{compute_snapshot_digest(entries, DEFAULT_RULE)}"
        return cache.get_or_set(key, lambda: _compute_health(build_texts(entries)), None)

    return cached_works.get_or_compute("health", load_health)


def is_health_cached(works: QuerySet[Work]) -> bool:
    cached_works = find_cached_works(works)
    return bool(cached_works and cached_works.get_value("health"))


def _compute_health(texts: list[Text]) -> HealthData:
    return {
        "works": len(texts),
        "words": sum(text.words for text in texts),
        "overview": {
            name: [cast(GroupTotalData, asdict(total)) for total in totals]
            for name, totals in compute_overview(texts).items()
        },
        "concerns": [
            cast(HealthIssueData, asdict(issue) | {"works": list(issue.works)})
            for issue in check_health(texts)
        ],
    }


def serialize_concordance(
    works: QuerySet[Work], query: str, offset: int = 0, limit: int = 50
) -> ConcordanceData:
    """`works` must contain only works whose texts the user may read."""
    validate_search(query, offset, limit)  # before loading any text
    cached_works, (name, version) = load_cached_works(works), _get_index_key(query)
    text_filter = cast(Any, is_annotated) if needs_annotation(query) else None
    build_index = partial(SearchIndex, cached_works.texts, text_filter, reopen_contents)
    index = cached_works.get_or_compute(name, build_index, version)
    return cast(ConcordanceData, {"query": query} | asdict(index.search(query, offset, limit)))


def is_search_cached(works: QuerySet[Work], query: str) -> bool:
    """Return whether a search of `works` for `query` needs to read only the page's texts."""
    cached_works = find_cached_works(works)
    index = cached_works and cached_works.get_value(*_get_index_key(query))
    return bool(index and index.is_loaded(query))


def _get_index_key(query: str) -> tuple[str, Hashable]:
    if needs_annotation(query):
        return "annotation index", get_table_version(StoredAnnotation)
    return "word index", None


class PartData(TypedDict):
    kind: str
    """A value for an experiment's `divide`."""
    label: str
    words: int


class StructureData(TypedDict):
    """`start` and `stop` are character offsets in the clean text."""

    parts: list[PartData]
    divisions: list[Division]
    groups: list[LineGroup]
    lines: list[Line]
    speeches: list[Speech]


def serialize_structure(content: StoredContent) -> StructureData:
    structure = content.get_structure()
    ranges = {name: list(items) for name, items in asdict(structure).items() if name != "headings"}
    return cast(StructureData, ranges | {"parts": serialize_parts(content)})


def serialize_parts(content: StoredContent) -> list[PartData]:
    if not (structure := content.get_structure()):
        return []
    clean_text, tokens = content.get_text(), content.get_tokens()
    word_starts = tokens.starts[tokens.is_word]
    return [
        {
            "kind": kind,
            "label": part.label,
            "words": int(np.diff(np.searchsorted(word_starts, part.spans)).sum()),
        }
        for kind in list_kinds(structure)
        for part in list_parts(structure, clean_text, [kind])
    ]
