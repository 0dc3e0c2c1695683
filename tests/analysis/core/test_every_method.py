"""Common checks for every method."""

import json
from dataclasses import replace
from functools import cache
from importlib import import_module

import numpy as np
import pytest

from analysis.core.case import build_case
from analysis.core.method import TASKS, find_method, get_method_names
from tests.support.synthetic import build_small_corpus

METHOD_NAMES = [(task, name) for task in TASKS for name in get_method_names(task)]


def parametrize_methods(names=METHOD_NAMES):
    """Group each method's tests in one xdist worker, so that they share its cached result."""
    parameters = [pytest.param(*n, marks=pytest.mark.xdist_group("-".join(n))) for n in names]
    return pytest.mark.parametrize(("task", "name"), parameters)


def run_example(task, name, texts, questioned=slice(None)):
    selection, settings = import_module(f"tests.support.examples.{task}").get_example(name)
    case = build_case(task, texts, **selection)
    case = replace(case, questioned=case.questioned[questioned])
    return find_method(task, name).run(case, **settings)


@cache
def get_cached_result(task, name):
    return run_example(task, name, build_small_corpus())


def serialize_findings(findings):
    return [(f.text.name, f.verdict, f.author, list(f.scores), f.values) for f in findings]


def get_estimates(finding):
    keys = ("log10_lr", "year", "earliest", "latest")
    return {key: finding.values[key] for key in keys if finding.values.get(key) is not None}


def get_cells(table):
    return table.data.tolist() if isinstance(table.data, np.ndarray) else table.data


@parametrize_methods()
def test_method_declaration_is_complete(task, name):
    method = find_method(task, name)
    assert (method.task, method.name) == (task, name)
    assert method.title and method.description
    assert set(method.main) <= set(method.parameters.model_fields)
    assert all(field.description for field in method.parameters.model_fields.values())
    defaults = method.parameters.parse_values({})
    assert method.parameters.parse_values(json.loads(defaults.model_dump_json())) == defaults


@parametrize_methods()
def test_result_is_independent_of_text_order(task, name):
    first, reordered = (
        get_cached_result(task, name),
        run_example(task, name, build_small_corpus()[::-1]),
    )
    assert serialize_findings(reordered.findings) == serialize_findings(first.findings)
    assert reordered.metrics == first.metrics
    assert {n: get_cells(t) for n, t in reordered.tables.items()} == {
        n: get_cells(t) for n, t in first.tables.items()
    }


@parametrize_methods()
def test_scores_are_finite_and_charts_reference_existing_columns(task, name):
    result = get_cached_result(task, name)
    assert result.summary
    numbers = [*result.metrics.values(), *(s for f in result.findings for _, s in f.scores)]
    assert np.isfinite(numbers).all()
    for chart in result.charts:
        for layer in chart.layers:
            table = result.tables[layer.table]
            columns = ["row", "column", "value"] if table.index is not None else table.columns
            channels = (layer.x, layer.y, layer.x2, layer.y2, layer.colour, layer.size, layer.text)
            assert set(channels) - {None} <= set(columns)


@parametrize_methods([(task, name) for task, name in METHOD_NAMES if task != "explore"])
def test_finding_is_independent_of_other_questioned_texts(task, name):
    single_findings = run_example(task, name, build_small_corpus(), questioned=slice(1)).findings
    names = {finding.text.name for finding in single_findings}
    batch_findings = [f for f in get_cached_result(task, name).findings if f.text.name in names]
    assert len(single_findings) == len(batch_findings)
    for actual, expected in zip(single_findings, batch_findings, strict=True):
        assert (actual.verdict, actual.author) == (expected.verdict, expected.author)
        assert dict(actual.scores) == pytest.approx(dict(expected.scores), rel=1e-4, abs=1e-6)
        assert get_estimates(actual) == pytest.approx(get_estimates(expected), rel=1e-4, abs=1e-6)
