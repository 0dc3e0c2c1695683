"""Differences between two runs, and between a run's snapshots and the current corpus."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Final, TypedDict

import numpy as np
from django.core.cache import cache

from analysis.core.method import find_method
from analysis.experiments import WorkSelection, select_works
from analysis.models import ExperimentVersion, Run, StoredTable
from analysis.serializers import serialize_findings
from analysis.software import list_revisions
from corpus.cache import get_catalogue_version, load_cached_works
from corpus.content import Entry
from corpus.snapshots import load_snapshot_entries
from corpus.text.document import compute_digest
from corpus.text.errors import InputError
from corpus.text.words import parse_rule

# The order of floating-point summation depends on the processor and the thread count.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-4, 1e-6
PARTS: Final = ("texts", "settings", "software", "findings", "metrics", "tables")
EntriesByRole = Mapping[str, list[Entry]]


class RunDifferenceData(TypedDict):
    name: str
    first: Any
    second: Any


class ComparisonData(TypedDict):
    runs: list[int]
    identical: bool
    """Whether findings, metrics and tables agree."""
    reasons: list[str]
    """Changes to the method between the two runs."""
    texts: list[RunDifferenceData]
    settings: list[RunDifferenceData]
    software: list[RunDifferenceData]
    findings: list[RunDifferenceData]
    metrics: list[RunDifferenceData]
    tables: list[RunDifferenceData]


def compare_runs(first: Run, second: Run) -> ComparisonData:
    """Return a list of {name, first, second} differences for each of `PARTS`.

    `identical` covers only the results: findings, metrics and tables.
    """
    runs = first, second
    for run in runs:
        if run.status != Run.Status.FINISHED:
            raise InputError(
                f"{run} is {run.status}. Only finished runs can be compared.",
                code="run_not_finished",
            )
    results = {
        "findings": _compare_findings(*map(_load_findings, runs)),
        "metrics": _compare_mappings(_load_metrics(first), _load_metrics(second)),
        "tables": _compare_tables(
            *({table.name: table for table in run.tables.all()} for run in runs)
        ),
    }
    is_identical = not any(results.values())
    return {
        "runs": [first.pk, second.pk],
        "identical": is_identical,
        "reasons": [] if is_identical else _list_method_changes(first, second),
        "texts": compare_texts(*(_load_entries(run.version) for run in runs)),
        "settings": compare_settings(first.version, second.version),
        "software": _compare_mappings(first.software, second.software),
        "findings": results["findings"],
        "metrics": results["metrics"],
        "tables": results["tables"],
    }


def _list_method_changes(first: Run, second: Run) -> list[str]:
    methods = {(run.version.experiment.task, run.version.method) for run in (first, second)}
    if len(methods) > 1:
        return []
    return list_revisions(find_method(*methods.pop()), first.software, second.software)


def list_corpus_changes(version: ExperimentVersion) -> list[RunDifferenceData]:
    """Compare the snapshots of `version` with the works that its selection matches now."""
    state = version.pk, version.created, get_catalogue_version()  # a restore may reuse the id
    key = f"changes:{compute_digest(repr(state).encode())}"
    return cache.get_or_set(key, lambda: _compute_corpus_changes(version), None)


def _compute_corpus_changes(version: ExperimentVersion) -> list[RunDifferenceData]:
    try:
        selection = WorkSelection(**version.choice)
        current_entries, _ = select_works(
            version.experiment.task, selection, strict=False, load_works=load_cached_works
        )
    except InputError as error:
        return [_build_difference("The choice of works", "possible", str(error))]
    return compare_texts(_load_entries(version), current_entries)


def compare_settings(first: ExperimentVersion, second: ExperimentVersion) -> list[Any]:
    return _compare_mappings(_get_settings(first), _get_settings(second))


def compare_texts(first: EntriesByRole, second: EntriesByRole) -> list[RunDifferenceData]:
    before, after = (
        {
            entry.work: entry.metadata
            | {"role": role, "parts": [part["label"] for part in entry.metadata.get("parts", ())]}
            for role, entries in roles.items()
            for entry in entries
        }
        for roles in (first, second)
    )
    differences = []
    for work in sorted(before.keys() | after.keys()):
        old, new = before.get(work), after.get(work)
        name = str((old or new or {})["name"])
        if not old or not new:
            differences.append(_build_difference(name, old and old["role"], new and new["role"]))
        elif old != new:
            differences += _compare_mappings(old, new, f"{name}: ")
    return differences


def _load_entries(version: ExperimentVersion) -> EntriesByRole:
    return {
        role: load_snapshot_entries(snapshot) for role, snapshot in version.get_snapshots().items()
    }


def _get_settings(version: ExperimentVersion) -> dict[str, Any]:
    fields = {"task": version.experiment.task, "method": version.method, "seed": version.seed}
    rule = parse_rule(next(iter(version.get_snapshots().values())).rule)
    fields |= {"keep_spelling": not rule.normalise_spelling, "word_rule_version": rule.version}
    return asdict(WorkSelection(**version.choice)) | version.parameters | fields


def _load_metrics(run: Run) -> dict[str, float]:
    return dict(run.metrics.values_list("name", "value"))


def _load_findings(run: Run) -> dict[tuple[int, int], dict[str, Any]]:
    """Key the findings by work id and occurrence number, since a work may have several."""
    findings = {}
    counts = Counter[int]()
    for finding in serialize_findings(list(run.findings.defer("highlights"))):
        counts[finding["work"]] += 1
        findings[finding["work"], counts[finding["work"]]] = {
            key: value for key, value in finding.items() if key not in ("id", "run")
        }
    return findings


def _compare_findings(first: Mapping[Any, Any], second: Mapping[Any, Any]) -> list[Any]:
    differences = []
    for key in dict.fromkeys([*first, *second]):
        old, new = first.get(key, {}), second.get(key, {})
        if not _is_close(old | {"sentence": ""}, new | {"sentence": ""}):
            sentences = old.get("sentence"), new.get("sentence")
            if sentences[0] == sentences[1]:
                sentences = sentences[0], "The same answer, with other scores."
            differences.append(_build_difference((old or new)["file"], *sentences))
    return differences


def _compare_tables(first: dict[str, StoredTable], second: dict[str, StoredTable]) -> list[Any]:
    def format_shape(table: StoredTable | None) -> str | None:
        return table and "{} × {} cells".format(*table.to_array().shape)

    return [
        _build_difference(name, format_shape(first.get(name)), format_shape(second.get(name)))
        for name in dict.fromkeys([*first, *second])
        if name not in first or name not in second or not _is_table_close(first[name], second[name])
    ]


def _is_table_close(first: StoredTable, second: StoredTable) -> bool:
    if (first.index, first.columns) != (second.index, second.columns):
        return False
    if first.is_array and second.is_array and first.to_array().shape == second.to_array().shape:
        return bool(
            np.allclose(first.to_array(), second.to_array(), RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE)
        )
    return _is_close(first.get_rows(), second.get_rows())


def _compare_mappings(
    first: Mapping[str, Any], second: Mapping[str, Any], prefix: str = ""
) -> list[Any]:
    return [
        _build_difference(prefix + name, first.get(name), second.get(name))
        for name in dict.fromkeys([*first, *second])
        if not _is_close(first.get(name), second.get(name))
    ]


def _build_difference(name: str, first: Any, second: Any) -> RunDifferenceData:
    return {"name": name, "first": first, "second": second}


def _is_close(first: Any, second: Any) -> bool:
    if first == second:
        return True
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_is_close, first, second, strict=True))
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(
            _is_close(first[key], second[key]) for key in first
        )
    return False
