"""Applying a purge to the automatic backups, which stay restorable in their own schema.

This removes from a backup's rows what `analysis.purge` removes from the database.
"""

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.conf import settings

from analysis.core.case import ROLES
from analysis.models import Purge, StoredTable
from analysis.purge import (
    CONTENT_MODELS,
    FEATURELESS_FILE_PATTERN,
    has_feature_names,
    remove_charts_of_tables,
)
from corpus.files import open_atomic_file
from corpus.models import TextVersion
from corpus.text.errors import InputError
from wordprint.backups.archive import (
    MANIFEST,
    decode_rows,
    encode_rows,
    get_historical_models,
    write_rows,
)

Row = dict[str, Any]
CONTENT_TABLES = {model._meta.db_table for model in CONTENT_MODELS}


class BackupReader:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.manifest = json.loads(archive.read(MANIFEST))
        self.models = get_historical_models(map(tuple, self.manifest["migrations"]))

    def read_rows(self, table: str) -> Iterator[Row]:
        if table in self.models:
            with self.archive.open(table) as member:
                yield from decode_rows(self.models[table], member)


@dataclass
class PurgeScope:
    """The rows that a purge affects, by their ids in one backup, which may differ from live ids."""

    works: dict[int, Row]
    version_ids: dict[int, set[int]]  # by work id
    run_ids: dict[int, set[int]]  # by work id

    def __post_init__(self) -> None:
        self.all_version_ids = set().union(*self.version_ids.values())
        self.all_run_ids = set().union(*self.run_ids.values())


def purge_automatic_backups(purge: Purge, digests: set[str]) -> None:
    """Remove the texts with `digests`, which include volumes and pieces, from every backup."""
    directory = settings.HOME / "backups"
    for path in directory.glob("before-*.unfinished"):
        path.unlink(missing_ok=True)
    for path in sorted(directory.glob("before-*.zip")):
        try:
            _purge_backup(path, purge, digests)
        except (OSError, BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
            raise InputError(
                f"The text was not purged, because it cannot be removed from the automatic backup "
                f"backups/{path.name} ({error}). Free some disk space or delete that file, and "
                "purge again.",
                code="backup_purge_failed",
            ) from error


def _purge_backup(path: Path, purge: Purge, digests: set[str]) -> None:
    with ZipFile(path) as source:
        scope = _find_scope(BackupReader(source), purge, digests)
    if not scope.works:
        return
    # The source closes first, since Windows cannot replace an open file.
    with (
        open_atomic_file(path, replace=True) as file,
        ZipFile(file, "w", compresslevel=1) as target,
        ZipFile(path) as source,
    ):
        backup = BackupReader(source)
        added_rows = _build_purge_rows(backup, scope, purge)
        for table, model in sorted(backup.models.items()):
            additions = added_rows.get(table, [])
            rows = chain(_filter_rows(backup, table, scope), additions)
            entry = backup.manifest["tables"][table]
            entry |= write_rows(target, table, model, encode_rows(model, rows))
            entry["last_id"] += len(additions)
        target.writestr(MANIFEST, json.dumps(backup.manifest, indent=1))


def _find_scope(backup: BackupReader, purge: Purge, digests: set[str]) -> PurgeScope:
    """Match texts by digest, excluding only those that the live database still stores."""
    work_digests = set(purge.work.versions.values_list("digest", flat=True))
    versions = list(backup.read_rows("corpus_textversion"))
    works = {row["id"]: row for row in backup.read_rows("corpus_work")}
    stored_versions = TextVersion.objects.filter(stored_text__isnull=False)
    retained = set(stored_versions.values_list("work", "digest"))
    versions = [row for row in versions if (row["work_id"], row["digest"]) not in retained]
    work_ids = _add_overlapping(
        {row["work_id"] for row in versions if row["digest"] in work_digests}, works
    )
    work_ids |= {row["work_id"] for row in versions if row["digest"] in digests}
    already_purged = {row["textversion_id"] for row in backup.read_rows("analysis_purge_versions")}
    version_ids: dict[int, set[int]] = {}
    for row in versions:
        if row["work_id"] in work_ids and row["id"] not in already_purged:
            version_ids.setdefault(row["work_id"], set()).add(row["id"])
    run_ids = _find_run_ids(backup, set(version_ids)) if version_ids else {}
    return PurgeScope({work_id: works[work_id] for work_id in version_ids}, version_ids, run_ids)


def _add_overlapping(work_ids: set[int], works: dict[int, Row]) -> set[int]:
    """Return `work_ids` with their pieces and the volumes that they were split from."""

    def get_lineage(work_id: int | None) -> set[int]:
        return {work_id} | get_lineage(works[work_id]["volume_id"]) if work_id else set()

    descendants = {work_id for work_id in works if get_lineage(work_id) & work_ids}
    return descendants.union(*map(get_lineage, work_ids))


def _find_run_ids(backup: BackupReader, work_ids: set[int]) -> dict[int, set[int]]:
    works_by_snapshot: dict[int, set[int]] = {}
    for row in backup.read_rows("corpus_snapshotentry"):
        if row["work_id"] in work_ids:
            works_by_snapshot.setdefault(row["snapshot_id"], set()).add(row["work_id"])
    snapshots_by_version = {
        row["id"]: [row[f"{role}_id"] for role in ROLES]
        for row in backup.read_rows("analysis_experimentversion")
    }
    run_ids: dict[int, set[int]] = {work_id: set() for work_id in work_ids}
    for row in backup.read_rows("analysis_run"):
        for snapshot_id in snapshots_by_version[row["version_id"]]:
            for work_id in works_by_snapshot.get(snapshot_id, ()):
                run_ids[work_id].add(row["id"])
    return run_ids


def _filter_rows(backup: BackupReader, table: str, scope: PurgeScope) -> Iterator[Row]:
    feature_tables: dict[int, set[str]] = {run_id: set() for run_id in scope.all_run_ids}
    if table == "analysis_run":
        for row in backup.read_rows("analysis_storedtable"):
            if _is_purged("analysis_storedtable", row, scope):
                feature_tables[row["run_id"]].add(row["name"])
    for row in backup.read_rows(table):
        if table == "analysis_finding" and row["work_id"] in scope.works:
            row["highlights"] = {}
        if table == "analysis_run" and row["id"] in feature_tables:
            row["charts"] = remove_charts_of_tables(row["charts"], feature_tables[row["id"]])
        if not _is_purged(table, row, scope):
            yield row


def _is_purged(table: str, row: Row, scope: PurgeScope) -> bool:
    if table in CONTENT_TABLES:
        return row["version_id"] in scope.all_version_ids
    if table == "analysis_storedtable" and row["run_id"] in scope.all_run_ids:
        return has_feature_names(StoredTable(index=row["index"], columns=row["columns"]))
    if table == "analysis_storedfile" and row["run_id"] in scope.all_run_ids:
        return not re.search(FEATURELESS_FILE_PATTERN, row["name"])
    return False


def _build_purge_rows(
    backup: BackupReader, scope: PurgeScope, purge: Purge
) -> dict[str, list[Row]]:
    """Return the purge records, by table, that explain the missing content after a restore."""
    names = ("analysis_purge", "analysis_purge_versions", "analysis_purge_runs")
    if names[0] not in backup.models:
        return {}
    rows: dict[str, list[Row]] = {name: [] for name in names}
    ids = {name: count(backup.manifest["tables"][name]["last_id"] + 1) for name in names}

    def add_row(table: str, **values: Any) -> int:
        rows[table].append({"id": next(ids[table])} | values)
        return rows[table][-1]["id"]

    user_ids = {row["username"]: row["id"] for row in backup.read_rows("accounts_user")}
    for work_id, work in scope.works.items():
        purge_id = add_row(
            "analysis_purge",
            work_id=work_id,
            path=work["path"],
            reason=purge.reason,
            created=purge.created,
            created_by_id=purge.created_by and user_ids.get(purge.created_by.username),
        )
        for version_id in sorted(scope.version_ids[work_id]):
            add_row("analysis_purge_versions", purge_id=purge_id, textversion_id=version_id)
        for run_id in sorted(scope.run_ids[work_id]):
            add_row("analysis_purge_runs", purge_id=purge_id, run_id=run_id)
    return rows
