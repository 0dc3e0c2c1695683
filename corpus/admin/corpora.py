"""Define the admin pages of corpora: list, overview, health, annotation and export."""

from functools import partial
from typing import Any

from django.contrib import admin
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Max, Min, OuterRef, QuerySet, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.text import slugify

from corpus.access import (
    get_assignable_groups,
    get_owned_corpora,
    get_readable_corpora,
    get_readable_works,
    get_visible_corpora,
    get_visible_works,
)
from corpus.admin import texts, upload
from corpus.admin.base import (
    QUESTIONS,
    CatalogueAdmin,
    build_question_url,
    build_works_link,
    build_works_url,
    create_route,
    render_deletion_page,
    render_page,
    require_permission,
)
from corpus.admin.deferral import defer_page, exceeds_size
from corpus.annotations import (
    PARSE,
    SURPRISAL,
    cancel_annotation,
    request_annotation,
    serialize_annotation_status,
)
from corpus.catalogue.export import create_file_response, export_zip
from corpus.models import Attribution, Author, Corpus, Job, Work
from corpus.serializers import is_health_cached, serialize_health
from corpus.text.dates import format_years
from corpus.text.errors import InputError
from corpus.text.grouping import group_by
from corpus.text.health import KINDS

_SHARING_FIELDS = ["sharing", "group", "owner"]
FAST_HEALTH_SIZE = {"max_works": 400, "max_words": 150_000}  # either takes about 0.2 s
_MAX_ROWS = 10
_MAX_ISSUES_PER_KIND = 50
_MAX_LINKS_PER_ISSUE = 8


@admin.register(Corpus)
class CorpusAdmin(CatalogueAdmin):
    visible = staticmethod(get_visible_corpora)
    editable = staticmethod(get_readable_corpora)
    list_display = ["name", "link_works", "sharing", "group", "owner"]
    list_select_related = ["group", "owner"]
    search_fields = ["name", "description"]
    ordering = ["name"]
    actions = None
    change_form_template = "corpus/corpus.html"
    change_list_template = "corpus/works.html"

    def get_urls(self) -> list[Any]:
        return [
            *texts.get_reading_routes(),
            *upload.get_routes(),
            create_route("<int:corpus_id>/health/", show_health, "corpus_corpus_health"),
            create_route("<int:corpus_id>/annotate/", show_annotation, "corpus_corpus_annotate"),
            create_route("<int:corpus_id>/export/", export_corpus, "corpus_corpus_export"),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Corpus]:
        works = get_visible_works(request.user).filter(corpora=OuterRef("pk"))
        work_count = works.values("corpora").annotate(count=Count("pk")).values("count")
        return super().get_queryset(request).annotate(work_count=work_count)

    @admin.display(description="works", ordering="work_count")
    def link_works(self, corpus: Any) -> str:
        return build_works_link(corpus.work_count or 0, corpus=corpus.pk)

    def get_fields(self, request: HttpRequest, obj: Corpus | None = None) -> list[str]:
        return [
            "name",
            "description",
            *(_SHARING_FIELDS if obj else _SHARING_FIELDS[:-1]),
            "revision",
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Corpus | None = None) -> list[str]:
        return [] if obj is None or _is_owner(request, obj) else _SHARING_FIELDS

    def has_delete_permission(self, request: HttpRequest, obj: Corpus | None = None) -> bool:
        return super().has_delete_permission(request, obj) and (
            obj is None or _is_owner(request, obj)
        )

    def get_form(self, request: HttpRequest, obj: Any = None, **options: Any) -> Any:
        form, user = super().get_form(request, obj, **options), request.user
        if "group" in form.base_fields:
            current_group = Group.objects.filter(pk=obj.group_id if obj else None)
            groups = Group.objects.filter(pk__in=get_assignable_groups(user)) | current_group
            form.base_fields["group"].queryset = groups.order_by("name")
        if "description" in form.base_fields:
            form.base_fields["description"].widget.attrs["rows"] = 3
        return form

    def save_model(self, request: HttpRequest, obj: Corpus, form: Any, change: bool) -> None:
        if not change:
            obj.owner = request.user
        super().save_model(request, obj, form, change)

    def render_change_form(self, request: HttpRequest, context: Any, **options: Any) -> Any:
        if corpus := options["obj"]:
            context |= _compute_overview(corpus, request) | {
                "title": corpus.name,
                "subtitle": None,
                "is_readable": get_readable_corpora(request.user).filter(pk=corpus.pk).exists(),
                "case_url": build_question_url("attribute", [corpus.pk], method="case_report"),
                "questions": {
                    label: build_question_url(task, [corpus.pk])
                    for task, label in QUESTIONS.items()
                },
            }
        return super().render_change_form(request, context, **options)

    def delete_view(self, request: HttpRequest, object_id: str, **options: Any) -> HttpResponse:
        corpus = self.get_object(request, object_id)
        if not self.has_delete_permission(request, corpus):
            raise PermissionDenied
        return render_deletion_page(request, corpus.own_works.all(), f"Delete {corpus}", corpus)


def _is_owner(request: HttpRequest, corpus: Corpus) -> bool:
    return get_owned_corpora(request.user).filter(pk=corpus.pk).exists()


def export_corpus(request: HttpRequest, corpus_id: int) -> HttpResponse:
    corpus = get_object_or_404(get_readable_corpora(request.user), pk=corpus_id)
    works = get_readable_works(request.user).filter(corpora=corpus)
    name = slugify(corpus.name, allow_unicode=True) or "corpus"
    return create_file_response(partial(export_zip, works), f"{name}.zip")


def _compute_overview(corpus: Corpus, request: HttpRequest) -> dict[str, Any]:
    """Aggregate in the database, because loading 50,000 works would take seconds."""
    known_claims = Attribution.objects.filter(work=OuterRef("pk"), status="known").order_by()
    rows = list(
        get_visible_works(request.user)
        .filter(corpora=corpus)
        .annotate(author=Subquery(known_claims.values("author")[:1]))
        .values_list("status", "author", "genre__name")
        .annotate(Count("pk"), Sum("text__words"), Min("earliest"), Max("latest"))
    )
    # Joining the names in the subquery would repeat the join for each work.
    authors = Author.objects.only("name").in_bulk({row[1] for row in rows} - {None})
    totals: dict[str, dict[str, list[int]]] = {"author": {}, "status": {}, "genre": {}}
    years = []
    for status, author, genre, work_count, word_count, *year_range in rows:
        labels = authors[author].name if author and status == "known" else None, status, genre
        for dimension, label in zip(totals, labels, strict=True):
            if label:
                counts = totals[dimension].setdefault(label, [0, 0])
                counts[0] += work_count
                counts[1] += word_count or 0
        years += [year for year in year_range if year is not None]
    return {
        "work_count": sum(work_count for work_count, _ in totals["status"].values()),
        "word_count": sum(word_count for _, word_count in totals["status"].values()),
        "author_count": len(totals["author"]),
        "years": format_years(min(years), max(years)) if years else "",
        "tables": [_build_table(corpus, name, counts) for name, counts in totals.items() if counts],
    }


def _build_table(corpus: Corpus, name: str, counts: dict[str, list[int]]) -> dict[str, Any]:
    top_labels = sorted(counts, key=lambda label: (-counts[label][1], label))[:_MAX_ROWS]
    return {
        "heading": "authorship" if name == "status" else name,
        "rows": [
            (label, build_works_url(corpus=corpus.pk, **{name: label}), *counts[label])
            for label in top_labels
        ],
        "omitted_count": len(counts) - len(top_labels),
    }


def show_health(request: HttpRequest, corpus_id: int) -> HttpResponse:
    corpus = get_object_or_404(get_readable_corpora(request.user), pk=corpus_id)
    works, title = get_readable_works(request.user).filter(corpora=corpus), f"Health of {corpus}"

    def is_slow() -> bool:
        return exceeds_size(works, **FAST_HEALTH_SIZE) and not is_health_cached(works)

    if interim_page := defer_page(request, title, is_slow):
        return interim_page
    health = serialize_health(works)
    sections, visible_issues = [], []
    all_issues: list[dict[str, Any]] = [dict(issue) for issue in health["concerns"]]
    for kind, issues in group_by(all_issues, lambda issue: issue["kind"]).items():
        first_issues = issues[:_MAX_ISSUES_PER_KIND]
        sections.append((*KINDS[kind], first_issues, len(issues) - len(first_issues)))
        visible_issues += first_issues
    work_ids = [pk for issue in visible_issues for pk in issue["works"][:_MAX_LINKS_PER_ISSUE]]
    linked_works = Work.objects.only("path").in_bulk(work_ids)
    for issue in visible_issues:
        issue["links"] = [linked_works[pk] for pk in issue["works"][:_MAX_LINKS_PER_ISSUE]]
        issue["ids"] = ",".join(map(str, issue["works"][:500]))
    context = health | {"corpus": corpus, "sections": sections}
    return render_page(request, "corpus/health.html", title, **context)


def show_annotation(request: HttpRequest, corpus_id: int) -> HttpResponse:
    corpus = get_object_or_404(get_readable_corpora(request.user), pk=corpus_id)
    if request.method != "POST":
        context = {"corpus": corpus, "state": serialize_annotation_status(corpus)}
        context["active_statuses"] = Job.ACTIVE
        try:
            context["surprisal_state"] = serialize_annotation_status(corpus, SURPRISAL)
        except InputError as error:  # the configured model cannot be found
            context["surprisal_error"] = str(error)
        return render_page(request, "corpus/annotation.html", f"Annotation of {corpus}", **context)
    require_permission(request, "corpus.add_annotationjob")
    kind = SURPRISAL if request.POST.get("kind") == SURPRISAL else PARSE
    if "cancel" in request.POST:
        cancel_annotation(corpus, kind)
    else:
        request_annotation(corpus, request.user, kind)
    return redirect("admin:corpus_corpus_annotate", corpus_id)
