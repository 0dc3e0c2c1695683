"""Execution of an experiment version on its snapshots, and storage of the result."""

import math
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from django.db import transaction
from pydantic_core import from_json, to_json

from analysis.cache import get_cache_directory, get_or_compute
from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.method import find_method
from analysis.core.result import Result, Table
from analysis.division import remove_short_parts
from analysis.experiments import WorkSelection, enqueue_run
from analysis.models import (
    ExperimentVersion,
    Finding,
    Metric,
    Preset,
    Run,
    Score,
    StoredFile,
    StoredTable,
)
from analysis.software import get_software_record, list_revisions
from corpus.database import insert_rows
from corpus.jobs.executor import map_parallel
from corpus.jobs.queue import Progress, claim_job, execute_job, recover_orphaned_jobs
from corpus.snapshots import load_snapshot_texts
from corpus.text.codec import pack_array, pack_bytes
from corpus.text.document import Text
lazy from analysis.core.leaks import remove_leaks


def format_finding_file(text: Text) -> str:
    return ": ".join(filter(None, (text.file, text.part)))[:1000]


def store_result(run: Run, result: Result) -> dict[str, Any]:
    """Insert the rows of `result`, and return the field values to set on `run`."""
    stored_findings = [
        Finding(
            run=run,
            work_id=finding.text.work,
            file=format_finding_file(finding.text),
            sentence=finding.sentence,
            verdict=finding.verdict,
            author=finding.author or "",
            score=finding.scores[0][1] if finding.scores else None,
            log10_lr=finding.values.get("log10_lr"),
            probability=finding.values.get("probability"),
            year=finding.values.get("year"),
            values=_to_builtin(finding.values),
            highlights=_to_builtin(finding.highlights),
        )
        for finding in result.findings
    ]
    Finding.objects.bulk_create(stored_findings, batch_size=1000)
    scores = (
        (stored_finding.pk, rank, candidate, float(score))
        for stored_finding, finding in zip(stored_findings, result.findings, strict=True)
        for rank, (candidate, score) in enumerate(finding.scores, start=1)
    )
    insert_rows(Score, ("finding", "rank", "candidate", "score"), scores)
    Metric.objects.bulk_create(
        Metric(run=run, name=name, value=value)
        for name, value in result.metrics.items()
        if math.isfinite(value)
    )
    StoredTable.objects.bulk_create(
        _build_stored_table(run, *item) for item in result.tables.items()
    )
    StoredFile.objects.bulk_create(
        StoredFile(run=run, name=name, packed=pack_bytes(content.encode()))
        for name, content in result.files.items()
    )
    if result.preset:
        Preset.objects.create(
            run=run, method=result.preset[0], parameters=_to_builtin(result.preset[1])
        )
    return {
        "summary": result.summary,
        "warnings": result.warnings,
        "charts": _to_builtin([asdict(chart) for chart in result.charts]),
    }


def _build_stored_table(run: Run, name: str, table: Table) -> StoredTable:
    data = table.data
    is_array = isinstance(data, np.ndarray) and data.dtype.kind in "iuf" and np.isfinite(data).all()
    return StoredTable(
        run=run,
        name=name,
        title=table.title,
        note=table.note,
        shown=table.shown,
        columns=[str(column) for column in table.columns],
        index=None if table.index is None else [str(row) for row in table.index],
        is_array=bool(is_array),
        packed=pack_array(np.asarray(data)) if is_array else pack_bytes(_encode_json(data)),
    )


def _encode_json(value: Any) -> bytes:
    """Encode `value` as JSON, converting NumPy values, with null for non-finite numbers."""
    return to_json(value, inf_nan_mode="null", fallback=lambda array: array.tolist())


def _to_builtin(value: Any) -> Any:
    return from_json(_encode_json(value))


@dataclass(kw_only=True)
class RunContext(Context):
    on_progress: Progress
    cache_directory: Path | None

    def report_progress(self, fraction: float, step: str) -> None:
        self.on_progress(fraction, step)

    def get_or_compute[Value](self, key: tuple[object, ...], compute: Callable[[], Value]) -> Value:
        return (
            get_or_compute(key, compute, self.cache_directory)
            if self.cache_directory
            else compute()
        )

    def map[Item, Value](
        self, task: Callable[[Item], Value], items: Iterable[Item], step: str
    ) -> list[Value]:
        items, values = list(items), []
        with closing(map_parallel(task, items)) as results:
            for value in results:
                values.append(value)
                self.on_progress(len(values) / len(items), step)
        return values


def load_case(version: ExperimentVersion) -> Case:
    roles = {
        role: load_snapshot_texts(snapshot) for role, snapshot in version.get_snapshots().items()
    }
    return Case(**roles, authors=version.choice["authors"])


def execute_run(run: Run, on_progress: Progress) -> Callable[[], dict[str, Any]]:
    """Compute `run` and return the function that stores it: see `corpus.jobs.queue.execute_job`."""
    version = run.version
    method = find_method(version.experiment.task, version.method)
    # A rerun verifies reproducibility, so it bypasses the cache.
    cache_directory = None if run.repeats_id else get_cache_directory()
    context = RunContext(version.seed, on_progress=on_progress, cache_directory=cache_directory)
    min_words = WorkSelection(**version.choice).get_min_words(method.task)
    case, warnings = remove_short_parts(load_case(version), min_words)
    if method.task != "explore" and not version.choice["pan"]:
        on_progress(0, "Looking for duplicates")
        case, leak_warnings = remove_leaks(case, context)
        warnings += leak_warnings
    result = method.run(case, context, **version.parameters)
    result.warnings = warnings + result.warnings
    on_progress(1, "Storing the results")
    software = get_software_record(method, version.parameters, case.texts)
    if run.repeats and run.repeats.software:
        result.warnings += [
            f"The method has changed since run {run.repeats_id}: {reason}"
            for reason in list_revisions(method, run.repeats.software, software)
        ]
    return lambda: store_result(run, result) | {"software": software}


def run_in_process(
    version: ExperimentVersion,
    on_progress: Progress = lambda fraction, step: None,
    repeats: Run | None = None,
) -> Run:
    """Create and execute a run in this process.

    It is claimed in the transaction that creates it, so no worker can claim it.
    """
    recover_orphaned_jobs()  # without a worker, only this detects an earlier killed command
    with transaction.atomic():
        run = enqueue_run(version, repeats=repeats)
        claim_job(run)
    execute_job(run, execute_run, on_progress)
    return run
