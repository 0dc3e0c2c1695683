"""Define the admin's shared base classes, forms and page helpers."""

from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html, format_html_join
from django.utils.text import capfirst
from unfold.admin import ModelAdmin

from corpus.catalogue.history import list_events
from corpus.catalogue.works import (
    delete_corpus,
    delete_works,
    describe_affected_corpora,
    get_deletion_blocker,
)
from corpus.models import Corpus, SnapshotEntry, Work
from corpus.models.base import EditConflict
from corpus.text.errors import InputError, format_count

QUESTIONS = {
    "attribute": "Who wrote this?",
    "verify": "Did this author write it?",
    "date": "When was it written?",
    "explore": "Explore",
}


def render_page(
    request: HttpRequest, template: str, title: str, **context: Any
) -> TemplateResponse:
    return TemplateResponse(
        request, template, admin.site.each_context(request) | {"title": title} | context
    )


def create_route(
    pattern: str, view: Callable[..., HttpResponse], name: str, cacheable: bool = False
) -> URLPattern:
    """Return a URL pattern for a custom `view` that requires the admin's login."""
    return path(pattern, admin.site.admin_view(view, cacheable), name=name)


def require_permission(request: HttpRequest, permission: str) -> None:
    if not request.user.has_perm(permission):
        raise PermissionDenied


class RestrictedAdmin(ModelAdmin):
    """Lists only the queryset `visible(user)`, and changes only `editable(user)`.

    A form with a `revision` field rejects an edit that conflicts with a concurrent one.
    """

    list_per_page = 50
    empty_value_display = ""
    show_full_result_count = False
    visible: Callable[[Any], QuerySet[Any]]
    editable: Callable[[Any], QuerySet[Any]]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        # Bulk actions post the ids of the rows that they will change.
        is_bulk_action = request.method == "POST" and "action" in request.POST
        queryset = (self.editable if is_bulk_action else self.visible)(request.user)
        return (
            queryset.order_by(*ordering) if (ordering := self.get_ordering(request)) else queryset
        )

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and self._is_editable(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and self._is_editable(request, obj)

    def _is_editable(self, request: HttpRequest, obj: Any) -> bool:
        return obj is None or self.editable(request.user).filter(pk=obj.pk).exists()

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if db_field.name == "revision":
            options["widget"] = forms.HiddenInput
        return super().formfield_for_dbfield(db_field, request, **options)

    def get_form(self, request: HttpRequest, obj: Any = None, **options: Any) -> Any:
        form = super().get_form(request, obj, **options)

        def clean_revision(self: forms.ModelForm) -> int:
            if obj and self.cleaned_data["revision"] != obj.revision:
                # A form error keeps the submitted values on the page.
                self.add_error(None, str(EditConflict.for_instance(obj)))
            return self.cleaned_data["revision"]

        return type(form.__name__, (form,), {"clean_revision": clean_revision})

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": capfirst(self.opts.verbose_name_plural)})

    def changeform_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **options)
        except EditConflict as conflict:
            messages.error(request, str(conflict))
            return HttpResponseRedirect(request.get_full_path())


class CatalogueAdmin(RestrictedAdmin):
    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        if instance := super().get_object(request, object_id, from_field):
            return instance
        raise Http404

    def history_view(self, request: HttpRequest, object_id: str, **options: Any) -> HttpResponse:
        instance = self.get_object(request, object_id)
        page = Paginator(list_events(instance), 100).get_page(request.GET.get("page"))
        title = f"History of {instance}"
        return render_page(
            request, "corpus/history.html", title, **get_breadcrumb_context(instance), page=page
        )


class PlainForm(forms.Form):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, label_suffix="", **options)


class DatalistInput(forms.TextInput):
    """A text input with a <datalist> of `suggestions`."""

    template_name = "corpus/datalist_input.html"
    suggestions: Iterable[str] = ()

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        attrs = attrs | {"list": f"{name}-list", "autocomplete": "off"}
        options = format_html_join("", '<option value="{}">', zip(self.suggestions))
        return super().get_context(name, value, attrs) | {"options": options}


def get_breadcrumb_context(instance: Any) -> dict[str, Any]:
    """Return the context with which "corpus/page.html" links to `instance`."""
    return {"opts": instance._meta, "original": instance}


def build_works_url(**filters: object) -> str:
    return f"{reverse('admin:corpus_work_changelist')}?{urlencode(filters)}"


def build_works_link(work_count: int, **filters: object) -> str:
    return format_html(
        '<a href="{}">{}</a>', build_works_url(**filters), format_count(work_count, "work")
    )


def build_question_url(
    task: str, corpora: Iterable[int], files: Iterable[str] = (), **options: str
) -> str:
    query = options | {"corpora": list(corpora), "questioned": [f"file={file}" for file in files]}
    return reverse("admin:analysis_experiment_ask", args=[task], query=query)


def get_confirmed_data(request: HttpRequest) -> Any:
    """Return the POST data of a submitted confirmation page, or None for an unbound form."""
    return request.POST.copy() if "confirm" in request.POST else None


def render_action_form(
    request: HttpRequest,
    title: str,
    description: str,
    opts: Any,
    form: Any,
    apply: Callable[[], str],
) -> HttpResponse | None:
    """Render `form` until `apply` succeeds, then return None so that Django shows the list."""
    if form.is_valid():
        try:
            return messages.success(request, apply())
        except InputError as error:
            form.add_error(None, str(error))
    context = {"form": form, "description": description}
    return render_confirmation(request, "corpus/action.html", title, opts, **context)


def render_confirmation(
    request: HttpRequest, template: str, title: str, opts: Any, **context: Any
) -> HttpResponse:
    """Render the intermediate page of a list action. Its form posts the selection again."""
    names = ("action", "select_across", "_selected_action")
    selection = [(name, value) for name in names for value in request.POST.getlist(name)]
    return render_page(request, template, title, opts=opts, selection=selection, **context)


def render_deletion_page(
    request: HttpRequest, works: QuerySet[Work], title: str, corpus: Corpus | None = None
) -> HttpResponse:
    """Confirm and delete `works`. The page counts them, whereas Django's would list every row."""
    opts = (Corpus if corpus else Work)._meta
    if "confirm" in request.POST:
        try:
            user = request.user
            deleted_count = delete_corpus(corpus, user) if corpus else delete_works(works, user)
            prefix = f"{corpus} and " if corpus else ""
            messages.success(request, f"Deleted {prefix}{format_count(deleted_count, 'work')}.")
            return redirect(f"admin:corpus_{opts.model_name}_changelist")
        except InputError as error:
            messages.error(request, f"Nothing was deleted. {error}")
    return render_confirmation(
        request,
        "corpus/delete.html",
        title,
        opts,
        corpus=corpus,
        works=works | Work.objects.filter(pk__in=corpus.works.all()) if corpus else works,
        work_count=works.count(),
        paths=works.order_by("pk").values_list("path", flat=True)[:10],
        affected_corpora=describe_affected_corpora(works, request.user, corpus),
        blocker=get_deletion_blocker(works, corpus),
        used_works=works.filter(pk__in=SnapshotEntry.objects.values("work")).order_by("pk")[:10],
    )
