"""Read an import batch without the database, then preview it or store it in one transaction."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TypedDict, cast

from django.db import transaction

from accounts.models import User
from corpus.access import get_readable_corpora, get_readable_works
from corpus.catalogue.authors import resolve_names
from corpus.database import iter_batches
from corpus.imports.edits import Edits
from corpus.imports.planner import ImportPlan, plan_import
from corpus.imports.writer import SCALAR_FIELDS, write_plan
from corpus.jobs.executor import map_locally
from corpus.models import Attribution, Author, Corpus, Genre, Work
from corpus.models.base import build_scope
from corpus.text.errors import (
    InputError,
    format_count,
    format_list,
    validate_characters,
    validate_path,
)
from corpus.text.grouping import group_by
from corpus.text.ingest.pipeline import list_sources, read_sources
from corpus.text.ingest.sources import ProblemSource, Source
from corpus.text.metadata import ImportOptions
from corpus.text.packed import ImportRecord

_MIN_MEAN_BYTES_FOR_THREADS = 50_000
_MIN_FILES_FOR_PROCESSES = 3000  # a process takes most of a second to start


@dataclass
class ImportBatch:
    records: list[ImportRecord]
    skipped: list[str] = field(default_factory=list)  # the error of each skipped file
    warnings: list[str] = field(default_factory=list)
    edits: Edits = field(default_factory=dict)


def read_batch(
    paths: Sequence[Path],
    options: ImportOptions,
    progress: Callable[[float, str], None] = lambda fraction, step: None,
) -> ImportBatch:
    """Read and pack the texts at `paths`. One error lists all the unreadable files."""
    listing = list_sources(paths, options)
    batch = ImportBatch([], warnings=listing.warnings)
    for read_count, result in enumerate(_iter_read_results(listing.sources), start=1):
        progress(read_count / len(listing.sources), "Reading")
        if isinstance(result, str):
            batch.skipped.append(result)
            continue
        try:
            _validate_records(result, {})
            batch.records += result
        except InputError as error:
            batch.skipped.append(error.message)
    if batch.skipped and not (options.skip_bad and batch.records):
        raise InputError(
            f"Nothing was imported, because {format_count(len(batch.skipped), 'file')} "
            "cannot be read. Fix or remove these, or choose to skip bad files (--skip-bad).\n"
            + "\n".join(batch.skipped),
            code="unreadable_files",
        )
    return batch


def _iter_read_results(
    sources: Sequence[Source | ProblemSource],
) -> Iterator[list[ImportRecord] | str]:
    """Read long texts in threads (NumPy releases the GIL), and many short ones in processes."""
    core_count = os.cpu_count() or 1
    if sum(source.size for source in sources) > _MIN_MEAN_BYTES_FOR_THREADS * len(sources):
        # Freeing so large a block raises glibc's mmap threshold, so smaller blocks are reused.
        # Otherwise a tenth of the time is spent in kernel allocations for each novel's arrays.
        bytes(30_000_000)
        with ThreadPoolExecutor(min(core_count, 4)) as pool:
            yield from chain.from_iterable(pool.map(read_sources, iter_batches(sources, 1)))
    elif len(sources) >= _MIN_FILES_FOR_PROCESSES:
        source_batches = list(iter_batches(sources, len(sources) // (6 * core_count) + 1))
        yield from chain.from_iterable(map_locally(read_sources, source_batches, processes=True))
    else:
        yield from chain.from_iterable(map(read_sources, iter_batches(sources, 1)))


def _validate_records(records: list[ImportRecord], edits: Edits) -> None:
    """Reject values that PostgreSQL cannot store, including lengths that SQLite would accept."""
    for record in records:
        metadata = {**record.metadata, **edits.get(record.path, {})}
        validate_path(record.path)
        for name, value in (metadata | {"reader": record.packed.reader}).items():
            validate_characters(value, f"{record.path}: the {name} field")
        cells = [(name, metadata[name], Work, name) for name in SCALAR_FIELDS]
        cells += [("path", record.path, Work, "path"), ("genre", metadata["genre"], Genre, "name")]
        for author, _, source in metadata["claims"]:
            cells += [("author", author, Author, "name"), ("source", source, Attribution, "source")]
        for column, value, model, name in cells:
            if len(value) > (max_length := model._meta.get_field(name).max_length):
                raise InputError(
                    f"{record.path}: its {column} has {len(value):,} characters, "
                    f"more than the {max_length:,} allowed. Shorten it.",
                    code="limit_exceeded",
                )


class ImportReportData(TypedDict):
    corpus: str
    corpus_id: int | None
    added: int
    updated: int
    unchanged: int
    skipped: list[str]
    warnings: list[str]


class ImportRecordData(TypedDict):
    path: str
    title: str
    status: str
    claims: list[tuple[str, str, str]]
    """Author, status and source."""
    composed: str
    published: str
    genre: str
    language: str
    group: str
    extra: dict[str, str]
    words: int
    reader: dict[str, str]
    cuts: list[str]
    """What the reader omits."""
    outcome: Literal["added", "updated", "unchanged"]
    changes: list[str]
    text_conflict: bool
    """The file has changed, but a correction is retained."""
    taken_out: bool
    """It was removed from the corpus, and will not be added again."""
    duplicate_of: str


class ImportPreviewData(ImportReportData):
    words: int
    duplicates: int
    replaced: int
    """The number of works whose text would be replaced."""
    texts: list[ImportRecordData]


@transaction.atomic
def store_batch(batch: ImportBatch, corpus_name: str, user: User | None = None) -> ImportReportData:
    """Add the new works of `batch`, and update those that have changed since their last import."""
    _validate_records(batch.records, batch.edits)
    # The row lock serializes concurrent imports into one corpus.
    corpus, _ = Corpus.objects.select_for_update().get_or_create(
        name=validate_corpus_name(corpus_name), defaults={"owner": user}
    )
    check_import_permission(corpus, user)
    plan = plan_import(batch.records, corpus, user, batch.edits)
    if replaced_paths := write_plan(plan, corpus, user):
        plan.warnings.append(
            "These works have a new text, and keep the old one as an earlier version: "
            f"{format_list(replaced_paths)}. If they are other works under the same names, "
            "rename them and import both sets again."
        )
    return _summarize_plan(batch, plan, corpus.name, corpus)


def _summarize_plan(
    batch: ImportBatch, plan: ImportPlan, corpus_name: str, corpus: Corpus | None
) -> ImportReportData:
    added_count, changed_records = len(plan.new_records), plan.changed_records
    volume_warnings = _list_volume_warnings(corpus, changed_records) if corpus else []
    return {
        "corpus": corpus_name,
        "corpus_id": corpus.pk if corpus else None,
        "added": added_count,
        "updated": len(changed_records),
        "unchanged": len(plan.records) - added_count - len(changed_records),
        "skipped": batch.skipped,
        "warnings": batch.warnings + plan.warnings + volume_warnings,
    }


def validate_corpus_name(corpus_name: str) -> str:
    validate_characters(corpus_name, "The corpus name")
    if not 0 < len(corpus_name.strip()) <= 200:
        raise InputError("Give the corpus a name of 1 to 200 characters.", code="invalid_name")
    return corpus_name.strip()


def check_import_permission(corpus: Corpus, user: User | None) -> None:
    if not get_readable_corpora(user).filter(pk=corpus.pk).exists():
        raise InputError(
            f"The corpus name {corpus.name!r} is already in use. Choose another.",
            code="duplicate_name",
        )


def _list_volume_warnings(corpus: Corpus, changed_records: list[ImportRecord]) -> list[str]:
    split_paths = set(corpus.own_works.exclude(volume=None).values_list("volume__path", flat=True))
    volume_paths = [record.path for record in changed_records if record.path in split_paths]
    warning = (
        f"These volumes have been split, and their pieces do not change with them: "
        f"{format_list(volume_paths)}. Edit the pieces too, "
        "or delete them and split the volumes again."
    )
    return [warning] if volume_paths else []


def preview_batch(
    batch: ImportBatch, corpus_name: str, user: User | None = None
) -> ImportPreviewData:
    """Return what `store_batch` would do, with a row for each text, and store nothing."""
    name = validate_corpus_name(corpus_name)
    _validate_records(
        [record for record in batch.records if record.path in batch.edits], batch.edits
    )
    removed_paths = set()
    if corpus := Corpus.objects.filter(name=name).first():
        check_import_permission(corpus, user)
        removed_paths = set(corpus.own_works.exclude(corpora=corpus).values_list("path", flat=True))
    plan = plan_import(batch.records, corpus, user, batch.edits)
    rows = [_build_row(record, plan, record.path in removed_paths) for record in plan.records]
    resolve_names(rows, corpus.scope if corpus else build_scope(user))
    _mark_duplicates(rows, plan, corpus, user)
    return {
        **_summarize_plan(batch, plan, name, corpus),
        "words": sum(row["words"] for row in rows),
        "duplicates": sum(bool(row["duplicate_of"]) for row in rows),
        "replaced": sum("text" in row["changes"] for row in rows),
        "texts": cast(list[ImportRecordData], rows),
    }


def _build_row(record: ImportRecord, plan: ImportPlan, is_removed: bool) -> dict[str, Any]:
    metadata, version, changes = plan.get_metadata(record), record.packed, plan.get_changes(record)
    return {name: value for name, value in metadata.items() if name != "text"} | {
        "path": record.path,
        "words": version.words,
        "reader": version.reader,
        "cuts": version.cuts,
        "outcome": "added" if changes is None else "updated" if changes else "unchanged",
        "changes": list(changes or ()),
        "text_conflict": record.has_text_conflict,
        "taken_out": is_removed,
    }


def _mark_duplicates(
    rows: list[dict[str, Any]], plan: ImportPlan, corpus: Corpus | None, user: User | None
) -> None:
    """Set each row's `duplicate_of` to another text with the same digest, or to ""."""
    records_by_digest = group_by(plan.records, lambda record: record.packed.digest)
    reimported_paths = plan.imported.keys() & {record.path for record in plan.records}
    works = get_readable_works(user).filter(corpora=corpus) if corpus else Work.objects.none()
    stored_labels = {
        digest: f"{path}, already in the corpus"
        for digest, path, home_id in works.values_list("text__digest", "path", "home")
        if corpus and (home_id != corpus.pk or path not in reimported_paths)
    }
    for row, record in zip(rows, plan.records, strict=True):
        digest = record.packed.digest
        paths = (other.path for other in records_by_digest[digest][:2])
        duplicate = next((path for path in paths if path != record.path), "")
        row["duplicate_of"] = (
            duplicate if record.is_linked else stored_labels.get(digest, duplicate)
        )
