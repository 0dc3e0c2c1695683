"""Define the admin pages of works: the filtered list and the change form."""

from collections.abc import Iterable, Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator
from unfold.admin import TabularInline
from unfold.forms import PaginationInlineFormSet

from accounts.models import User
from corpus.access import (
    get_readable_works,
    get_visible_authors,
    get_visible_corpora,
    get_visible_genres,
    get_visible_works,
)
from corpus.admin import bulk, texts
from corpus.admin.base import (
    QUESTIONS,
    CatalogueAdmin,
    DatalistInput,
    build_question_url,
    create_route,
    render_deletion_page,
)
from corpus.admin.volumes import confirm_undo_split
from corpus.catalogue.authors import check_authorship
from corpus.catalogue.filters import WorkFilterSet, build_author_condition, get_measure_label
from corpus.content import StoredContent
from corpus.lookups import ExtraValue, ProfileValue, get_extra_columns
from corpus.models import Attribution, Author, Corpus, StoredText, Work
from corpus.serializers import PartData, serialize_parts
from corpus.text.errors import InputError
from corpus.text.metadata import parse_language_code
from corpus.text.profile import MEASURES
from corpus.text.words import normalise_text

# The parameters of WorkFilterSet that the form shows, in order.
FILTER_LABELS = {
    "corpus": "Corpus",
    "author": "Author",
    "status": "Authorship",
    "genre": "Genre",
    "language": "Language",
    "date": "Dated within",
    "column": "Other column",
    "value": "with the value",
    "measure": "Measure",
    "least": "at least",
    "most": "at most",
}
_ACTIVE_CLAIMS = Attribution.objects.filter(work=OuterRef("pk")).exclude(status="rejected")


def _configure_widgets(form: forms.Form, user: User) -> None:
    fields, corpora = form.fields, get_visible_corpora(user)
    columns = get_extra_columns(corpora)
    form.auto_id = "filter-%s"
    fields["corpus"] = forms.ModelChoiceField(corpora, required=False, empty_label="Any")
    fields["column"].widget = forms.Select(
        choices=[("", "None"), *((item, item) for item in columns)]
    )
    for name, queryset in (
        ("author", get_visible_authors(user)),
        ("genre", get_visible_genres(user)),
    ):
        fields[name].widget = DatalistInput()
        fields[name].widget.suggestions = queryset.values_list("name", flat=True).distinct()[:2000]
    fields["value"].widget = DatalistInput()
    fields["value"].widget.suggestions = columns.get(form.data.get("column", ""), ())
    fields["language"].widget.attrs["placeholder"] = "en"
    fields["date"].widget.attrs["placeholder"] = "1850–70, or undated"
    for name, label in FILTER_LABELS.items():
        fields[name].label, fields[name].label_suffix, fields[name].help_text = label, "", ""
    fields["measure"].help_text = MEASURES.get(form.data.get("measure", ""), "")


class WorkFilter(admin.ListFilter):
    """A filter form, because Django's lists of links do not scale to 500 authors."""

    title = parameter_name = "works"  # Unfold requires a parameter_name
    template = "corpus/filter.html"

    def __init__(self, request: HttpRequest, params: dict[str, list[str]], *args: Any) -> None:
        super().__init__(request, params, *args)
        names = [name for name in self.expected_parameters() if name in params]
        self.used_parameters = {name: params.pop(name)[-1] for name in names}
        self.filterset = WorkFilterSet(self.used_parameters, Work.objects.all(), request.user)
        _configure_widgets(self.filterset.form, request.user)
        self.fields = [self.filterset.form[name] for name in FILTER_LABELS]

    def has_output(self) -> bool:
        return True

    def expected_parameters(self) -> list[str]:
        return list(FILTER_LABELS)

    def queryset(self, request: HttpRequest, works: QuerySet[Work]) -> QuerySet[Work]:
        return self.filterset.filter_queryset(works) if self.filterset.is_valid() else works.none()

    def choices(self, changelist: Any) -> Iterator[tuple[str, str]]:
        """Yield the other query parameters, which the form submits as hidden fields."""
        return (item for item in changelist.params.items() if item[0] not in FILTER_LABELS)


class ExtraColumnsWidget(forms.Widget):
    """Name and value inputs for each column, including unused ones, and two blank rows."""

    template_name = "corpus/extra_columns_widget.html"
    suggested_columns: Iterable[str] = ()

    def format_value(self, value: Any) -> list[tuple[str, str]]:
        rows = list(value.items()) if isinstance(value, dict) else list(value or ())
        unused_rows = [(name, "") for name in self.suggested_columns if name not in dict(rows)]
        return [*rows, *unused_rows[:20], ("", ""), ("", "")]

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[tuple[str, str]]:
        rows = zip(data.getlist(f"{name}_name"), data.getlist(f"{name}_value"), strict=False)
        return [
            (column.strip(), normalise_text(cell_value).strip())
            for column, cell_value in rows
            if cell_value.strip()
        ]

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return f"{name}_name" not in data


class ExtraColumnsField(forms.Field):
    widget = ExtraColumnsWidget

    def to_python(self, rows: list[tuple[str, str]]) -> dict[str, str]:
        cells = dict(rows)
        if "" in cells or len(cells) < len(rows):
            raise forms.ValidationError("Each value needs a unique column name.")
        if any("\0" in column + cell_value for column, cell_value in rows):
            raise forms.ValidationError("A column contains a NUL character. Remove it.")
        return cells


class WorkForm(forms.ModelForm):
    extra = ExtraColumnsField(
        label="Other columns", required=False, help_text="Empty a value to remove it."
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        home = Corpus.objects.filter(pk=self.instance.home_id)
        self.fields["extra"].widget.suggested_columns = get_extra_columns(home)
        if "group" in self.fields:
            self.fields["group"].help_text = bulk.GROUP_HELP

    def clean_language(self) -> str:
        try:
            return parse_language_code(self.cleaned_data["language"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


class ClaimsFormSet(PaginationInlineFormSet):
    def clean(self) -> None:
        super().clean()
        if any(self.errors):
            return
        submitted_claims = [
            form.cleaned_data
            for form in self.forms
            if form.cleaned_data and form not in self.deleted_forms
        ]
        claims = {claim.pk: (claim.author, claim.status) for claim in self.get_queryset()}
        for form in self.initial_forms:
            claims.pop(form.instance.pk, None)
        all_claims = [
            *claims.values(),
            *((claim["author"], claim["status"]) for claim in submitted_claims),
        ]
        try:
            check_authorship(self.instance.status, all_claims)
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


class ClaimInline(TabularInline):
    model = Attribution
    formset = ClaimsFormSet
    verbose_name, verbose_name_plural = "claim", "claims of authorship"
    autocomplete_fields = ["author"]
    extra = 0

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).select_related("author")

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if db_field.name == "author":
            options["queryset"] = get_visible_authors(request.user)
        return super().formfield_for_foreignkey(db_field, request, **options)


@admin.register(Work)
class WorkAdmin(CatalogueAdmin):
    visible = staticmethod(get_visible_works)
    editable = staticmethod(get_readable_works)
    form = WorkForm
    inlines = [ClaimInline]
    autocomplete_fields = ["genre"]
    list_display = ["title_and_path", "authors", "status", "date", "genre_name", "word_count"]
    list_filter = [WorkFilter]
    show_facets = admin.ShowFacets.NEVER
    search_fields = ["title"]
    search_help_text = "Searches titles, authors and file names."
    ordering = ["pk"]
    actions = bulk.ACTIONS
    change_form_template = "corpus/work.html"
    change_list_template = "corpus/works.html"

    def get_urls(self) -> list[Any]:
        unsplit = create_route("<int:work_id>/unsplit/", confirm_undo_split, "corpus_work_unsplit")
        return [*texts.get_routes(), unsplit, *super().get_urls()]

    def has_add_permission(self, request: HttpRequest) -> bool:
        """Return False, because only imports create works."""
        return False

    def has_ask_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("analysis.add_experiment")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Work]:
        # Prefetching avoids joins on rows that are sorted but not displayed.
        related = "text", "genre", "attributions__author"
        return super().get_queryset(request).prefetch_related(*related)

    def get_search_results(self, request: HttpRequest, works: QuerySet[Work], terms: str) -> Any:
        for term in terms.replace("\0", "").split()[:20]:
            name_condition = Q(name__icontains=term) | Q(aliases__name__icontains=term)
            by_author = build_author_condition(Author.objects.filter(name_condition))
            works = works.filter(Q(title__icontains=term) | Q(path__icontains=term) | by_author)
        return works, False

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        """Add the filter's measure and extra column as sortable columns."""
        columns: list[Any] = list(self.list_display)
        if (measure := request.GET.get("measure", "")) in MEASURES:
            label = get_measure_label(measure)
            display = admin.display(description=label, ordering=ProfileValue(measure))
            columns.append(display(lambda work: f"{work.profile[measure]:.2f}"))
        if column := request.GET.get("column"):
            display = admin.display(description=column, ordering=ExtraValue(column))
            columns.append(display(lambda work: work.extra.get(column)))
        return columns

    @admin.display(description="title", ordering="title")
    def title_and_path(self, work: Work) -> str:
        return format_html("{}<small>{}</small>", Truncator(work.title).chars(70), work.path)

    @admin.display(ordering=Subquery(_ACTIVE_CLAIMS.values("author__name")[:1]))
    def authors(self, work: Work) -> str:
        names = {
            claim.author.name + "?" * (claim.status == "disputed"): None
            for claim in work.attributions.all()
            if claim.status != "rejected"
        }
        return "; ".join(names)

    @admin.display(ordering=Coalesce("earliest", "latest"))
    def date(self, work: Work) -> str:
        return work.composed or work.published

    @admin.display(description="genre", ordering="genre__name")
    def genre_name(self, work: Work) -> str:
        return str(work.genre or "")

    @admin.display(description="words", ordering="text__words")
    def word_count(self, work: Work) -> str:
        return f"{work.text.words:,}" if work.text else ""

    @admin.display(description="other columns")
    def format_extra(self, work: Work) -> str:
        return format_html_join("", "<div>{}: {}</div>", work.extra.items())

    def get_fields(self, request: HttpRequest, obj: Work | None = None) -> list[Any]:
        fields = ["title", "composed", "published", "genre", "language", "group"]
        if self.has_change_permission(request, obj):
            return [*fields, "extra", "status", "revision"]
        return [*fields, "format_extra", "status"]

    def get_readonly_fields(self, request: HttpRequest, obj: Work | None = None) -> list[str]:
        return ["format_extra"]

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        options["queryset"] = get_visible_genres(request.user)
        return super().formfield_for_foreignkey(db_field, request, **options)

    def render_change_form(self, request: HttpRequest, context: Any, **options: Any) -> Any:
        # Reload, because the form's instance has the submitted values even if they are invalid.
        work = self.get_object(request, options["obj"].pk)
        corpora = list(get_visible_corpora(request.user).filter(works=work))
        is_stored = Exists(StoredText.objects.filter(version=OuterRef("pk")))
        versions = work.versions.select_related("created_by").annotate(is_stored=is_stored)
        corpus_ids = [corpus.pk for corpus in corpora]
        is_readable = get_readable_works(request.user).filter(pk=work.pk).exists()
        context |= {
            "title": work.title,
            "subtitle": None,
            "corpora": corpora,
            "is_readable": is_readable,
            "versions": list(versions.order_by("-number")),
            "parts": _list_parts(work) if is_readable else [],
            "piece_count": work.pieces.count(),
            "authorship_error": _get_authorship_error(work),
            "questions": {
                label: build_question_url(task, corpus_ids, [work.file])
                for task, label in QUESTIONS.items()
                if corpus_ids and task != "explore"
            },
            "profile": [
                (get_measure_label(name), work.profile[name], description)
                for name, description in MEASURES.items()
                if name in work.profile
            ],
        }
        return super().render_change_form(request, context, **options)

    def delete_view(self, request: HttpRequest, object_id: str, **options: Any) -> HttpResponse:
        work = self.get_object(request, object_id)
        if not self.has_delete_permission(request, work):
            raise PermissionDenied
        return render_deletion_page(request, Work.objects.filter(pk=work.pk), f"Delete {work}")


def _list_parts(work: Work) -> list[PartData]:
    is_structured = StoredText.objects.filter(version=work.text, structure__isnull=False).exists()
    return serialize_parts(StoredContent.from_version(work.text)) if is_structured else []


def _get_authorship_error(work: Work) -> str:
    try:
        check_authorship(
            work.status, ((item.author, item.status) for item in work.attributions.all())
        )
    except InputError as error:
        return str(error)
    return ""
