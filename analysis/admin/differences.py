"""Admin pages that compare two runs, or a run with the current corpus."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.forms.utils import pretty_name
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from analysis.access import get_readable_runs
from analysis.admin.run_page import get_visible_run
from analysis.comparison import PARTS, RunDifferenceData, compare_runs, list_corpus_changes
from analysis.models import Run
from analysis.reports.tables import format_value, get_metric_label, get_setting_label
from corpus.access import get_readable_works
from corpus.admin.base import render_page
from corpus.admin.deferral import defer_page
from corpus.models import SnapshotEntry, TextVersion
from corpus.text.errors import InputError

MAX_DIFFERENCES = 200
FAST_WORK_COUNT = 1000  # larger runs take over 0.2 s to compare
_LABEL_GETTERS = {"settings": get_setting_label, "metrics": get_metric_label, "tables": pretty_name}


def show_changes(request: HttpRequest, run_id: int) -> HttpResponse:
    """Render the corpus changes.

    The run page loads them asynchronously, because they require reading the whole catalogue.
    """
    run = get_object_or_404(get_readable_runs(request.user), pk=run_id)
    context = _build_text_context(request, run, list_corpus_changes(run.version))
    return render(request, "analysis/comparison.html#corpus-changes", context | {"run": run})


def _build_context(
    differences: list[RunDifferenceData], get_label: Callable[[str], str] = str
) -> dict[str, Any]:
    rows: list[tuple[str, str, str, list[TextVersion]]] = [
        (get_label(row["name"]), format_value(row["first"]), format_value(row["second"]), [])
        for row in differences[:MAX_DIFFERENCES]
    ]
    return {"rows": [row for row in rows if any(row[1:])], "more": len(differences) - len(rows)}


def _build_text_context(
    request: HttpRequest, run: Run, differences: list[RunDifferenceData]
) -> dict[str, Any]:
    """Replace each pair of digests with the version numbers and the corrections between them."""
    context = _build_context(differences)
    digests = [row[1] for row in context["rows"] if row[0].endswith(": digest")]
    entries = SnapshotEntry.objects.filter(
        snapshot__in=run.version.get_snapshots().values(), text__digest__in=digests
    )
    entries_by_label = {
        f"{entry.metadata['name']}: digest": entry for entry in entries.select_related("text")
    }
    work_ids = [entry.work_id for entry in entries_by_label.values()]
    versions = list(TextVersion.objects.filter(work__in=work_ids).order_by("number"))
    readable_ids = set(get_readable_works(request.user).filter(pk__in=work_ids).values_list("pk"))
    for index, (label, _, digest, _) in enumerate(context["rows"]):
        if entry := entries_by_label.get(label):
            history = [version for version in versions if version.work_id == entry.work_id]
            first = entry.text.number
            second = max((item.number for item in history if item.digest == digest), default=first)
            low, high = sorted((first, second))
            corrections = [item for item in history if low < item.number <= high]
            context["rows"][index] = (
                f"{entry.metadata['name']}: text",
                f"Version {first}",
                f"Version {second}",
                corrections if (entry.work_id,) in readable_ids else [],
            )
    return context


def _is_large(run: Run) -> bool:
    return sum(snapshot.size for snapshot in run.version.get_snapshots().values()) > FAST_WORK_COUNT


def show_comparison(request: HttpRequest, run_id: int, other_id: int) -> HttpResponse:
    first, second = get_visible_run(request, run_id), get_visible_run(request, other_id)
    title = f"Runs {run_id} and {other_id} compared"
    if interim_page := defer_page(request, title, lambda: _is_large(first) or _is_large(second)):
        return interim_page
    try:
        comparison = compare_runs(first, second)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("admin:analysis_run_changelist")
    parts = {
        part: _build_context(comparison[part], _LABEL_GETTERS.get(part, str)) for part in PARTS
    }
    parts["texts"] = _build_text_context(request, first, comparison["texts"])
    return render_page(
        request,
        "analysis/comparison.html",
        title,
        runs=[first, second],
        identical=comparison["identical"],
        reasons=comparison["reasons"],
        parts={"findings": parts["findings"]} | parts,
    )
