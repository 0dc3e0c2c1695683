"""Write the catalogue's change history in bulk, and read it as events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import BigIntegerField, Model, QuerySet, Value
from django.db.models.functions import Cast
from django.utils import timezone

from accounts.models import User
from corpus.models import Alias, Attribution, Author, Work

ADDED, CHANGED, REMOVED = "+", "~", "-"
_VERBS = {ADDED: "Added", CHANGED: "Changed", REMOVED: "Removed"}
_MAX_REASON_LENGTH = 100


def set_change_author(instance: Model, user: User | None, reason: str = "") -> None:
    """Set the `user` and `reason` to record for the next save or deletion of `instance`."""
    instance._history_user, instance._change_reason = user, reason[:_MAX_REASON_LENGTH] or None


def log_rows(rows: QuerySet[Any], history_type: str, user: User | None, reason: str) -> None:
    """Copy `rows` to their history table in SQL, which is 100 times faster than saving each."""
    history, quote = rows.model.history.model, connection.ops.quote_name
    history_fields = {
        "history_date": Value(timezone.now()),
        "history_type": Value(history_type),
        "history_change_reason": Value(reason[:_MAX_REASON_LENGTH]),
        "history_user_id": Cast(Value(user.pk if user else None), BigIntegerField()),
    }
    columns = [*(field.attname for field in history.tracked_fields), *history_fields]
    select, values = (
        rows.order_by().annotate(**history_fields).values_list(*columns).query.sql_with_params()
    )
    table = f"{quote(history._meta.db_table)} ({', '.join(map(quote, columns))})"
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {table} {select}", values)


def remove_rows(rows: QuerySet[Any], user: User | None, reason: str) -> None:
    """Delete unreferenced `rows`. `QuerySet.delete` would log them with one query each."""
    log_rows(rows, REMOVED, user, reason)
    rows._raw_delete(rows.db)


@dataclass(frozen=True)
class Event:
    """A history entry. The field names are JSON keys."""

    when: datetime
    who: str  # empty for the command line
    what: str
    reason: str
    changes: list[tuple[str, str, str]]  # field name, old value, new value


def list_events(instance: Any) -> list[Event]:
    """Return events newest first, including a work's claims and texts or an author's aliases."""
    events = list(_iter_events(instance.history.all(), instance._meta.verbose_name))
    if isinstance(instance, Author):
        events += _iter_events(Alias.history.filter(author_id=instance.pk), "alias")
    if isinstance(instance, Work):
        events += _iter_events(Attribution.history.filter(work_id=instance.pk), "claim")
        events += [
            Event(
                version.created,
                str(version.created_by or ""),
                f"Added text version {version.number}",
                version.note,
                [],
            )
            for version in instance.versions.select_related("created_by")
        ]
    return sorted(events, key=lambda event: event.when)[::-1]


def _iter_events(history: QuerySet[Any], model_label: str) -> Iterator[Event]:
    fields = [
        field for field in history.model.tracked_fields if field.name not in ("id", "work", "home")
    ]
    rows = list(history.select_related("history_user").order_by("history_date", "history_id"))
    names = {field.name: _get_related_names(field, rows) for field in fields if field.is_relation}
    states: dict[int, dict[str, str]] = {}
    for row in rows:
        state: dict[str, str] = {}
        for field in fields:
            value = getattr(row, field.attname)
            if isinstance(value, dict):
                state |= {f"column “{column}”": cell_value for column, cell_value in value.items()}
            elif value not in (None, ""):
                display_value = (
                    names[field.name].get(value, "(deleted)") if field.is_relation else value
                )
                state[str(field.verbose_name)] = str(display_value)
        before, after = states.get(row.id, {}), {} if row.history_type == REMOVED else state
        states[row.id] = after
        changes = [
            (name, before.get(name, ""), after.get(name, ""))
            for name in before | after
            if before.get(name) != after.get(name)
        ]
        description = f"{_VERBS[row.history_type]} {model_label}"
        if model_label == "claim":
            description += f" for {state['author']}"
        reason = row.history_change_reason or ""
        if changes or reason:
            yield Event(row.history_date, str(row.history_user or ""), description, reason, changes)


def _get_related_names(field: Any, rows: Sequence[Any]) -> dict[int, str]:
    """Return each related instance's name when last referenced: a later name may be private."""
    last_references = {getattr(row, field.attname): row.history_date for row in rows}
    model, ids = field.related_model, last_references.keys() - {None}
    if not hasattr(model, "history"):
        return {instance.pk: str(instance) for instance in model.objects.filter(pk__in=ids)}
    names: dict[int, str] = {}
    versions = model.history.filter(id__in=ids).order_by("pk")
    for instance_id, name, date in versions.values_list("id", "name", "history_date"):
        if instance_id not in names or date <= last_references[instance_id]:
            names[instance_id] = name
    return names
