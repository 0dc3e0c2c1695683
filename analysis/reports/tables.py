"""Formatting of result tables, settings and metrics for HTML pages, CSV and xlsx."""

import csv
import io
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.forms.utils import pretty_name
from django.urls import reverse
from django.utils.html import format_html
lazy from openpyxl import Workbook
lazy from openpyxl.cell.cell import WriteOnlyCell

from analysis.models import Run, StoredTable
from analysis.reports.rendering import INVALID_XML
from corpus.text.errors import InputError
from corpus.text.ingest.sheets import escape_cell

# The feature families that the concordance can search, with their query prefixes.
_SEARCH_PREFIXES = {
    "words": "",
    "function_words": "",
    "punctuation": "",
    "lemmas": "lemma:",
    "pos": "pos:",
}


class RowLinks:
    """Builds the URLs that a result row links to: see `analysis.core.result.Table`."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def get_work_url(self, row: Mapping[str, Any]) -> str | None:
        if not isinstance(work := row.get("work"), int):
            return None
        passage = {name: row[name] for name in ("start", "stop") if isinstance(row.get(name), int)}
        if passage:  # in the text version that this run used
            return reverse("admin:analysis_run_text", args=[self.run.pk, work], query=passage)
        return reverse("admin:corpus_work_change", args=[work])

    def get_feature_url(self, row: Mapping[str, Any]) -> str | None:
        feature, version = row.get("feature"), self.run.version
        prefix = _SEARCH_PREFIXES.get(version.parameters.get("family", "words"))
        if not isinstance(feature, str) or prefix is None:
            return None
        terms = " ".join(prefix + word for word in feature.split())
        query = {"q": terms, "corpus": version.choice["corpora"]}
        return reverse("admin:corpus_corpus_search", query=query)


_SETTING_LABELS = {
    "authors": "Author",
    "corpora": "Corpus",
    "divide": "Divide works by",
    "min_words": "Fewest words in a part",
    "ngram": "N-gram size",
    "pan": "PAN problems",
    "questioned": "Works to ask about",
    "where": "Use only",
}


@dataclass
class Cell:
    text: str
    is_number: bool = False
    link: str | None = None

    def render_html(self) -> str:
        """Render without a template, which is ten times slower: a page may have 10,000 cells."""
        content = (
            format_html('<a href="{}">{}</a>', self.link, self.text) if self.link else self.text
        )
        css_class = "number" if self.is_number else "long" * (len(self.text) > 30)
        return format_html('<td class="{}">{}</td>', css_class, content)


@dataclass
class Grid:
    table: StoredTable
    header: list[str]
    rows: list[list[Cell]]
    shape: tuple[int, int]  # of the whole table
    is_truncated: bool


def format_value(value: Any) -> str:
    """Format `value` for display, with None as "" and floats rounded."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.1f}".removesuffix(".0") if abs(value) >= 1000 else f"{value:.4g}"
    if isinstance(value, list):
        return ", ".join(map(format_value, value))
    if isinstance(value, dict):
        return "; ".join(f"{key}: {format_value(item)}" for key, item in value.items())
    return "" if value is None else str(value)


def get_setting_label(name: str) -> str:
    """Return the display label of a setting or a `WorkSelection` field."""
    return _SETTING_LABELS.get(name) or pretty_name(name)


def format_top_score(score: float, score_name: str) -> str:
    """Format `score`, never rounding a probability to 0 or 1."""
    if score_name == "probability" and not 0.001 <= score <= 0.999:
        return "< 0.001" if score < 0.5 else "> 0.999"
    return f"{score:.3g}"


def build_grid(
    table: StoredTable, rows: slice, max_columns: int, links: RowLinks | None = None
) -> Grid:
    cells = table.to_array(None if table.index is None else rows.stop)
    row_count = len(cells if table.index is None else table.index)
    if table.index is not None:
        header = ["", *table.columns[:max_columns]]
        body = [
            [Cell(name), *map(_build_cell, row)]
            for name, row in zip(table.index[rows], cells[rows, :max_columns].tolist(), strict=True)
        ]
    else:
        visible_columns = [column for column in table.columns if column != "work"][:max_columns]
        header = [column.replace("_", " ") for column in visible_columns]
        row_values = (dict(zip(table.columns, row, strict=True)) for row in cells[rows].tolist())
        body = [_build_linked_row(values, visible_columns, links) for values in row_values]
    is_truncated = len(body) < row_count or cells.shape[1] > max_columns
    return Grid(table, header, body, (row_count, cells.shape[1]), is_truncated)


def _build_cell(value: Any) -> Cell:
    return Cell(format_value(value), type(value) in (int, float))


def _build_linked_row(
    values: dict[str, Any], visible_columns: list[str], links: RowLinks | None
) -> list[Cell]:
    cells = {column: _build_cell(values[column]) for column in visible_columns}
    if "feature" in cells and not any(map(str.isalnum, cells["feature"].text)):
        cells["feature"].text = f"“{cells['feature'].text}”"  # a bare comma is easily missed
    if links:
        other_columns = [column for column in visible_columns if column != "feature"]
        link_columns = [
            name for name in other_columns if name in ("file", "text", "name", "title")
        ] + other_columns
        if link_columns:
            cells[link_columns[0]].link = links.get_work_url(values)
        if "feature" in cells:
            cells["feature"].link = links.get_feature_url(values)
    return list(cells.values())


# Display labels of metrics. The API and the commands use the keys.
_PROPORTION_LABELS = {
    "accuracy": "True author first, in tests on the known works",
    "accuracy_linear_baseline": "Accuracy of a linear model on unseen authors",
    "accuracy_random_split": "Accuracy on a random split",
    "accuracy_training": "Accuracy on the training texts",
    "accuracy_unseen_authors": "Accuracy on unseen authors",
    "accuracy_unseen_works": "Accuracy on unseen works",
    "balanced_accuracy": "True author first, with every candidate counting the same",
    "best_accuracy": "Accuracy of the best setting, flattered by being chosen",
    "delta_accuracy": "True author first by Burrows's Delta, on the same features",
    "first_component": "Variation that the first component holds",
    "named_rightly": "Known passages named rightly",
    "named_wrongly": "Known passages named wrongly",
    "nested_accuracy": "Accuracy to expect of a setting chosen this way",
    "outsiders_named": "Passages by an unlisted author wrongly given a name",
    "questioned_coverage": "Recorded dates of questioned works inside their intervals",
    "refused_wrongly": "Known passages wrongly given to none",
    "second_component": "Variation that the second component holds",
    "trial_eer": "Errors when misses and false alarms are equally common (EER)",
}
_NUMBER_LABELS = {
    "avoided": "Markers of the second group",
    "contested_texts": "Texts on which a second opinion disagrees",
    "coverage": "Percentage of the words that the reference knows",
    "datable": "Better than guessing",
    "guessing_error": "Mean error of guessing the mean year, in years",
    "health_issues": "Problems that the health checks found",
    "latent_author_first": "Texts for which an unlisted (latent) author comes first",
    "mean_absolute_error": "Mean error on the known works, in years",
    "mse": "Mean squared error",
    "p_value": "Chance of doing as well with shuffled dates (p)",
    "preferred": "Markers of the first group",
    "questioned_error": "Mean error on questioned works with a recorded date, in years",
    "scaled_mse": "Squared error over that of guessing (1 is no skill)",
    "standing_in_batch": "Verdicts that stand, allowing for the number of texts",
    "trial_auc": "Telling one author from two (AUC: 1 is perfect, 0.5 is guessing)",
    "trial_cllr": "Cost of the likelihood ratios (Cllr: 0 is perfect, 1 is useless)",
    "unknown_hands": "Groups of like style among the texts that fit no candidate well",
    "variables": "Features that the tree uses",
    "words": "Words in a tested passage",
}


def format_assignment(name: str, value: object) -> str:
    """Format a setting and its value as the form labels them."""
    label = str(value).lower().replace("_", " ")
    switch = {"true": "on", "false": "off"}.get(label)
    return f"“{get_setting_label(name)}” {switch or f'as “{label}”'}"


def replace_setting_syntax(text: str, settings: Container[str]) -> str:
    """Replace `name=value` and `snake_case` names of `settings` with the form's labels."""

    def format_match(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name not in settings or not (value or "_" in name):
            return match[0]
        return format_assignment(name, value) if value else f"“{get_setting_label(name)}”"

    return re.sub(
        r"(?<![\w/.-])(\w++)(?:=(\w+(?:\.\d+)?)(?![\w=]))?(?![/=-]|\.\w)", format_match, text
    )


def get_metric_label(name: str) -> str:
    return _PROPORTION_LABELS.get(name) or _NUMBER_LABELS.get(name) or pretty_name(name)


def is_check(name: str) -> bool:
    """Return whether a reader can judge a result by the metric `name` without statistics."""
    is_labelled = name in _PROPORTION_LABELS or name in _NUMBER_LABELS
    return is_labelled and name not in ("mse", "scaled_mse")


def format_metric(name: str, value: float) -> tuple[str, str]:
    if name in _PROPORTION_LABELS:
        return get_metric_label(name), f"{value:.1%}"
    if name in ("guessing_error", "mean_absolute_error", "questioned_error"):
        return get_metric_label(name), f"{value:.1f}"
    return get_metric_label(name), format_value(bool(value) if name == "datable" else value)


Rows = Iterable[Sequence[Any]]
MAX_XLSX_COLUMNS = 16_384


def iter_table_rows(table: StoredTable) -> Iterator[Sequence[Any]]:
    """Yield the header, then the rows, with the index as the first column."""
    if table.index is None:
        yield table.columns
        yield from table.get_rows()
    else:
        yield ["", *table.columns]
        yield from ([name, *row] for name, row in zip(table.index, table.get_rows(), strict=True))


def write_csv(rows: Rows) -> bytes:
    """Encode `rows` with formulas escaped, and a byte-order mark so that Excel detects UTF-8."""
    output = io.StringIO()
    csv.writer(output).writerows(
        [escape_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return output.getvalue().encode("utf-8-sig")


def write_xlsx(rows: Rows) -> bytes:
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def build_text_cell(value: Any) -> WriteOnlyCell:
        cell = WriteOnlyCell(sheet, INVALID_XML.sub(" ", str(value)))
        cell.data_type = "s"
        return cell

    for row in rows:
        if len(row) > MAX_XLSX_COLUMNS:
            raise InputError(
                f"The table has {len(row):,} columns, but an xlsx sheet holds at most "
                f"{MAX_XLSX_COLUMNS:,}. Download the CSV.",
                code="limit_exceeded",
            )
        sheet.append(
            [
                cell if isinstance(cell, int | float | None) else build_text_cell(cell)
                for cell in row
            ]
        )
    output = io.BytesIO()
    workbook.save(output)
    return output.getvalue()
