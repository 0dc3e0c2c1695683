"""The backup format: a ZIP archive of all tables, with a manifest of the schema and digests.

It is independent of the schema and the database engine. A row is one line of JSON, in which a
binary cell is replaced by its length. The cell's bytes follow the line.
"""

import hashlib
import json
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, is_zipfile

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import AutoField, BinaryField, Field, Model
from django.utils import timezone

from corpus.database import (
    Migration,
    build_insert_statement,
    get_applied_migrations,
    open_read_transaction,
)
from corpus.files import open_atomic_file
from corpus.text.errors import InputError
from wordprint import __version__

FORMAT, MANIFEST = 1, "backup.json"
BATCH_ROWS, LARGE_BATCH_ROWS, BATCH_BYTES = 2000, 20, 20_000_000


def get_historical_models(migrations: Iterable[Migration]) -> dict[str, type[Model]]:
    """Return the models, by table name, in their state after exactly `migrations`."""
    loader = MigrationLoader(None)
    nodes = sorted(set(migrations) & set(loader.graph.nodes))
    models = loader.project_state(nodes).apps.get_models(include_auto_created=True)
    return {
        model._meta.db_table: model
        for model in models
        if model._meta.managed and not model._meta.proxy
    }


def get_columns(model: type[Model]) -> dict[str, Field]:
    return {field.column: field for field in model._meta.local_concrete_fields}


def has_large_rows(model: type[Model]) -> bool:
    return any(isinstance(field, BinaryField) for field in get_columns(model).values())


def dump_table(model: type[Model]) -> Generator[bytes]:
    fields = [field for _, field in sorted(get_columns(model).items())]
    rows = model._base_manager.order_by("pk").values_list(*(field.attname for field in fields))
    return _encode_cells(
        fields, rows.iterator(LARGE_BATCH_ROWS if has_large_rows(model) else BATCH_ROWS)
    )


def encode_rows(model: type[Model], rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """Encode `rows` in the format that `decode_rows` reads."""
    names, fields = zip(*sorted(get_columns(model).items()), strict=True)
    return _encode_cells(fields, ([row[name] for name in names] for row in rows))


def _encode_cells(fields: Sequence[Field], rows: Iterable[Sequence[Any]]) -> Generator[bytes]:
    """Encode each row, whose cells must be in sorted column order."""
    binary_indices = [index for index, field in enumerate(fields) if isinstance(field, BinaryField)]
    encode = json.JSONEncoder(default=str, separators=(",", ":")).encode
    for row in rows:
        cells, blobs = list(row), []
        for index in binary_indices:
            if row[index] is not None:
                cells[index] = len(row[index])
                blobs.append(row[index])
        yield b"".join([encode(cells).encode(), b"\n", *blobs])


def decode_rows(model: type[Model], stream: IO[bytes]) -> Iterator[dict[str, Any]]:
    """Yield each row as JSON values and bytes, keyed by the sorted column names."""
    names = sorted(get_columns(model))
    binary_names = [name for name in names if isinstance(get_columns(model)[name], BinaryField)]
    while line := stream.readline():
        row = dict(zip(names, json.loads(line), strict=True))
        for name in binary_names:
            if row[name] is not None:
                row[name] = stream.read(row[name])
        yield row


def load_table(model: type[Model], stream: IO[bytes]) -> None:
    """Insert the rows with raw SQL, because the ORM would overwrite automatic timestamps."""
    names, fields = zip(*sorted(get_columns(model).items()), strict=True)
    insert = build_insert_statement(model, names)
    with connection.cursor() as cursor:
        database = cursor.db

        def prepare_value(field: Field, cell: Any) -> Any:
            if cell is not None:
                cell = field.to_python(cell)
            return field.get_db_prep_save(cell, database)

        batch, start = [], 0
        for row in decode_rows(model, stream):
            batch.append([prepare_value(*pair) for pair in zip(fields, row.values(), strict=True)])
            if len(batch) >= BATCH_ROWS or stream.tell() - start > BATCH_BYTES:
                cursor.executemany(insert, batch)
                batch, start = [], stream.tell()
        cursor.executemany(insert, batch)


def get_last_id(model: type[Model]) -> int:
    """Return the highest id ever allocated. A row with a reused id would inherit history."""
    if not isinstance(model._meta.pk, AutoField):
        return 0
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        else:
            query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(query, [table, model._meta.pk.column])
        sequence_value = cursor.fetchone()[0]
    max_id = model._base_manager.order_by("-pk").values_list("pk", flat=True).first()
    return max(sequence_value or 0, max_id or 0)


def set_last_id(model: type[Model], last_id: int) -> None:
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last_id])
        else:
            query = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
            cursor.execute(query, [table, model._meta.pk.column, last_id])


def lock_tables(tables: Iterable[str]) -> None:
    """Block writers until this transaction ends, as every SQLite transaction does."""
    if connection.vendor == "postgresql":
        names = ", ".join(map(connection.ops.quote_name, sorted(tables)))
        connection.cursor().execute(f"LOCK TABLE {names} IN SHARE MODE")


def write_backup(path: Path, replace: bool = False) -> dict[str, Any]:
    """Back up the database in its current schema to `path`, and return the manifest."""
    if replace and path.is_file() and path.stat().st_size and not is_zipfile(path):
        raise InputError(
            f"{path} is not a backup, so it will not be replaced. Choose another name.",
            code="invalid_backup",
        )
    with open_atomic_file(path, replace) as file, ZipFile(file, "w", compresslevel=1) as archive:
        with open_read_transaction():
            migrations = sorted(get_applied_migrations())
            models = sorted(get_historical_models(migrations).items())
            manifest = {
                "format": FORMAT,
                "wordprint": __version__,
                "created": timezone.now().isoformat(),
                "migrations": migrations,
                "tables": {name: _write_table(archive, name, model) for name, model in models},
            }
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
    return manifest


def write_safety_backup(event: str) -> Path:
    """Write a backup to the data directory.

    Inside a transaction, other writers are blocked until the transaction ends.
    """
    if connection.in_atomic_block:
        lock_tables(get_historical_models(get_applied_migrations()))
    directory = settings.HOME / "backups"
    directory.mkdir(exist_ok=True)
    path = directory / f"before-{event}-{timezone.now():%Y%m%d-%H%M%S-%f}.zip"
    write_backup(path)
    return path


def _write_table(archive: ZipFile, name: str, model: type[Model]) -> dict[str, Any]:
    # If a write fails, the cursor must close before its connection does.
    with closing(dump_table(model)) as encoded_rows:
        entry = write_rows(archive, name, model, encoded_rows)
    return entry | {"columns": sorted(get_columns(model)), "last_id": get_last_id(model)}


def write_rows(
    archive: ZipFile, name: str, model: type[Model], encoded_rows: Iterable[bytes]
) -> dict[str, Any]:
    """Write the member `name`, and return its row count and digest for the manifest."""
    archive.compression = ZIP_STORED if has_large_rows(model) else ZIP_DEFLATED
    digest, row_count = hashlib.sha256(), 0
    with archive.open(name, "w", force_zip64=True) as member:
        for row in encoded_rows:
            member.write(row)
            digest.update(row)
            row_count += 1
    return {"rows": row_count, "sha256": digest.hexdigest()}


def summarise_backup(path: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    row_counts = {name: table["rows"] for name, table in manifest["tables"].items()}
    return {
        "file": str(path),
        "created": manifest["created"],
        "works": row_counts.get("corpus_work", 0),
        "runs": row_counts.get("analysis_run", 0),
        "rows": row_counts,
    }
