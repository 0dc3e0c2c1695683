"""Wordprint from Python. Importing this module opens the database that the commands use."""

# ruff: noqa: E402

import os
from typing import Any

import django
import pandas as pd

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "wordprint.settings")
# Jupyter runs cells inside an event loop, where Django would otherwise refuse to query.
os.environ.setdefault("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
django.setup()

from analysis.access import get_run_by_id
from analysis.core.case import filter_texts
from analysis.core.context import Context
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import build_feature_table
from analysis.experiments import ExperimentSpec, WorkSelection, create_experiment_version
from analysis.models import ExperimentVersion
from analysis.runner import run_in_process
from analysis.serializers import serialize_run
from corpus.access import get_corpus_by_name
from corpus.content import build_texts
from corpus.database import ensure_current_schema
from corpus.serializers import prefetch_for_listing, serialize_work
from corpus.snapshots import build_word_rule, load_current_entries
from corpus.text.errors import InputError
from corpus.text.words import ANALYSIS_RULE


def _get_corpus(name: str) -> Any:
    ensure_current_schema()
    return get_corpus_by_name(name)


def works(corpus: str) -> pd.DataFrame:
    """Return the catalogue of `corpus`, one row per work."""
    queryset = prefetch_for_listing(_get_corpus(corpus).works.order_by("path"))
    return pd.DataFrame([serialize_work(work) for work in queryset.iterator(2000)])


def features(corpus: str, where: list[str] | None = None, **settings: Any) -> pd.DataFrame:
    """Return a text-by-feature table of percentages. `settings` are those of `explore`."""
    feature_settings = FeatureSettings.parse_values(settings)
    entries = load_current_entries(_get_corpus(corpus).works.all())
    rule = build_word_rule(entries, ANALYSIS_RULE)
    texts = filter_texts(build_texts(entries, rule), where or ())
    table = build_feature_table(texts, feature_settings, Context())
    columns = table.select_columns(None, feature_settings)
    return pd.DataFrame(table.get_values(columns), table.row_names, table.get_labels(columns))


def run(
    task: str,
    corpus: str,
    method: str | None = None,
    settings: dict[str, Any] | None = None,
    **choice: Any,
) -> dict[str, Any]:
    """Store and run an experiment. `choice` takes where, questioned, candidates and authors."""
    selection = WorkSelection([_get_corpus(corpus).pk], **choice)
    spec = ExperimentSpec(task, selection, method, settings or {})
    return _execute_version(create_experiment_version(spec))


def run_again(number: int) -> dict[str, Any]:
    """Run the experiment version of the run with id `number` again, on its snapshots."""
    ensure_current_schema()
    return _execute_version(get_run_by_id(number).version)


def table(record: dict[str, Any], name: str) -> pd.DataFrame:
    table_data = record["tables"][name]
    return pd.DataFrame(table_data["data"], table_data["index"], table_data["columns"])


def _execute_version(version: ExperimentVersion) -> dict[str, Any]:
    completed_run = run_in_process(version)
    if completed_run.error:
        raise InputError(completed_run.error, code=completed_run.error_code)
    return dict(serialize_run(completed_run))
