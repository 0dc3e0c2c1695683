"""Database triggers that enforce the immutability of texts, snapshots and results.

They are removed before `migrate` and installed after it, so migrations can rewrite rows and tables.
A change to the rules therefore takes effect with the next migration.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from django.apps import apps
from django.db import connection

from analysis.core.case import ROLES

PREFIX = "immutable_"
ORPHANS_TABLE = "immutable_orphans"

RUN_ENDED = "(SELECT status FROM analysis_run WHERE id = {}) NOT IN ('queued', 'running')"
RUN_PURGED = "EXISTS (SELECT 1 FROM analysis_purge_runs WHERE run_id = {})"
TEXT_PURGED = "EXISTS (SELECT 1 FROM analysis_purge_versions WHERE textversion_id = {})"
SNAPSHOT_USED = " OR ".join(
    f"EXISTS (SELECT 1 FROM analysis_experimentversion WHERE {role}_id = NEW.snapshot_id)"
    for role in ROLES
)


@dataclass(frozen=True)
class Rule:
    """Makes the rows of `model` immutable. Conditions are SQL for both SQLite and PostgreSQL."""

    model: str
    parent: str = ""  # a foreign key: a row can be deleted only together with its target
    insert_forbidden: str = ""  # the condition under which inserts are rejected
    applies: str = "TRUE"  # the condition that selects the immutable rows
    purged: str = "FALSE"  # the condition that permits deletion, or an update of `erasable`
    erasable: str = ""  # the column that a purge updates instead of deleting the row


def _build_content_rule(model: str, parent: str = "version") -> Rule:
    insert_forbidden, purged = (TEXT_PURGED.format(f"{row}.version_id") for row in ("NEW", "OLD"))
    return Rule(model, parent, insert_forbidden, purged=purged)


def _build_result_rule(model: str, purged: str = "FALSE", erasable: str = "") -> Rule:
    return Rule(model, "run", RUN_ENDED.format("NEW.run_id"), purged=purged, erasable=erasable)


RULES = (
    Rule("corpus.TextVersion", "work"),
    _build_content_rule("corpus.StoredText"),
    _build_content_rule("corpus.StoredTokens"),
    _build_content_rule("corpus.StoredAnnotation", parent=""),  # it can be recomputed
    _build_content_rule("corpus.StoredScores", parent=""),
    Rule("corpus.Snapshot"),
    Rule("corpus.SnapshotEntry", "snapshot", SNAPSHOT_USED),
    Rule("analysis.ExperimentVersion", "experiment"),
    Rule("analysis.CorpusUse", "version"),
    Rule(
        "analysis.Run",
        "version",
        applies="OLD.status NOT IN ('queued', 'running')",
        purged=RUN_PURGED.format("OLD.id"),
        erasable="charts",
    ),
    _build_result_rule("analysis.Finding", RUN_PURGED.format("OLD.run_id"), "highlights"),
    _build_result_rule("analysis.Metric"),
    _build_result_rule("analysis.Preset"),
    _build_result_rule("analysis.StoredTable", RUN_PURGED.format("OLD.run_id")),
    _build_result_rule("analysis.StoredFile", RUN_PURGED.format("OLD.run_id")),
    Rule(
        "analysis.Score",
        "finding",
        RUN_ENDED.format("(SELECT run_id FROM analysis_finding WHERE id = NEW.finding_id)"),
    ),
)


def install_triggers() -> None:
    remove_triggers()
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute(
                f"CREATE TABLE {ORPHANS_TABLE} (id INTEGER PRIMARY KEY, rule TEXT, whole INTEGER, "
                f"never INTEGER DEFAULT -1 REFERENCES {ORPHANS_TABLE} (id) "
                "DEFERRABLE INITIALLY DEFERRED, UNIQUE (rule, whole))"
            )
            # Without this index, SQLite scans the table for each deleted row.
            cursor.execute(f"CREATE INDEX {ORPHANS_TABLE}_never ON {ORPHANS_TABLE} (never)")
        for rule in RULES:
            for statement in _build_statements(rule):
                cursor.execute(statement)


def remove_triggers() -> None:
    with connection.cursor() as cursor:
        for name in list_triggers():
            if connection.vendor == "sqlite":
                cursor.execute(f"DROP TRIGGER {name}")
            else:
                cursor.execute(f"DROP FUNCTION {name} CASCADE")
        cursor.execute(f"DROP TABLE IF EXISTS {ORPHANS_TABLE}")


def list_triggers() -> list[str]:
    query = (
        "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        if connection.vendor == "sqlite"
        else "SELECT proname FROM pg_proc WHERE pg_function_is_visible(oid)"
    )
    with connection.cursor() as cursor:
        cursor.execute(query)
        return [name for (name,) in cursor.fetchall() if name.startswith(PREFIX)]


def _build_statements(rule: Rule) -> Iterator[str]:
    meta = apps.get_model(rule.model)._meta
    table, name = meta.db_table, f"{PREFIX}{meta.db_table}"
    immutable_columns = ", ".join(
        f'"{f.column}"' for f in meta.local_fields if f.name != rule.erasable
    )
    message = f"{rule.model} is immutable"
    yield from _build_reject_trigger(
        f"{name}_update", table, f"UPDATE OF {immutable_columns}", rule.applies, message
    )
    unpurged_condition = f"{rule.applies} AND NOT {rule.purged}"
    if rule.erasable:
        yield from _build_reject_trigger(
            f"{name}_erase", table, f"UPDATE OF {rule.erasable}", unpurged_condition, message
        )
    if rule.insert_forbidden:
        yield from _build_reject_trigger(
            f"{name}_insert", table, "INSERT", rule.insert_forbidden, message
        )
    if rule.parent:
        field = meta.get_field(rule.parent)
        parent, key = field.related_model._meta.db_table, f"OLD.{field.column}"
        protected_condition = rule.applies if rule.erasable else unpurged_condition
        orphan_condition = (
            f"{protected_condition} AND EXISTS (SELECT 1 FROM {parent} WHERE id = {key})"
        )
        # Django deletes children before their parent, so the check is deferred to the commit.
        if connection.vendor == "sqlite":
            yield from _build_sqlite_deferred_triggers(
                f"{name}_delete", table, orphan_condition, parent, key
            )
        else:
            yield _build_trigger_function(
                f"{name}_delete", orphan_condition, f"{message}: delete its {rule.parent}"
            )
            yield (
                f"CREATE CONSTRAINT TRIGGER {name}_delete AFTER DELETE ON {table} "
                f"INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION {name}_delete()"
            )


def _build_reject_trigger(
    name: str, table: str, event: str, condition: str, message: str
) -> Iterator[str]:
    trigger = f"CREATE TRIGGER {name} BEFORE {event} ON {table} FOR EACH ROW"
    if connection.vendor == "sqlite":
        yield f"{trigger} WHEN {condition} BEGIN SELECT RAISE(ABORT, '{message}'); END"
    else:
        yield _build_trigger_function(name, condition, message)
        yield f"{trigger} EXECUTE FUNCTION {name}()"


def _build_trigger_function(name: str, condition: str, message: str) -> str:
    return (
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF {condition} "
        f"THEN RAISE integrity_constraint_violation USING MESSAGE = '{message}'; END IF; "
        "RETURN NEW; END $$"
    )


def _build_sqlite_deferred_triggers(
    name: str, table: str, condition: str, parent: str, key: str
) -> Iterator[str]:
    """Emulate a deferred trigger, since SQLite defers only foreign keys.

    Deleting a child inserts a row with a violated foreign key, and deleting the parent removes it.
    """
    yield (
        f"CREATE TRIGGER {name} AFTER DELETE ON {table} WHEN {condition} "
        f"BEGIN INSERT OR IGNORE INTO {ORPHANS_TABLE} (rule, whole) VALUES ('{name}', {key}); END"
    )
    yield (
        f"CREATE TRIGGER {name}_whole AFTER DELETE ON {parent} "
        f"BEGIN DELETE FROM {ORPHANS_TABLE} WHERE rule = '{name}' AND whole = OLD.id; END"
    )
