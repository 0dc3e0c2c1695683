"""Provide operations that the ORM lacks: fast inserts, snapshot reads and schema upgrades."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import JSONField, Model
from django.db.models.expressions import RawSQL
lazy from filelock import FileLock

from corpus.text.errors import InputError

Migration = tuple[str, str]  # app label and migration name
SCHEMA_LOCK_ID = 0x776F7264  # an arbitrary key for PostgreSQL's advisory lock


def disable_jit(connection: Any, **_: Any) -> None:
    """Stop PostgreSQL from compiling queries, which takes longer than running a page's queries."""
    if connection.vendor == "postgresql":
        connection.connection.execute("SET jit = off")


def iter_batches[Item](items: Sequence[Item], size: int = 5000) -> Iterator[Sequence[Item]]:
    """Yield slices of `items`. The default `size` fits the parameter limit of one query."""
    return (items[start : start + size] for start in range(0, len(items), size))


def build_id_list(ids: Sequence[int]) -> RawSQL:
    """Return at least one id as the value of an `__in` lookup, which then need not convert each."""
    return RawSQL(", ".join(["%s"] * len(ids)), ids)


def insert_rows(
    model: type[Model], field_names: Sequence[str], rows: Iterable[Sequence[Any]], **constants: Any
) -> None:
    """Insert `rows` several times faster than `bulk_create`, by creating no model instances.

    Each row has a value for each of `field_names`: an id, number, string, bytes or JSON. Other
    fields take their value in `constants`, or else their default. No history is written.
    """
    meta = model._meta
    row_fields = [meta.get_field(name) for name in field_names]
    constant_fields = [
        field
        for field in meta.concrete_fields
        if field not in row_fields and field is not meta.auto_field
    ]
    with connection.cursor() as cursor:
        database = cursor.db
        constant_values = [
            field.get_db_prep_save(constants.get(field.name, field.get_default()), database)
            for field in constant_fields
        ]
        json_fields = [
            (index, field) for index, field in enumerate(row_fields) if isinstance(field, JSONField)
        ]

        def prepare_row(row: Sequence[Any]) -> list[Any]:
            values = [*row, *constant_values]
            for index, field in json_fields:
                values[index] = field.get_db_prep_save(values[index], database)
            return values

        columns = [field.column for field in row_fields + constant_fields]
        cursor.executemany(build_insert_statement(model, columns), map(prepare_row, rows))


def build_insert_statement(model: type[Model], columns: Sequence[str]) -> str:
    quote = connection.ops.quote_name
    return (
        f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))}) "
        f"VALUES ({', '.join(['%s'] * len(columns))})"
    )


@contextmanager
def open_read_transaction() -> Iterator[None]:
    """Read from one database snapshot. Inside a transaction, use that transaction's view."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        connection.ensure_connection()
        # The configured mode, IMMEDIATE, would acquire the write lock.
        original_mode, connection.transaction_mode = connection.transaction_mode, "DEFERRED"
        try:
            with transaction.atomic():
                yield
        finally:
            connection.transaction_mode = original_mode
    else:
        with transaction.atomic():
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield


def ensure_current_schema() -> None:
    """Apply pending migrations. A `pre_migrate` receiver in wordprint/apps.py backs up first."""
    if _is_new_sqlite() or has_pending_migrations():
        with lock_schema():
            if has_pending_migrations():  # another process may have migrated meanwhile
                call_command("migrate", interactive=False, verbosity=0)


def get_applied_migrations() -> set[Migration]:
    return set(MigrationRecorder(connection).applied_migrations())


def reject_newer_schema(applied: Iterable[Migration], source_label: str) -> None:
    if unknown_migrations := sorted(set(applied) - _list_known_migrations()):
        raise InputError(
            f"{source_label} was written by a newer Wordprint "
            f"(it has {'.'.join(unknown_migrations[0])}). Upgrade Wordprint to open it.",
            code="newer_schema",
        )


@contextmanager
def lock_schema() -> Iterator[None]:
    """Open an exclusive transaction for schema changes, which both databases can roll back."""
    # SQLite does not wait for its own lock while a new file is being switched to WAL.
    lock = FileLock(settings.HOME / "schema.lock")
    with lock, connection.constraint_checks_disabled(), transaction.atomic():
        if connection.vendor == "postgresql":
            connection.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [SCHEMA_LOCK_ID])
        set_constraint_mode("IMMEDIATE")
        yield


def set_constraint_mode(mode: Literal["IMMEDIATE", "DEFERRED"]) -> None:
    """Set when PostgreSQL checks constraints. It cannot alter a table with pending checks."""
    if connection.vendor == "postgresql":
        connection.cursor().execute(f"SET CONSTRAINTS ALL {mode}")


def _is_new_sqlite() -> bool:
    """Inspect the file, because even connecting to a new database requires the schema lock."""
    if connection.vendor != "sqlite":
        return False
    path = Path(connection.settings_dict["NAME"])
    return not path.exists() or path.stat().st_size == 0


def has_pending_migrations() -> bool:
    applied = get_applied_migrations()
    reject_newer_schema(applied, "This database")
    return applied != _list_known_migrations()


def _list_known_migrations() -> set[Migration]:
    """List migrations by file name, because importing them takes 0.1 s."""
    return {
        (app.label, path.stem)
        for app in apps.get_app_configs()
        for path in Path(app.path).glob("migrations/[0-9]*.py")
    }
