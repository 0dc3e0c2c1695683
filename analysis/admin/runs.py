"""Admin pages for runs and findings, and for purging a text that runs use."""

from typing import Any

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_POST

from analysis.access import get_readable_runs, get_visible_findings, get_visible_runs
from analysis.admin.differences import show_changes, show_comparison
from analysis.admin.passages import load_analysed_texts
from analysis.admin.remedies import apply_remedy, parse_setting
from analysis.admin.run_page import get_progress, get_visible_run, show_run
from analysis.experiments import create_experiment_version, enqueue_run
from analysis.models import Finding, Run, Score, Tag
from analysis.notes import add_note, add_tags
from analysis.purge import find_copies, purge_work
from analysis.reports.answers import describe_finding, shorten_summary, split_finding
from analysis.reports.charts import build_chart_spec, get_browser_script
from analysis.reports.downloads import (
    DownloadNotFound,
    create_download_response,
)
from analysis.reports.glossary import VERDICTS
from analysis.reports.tables import (
    RowLinks,
    build_grid,
)
from analysis.templatetags.results import get_method_title, render_verdict
from corpus.access import get_readable_works
from corpus.admin.base import RestrictedAdmin, create_route, render_page, require_permission
from corpus.admin.texts import render_reading_page
from corpus.jobs.queue import cancel_job
from corpus.models import SnapshotEntry
from corpus.text.errors import InputError


def purge_text(request: HttpRequest, work_id: int) -> HttpResponse:
    require_permission(request, "corpus.delete_work")
    works = get_readable_works(request.user)
    work = get_object_or_404(works, pk=work_id)
    if request.method == "POST":
        try:
            purge_work(work, request.user, request.POST.get("reason", ""))
            messages.success(request, f"The text of {work} is purged.")
            return redirect("admin:corpus_work_change", work_id)
        except InputError as error:
            messages.error(request, str(error))
    return render_page(
        request,
        "analysis/purge.html",
        f"Purge the text of {work}",
        works=works.filter(pk=work_id),
        copies=find_copies(work).filter(pk__in=works).select_related("home"),
    )


def get_chart(request: HttpRequest, run_id: int, chart_number: int) -> HttpResponse:
    run = get_visible_run(request, run_id)
    if not 1 <= chart_number <= len(run.charts):
        raise Http404
    return JsonResponse(
        build_chart_spec(run, chart_number - 1, request.GET.get("colour", ""), True)
    )


@cache_control(private=True, max_age=24 * 3600)
def get_chart_script(request: HttpRequest) -> HttpResponse:
    return HttpResponse(get_browser_script(), content_type="text/javascript")


def show_table(request: HttpRequest, run_id: int, name: str) -> HttpResponse:
    run = get_visible_run(request, run_id)
    table = get_object_or_404(run.tables.defer("packed"), name=name)
    page = Paginator(range(table.count_rows()), 100).get_page(request.GET.get("page"))
    grid = build_grid(
        table, slice(max(page.start_index() - 1, 0), page.end_index()), 100, RowLinks(run)
    )
    return render_page(request, "analysis/table.html", table.title, run=run, grid=grid, rows=page)


def show_text(request: HttpRequest, run_id: int, work_id: int) -> HttpResponse:
    """Show the text version that the run used, with the highlights of one finding."""
    run = get_object_or_404(get_readable_runs(request.user), pk=run_id)
    snapshots = run.version.get_snapshots().values()
    entry = SnapshotEntry.objects.filter(snapshot__in=snapshots, work=work_id).first()
    if entry is None:
        raise Http404
    findings = run.findings.filter(work=work_id)
    if request.GET.get("finding", "").isdecimal():
        findings = findings.filter(pk=request.GET["finding"])
    finding = findings.first()
    try:
        texts = load_analysed_texts(entry, finding if "finding" in request.GET else None)
    except InputError:  # purged, which the page reports
        texts = []
    if len(texts) > 1:  # `start` and `stop` do not say to which part they refer
        return redirect("admin:corpus_text_read", entry.text_id)
    text = texts[0] if texts else None
    if finding is None:
        return render_reading_page(request, entry.text, text=text)
    caption = f"{run}: {describe_finding(finding).headline}"
    return render_reading_page(
        request, entry.text, finding.highlights, caption, _describe_highlights(finding), text
    )


def _describe_highlights(finding: Finding) -> str:
    """Describe what the highlights support. This differs from a verdict of "none" or "ordinary"."""
    top_scores = Score.objects.filter(finding=finding, rank__lte=2).order_by("rank")
    names = [score.candidate for score in top_scores]
    return f"{names[0]}, compared with {names[1]}," if len(names) > 1 else "its standing out"


def download_file(request: HttpRequest, run_id: int, name: str) -> HttpResponse:
    try:
        return create_download_response(
            get_visible_run(request, run_id), name, request.GET.get("colour", "")
        )
    except DownloadNotFound:
        raise
    except InputError as error:
        messages.error(request, str(error))
        return redirect("admin:analysis_run_change", run_id)


@require_POST
def handle_run_action(request: HttpRequest, run_id: int) -> HttpResponse:
    """Apply the action that the POST parameter `do` names."""
    require_permission(request, "analysis.add_run")
    run, user = get_object_or_404(get_readable_runs(request.user), pk=run_id), request.user
    version, value = run.version, request.POST.get("value", "")
    try:
        match request.POST.get("do", ""):
            case "cancel":
                if not cancel_job(run):
                    messages.warning(request, f"{run} had already ended, so it was not cancelled.")
            case "rerun":
                run = enqueue_run(version, user, repeats=run)
            case action if action in ("today", "exclude_copy", "case_report") or parse_setting(
                version, action
            ):
                spec = apply_remedy(run, action)
                run = enqueue_run(create_experiment_version(spec, user, version.experiment), user)
            case "note":
                add_note(run, value, user)
            case "tag":
                add_tags(run, filter(str.strip, value.split(",")))
            case "untag":
                run.tags.filter(name=value).delete()
    except InputError as error:
        messages.error(request, str(error))
    return redirect("admin:analysis_run_change", run.pk)


class ResultAdmin(RestrictedAdmin):
    """A read-only admin. Results are deleted only together with their experiment."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class TagFilter(admin.SimpleListFilter):
    title = parameter_name = "tag"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        tags = Tag.objects.filter(run__in=get_visible_runs(request.user))
        return list(tags.values_list("name", "name").distinct())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        return queryset.filter(tags__name=self.value()) if self.value() else queryset


@admin.register(Run)
class RunAdmin(ResultAdmin):
    visible = editable = staticmethod(get_visible_runs)
    list_display = ["__str__", "experiment", "answer", "tag_names", "created"]
    list_select_related = ["version__experiment"]
    list_filter = ["status", "version__experiment__task", TagFilter]
    search_fields = ["version__experiment__name", "version__method", "summary", "notes__text"]
    ordering = ["-pk"]
    actions = ["compare_runs"]

    def get_urls(self) -> list[Any]:
        return [
            create_route("vega.js", get_chart_script, "analysis_run_script", cacheable=True),
            create_route("<int:run_id>/change/", show_run, "analysis_run_change"),
            create_route("<int:run_id>/progress/", get_progress, "analysis_run_progress"),
            create_route("<int:run_id>/changes/", show_changes, "analysis_run_changes"),
            create_route(
                "<int:run_id>/charts/<int:chart_number>/", get_chart, "analysis_run_chart"
            ),
            create_route("<int:run_id>/tables/<path:name>/", show_table, "analysis_run_table"),
            create_route("<int:run_id>/texts/<int:work_id>/", show_text, "analysis_run_text"),
            create_route("<int:run_id>/files/<path:name>", download_file, "analysis_run_file"),
            create_route(
                "<int:run_id>/compare/<int:other_id>/", show_comparison, "analysis_run_compare"
            ),
            create_route("<int:run_id>/do/", handle_run_action, "analysis_run_act"),
            create_route("", self.changelist_view, "analysis_run_changelist"),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return super().get_queryset(request).defer("charts").prefetch_related("tags")

    @admin.display(ordering="version__experiment__name")
    def experiment(self, run: Run) -> str:
        version = run.version
        return format_html(
            '{}<div class="hint">{}, version&nbsp;{}</div>',
            version.experiment,
            get_method_title(version),
            version.number,
        )

    @admin.display(description="answer")
    def answer(self, run: Run) -> str:
        return shorten_summary(run)

    @admin.display(description="tags")
    def tag_names(self, run: Run) -> str:
        return ", ".join(tag.name for tag in run.tags.all())

    @admin.action(description="Compare two runs")
    def compare_runs(self, request: HttpRequest, runs: QuerySet[Run]) -> HttpResponse | None:
        run_ids = sorted(runs.values_list("pk", flat=True)[:3])
        if len(run_ids) == 2:
            return redirect("admin:analysis_run_compare", *run_ids)
        messages.error(request, "Select exactly two runs to compare them.")
        return None


class VerdictFilter(admin.SimpleListFilter):
    title = parameter_name = "verdict"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(verdict, verdict) for verdict in VERDICTS]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        return queryset.filter(verdict=self.value()) if self.value() else queryset


@admin.register(Finding)
class FindingAdmin(ResultAdmin):
    visible = editable = staticmethod(get_visible_findings)
    list_display = ["file", "verdict_label", "answer", "run_link"]
    list_display_links = None
    list_filter = [VerdictFilter]
    search_fields = ["file", "author"]
    ordering = ["-pk"]
    fields = ["file", "verdict", "author", "sentence", "run_link"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Finding]:
        return super().get_queryset(request).defer("highlights", "values")

    def answer(self, finding: Finding) -> str:
        return split_finding(finding)[0]

    @admin.display(description="verdict", ordering="verdict")
    def verdict_label(self, finding: Finding) -> str:
        return render_verdict(finding.verdict)

    @admin.display(description="run", ordering="run")
    def run_link(self, finding: Finding) -> str:
        url = reverse(
            "admin:analysis_run_change", args=[finding.run_id], query={"finding": finding.pk}
        )
        return format_html('<a href="{}">Run&nbsp;{}</a>', url, finding.run_id)
