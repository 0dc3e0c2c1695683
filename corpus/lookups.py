"""Define query expressions and lookups that give equal results on SQLite and PostgreSQL."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from django.db.backends.signals import connection_created
from django.db.models import (
    CharField,
    FloatField,
    Func,
    JSONField,
    Lookup,
    QuerySet,
    TextField,
    Value,
)

from corpus.models import Corpus, Work
from corpus.text.errors import InputError, format_list

_MAX_SUGGESTED_VALUES = 50


class ProfileValue(Func):
    """A measure in `Work.profile`. Django's key transform would parse the JSON twice."""

    template, arg_joiner = "(%(expressions)s)::float", " ->> "
    output_field = FloatField()

    def __init__(self, measure: str) -> None:
        super().__init__("profile", Value(measure))

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        template = "json_extract(%(expressions)s)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=", '$.' || ")


class ExtraValue(Func):
    """A value in `Work.extra`. Django's key transform would read "1850" as a list index."""

    template, arg_joiner = "(%(expressions)s)", " ->> "
    output_field = TextField()

    def __init__(self, column: str) -> None:
        super().__init__("extra", Value(column))

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        template = "(SELECT value FROM json_each(%(expressions)s)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") WHERE key = ")


class UpdatedExtra(Func):
    """`Work.extra` updated with `values`. A blank value removes its column."""

    template, arg_joiner = "jsonb_strip_nulls(%(expressions)s::jsonb)", " || "
    output_field = JSONField()

    def __init__(self, values: Mapping[str, str]) -> None:
        patch = {column: value or None for column, value in values.items()}
        super().__init__("extra", Value(json.dumps(patch)))

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        template = "json_patch(%(expressions)s)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=", ")


def get_extra_columns(corpora: QuerySet[Corpus]) -> dict[str, list[str]]:
    """Return the extra columns used in `corpora`, each with its most frequent values."""
    last_change = Work.history.order_by("-pk").values_list("pk", "history_date").first()
    return _load_extra_columns(tuple(corpora.values_list("pk", flat=True)), last_change)


@lru_cache(maxsize=64)
def _load_extra_columns(corpus_ids: tuple[int, ...], last_change: object) -> dict[str, list[str]]:
    """Scan every work. `last_change` is the cache key that expires the result."""
    value_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for extra in (
        Work.objects.filter(home__in=corpus_ids).values_list("extra", flat=True).distinct()
    ):
        for column, value in extra.items():
            value_counts[column][value] += 1
    return {
        column: sorted(
            value for value, _ in value_counts[column].most_common(_MAX_SUGGESTED_VALUES)
        )
        for column in sorted(value_counts)
    }


class CaseInsensitiveLookup(Lookup):
    """A replacement for Django's lookups on text fields that uses Unicode's case mapping.

    SQLite's LIKE ignores case for ASCII only, and PostgreSQL's UPPER depends on the locale.
    """

    prepare_rhs = False
    pattern: str  # for LIKE, with {} in place of the value

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        column, parameters = self.process_lhs(compiler, connection)
        if connection.vendor == "sqlite":
            column = f"UNICODE_UPPER({column})"
        else:
            column = f'UPPER(({column})::text COLLATE "und-x-icu")'
        value = unicodedata.normalize("NFC", str(self.rhs)).upper()
        pattern = self.pattern.format(connection.ops.prep_for_like_query(value))
        return f"{column} LIKE %s ESCAPE '\\'", (*parameters, pattern)


class IExact(CaseInsensitiveLookup):
    lookup_name, pattern = "iexact", "{}"


class IContains(CaseInsensitiveLookup):
    lookup_name, pattern = "icontains", "%{}%"


class IStartsWith(CaseInsensitiveLookup):
    lookup_name, pattern = "istartswith", "{}%"


class IEndsWith(CaseInsensitiveLookup):
    lookup_name, pattern = "iendswith", "%{}"


def register_lookups() -> None:
    for lookup in IExact, IContains, IStartsWith, IEndsWith:
        CharField.register_lookup(lookup)
        TextField.register_lookup(lookup)
    connection_created.connect(_register_sqlite_function)


def _register_sqlite_function(connection: Any, **_: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function(
            "UNICODE_UPPER", 1, _convert_to_upper_case, deterministic=True
        )


def _convert_to_upper_case(value: object) -> str | None:
    return None if value is None else str(value).upper()


def find_instances(queryset: QuerySet[Any], value: object, key: str = "name") -> list[Any]:
    """Return the instances whose `key` equals `value` in any case, else the one with that id."""
    matches = list(queryset.filter(**{f"{key}__iexact": value})) if isinstance(value, str) else []
    if not matches and re.fullmatch("[0-9]{1,18}", str(value)):
        matches = list(queryset.filter(pk=value))
    if not matches:
        names = format_list(queryset.order_by(key).values_list(key, flat=True).distinct())
        raise InputError(
            f"There is no {queryset.model._meta.verbose_name} {value!r} that you may use."
            + f" Choose from {names}." * bool(names),
            code=f"unknown_{queryset.model._meta.model_name}",
        )
    return matches


def find_instance(queryset: QuerySet[Any], value: object, key: str = "name") -> Any:
    """Return one of `find_instances`. If their spellings differ, `value` must equal one."""
    matches = find_instances(queryset, value, key)
    by_spelling = {getattr(instance, key): instance for instance in reversed(matches)}
    if len(by_spelling) > 1 and value not in by_spelling:
        raise InputError(
            f"{value!r} is ambiguous: it matches {format_list(sorted(by_spelling))}. "
            "Give the exact name or the id.",
            code="ambiguous_name",
        )
    return by_spelling.get(value, matches[0])
