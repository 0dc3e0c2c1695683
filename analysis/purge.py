"""Removal of a work's text, which retains its catalogue record and its findings."""

from typing import Any

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.models import User
from analysis.cache import delete_stale_generations
from analysis.core.case import ROLES
from analysis.models import ExperimentVersion, Finding, Purge, Run, StoredFile, StoredTable
from analysis.models.runs import text_purged
from corpus.imports.uploads import discard_uploads_containing
from corpus.jobs.queue import cancel_job
from corpus.models import (
    Snapshot,
    SnapshotEntry,
    StoredAnnotation,
    StoredScores,
    StoredText,
    StoredTokens,
    TextVersion,
    Work,
)
from corpus.text.errors import InputError


def get_runs_using(works: QuerySet[Work]) -> QuerySet[Run]:
    entries = SnapshotEntry.objects.filter(work__in=works)
    snapshots = list(entries.values_list("snapshot", flat=True).distinct())  # not once per role
    in_any_role = Q(*((f"version__{role}__in", snapshots) for role in ROLES), _connector=Q.OR)
    return Run.objects.filter(in_any_role)


def get_unused_snapshots() -> QuerySet[Snapshot]:
    uses = (ExperimentVersion.objects.filter(**{role: OuterRef("pk")}) for role in ROLES)
    return Snapshot.objects.filter(*(~Exists(use) for use in uses))


CONTENT_MODELS = (StoredText, StoredTokens, StoredAnnotation, StoredScores)
# Trees, networks and distance tables contain only work names. Any other file may list features.
FEATURELESS_FILE_PATTERN = r"\.(nwk|graphml)$|^(EDGES|distance_table)"


@transaction.atomic
def purge_work(work: Work, user: User | None, reason: str) -> Purge:
    """Remove the content of every version of `work`, and all data that could reconstruct it.

    The caller must check that `user` may edit `work`. `Work.imported` is retained, so a repeated
    import treats the file as unchanged and does not store it again.
    """
    reason = reason.strip()
    if not 0 < len(reason) <= 2000:
        raise InputError(
            f"reason has {len(reason):,} characters. A purge requires a reason of 1 to 2,000.",
            code="invalid_value",
        )
    if connection.vendor == "sqlite":  # zeroes the freed pages, in case VACUUM lacks disk space
        connection.cursor().execute("PRAGMA secure_delete = ON")
    works = (
        Work.objects.filter(pk__in=_find_overlapping_ids(work)).select_for_update().order_by("pk")
    )
    purges = {
        item.pk: _purge_versions(item, user, reason)
        for item in works
        if _get_unpurged_version_ids(item)
    }
    if work.pk not in purges:
        raise InputError(f"The text of {work.path} has been purged already.", code="text_purged")
    versions = TextVersion.objects.filter(purges__in=purges.values())
    digests = set(versions.values_list("digest", flat=True))
    # Before the commit, so that a purge that is interrupted or fails here can be repeated.
    text_purged.send(Purge, purge=purges[work.pk], digests=digests)
    discard_uploads_containing(digests)
    transaction.on_commit(delete_stale_generations)
    transaction.on_commit(_rewrite_storage, robust=True)
    return purges[work.pk]


def _find_overlapping_ids(work: Work) -> list[int]:
    """Return the ids of `work`, the pieces split from it and the volumes it was split from."""
    work_ids, piece_ids = [], [work.pk]
    while piece_ids:
        work_ids += piece_ids
        piece_ids = list(Work.objects.filter(volume__in=piece_ids).values_list("pk", flat=True))
    while work := work.volume:
        work_ids.append(work.pk)
    return work_ids


def _get_unpurged_version_ids(work: Work) -> list[int]:
    return list(work.versions.filter(stored_text__isnull=False).values_list("pk", flat=True))


def _purge_versions(work: Work, user: User | None, reason: str) -> Purge:
    versions, runs = (
        _get_unpurged_version_ids(work),
        get_runs_using(Work.objects.filter(pk=work.pk)),
    )
    for run in runs.filter(status__in=Run.ACTIVE):  # it may have the text in memory
        cancel_job(run)
    purge = Purge.objects.create(work=work, path=work.path, reason=reason, created_by=user)
    purge.versions.add(*versions)
    purge.runs.add(*runs.values_list("pk", flat=True))
    for model in CONTENT_MODELS:
        model.objects.filter(version__in=versions).delete()
    work.findings.update(highlights={})
    for run in runs:
        _remove_features(run)
    return purge


def list_purge_notices(run: Run) -> list[str]:
    """Return a warning for each purge that affects `run`."""
    consequence = "This run cannot be repeated, and its lists of features are gone."
    purges = run.purges.select_related("created_by")
    return [f"{str(purge).rstrip('.')}. {consequence}" for purge in purges]


def find_copies(work: Work) -> QuerySet[Work]:
    """Return the other works that still store a text with the same digest as one of `work`."""
    stored_texts = StoredText.objects.filter(version__digest__in=work.versions.values("digest"))
    return Work.objects.filter(pk__in=stored_texts.values("version__work")).exclude(pk=work.pk)


def _remove_features(run: Run) -> None:
    """Delete the feature lists of `run`.

    Overlapping n-grams or the words of short samples could reconstruct the text.
    """
    table_names = {table.name for table in run.tables.defer("packed") if has_feature_names(table)}
    run.tables.filter(name__in=table_names).delete()
    run.files.exclude(name__regex=FEATURELESS_FILE_PATTERN).delete()
    Run.objects.filter(pk=run.pk).update(charts=remove_charts_of_tables(run.charts, table_names))


def remove_charts_of_tables(charts: list[Any], table_names: set[str]) -> list[Any]:
    return [
        chart
        for chart in charts
        if table_names.isdisjoint(layer["table"] for layer in chart["layers"])
    ]


def has_feature_names(table: StoredTable) -> bool:
    """Return whether `table` has a feature column or axis, or lists the lines of a text."""
    is_feature_matrix = table.index is not None and set(table.index) != set(table.columns)
    return is_feature_matrix or "feature" in table.columns or {"line", "text"} <= {*table.columns}


def _rewrite_storage() -> None:
    """Vacuum the database, whose files otherwise retain the deleted rows."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        else:
            for model in (*CONTENT_MODELS, Finding, StoredTable, StoredFile):
                cursor.execute(f"VACUUM FULL {model._meta.db_table}")
