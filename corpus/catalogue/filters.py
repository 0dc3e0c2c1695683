"""The work filter of the admin and the API.

Experiments filter snapshots with `analysis.core.case.filter_texts`, which needs no Django.
"""

import re
from collections.abc import Callable
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import Q, QuerySet

from accounts.models import User
from corpus.access import (
    get_visible_authors,
    get_visible_corpora,
    get_visible_genres,
    get_visible_works,
)
from corpus.catalogue.volumes import exclude_split_volumes
from corpus.lookups import (
    ExtraValue,
    ProfileValue,
    find_instance,
    find_instances,
    get_extra_columns,
)
from corpus.models import Attribution, Author, Corpus, Work
from corpus.text.dates import parse_date
from corpus.text.errors import InputError, format_list
from corpus.text.profile import MEASURES

_PROFILE_CONDITION = re.compile(r"(\w+)([<>])(=?)(-?[0-9]{1,18}(?:\.[0-9]{1,18})?)")


def get_measure_label(measure: str) -> str:
    return measure.replace("_", " ").capitalize()


class IntegerFilter(filters.Filter):
    field_class = forms.IntegerField

    def __init__(self, field_name: str, lookup_expr: str, **options: Any) -> None:
        super().__init__(field_name, lookup_expr, min_value=-(10**9), max_value=10**9, **options)


class FloatFilter(filters.Filter):
    field_class = forms.FloatField


class ListField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[str]:
        return [str(item) for item in value or ()]


class ListFilter(filters.Filter):
    """A parameter that may be repeated."""

    field_class = ListField


class WorkFilterForm(forms.Form):
    """Each `parse_<name>` converts a non-empty value, or raises InputError if nothing matches.

    Only instances visible to `user` match, so a hidden name gives the same error as an unknown one.
    """

    user: User | None

    def clean(self) -> None:
        for name, value in list(self.cleaned_data.items()):
            parse: Callable[[Any], Any] | None = getattr(self, f"parse_{name}", None)
            if parse and value:
                try:
                    self.cleaned_data[name] = parse(value)
                except InputError as error:
                    self.add_error(name, forms.ValidationError(error.message, code=error.code))
        for name, required in ("value", "column"), ("least", "measure"), ("most", "measure"):
            if self.data.get(name) not in (None, "") and not self.data.get(required):
                self.add_error(name, f"Choose a {required} too, or empty this.")

    def parse_id(self, values: list[str]) -> list[str]:
        ids = [value for value in values if re.fullmatch("[0-9]{1,18}", value)]
        visible_ids = get_visible_works(self.user).filter(pk__in=ids).values_list("pk", flat=True)
        if unknown_ids := {*values} - set(map(str, visible_ids)):
            raise InputError(
                f"There is no work {format_list(sorted(unknown_ids))} that you may see.",
                code="unknown_work",
            )
        return ids

    def parse_corpus(self, value: str | Corpus) -> Corpus:
        if isinstance(value, Corpus):  # from the admin's select box
            return value
        return find_instance(get_visible_corpora(self.user), value)

    parse_home = parse_corpus

    def parse_author(self, value: str) -> list[Author]:
        return find_instances(get_visible_authors(self.user), value)

    def parse_genre(self, value: str) -> list[Any]:
        return find_instances(get_visible_genres(self.user), value)

    def parse_file(self, value: str) -> Q:
        condition = Q(path__iexact=value) | Q(path__iendswith=f"/{value}")
        return self.require_match(condition, "the file name", value)

    def parse_language(self, value: str) -> Q:
        return self.require_match(Q(language__iexact=value), "the language", value)

    def parse_group(self, value: str) -> Q:
        return self.require_match(Q(group__iexact=value), "the group", value)

    def parse_search(self, value: str) -> Q:
        return Q(title__icontains=value) | Q(path__icontains=value)

    def parse_date(self, value: str) -> Q:
        if (span := parse_date(value)) is None:
            return Q(earliest=None, latest=None)
        limits = {"earliest__gte": span.earliest, "latest__lte": span.latest}
        return Q(**{lookup: year for lookup, year in limits.items() if year is not None})

    def parse_column(self, name: str) -> str:
        columns = get_extra_columns(get_visible_corpora(self.user))
        if matches := [column for column in columns if column.casefold() == name.casefold()]:
            return name if name in matches else matches[0]
        raise InputError(
            f"There is no column {name!r}. "
            f"The columns in use are: {format_list(columns, 60) or 'none'}.",
            code="unknown_column",
        )

    def parse_value(self, value: str) -> Q:
        column = self.cleaned_data.get("column")
        return self.build_extra_condition(column, value) if column else Q()

    def parse_extra(self, conditions: list[str]) -> Q:
        combined = Q()
        for condition in conditions:
            column, separator, value = condition.partition("=")
            if not separator:
                raise InputError(
                    f"Cannot filter by {condition!r}. Write extra=COLUMN=VALUE.",
                    code="invalid_filter",
                )
            combined &= self.build_extra_condition(self.parse_column(column), value)
        return combined

    def parse_measure(self, name: str) -> Q:
        limits = {"gte": self.cleaned_data.get("least"), "lte": self.cleaned_data.get("most")}
        conditions = [
            _build_lookup(ProfileValue(name), lookup, limit)
            for lookup, limit in limits.items()
            if limit is not None
        ]
        return Q(*conditions or [_build_lookup(ProfileValue(name), "isnull", False)])

    def parse_profile(self, conditions: list[str]) -> Q:
        combined = Q()
        for condition in conditions:
            match = _PROFILE_CONDITION.fullmatch(condition.lower())
            if not match or match[1] not in MEASURES:
                raise InputError(
                    f"Cannot filter by {condition!r}. Write, for example, profile=word_length>4.5. "
                    f"The measures are {', '.join(MEASURES)}.",
                    code="invalid_filter",
                )
            lookup = ("lt" if match[2] == "<" else "gt") + ("e" if match[3] else "")
            combined &= Q(_build_lookup(ProfileValue(match[1]), lookup, float(match[4])))
        return combined

    def build_extra_condition(self, column: str, value: str) -> Q:
        return self.require_match(
            Q(_build_lookup(ExtraValue(column), "iexact", value)), column, value
        )

    def require_match(self, condition: Q, label: str, value: str) -> Q:
        if not get_visible_works(self.user).filter(condition).exists():
            raise InputError(
                f"No work that you may see has {label} {value!r}.", code="no_matching_works"
            )
        return condition


def _build_lookup(expression: Any, lookup_name: str, value: Any) -> Any:
    return expression.get_lookup(lookup_name)(expression, value)


class WorkFilterSet(filters.FilterSet):
    """Names match in any letter case. `corpus`, `home`, `author` and `genre` also take an id."""

    id = ListFilter("pk", "in")
    corpus = filters.CharFilter(method="filter_by_corpus", help_text="One that lists the work.")
    home = filters.CharFilter()
    file = filters.CharFilter(method="apply_condition")
    search = filters.CharFilter(
        method="apply_condition", help_text="Part of the title or the path."
    )
    author = filters.CharFilter(
        method="filter_by_author", help_text="With a claim that is not rejected."
    )
    status = filters.ChoiceFilter(choices=Work.Status.choices, empty_label="Any")
    genre = filters.CharFilter(lookup_expr="in")
    language = filters.CharFilter(method="apply_condition")
    group = filters.CharFilter(method="apply_condition")
    date = filters.CharFilter(
        method="apply_condition", help_text="A span that contains the whole date, or undated."
    )
    year_min = IntegerFilter(
        "earliest", "gte", help_text="The whole date lies in or after this year."
    )
    year_max = IntegerFilter("latest", "lte")
    words_min = IntegerFilter("text__words", "gte")
    words_max = IntegerFilter("text__words", "lte")
    extra = ListFilter(
        method="apply_condition", help_text="COLUMN=VALUE, for a further column of the metadata."
    )
    profile = ListFilter(
        method="apply_condition",
        help_text=f"MEASURE>NUMBER or MEASURE<NUMBER, for {', '.join(MEASURES)}.",
    )
    # One `extra` and one `profile` condition, as the separate fields of the admin's form.
    column = filters.CharFilter(method="skip_filter")
    value = filters.CharFilter(method="apply_condition")
    measure = filters.ChoiceFilter(
        method="apply_condition",
        choices=[(name, get_measure_label(name)) for name in MEASURES],
        empty_label="None",
    )
    # "least" and "most" are public query parameters.
    least = FloatFilter(method="skip_filter")
    most = FloatFilter(method="skip_filter")

    class Meta:
        form = WorkFilterForm

    def __init__(self, data: Any, queryset: QuerySet[Work], user: User | None) -> None:
        super().__init__(data, queryset)
        self.form.user = user

    def filter_queryset(self, works: QuerySet[Work]) -> QuerySet[Work]:
        """Omit a split volume, whose pieces are listed, unless `id` selects it."""
        works = super().filter_queryset(works)
        return works if self.form.cleaned_data.get("id") else exclude_split_volumes(works)

    def apply_condition(self, works: QuerySet[Work], name: str, condition: Q) -> QuerySet[Work]:
        return works.filter(condition)

    def skip_filter(self, works: QuerySet[Work], name: str, value: Any) -> QuerySet[Work]:
        """Return `works` unchanged, for a parameter that only qualifies another."""
        return works

    def filter_by_corpus(self, works: QuerySet[Work], name: str, corpus: Corpus) -> QuerySet[Work]:
        memberships = Corpus.works.through.objects.filter(corpus=corpus)
        return works.filter(pk__in=memberships.values("work"))

    def filter_by_author(self, works: QuerySet[Work], name: str, authors: Any) -> QuerySet[Work]:
        return works.filter(build_author_condition(authors))


def build_author_condition(authors: Any) -> Q:
    """Match works with a claim for one of `authors` that is not rejected."""
    claims = Attribution.objects.filter(author__in=authors)
    return Q(pk__in=claims.exclude(status=Attribution.Status.REJECTED).values("work"))
