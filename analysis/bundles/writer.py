"""Export of an experiment as a bundle."""

import json
from collections import defaultdict
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from django.db.models import QuerySet

from accounts.models import User
from analysis.access import get_readable_versions
from analysis.bundles.format import ArchiveWriter, Contents
from analysis.models import Experiment, ExperimentVersion, Run, StoredTable
from analysis.serializers import serialize_findings
from corpus.access import get_readable_works
from corpus.content import RESPELT
from corpus.database import open_read_transaction
from corpus.files import open_atomic_file
from corpus.models import Author, Corpus, SnapshotEntry, TextVersion, Work
from corpus.snapshots import load_snapshot_entries
from corpus.text.codec import unpack_array, unpack_bytes, unpack_strings
from corpus.text.errors import InputError, format_list
from corpus.text.parser import COLUMNS, unpack_annotation

JsonObject = dict[str, Any]


def export_bundle(experiment: Experiment, file: Path | IO[bytes], user: User | None = None) -> None:
    """Write the versions that `user` may read to `file`, with their texts and finished runs."""
    if isinstance(file, Path):
        with open_atomic_file(file) as stream:
            return export_bundle(experiment, stream, user)
    with open_read_transaction():
        versions = list(
            get_readable_versions(user).filter(experiment=experiment).order_by("number")
        )
        snapshots = {
            snapshot.pk: snapshot
            for version in versions
            for snapshot in version.get_snapshots().values()
        }
        entries = SnapshotEntry.objects.filter(snapshot__in=snapshots)
        works = Work.objects.filter(pk__in=entries.values("work"))
        if not versions or works.exclude(pk__in=get_readable_works(user)).exists():
            raise InputError(
                f"You may not read the texts of {experiment}. Request access from their owner.",
                code="permission_denied",
            )
        texts = TextVersion.objects.filter(pk__in=entries.values("text"))
        purged_paths = texts.filter(stored_text=None).values_list("work__path", flat=True)
        if purged_paths:
            raise InputError(
                f"{experiment} cannot be bundled, because {format_list(purged_paths)} has been "
                "purged. Run the experiment again under another name, and bundle that.",
                code="text_purged",
            )
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            writer = ArchiveWriter(archive)
            authors = Author.objects.filter(attributions__work__in=works)
            contents = {
                **_get_fields(experiment, "name", "task", "description"),
                "corpora": _serialize_corpora(versions, works),
                "lives": {
                    name: life
                    for name, *life in authors.values_list("name", "born", "died")
                    if any(life)
                },
                "works": _write_works(works, texts, writer),
                "snapshots": {
                    pk: {
                        "rule": snapshot.rule,
                        "entries": {
                            entry.version: entry.metadata
                            for entry in load_snapshot_entries(snapshot)
                        },
                    }
                    for pk, snapshot in snapshots.items()
                },
                "versions": [_write_version(version, writer) for version in versions],
            }
            return writer.write_manifest(Contents.model_validate(contents))


def _get_fields(instance: object, *names: str) -> JsonObject:
    return {name: getattr(instance, name) for name in names}


def _serialize_corpora(
    versions: list[ExperimentVersion], works: QuerySet[Work]
) -> list[JsonObject]:
    corpora = Corpus.objects.filter(experiment_versions__in=versions)
    corpora |= Corpus.objects.filter(pk__in=works.values("home"))
    return [
        _get_fields(corpus, "id", "name")
        | {"works": list(works.filter(corpora=corpus).values_list("pk", flat=True))}
        for corpus in corpora.distinct().order_by("pk")
    ]


def _write_works(
    works: QuerySet[Work], texts: QuerySet[TextVersion], writer: ArchiveWriter
) -> list[JsonObject]:
    texts_by_work = defaultdict(list)
    texts = texts.select_related("stored_text", "stored_tokens").prefetch_related("annotations")
    for text in texts.order_by("number", "pk").iterator(20):
        texts_by_work[text.work_id].append(_write_text(text, writer))
    works = works.select_related("genre").prefetch_related("attributions__author").order_by("pk")
    return [
        {
            **_get_fields(work, "id", "path", "title", "status", "composed", "published"),
            **_get_fields(work, "language", "group", "extra"),
            "home": work.home_id,
            "genre": work.genre.name if work.genre else "",
            "claims": [
                {"author": claim.author.name, **_get_fields(claim, "status", "source")}
                for claim in work.attributions.all()
            ],
            "texts": texts_by_work[work.pk],
        }
        for work in works.iterator(1000)
    ]


def _write_text(version: TextVersion, writer: ArchiveWriter) -> JsonObject:
    counts, structure = None, version.stored_text.structure
    if version.counts_only:
        tokens = version.stored_tokens
        table = unpack_strings(tokens.forms), unpack_array(tokens.counts).tolist(), tokens.total
        counts = _write_json(dict(zip(("forms", "counts", "total"), table, strict=True)), writer)
    parses = [
        (row.model, unpack_annotation(row.data))
        for row in version.annotations.all()
        if RESPELT not in row.model
    ]
    return _get_fields(version, "id", "reader", "cuts") | {
        "original": writer.add_part(version.stored_text.get_original_bytes()),
        "text": writer.add_part(unpack_bytes(version.stored_text.text)),
        "counts": counts,
        "rule_version": version.stored_tokens.rule_version,
        "structure": structure and writer.add_part(unpack_bytes(structure)),
        "parses": [
            {
                "name": name,
                "model": parse.model,
                "strings": _write_json(parse.strings, writer),
                "columns": {
                    column: _write_array(getattr(parse, column), writer) for column in COLUMNS
                },
            }
            for name, parse in parses
        ],
    }


def _write_json(value: Any, writer: ArchiveWriter) -> str:
    return writer.add_part(json.dumps(value).encode())


def _write_array(array: np.ndarray, writer: ArchiveWriter) -> JsonObject:
    array = array.astype(array.dtype.newbyteorder("<"), copy=False)
    return {"type": array.dtype.str, "part": writer.add_part(array.tobytes())}


def _write_version(version: ExperimentVersion, writer: ArchiveWriter) -> JsonObject:
    runs = version.runs.filter(status=Run.Status.FINISHED).order_by("pk")
    return _get_fields(version, "method", "parameters", "seed", "choice", "created") | {
        "preset": version.preset_id,
        "snapshots": {role: snapshot.pk for role, snapshot in version.get_snapshots().items()},
        "runs": [_write_run(run, writer) for run in runs],
    }


def _write_run(run: Run, writer: ArchiveWriter) -> JsonObject:
    findings = list(run.findings.all())
    return {
        **_get_fields(run, "id", "created", "started", "ended"),
        **_get_fields(run, "software", "summary", "warnings", "charts"),
        "repeats": run.repeats_id,
        "findings": [
            _get_fields(finding, "file", "sentence", "verdict", "author", "values", "highlights")
            | {
                "work": finding.work_id,
                "scores": [(item["candidate"], item["score"]) for item in serialized["scores"]],
            }
            for finding, serialized in zip(findings, serialize_findings(findings), strict=True)
        ],
        "metrics": dict(run.metrics.values_list("name", "value")),
        "tables": {table.name: _write_table(table, writer) for table in run.tables.all()},
        "files": {file.name: writer.add_part(file.get_content()) for file in run.files.all()},
        "preset": (run.preset.method, run.preset.parameters) if hasattr(run, "preset") else None,
        "notes": list(run.notes.values_list("text", flat=True)),
        "tags": list(run.tags.values_list("name", flat=True)),
    }


def _write_table(table: StoredTable, writer: ArchiveWriter) -> JsonObject:
    cells = (
        _write_array(table.to_array(), writer)
        if table.is_array
        else _write_json(table.get_rows(), writer)
    )
    return _get_fields(table, "title", "note", "shown", "columns", "index") | {"cells": cells}
