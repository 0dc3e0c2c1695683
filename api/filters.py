"""The FilterSets of the list endpoints.

Filters ignore letter case. A name or id that matches nothing visible to the user is rejected, so
that a misspelling cannot look like an empty result, and a hidden record looks like an unknown one.
"""

from collections.abc import Callable
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import F, Q, QuerySet
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request

from accounts.models import User
from analysis.access import (
    get_visible_experiments,
    get_visible_findings,
    get_visible_runs,
    get_visible_versions,
)
from analysis.core.method import TASKS, get_method_names
from analysis.models import Run
from analysis.reports.glossary import VERDICTS
from api.formats import MAX_INTEGER
from corpus.access import get_visible_authors, get_visible_corpora, get_visible_works
from corpus.catalogue.filters import FloatFilter, WorkFilterSet
from corpus.lookups import ProfileValue, find_instance
from corpus.models import Alias, Attribution, Corpus
from corpus.text.errors import InputError, format_list
from corpus.text.profile import MEASURES

DATE_FORMATS = ["%Y-%m-%d"]  # Django would also accept 01/02/2027, which is ambiguous


class FilterBackend(DjangoFilterBackend):
    def get_filterset_kwargs(self, request: Request, queryset: Any, view: Any) -> dict[str, Any]:
        data = request.query_params.copy()
        for name, declared_filter in view.filterset_class.base_filters.items():
            values = [value.strip() for value in data.getlist(name)]
            if choices := dict(declared_filter.extra.get("choices", ())):
                values = [value.lower() for value in values]  # all choices are lower-case
                if invalid := [value for value in values if value not in choices]:
                    message = f"{invalid[0]!r} is not one of {', '.join(choices)}."
                    raise ValidationError({name: message}, "invalid_choice")
            if values:
                data.setlist(name, values)
        data.setdefault("ordering", "id")
        return {"data": data, "queryset": queryset, "user": request.user}

    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> QuerySet[Any]:
        """Raise the form's errors as they are: django-filter's conversion fails on a `%`."""
        filterset = self.get_filterset(request, queryset, view)
        if not filterset.is_valid():
            raise forms.ValidationError(filterset.errors.as_data())
        return filterset.qs


def _build_choices(values: Any) -> list[tuple[str, str]]:
    return [(value, value) for value in values]


class OrderingFilter(filters.ChoiceFilter):
    """Sort by `id` or a key of `sort_keys`, whose values are field paths or expressions."""

    def __init__(self, **sort_keys: Any) -> None:
        self.sort_keys = sort_keys
        names = [sign + name for name in ("id", *sort_keys) for sign in ("", "-")]
        super().__init__(choices=_build_choices(names), help_text="Ties are ordered by id.")

    def filter(self, queryset: QuerySet[Any], value: str) -> QuerySet[Any]:
        if (key := self.sort_keys.get(value.removeprefix("-"))) is None:
            return queryset.order_by(value.replace("id", "pk"))
        expression = F(key) if isinstance(key, str) else key
        direction = expression.desc if value.startswith("-") else expression.asc
        # By default SQLite and PostgreSQL sort NULL at opposite ends.
        return queryset.order_by(direction(nulls_last=True), "pk")


class IdFilter(filters.Filter):
    field_class = forms.IntegerField

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, min_value=1, max_value=MAX_INTEGER, **options)


class BaseFilterSet(filters.FilterSet):
    """Each `clean_<name>` method validates and converts a parameter, or raises InputError."""

    up_to = IdFilter(
        "pk", "lte", help_text="The highest id. `next` sets it, so that new records shift no page."
    )
    ordering = OrderingFilter()

    def __init__(self, data: Any, queryset: QuerySet[Any], user: User) -> None:
        super().__init__(data, queryset)
        self.user = user

    def is_valid(self) -> bool:
        self.form.is_valid()
        for name, value in list(self.form.cleaned_data.items()):
            if value and (clean := getattr(self, f"clean_{name}", None)):
                try:
                    self.form.cleaned_data[name] = clean(value)
                except InputError as error:
                    self.form.add_error(name, forms.ValidationError(str(error), error.code))
        return super().is_valid()

    def require_match[Value](
        self, noun: str, value: Value, *sources: tuple[Callable[..., QuerySet[Any]], str]
    ) -> Value:
        """Return `value` if it matches one of `sources`, each an access function and a lookup."""
        for get_visible, lookup in sources:
            if get_visible(self.user).filter(**{lookup: value}).exists():
                return value
        raise InputError(f"There is no {noun} {value!r} that you may see.", code="unknown_value")

    def clean_corpus(self, value: str) -> Corpus:
        return find_instance(get_visible_corpora(self.user), value)


class NameFilterSet(BaseFilterSet):
    name = filters.CharFilter(lookup_expr="iexact")
    search = filters.CharFilter("name", "icontains", help_text="Part of the name.")
    ordering = OrderingFilter(name="name")

    def clean_name(self, name: str) -> str:
        noun = self.queryset.model._meta.verbose_name
        return self.require_match(noun, name, (lambda user: self.queryset, "name__iexact"))


class AuthorFilterSet(NameFilterSet):
    search = filters.CharFilter(method="filter_search", help_text="Part of the name or an alias.")
    corpus = filters.CharFilter(method="filter_corpus")
    ordering = OrderingFilter(name="name", born="born", died="died")

    def filter_search(self, authors: QuerySet[Any], name: str, term: str) -> QuerySet[Any]:
        aliases = Alias.objects.filter(name__icontains=term)
        return authors.filter(Q(name__icontains=term) | Q(pk__in=aliases.values("author")))

    def filter_corpus(self, authors: QuerySet[Any], name: str, corpus: Corpus) -> QuerySet[Any]:
        works = get_visible_works(self.user).filter(corpora=corpus)
        return authors.filter(pk__in=Attribution.objects.filter(work__in=works).values("author"))


class WorkListFilterSet(WorkFilterSet):
    up_to = BaseFilterSet.base_filters["up_to"]
    ordering = OrderingFilter(
        path="path",
        title="title",
        date="earliest",
        words="text__words",
        **{measure: ProfileValue(measure) for measure in MEASURES},
    )


class ExperimentFilterSet(NameFilterSet):
    task = filters.ChoiceFilter(choices=_build_choices(TASKS))
    corpus = filters.CharFilter(method="filter_corpus")
    ordering = OrderingFilter(name="name", created="created")

    def filter_corpus(self, experiments: QuerySet[Any], name: str, corpus: Corpus) -> QuerySet[Any]:
        versions = get_visible_versions(self.user).filter(corpora=corpus)
        return experiments.filter(pk__in=versions.values("experiment"))


class ResultFilterSet(BaseFilterSet):
    def clean_experiment(self, experiment_id: int) -> int:
        return self.require_match("experiment", experiment_id, (get_visible_experiments, "pk"))

    def clean_method(self, value: str) -> str:
        """Accept a current method, or one that a visible experiment version has used."""
        name = value.lower()
        names = {method for task in TASKS for method in get_method_names(task)}
        if name in names or get_visible_versions(self.user).filter(method=name).exists():
            return name
        raise InputError(
            f"There is no method {value!r}. Choose from {format_list(sorted(names), 60)}.",
            code="unknown_method",
        )


class RunFilterSet(ResultFilterSet):
    experiment = IdFilter("version__experiment")
    status = filters.ChoiceFilter(choices=Run.Status.choices)
    task = filters.ChoiceFilter("version__experiment__task", choices=_build_choices(TASKS))
    method = filters.CharFilter("version__method")
    corpus = filters.CharFilter("version__corpora")
    tag = filters.CharFilter(method="filter_tag")
    search = filters.CharFilter("summary", "icontains", help_text="Part of the summary.")
    since = filters.DateFilter("created", "date__gte", input_formats=DATE_FORMATS)
    until = filters.DateFilter("created", "date__lte", input_formats=DATE_FORMATS)
    ordering = OrderingFilter(created="created", ended="ended", method="version__method")

    def clean_tag(self, tag: str) -> str:
        return self.require_match("tag", tag, (get_visible_runs, "tags__name__iexact"))

    def filter_tag(self, runs: QuerySet[Run], name: str, tag: str) -> QuerySet[Run]:
        return runs.filter(pk__in=Run.objects.filter(tags__name__iexact=tag).values("pk"))


class FindingFilterSet(ResultFilterSet):
    run = IdFilter()
    experiment = IdFilter("run__version__experiment")
    work = IdFilter()
    file = filters.CharFilter(lookup_expr="iexact")
    author = filters.CharFilter(lookup_expr="iexact", help_text="As named at the time of the run.")
    verdict = filters.MultipleChoiceFilter(choices=_build_choices(VERDICTS), distinct=False)
    task = filters.ChoiceFilter("run__version__experiment__task", choices=_build_choices(TASKS))
    method = filters.CharFilter("run__version__method")
    corpus = filters.CharFilter("run__version__corpora", help_text="One that the run used.")
    score_min = FloatFilter("score", "gte", help_text="Of the best candidate.")
    score_max = FloatFilter("score", "lte")
    log10_lr_min = FloatFilter("log10_lr", "gte")
    log10_lr_max = FloatFilter("log10_lr", "lte")
    probability_min = FloatFilter("probability", "gte")
    probability_max = FloatFilter("probability", "lte")
    year_min = FloatFilter("year", "gte", help_text="Of a dating's estimate.")
    year_max = FloatFilter("year", "lte")
    since = filters.DateFilter(
        "run__created", "date__gte", input_formats=DATE_FORMATS, help_text="The run's date."
    )
    until = filters.DateFilter("run__created", "date__lte", input_formats=DATE_FORMATS)
    ordering = OrderingFilter(
        run="run_id",
        date="run__created",
        **{name: name for name in ("file", "author", "verdict")},
        **{name: name for name in ("score", "log10_lr", "probability", "year")},
    )

    def clean_run(self, run_id: int) -> int:
        return self.require_match("run", run_id, (get_visible_runs, "pk"))

    def clean_work(self, work_id: int) -> int:
        return self.require_match("work", work_id, (get_visible_works, "pk"))

    def clean_file(self, name: str) -> str:
        """Accept a work without findings too, which gives an empty result."""
        if get_visible_works(self.user).filter(path__iendswith=f"/{name}").exists():
            return name
        sources = (get_visible_works, "path__iexact"), (get_visible_findings, "file__iexact")
        return self.require_match("file", name, *sources)

    def clean_author(self, name: str) -> str:
        sources = (get_visible_authors, "name__iexact"), (get_visible_findings, "author__iexact")
        return self.require_match("author", name, *sources)
