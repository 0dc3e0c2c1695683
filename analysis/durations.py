"""Estimates of a run's duration, from the size of its case and from earlier runs."""

import math

from django.core.cache import cache
from django.db.models import Count, Sum
from django.utils import timezone

from analysis.experiments import CASE_REPORT
from analysis.models import ExperimentVersion, Run
from corpus.models import SnapshotEntry
from corpus.text.errors import format_count

# Rounded from the default methods' times in docs/benchmarks.md.
_SECONDS_PER_MILLION_WORDS = {"attribute": 0.8, "verify": 0.5, "date": 0.2, "explore": 0.1}
_OVERHEAD_WORDS_PER_WORK, _STARTUP_SECONDS = 3000, 2
_CASE_REPORT_FACTOR = 2.5  # relative to the default attribution


def _compute_nominal_seconds(task: str, work_count: int, word_count: int) -> float:
    size = word_count + _OVERHEAD_WORDS_PER_WORK * work_count
    return _STARTUP_SECONDS + _SECONDS_PER_MILLION_WORDS[task] * size / 1e6


def _measure_size(version: ExperimentVersion) -> tuple[int, int]:
    entries = SnapshotEntry.objects.filter(snapshot__in=version.get_snapshots().values())
    totals = entries.aggregate(works=Count("pk"), words=Sum("text__words", default=0))
    return totals["works"], totals["words"]


def estimate_seconds(task: str, method: str, work_count: int, word_count: int) -> float:
    """Return the nominal duration, scaled by the method's recent run of the most similar size.

    Among runs of one size the slowest is used, because the others may have read the cache.
    """
    seconds = _compute_nominal_seconds(task, work_count, word_count)
    runs = Run.objects.filter(
        status=Run.Status.FINISHED,
        started__isnull=False,
        version__experiment__task=task,
        version__method=method,
    )

    def get_sort_key(run: Run) -> tuple[int, float]:
        size = sum(snapshot.size for snapshot in run.version.get_snapshots().values())
        distance = round(abs(math.log2((size + 1) / (work_count + 1))))
        return distance, (run.started - run.ended).total_seconds()

    recent_runs = runs.select_related("version__known", "version__questioned").defer("charts")
    if run := min(recent_runs.order_by("-pk")[:20], key=get_sort_key, default=None):
        nominal_seconds = _compute_nominal_seconds(task, *_measure_size(run.version))
        factor = (run.ended - run.started).total_seconds() / nominal_seconds
        # A fast run of a very different size mostly measures the start-up time.
        return seconds * (factor if get_sort_key(run)[0] <= 2 else max(factor, 1))
    return seconds * (_CASE_REPORT_FACTOR if method == CASE_REPORT else 1)


def estimate_version_seconds(version: ExperimentVersion) -> float:
    return estimate_seconds(version.experiment.task, version.method, *_measure_size(version))


def estimate_seconds_left(run: Run) -> float:
    """Return 0 if `run` has ended, and a negative value if it has exceeded its estimate."""
    if not run.active:
        return 0
    key = f"estimate:{run.pk}:{run.created.isoformat()}"
    seconds = cache.get_or_set(key, lambda: estimate_version_seconds(run.version))
    if run.status == Run.Status.RUNNING:
        seconds -= (timezone.now() - run.started).total_seconds()
    return seconds


def describe_time_left(seconds: float, is_running: bool = True) -> str:
    if not is_running:
        return f"It should take {format_duration(seconds)}."
    if seconds < -5:
        return "It is taking longer than estimated."
    return f"Time left: {format_duration(seconds)}."


def format_duration(seconds: float) -> str:
    if seconds < 8:
        return "a few seconds"
    if seconds < 55:
        return f"about {5 * round(seconds / 5)} seconds"
    if seconds < 5400:
        return f"about {format_count(round(seconds / 60), 'minute')}"
    return f"about {format_count(round(seconds / 3600), 'hour')}"
