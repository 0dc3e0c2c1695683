"""Runs and findings as JSON, for the API and the commands.

The OpenAPI schema is derived from the TypedDicts and their attribute docstrings.
"""

from typing import Any, NotRequired, TypedDict

from analysis.core.method import Task
from analysis.models import Finding, Run, Score, StoredTable
from analysis.purge import list_purge_notices
from corpus.database import iter_batches
from corpus.models.jobs import JobStatus


class ScoreData(TypedDict):
    candidate: str
    score: float
    probability: NotRequired[float]
    """Attribution: that this candidate wrote the text."""


class FindingData(TypedDict):
    """A method may add further keys."""

    id: int
    run: int
    work: int
    file: str
    verdict: str | None
    """named, none, inconclusive or nearest; same, different or inconclusive."""
    author: str | None
    sentence: str
    scores: list[ScoreData]
    """Every candidate, best first."""
    log10_lr: NotRequired[float | None]
    """Verification: the weight of evidence."""
    log10_lr_low: NotRequired[float]
    """Verification: the lower limit of the 90% interval of log10_lr."""
    log10_lr_high: NotRequired[float]
    """Verification: the upper limit of that interval."""
    population: NotRequired[str]
    """Verification: the writers that the author is compared with."""
    population_size: NotRequired[int]
    """Verification: the number of comparable background authors."""
    probability: NotRequired[float | None]
    """Attribution: that of the first candidate. Verification: at even prior odds."""
    unlisted_probability: NotRequired[float]
    """Attribution: that none of the candidates wrote the text."""
    capitalised_share: NotRequired[float]
    """Attribution: the share of the first candidate's lead that capitalised words give."""
    answer: NotRequired[str]
    """Attribution: a candidate or <UNK>, for a PAN problem."""
    problem: NotRequired[str | None]
    """The name of a PAN problem."""
    year: NotRequired[float | None]
    """Dating: the estimate."""
    earliest: NotRequired[float | None]
    """Dating: the start of the 90% interval."""
    latest: NotRequired[float | None]
    """Dating: the end of the 90% interval."""
    datable: NotRequired[bool | None]
    probability_before: NotRequired[float | None]
    """Dating: that the text is earlier than the known range."""
    probability_after: NotRequired[float | None]
    """Dating: that it is later."""
    year_probabilities: NotRequired[dict[str, float] | None]
    """Dating: that of each year of the known range, if at least 0.0001."""


class TableData(TypedDict):
    title: str
    note: str
    shown: bool
    index: list[str | int]
    columns: list[str]
    data: list[list[Any]]


class RunSummaryData(TypedDict):
    id: int
    status: JobStatus
    progress: float
    step: str
    error: str
    error_code: str
    """A stable identifier of the kind of error. Empty unless the run failed."""
    experiment: int
    version: int
    """Its number within the experiment."""
    task: Task
    method: str
    parameters: dict[str, Any]
    seed: int
    repeats: int | None
    """The run of which this is a rerun."""
    summary: str
    warnings: list[str]
    created: str
    ended: str | None


class RunProgressData(RunSummaryData):
    seconds_left: float | None
    """An estimate. Null if the run has ended or exceeded it."""


class RunData(RunSummaryData):
    software: dict[str, Any]
    metrics: dict[str, float]
    findings: list[FindingData]
    tables: dict[str, TableData]
    charts: list[str]
    files: list[str]
    tags: list[str]
    notes: list[str]


def serialize_finding(finding: Finding, scores: list[tuple[str, float]]) -> FindingData:
    values: Any = dict(finding.values)
    score_data: list[ScoreData] = [{"candidate": name, "score": score} for name, score in scores]
    for item, probability in zip(score_data, values.pop("probabilities", ()), strict=False):
        item["probability"] = probability
    return {
        "id": finding.pk,
        "run": finding.run_id,
        "work": finding.work_id,
        "file": finding.file,
        "verdict": finding.verdict or None,
        "author": finding.author or None,
        "sentence": finding.sentence,
        "scores": score_data,
    } | values


def serialize_findings(findings: list[Finding]) -> list[FindingData]:
    """Load the scores as tuples and in batches, since a run may hold a million."""
    scores: dict[int, list[tuple[str, float]]] = {finding.pk: [] for finding in findings}
    for batch in iter_batches(findings, 1000):
        rows = Score.objects.filter(finding__in=batch)
        for finding_id, candidate, score in rows.values_list("finding", "candidate", "score"):
            scores[finding_id].append((candidate, score))
    return [serialize_finding(finding, scores[finding.pk]) for finding in findings]


def serialize_table(table: StoredTable, max_rows: int | None = None) -> TableData:
    # Truncate only a table with an index, whose length still gives the full row count.
    rows = table.get_rows(None if table.index is None else max_rows)
    return {
        "title": table.title,
        "note": table.note,
        "shown": table.shown,
        "index": list(range(len(rows))) if table.index is None else table.index,
        "columns": table.columns,
        "data": rows,
    }


def serialize_run_summary(run: Run) -> RunSummaryData:
    """Return `run` without its results. Callers should select `version__experiment`."""
    version = run.version
    return {
        "id": run.pk,
        "status": run.status,
        "progress": run.progress,
        "step": run.step,
        "error": run.error,
        "error_code": run.error_code,
        "experiment": version.experiment_id,
        "version": version.number,
        "task": version.experiment.task,
        "method": version.method,
        "parameters": version.parameters,
        "seed": version.seed,
        "repeats": run.repeats_id,
        "summary": run.summary,
        "warnings": run.warnings,
        "created": run.created.isoformat(),
        "ended": run.ended.isoformat() if run.ended else None,
    }


def serialize_run(run: Run, max_rows: int | None = None) -> RunData:
    return {
        **serialize_run_summary(run),
        "warnings": list_purge_notices(run) + run.warnings,
        "software": run.software,
        "metrics": dict(run.metrics.values_list("name", "value")),
        "findings": serialize_findings(list(run.findings.defer("highlights"))),
        "tables": {table.name: serialize_table(table, max_rows) for table in run.tables.all()},
        "charts": [chart["title"] for chart in run.charts],
        "files": list(run.files.values_list("name", flat=True)),
        "tags": list(run.tags.values_list("name", flat=True)),
        "notes": list(run.notes.values_list("text", flat=True)),
    }
