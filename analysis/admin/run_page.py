"""The page of one run: its answer, then the evidence and the checks."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.core.cache import cache
from django.core.paginator import Paginator
from django.db.models import F, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone

from analysis.access import SCANSION, get_editable_experiments, get_readable_runs, get_visible_runs
from analysis.admin.passages import list_passages, list_scored_passages, load_analysed_texts
from analysis.admin.poems import build_poem_context
from analysis.admin.remedies import list_remedies
from analysis.comparison import compare_runs
from analysis.core.attribution.word_kinds import STYLE_KINDS, SUBJECT_KINDS
from analysis.durations import describe_time_left, estimate_seconds_left
from analysis.manual import build_manual_links
from analysis.models import Finding, Preset, Run, StoredTable
from analysis.reports import answers
from analysis.reports.charts import is_regression_tree
from analysis.reports.downloads import get_provenance_context
from analysis.reports.tables import RowLinks, build_grid, format_metric, is_check
from corpus.admin.base import render_page
from corpus.models import SnapshotEntry
from corpus.text.errors import InputError

FINDINGS_PER_PAGE, MAX_CHECKS = 50, 4
_STUDY_METHODS = ("tune", "length_study")  # their first chart is their answer
# The sortable fields of a finding, with their headings and explanations.
COLUMNS = {
    "file": ("Work", ""),
    "verdict": ("Verdict", ""),
    "author": ("Author", ""),
    "probability": ("Probability", "that this author wrote it"),
    "year": ("Year", "as estimated"),
}


def get_visible_run(request: HttpRequest, run_id: int) -> Run:
    runs = get_visible_runs(request.user).select_related("version__experiment")
    return get_object_or_404(runs, pk=run_id)


def show_run(request: HttpRequest, run_id: int) -> HttpResponse:
    """Show the run or, with the query parameter `finding`, one finding of a batch."""
    run = get_visible_run(request, run_id)
    readable = get_readable_runs(request.user).filter(pk=run_id).exists()
    can_modify = readable and request.user.has_perm("analysis.add_run")
    context = get_provenance_context(run)
    if run.active:
        context |= _describe_progress(run)
    elif run.status == Run.Status.FINISHED:
        context |= _build_result_context(request, run, readable)

    def add_remedies(text: str) -> tuple[str, list[Any]]:
        return text, list_remedies(text, run.version, request.user) if can_modify else []

    if context["is_case_report"] and "findings" in context:
        context["open_chart_count"] = 2
    context |= _partition_charts(run, context.get("open_chart_count", 0))
    answer = context.get("answer", answers.Answer("", run.error))
    context |= {name: list(map(add_remedies, context[name])) for name in ("warnings", "caveats")}
    return render_page(
        request,
        "analysis/run.html",
        run.version.experiment.name,
        **context,
        remedies=add_remedies(f"{answer.details} {answer.reason} {context.get('run_summary', '')}")[
            1
        ],
        manual=build_manual_links(context["method"]),
        notes=run.notes.select_related("created_by"),
        has_preset=Preset.objects.filter(run=run).exists(),
        identical=_is_identical_to_original(run),
        readable=readable,
        can_bundle=get_editable_experiments(request.user).filter(versions=run.version).exists(),
        can_modify=can_modify,
    )


def _partition_charts(run: Run, open_count: int) -> dict[str, Any]:
    """Number the charts, and open the first `open_count`. A regression tree is always open."""
    charts = [chart | {"number": str(n)} for n, chart in enumerate(run.charts, start=1)]
    trees = list(filter(is_regression_tree, charts))
    others = [chart for chart in charts if chart not in trees]
    is_study = run.version.method in _STUDY_METHODS
    count = max(open_count - len(trees), is_study)
    return {
        "open_charts": trees + others[:count],
        "collapsed_charts": others[count:],
        "are_charts_first": bool(trees) or is_study or run.version.experiment.task == "explore",
    }


def _build_result_context(request: HttpRequest, run: Run, readable: bool) -> dict[str, Any]:
    finding_count, finding_id = run.findings.count(), request.GET.get("finding", "")
    tables = {table.name: table for table in run.tables.filter(shown=True).defer("packed")}
    links, metrics = RowLinks(run), run.metrics.values_list("name", "value")
    context: dict[str, Any] = {
        "finding_count": finding_count,
        "grids": [build_grid(table, slice(12), 12, links) for table in tables.values()],
        "files": run.files.values_list("name", flat=True),
        "checks": [format_metric(*metric) for metric in metrics if is_check(metric[0])][
            :MAX_CHECKS
        ],
        "open_chart_count": 2,
        "answer": answers.describe_run(run),
    }
    context["grids_by_name"] = {grid.table.name: grid for grid in context["grids"]}
    if run.version.method == SCANSION:
        context |= build_poem_context(run, request.GET.get("poem", ""))
    finding = None
    if finding_id.isdecimal() and len(finding_id) < 12:
        finding = get_object_or_404(run.findings, pk=finding_id)
    elif finding_count == 1:
        finding = run.findings.get()
    elif finding_count:
        context |= _build_batch_context(request, run, tables)
    if finding:
        context |= _build_finding_context(run, finding, tables, readable)
        if finding_count == 1:  # what the summary adds to the finding
            context["open_chart_count"] = 0 if "probabilities" in finding.values else 2
            context["run_summary"] = run.summary.rpartition(finding.sentence)[2]
    return context


def _build_batch_context(
    request: HttpRequest, run: Run, tables: dict[str, StoredTable]
) -> dict[str, Any]:
    findings = run.findings.defer("highlights").prefetch_related("work")
    findings = findings.annotate(
        candidate=Coalesce(KT("values__first"), "author", output_field=TextField())
    )
    ordering = request.GET.get("order", "")
    if (name := ordering.removeprefix("-")) in COLUMNS:
        field = F("candidate" if name == "author" else name)
        direction = field.desc if ordering.startswith("-") else field.asc
        findings = findings.order_by(direction(nulls_last=True), "pk")
    page = Paginator(findings, FINDINGS_PER_PAGE).get_page(request.GET.get("page"))
    answers.mark_standing(list(page), tables.get("false_discoveries"))
    for finding in page:
        finding.headline = answers.split_finding(finding)[0]
        # A rejected verification stores even odds, which are no estimate.
        if finding.log10_lr == 0 and finding.verdict == "inconclusive":
            finding.probability = None
    has_probabilities = any(finding.probability is not None for finding in page)
    visible_names = {"file"} | {
        name
        for name in ("verdict", "probability", "year")
        if any(getattr(finding, name) not in (None, "") for finding in page)
    }
    visible_names |= {"author"} if any(finding.candidate for finding in page) else set()
    columns = {name: labels for name, labels in COLUMNS.items() if name in visible_names}
    context = {
        "findings": page,
        "columns": columns,
        "has_discoveries": "false_discoveries" in tables,
        "has_sentences": not has_probabilities,
        "verdicts": sorted({finding.verdict for finding in page if finding.verdict}),
    }
    if run.version.experiment.task == "verify" and "author" in columns:
        columns["author"] = ("Supposed author", "")
    if run.version.method == "machine_text":
        context |= {"has_reasons": True, "has_sentences": False}
        if has_probabilities:
            columns["probability"] = ("Probability", "of a machine, from even odds")
    return context | ({"open_chart_count": 0} if "probabilities" in page[0].values else {})


def _build_finding_context(
    run: Run, finding: Finding, tables: dict[str, StoredTable], readable: bool
) -> dict[str, Any]:
    snapshots = run.version.get_snapshots().values()
    entry = SnapshotEntry.objects.filter(snapshot__in=snapshots, work=finding.work_id).first()
    (features,) = answers.select_rows(tables.get("features"), [finding])
    answers.mark_standing([finding], tables.get("false_discoveries"))
    links, bars = RowLinks(run), answers.list_probabilities(finding)
    feature_rows = [
        {
            "name": row.get("feature", row.get("measure")),
            "url": links.get_feature_url(row) if readable else None,
            "author": row["speaks for"],
            "against": row["against"],
            "rates": [row["in the text"], row["in the one it speaks for"], row["in the other"]],
            "is_subject_word": row.get("kind") in SUBJECT_KINDS,
        }
        for row in features
        if "in the other" in row
    ]
    context = {
        "finding": finding,
        "finding_title": entry.metadata["title"] if entry else finding.file,
        "answer": answers.describe_finding(finding),
        "closed_set_note": answers.describe_closed_set(finding),
        "bars": bars,
        "features": [row for row in feature_rows if not row["is_subject_word"]],
        "subject_words": [row for row in feature_rows if row["is_subject_word"]],
        "style_kind": next((row["kind"] for row in features if row.get("kind") in STYLE_KINDS), ""),
        "capitalised_note": answers.describe_capitalised_share(finding),
        "features_note": tables["features"].note.partition(" The last")[0] if features else "",
        "leaders": list(finding.scores.values_list("candidate", flat=True)[:2]),
    }
    if bars or finding.log10_lr is not None:  # their charts may concern other texts
        context["open_chart_count"] = 0
    if checks := answers.list_checks(finding):
        context["checks"] = checks
    if readable and finding.highlights and entry:
        with suppress(InputError):  # the text is purged, or is a frequency table
            for text in load_analysed_texts(entry, finding):
                context["passages"] = list_passages(text.content, finding.highlights)
    if readable and (passages := finding.values.get("scored_passages")) and entry:
        context["open_chart_count"] = 0
        with suppress(InputError):  # the text is purged
            for text in load_analysed_texts(entry, finding):
                context["scored_passages"] = list_scored_passages(text.content, passages)
    return context


def _is_identical_to_original(run: Run) -> bool | None:
    """Compare `run` with the run that it repeats.

    The result is cached, since the comparison reads every score and finished runs are immutable.
    """
    original = run.repeats
    if not original or {original.status, run.status} != {Run.Status.FINISHED}:
        return None
    key = f"identical:{run.pk}:{run.ended.isoformat()}"  # a restore may reuse the id
    return cache.get_or_set(key, lambda: compare_runs(original, run)["identical"], None)


def _describe_progress(run: Run) -> dict[str, Any]:
    is_queued = run.status == Run.Status.QUEUED
    waiting_step = "Waiting for a worker"
    if timezone.now() - run.created > timedelta(seconds=30):
        waiting_step += ". If none is running, start one with “wordprint worker”."
    return {
        "status": run.status,
        "progress": run.progress,
        "step": waiting_step if is_queued else run.step or "Reading the texts",
        "time_left": describe_time_left(estimate_seconds_left(run), not is_queued),
    }


def get_progress(request: HttpRequest, run_id: int) -> HttpResponse:
    return JsonResponse(_describe_progress(get_visible_run(request, run_id)))
