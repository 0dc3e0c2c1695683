"""The result types of a method. The runner stores them; pages, reports and the API render them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from corpus.text.document import Text


@dataclass
class Finding:
    """The result for one text."""

    text: Text
    sentence: str  # the conclusion, in non-technical language
    verdict: str = ""
    author: str | None = None
    scores: Sequence[tuple[str, float]] = ()  # candidates, best first
    # Further keys of the finding's JSON, such as log10_lr, probability, year or reason.
    values: dict[str, Any] = field(default_factory=dict)
    # Weights of lowercase words or phrases to highlight: positive for, negative against.
    highlights: dict[str, float] = field(default_factory=dict)


@dataclass
class Table:
    """A table whose cells are strings, numbers, booleans or None.

    Pages and charts interpret some column names: `work` is a work's id and links the row to it,
    `start` and `stop` (word offsets) restrict that link to a passage, and `feature` links to the
    concordance.
    """

    title: str
    columns: Sequence[str]
    data: Sequence[Sequence[Any]] | np.ndarray
    index: Sequence[str] | None = None  # row names, for a matrix
    note: str = ""  # the caption
    shown: bool = True  # False if the table is only chart data

    @classmethod
    def from_records(cls, title: str, rows: Iterable[Mapping[str, Any]], **options: Any) -> Table:
        rows = list(rows)
        columns = list(dict.fromkeys(column for row in rows for column in row))
        return cls(title, columns, [[row.get(c) for c in columns] for row in rows], **options)


@dataclass
class Layer:
    """One mark per row of `table`. The channels (`x` to `series`) name columns of that table.

    A numeric column gets a continuous scale; any other keeps the table's order. A table with an
    index is read in long form, as the columns `row`, `column` and `value`.

    The field names are stored as JSON keys of `Run.charts` and must not change.
    """

    mark: Literal["point", "line", "bar", "rect", "rule", "area", "text"]
    table: str
    x: str | None = None
    y: str | None = None
    x2: str | None = None
    y2: str | None = None
    colour: str | None = None
    size: str | None = None
    text: str | None = None
    series: str | None = None  # separates lines without colouring them
    style: dict[str, Any] = field(default_factory=dict)  # Vega-Lite mark properties


@dataclass
class Chart:
    """Layers on shared axes. The field names are stored in `Run.charts` and must not change."""

    title: str
    layers: list[Layer]
    note: str = ""  # the caption
    # Vega-Lite properties of the axes, such as {"title": "Year"} or {"axis": None}.
    x: dict[str, Any] = field(default_factory=dict)
    y: dict[str, Any] = field(default_factory=dict)
    height: int | None = None
    colours: Sequence[str] = ()  # other columns that the reader may colour by


@dataclass
class Result:
    summary: str  # the conclusion, in one or two sentences
    findings: list[Finding] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    charts: list[Chart] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # downloads, such as "tree.nwk"
    preset: tuple[str, dict[str, Any]] | None = (
        None  # a method and settings for other runs to reuse
    )
