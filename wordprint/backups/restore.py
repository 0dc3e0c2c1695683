"""Restoring a backup: create its schema, load it and migrate it, all in one transaction.

Access that was revoked after the backup was written remains revoked.
"""

import hashlib
import json
import zlib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.apps import apps
from django.contrib.auth.models import Group
from django.contrib.sessions.models import Session
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from accounts.models import Token, User
from analysis.cache import clear_cache
from corpus.database import (
    Migration,
    get_applied_migrations,
    lock_schema,
    reject_newer_schema,
    set_constraint_mode,
)
from corpus.models import Corpus
from corpus.text.errors import InputError
from wordprint import triggers
from wordprint.backups.archive import (
    FORMAT,
    MANIFEST,
    get_columns,
    get_historical_models,
    load_table,
    lock_tables,
    set_last_id,
    summarise_backup,
    write_safety_backup,
)

# Tables that contain rows even in an unused database.
PREPOPULATED_TABLES = {"django_content_type", "auth_permission"}


def restore_backup(path: Path, replace: bool = False, keep_tokens: bool = False) -> dict[str, Any]:
    """Replace the database with the backup at `path`, except revoked access. Return a summary."""
    manifest = read_verified_manifest(path)
    safety_backup = None
    with ZipFile(path) as archive, lock_schema():
        current_models = get_historical_models(get_applied_migrations())
        lock_tables(current_models)
        if any(
            model._base_manager.exists()
            for name, model in current_models.items()
            if name not in PREPOPULATED_TABLES
        ):
            if not replace:
                raise InputError(
                    "This database already contains data, which restoring would replace. Select "
                    "an empty one with WORDPRINT_HOME or DATABASE_URL, or pass --replace.",
                    code="database_not_empty",
                )
            if keep_tokens:
                raise InputError(
                    "--keep-tokens needs an empty database. Omit it: --replace keeps the tokens "
                    "that are still valid.",
                    code="conflicting_options",
                )
            safety_backup = write_safety_backup("restore")
        access_state = read_access_state()
        _drop_tables([*current_models, MigrationRecorder.Migration._meta.db_table])
        _apply_migrations(manifest["migrations"])
        _load_tables(archive, manifest)
        state = _apply_migrations(None)
        apps.get_model("contenttypes.ContentType").objects.clear_cache()
        emit_post_migrate_signal(0, False, connection.alias, apps=state.apps, plan=[])
        access_summary = apply_access_state(access_state, keep_tokens)
    clear_cache()
    return (
        summarise_backup(path, manifest)
        | access_summary
        | {"safety_backup": safety_backup and str(safety_backup)}
    )


def read_verified_manifest(path: Path) -> dict[str, Any]:
    """Verify the format version, schema and digests of the backup, and return its manifest."""
    try:
        with ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise InputError(
                    f"{path} was written by a newer Wordprint. Upgrade to open it.",
                    code="unsupported_version",
                )
            manifest["migrations"] = [(app, name) for app, name in manifest["migrations"]]
            reject_newer_schema(manifest["migrations"], str(path))
            for name, model in get_historical_models(manifest["migrations"]).items():
                with archive.open(name) as member:
                    digest = hashlib.file_digest(member, "sha256").hexdigest()  # type: ignore[call-overload]
                table = manifest["tables"][name]
                if (digest, sorted(get_columns(model))) != (table["sha256"], table["columns"]):
                    raise BadZipFile(f"{name} does not match the manifest")
    except InputError:
        raise
    except (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged or is not a Wordprint backup ({error}). Nothing was changed. Use "
            "a file that `wordprint backup` wrote.",
            code="invalid_backup",
        ) from None
    return manifest


def _drop_tables(names: list[str]) -> None:
    triggers.remove_triggers()
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for name in names:
            cursor.execute(f"DROP TABLE {connection.ops.quote_name(name)}{cascade}")


def _apply_migrations(targets: list[Migration] | None) -> Any:
    """Apply `targets` (all migrations if None) without the backup that `migrate` writes first."""
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    pending = set(graph.nodes if targets is None else targets) - set(get_applied_migrations())
    full_plan = executor.migration_plan(graph.leaf_nodes(), clean_start=True)
    plan = [step for step in full_plan if (step[0].app_label, step[0].name) in pending]
    return executor.migrate(None, plan)


def _load_tables(archive: ZipFile, manifest: dict[str, Any]) -> None:
    set_constraint_mode("DEFERRED")
    for name, model in get_historical_models(manifest["migrations"]).items():
        # A migration may have inserted rows that the backup also contains.
        connection.cursor().execute(f"DELETE FROM {connection.ops.quote_name(name)}")
        with archive.open(name) as member:
            load_table(model, member)
        if last_id := manifest["tables"][name]["last_id"]:
            set_last_id(model, last_id)
    connection.check_constraints()
    set_constraint_mode("IMMEDIATE")


# A primary key and a creation time. The key alone may denote another installation's record.
InstanceKey = tuple[int, datetime]
USER_FIELDS = ("password", "is_active", "is_superuser", "role")


@dataclass(frozen=True)
class AccessState:
    users: dict[InstanceKey, User]
    corpora: dict[InstanceKey, dict[str, Any]]
    token_digests: set[str]


def read_access_state() -> AccessState:
    sharing = Corpus.objects.values("id", "owner_id", "group_id", "sharing")
    creation_times = _get_corpus_creation_times()
    return AccessState(
        {(user.pk, user.date_joined): user for user in User.objects.prefetch_related("groups")},
        {
            (row["id"], creation_times[row["id"]]): row
            for row in sharing
            if row["id"] in creation_times
        },
        set(Token.objects.values_list("digest", flat=True)),
    )


def apply_access_state(state: AccessState, keep_tokens: bool) -> dict[str, Any]:
    """Apply `state`, read before the restore, to the restored records. Return a summary."""
    Session.objects.all().delete()
    revoked = Token.objects.exclude(digest__in=state.token_digests)
    revoked_count = 0 if keep_tokens else revoked.delete()[0]
    unverified_names = []
    for user in User.objects.order_by("username"):
        if current := state.users.get((user.pk, user.date_joined)):
            values = {name: getattr(current, name) for name in USER_FIELDS}
            User.objects.filter(pk=user.pk).update(**values)
            user.groups.remove(*set(user.groups.all()) - set(current.groups.all()))
        elif user.is_active:
            unverified_names.append(user.username)
    for key in state.corpora.keys() & _get_corpus_creation_times().items():
        sharing = state.corpora[key]
        Corpus.objects.filter(pk=sharing["id"]).update(
            sharing=sharing["sharing"],
            # An owner or a group that was created after the backup no longer exists.
            owner=User.objects.filter(pk=sharing["owner_id"]).first(),
            group=Group.objects.filter(pk=sharing["group_id"]).first(),
        )
    return {"revoked_tokens": revoked_count, "accounts_from_backup": unverified_names}


def _get_corpus_creation_times() -> dict[int, datetime]:
    """Return the time of each corpus's first history entry."""
    return dict(Corpus.history.order_by("-history_date").values_list("id", "history_date"))
