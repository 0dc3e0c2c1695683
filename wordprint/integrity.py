"""Integrity checks of stored data: digests, triggers, foreign keys and consistency."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import Exists, F, OuterRef, QuerySet

from analysis.models import Run, StoredFile, StoredTable
from corpus.database import open_read_transaction
from corpus.models import Snapshot, SnapshotEntry, StoredAnnotation, StoredScores, TextVersion, Work
from corpus.snapshots import compute_snapshot_digest, load_snapshot_entries
from corpus.text.codec import unpack_array, unpack_strings
from corpus.text.document import compute_digest
from corpus.text.language_model.scores import unpack_scores
from corpus.text.packed import compute_counts_digest
from corpus.text.parser import unpack_annotation
from corpus.text.words import WordCounts, WordRule, parse_rule, tokenise_text
from wordprint import triggers
from wordprint.backups.archive import LARGE_BATCH_ROWS


@dataclass
class IntegrityReport:
    checked: dict[str, int] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)  # a key of check-data's JSON


class CorruptDataError(Exception):
    pass


def check_data(
    progress: Callable[[float, str], None] = lambda fraction, step: None,
) -> IntegrityReport:
    versions = TextVersion.objects.select_related("work", "stored_text", "stored_tokens")
    checks: dict[str, tuple[QuerySet[Any], Callable[[Any], object]]] = {
        "text version": (versions, _check_text),
        "annotation": (StoredAnnotation.objects.all(), lambda row: unpack_annotation(row.data)),
        "scored block": (StoredScores.objects.all(), lambda row: unpack_scores([(0, row.data)])),
        "snapshot": (Snapshot.objects.all(), _check_snapshot),
        "result table": (StoredTable.objects.all(), StoredTable.to_array),
        "result file": (StoredFile.objects.all(), StoredFile.get_content),
    }
    with open_read_transaction():
        report = IntegrityReport(faults=[*_iter_storage_errors(), *_iter_consistency_errors()])
        for kind, (rows, check) in checks.items():
            row_count = report.checked[kind] = rows.count()
            for checked_count, row in enumerate(
                rows.order_by("pk").iterator(LARGE_BATCH_ROWS), start=1
            ):
                progress(checked_count / row_count, f"Checking each {kind}")
                try:
                    check(row)
                except CorruptDataError as error:
                    report.faults.append(f"{kind} {row.pk} ({row}): {error}")
                except Exception as error:  # corrupt data can raise any exception
                    report.faults.append(f"{kind} {row.pk} ({row}) cannot be read: {error}")
    return report


def _check_text(version: TextVersion) -> None:
    has_content = [hasattr(version, part) for part in ("stored_text", "stored_tokens")]
    if not all(has_content):
        if any(has_content) or not version.purges.exists():
            raise CorruptDataError("its content is missing, and was not purged")
        return
    stored, packed = version.stored_text, version.stored_tokens
    if compute_digest(stored.get_original_bytes()) != version.original_digest:
        raise CorruptDataError("its original file does not match its digest")
    forms, counts = unpack_strings(packed.forms), unpack_array(packed.counts)
    if version.counts_only:
        if compute_counts_digest(WordCounts(forms, counts, packed.total)) != version.digest:
            raise CorruptDataError("its counts do not match its digest")
        return
    text = stored.get_clean_text()
    if compute_digest(text.encode()) != version.digest:
        raise CorruptDataError("its text does not match its digest")
    stored.get_structure().validate_ranges(len(text))
    tokens = tokenise_text(text, WordRule(version=packed.rule_version))
    word_counts = tokens.get_counts()
    if not (
        (forms, packed.word_forms) == (tokens.forms, tokens.word_forms)
        and packed.total == version.words == word_counts.total
        and np.array_equal(counts, word_counts.counts)
        and np.array_equal(unpack_array(packed.ids), tokens.ids)
        and np.array_equal(unpack_array(packed.gaps), tokens.gaps)
    ):
        raise CorruptDataError("its tokens do not match its text")


def _check_snapshot(snapshot: Snapshot) -> None:
    entries = load_snapshot_entries(snapshot)
    digest = compute_snapshot_digest(entries, parse_rule(snapshot.rule))
    if (digest, len(entries)) != (snapshot.digest, snapshot.size):
        raise CorruptDataError("its works do not match its digest")


def _iter_storage_errors() -> Iterator[str]:
    if not triggers.list_triggers():
        yield "The triggers that guard immutable records are missing. Run `wordprint migrate`."
    if connection.vendor == "sqlite":  # PostgreSQL enforces foreign keys for every client
        with connection.cursor() as cursor:
            for (message,) in cursor.execute("PRAGMA integrity_check").fetchall():
                if message != "ok":
                    yield f"The database file is damaged: {message}"
            for table, row, target, _ in cursor.execute("PRAGMA foreign_key_check").fetchall():
                yield f"Row {row} of {table} refers to a missing row of {target}."


def _iter_consistency_errors() -> Iterator[str]:
    unfinished_runs = Run.objects.exclude(status=Run.Status.FINISHED)
    newer_versions = TextVersion.objects.filter(
        work=OuterRef("pk"), number__gt=OuterRef("text__number")
    )
    invalid_rows = {
        "work {} has no text of its own": Work.objects.exclude(text__work=F("pk")),
        "work {} is not at its newest text": Work.objects.filter(Exists(newer_versions)),
        "snapshot entry {} has another work's text": SnapshotEntry.objects.exclude(
            text__work=F("work")
        ),
    } | {
        f"run {{}} has {part} but did not finish": unfinished_runs.filter(
            **{f"{part}__isnull": False}
        )
        for part in ("findings", "metrics", "tables", "files")
    }
    for template, rows in invalid_rows.items():
        yield from map(template.format, rows.values_list("pk", flat=True).distinct())
