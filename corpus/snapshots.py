"""Copy the current catalogue, and store such copies as immutable snapshots."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from corpus.content import Entry, build_texts
from corpus.database import insert_rows
from corpus.models import Attribution, Snapshot, SnapshotEntry, Work
from corpus.text.document import Text, compute_digest, detect_language
from corpus.text.spelling import is_polytonic
from corpus.text.words import WordRule, parse_rule, serialize_rule


def load_current_entries(works: QuerySet[Work]) -> list[Entry]:
    """Return the current text and metadata of `works` in two queries, omitting purged works."""
    works = Work.objects.filter(pk__in=works.values("pk"), text__stored_tokens__isnull=False)
    claims = defaultdict(list)
    # Scopes may spell one name in different letter case. It must remain one candidate or genre.
    author_spellings: dict[str, str] = {}
    genre_spellings: dict[str, str] = {}
    active_claims = Attribution.objects.filter(work__in=works).exclude(
        status=Attribution.Status.REJECTED
    )
    for work, *claim in active_claims.values_list(
        "work", "status", "author__name", "author__born", "author__died"
    ):
        claim[1] = author_spellings.setdefault(claim[1].casefold(), claim[1])
        claims[work].append(claim)
    rows = list(
        works.order_by("pk").values(
            *("pk", "path", "title", "status", "earliest", "latest", "language", "group", "extra"),
            *("home__name", "genre__name"),
            *("text", "text__digest", "text__words", "text__counts_only"),
        )
    )
    for row in rows:
        if genre := row["genre__name"]:
            row["genre__name"] = genre_spellings.setdefault(genre.casefold(), genre)
    names = _assign_unique_names(rows)
    return [
        Entry(row["pk"], row["text"], _build_metadata(row, claims[row["pk"]]) | {"name": name})
        for row, name in zip(rows, names, strict=True)
    ]


def load_current_texts(works: QuerySet[Work]) -> list[Text]:
    return build_texts(load_current_entries(works))


def build_word_rule(entries: Sequence[Entry], rule: WordRule) -> WordRule:
    """Return `rule` with the main language of `entries`, for texts that declare none."""
    if not rule.normalise_spelling:
        return rule
    texts = build_texts(entries)
    language = detect_language(texts)
    if not language and any(is_polytonic(text.content.get_counts()) for text in texts[:9]):
        language = "grc"
    return replace(rule, language=language)


def _build_metadata(row: dict[str, Any], claims: list[list[Any]]) -> dict[str, Any]:
    """Return the fields of a `Text`. The keys are stored, and enter the snapshot digest."""
    if row["status"] == Work.Status.KNOWN:
        claims = [claim for claim in claims if claim[0] == Attribution.Status.KNOWN]
    life_dates = {name: life for _, name, *life in claims}
    date = [row["earliest"], row["latest"]]
    return {
        "file": row["path"].rpartition("/")[2],
        "title": row["title"],
        "authors": list(life_dates),
        "status": row["status"],
        "life": claims[0][2:] if len(life_dates) == 1 else [None, None],
        "date": None if date == [None, None] else date,
        "genre": row["genre__name"] or "",
        "language": row["language"],
        "group": row["group"],
        "extra": row["extra"],
        "digest": row["text__digest"],
        "words": row["text__words"],
        "counts_only": row["text__counts_only"],
    }


def _assign_unique_names(rows: list[dict[str, Any]]) -> list[str]:
    """Return each row's shortest unique name: file name, path, or corpus name and path."""
    candidate_names = [
        (row["path"].rpartition("/")[2], row["path"], f"{row['home__name']}: {row['path']}")
        for row in rows
    ]
    name_counts = Counter(name for names in candidate_names for name in set(names))
    return [
        next((name for name in names if name_counts[name] == 1), names[-1])
        for names in candidate_names
    ]


@transaction.atomic
def create_snapshot(entries: Sequence[Entry], rule: WordRule) -> Snapshot:
    entries = sorted(entries, key=lambda entry: entry.work)
    snapshot, created = Snapshot.objects.get_or_create(
        digest=compute_snapshot_digest(entries, rule),
        defaults={"rule": serialize_rule(rule), "size": len(entries)},
    )
    if created:
        rows = ((entry.work, entry.version, entry.metadata) for entry in entries)
        insert_rows(SnapshotEntry, ("work", "text", "metadata"), rows, snapshot=snapshot.pk)
    return snapshot


def compute_snapshot_digest(entries: Sequence[Entry], rule: WordRule) -> str:
    payload = [serialize_rule(rule), [(item.work, item.version, item.metadata) for item in entries]]
    return compute_digest(json.dumps(payload, sort_keys=True).encode())


def load_snapshot_entries(snapshot: Snapshot) -> list[Entry]:
    rows = snapshot.entries.order_by("work_id").values_list("work", "text", "metadata")
    return [Entry(*row) for row in rows]


def load_snapshot_texts(snapshot: Snapshot) -> list[Text]:
    return build_texts(load_snapshot_entries(snapshot), parse_rule(snapshot.rule))
