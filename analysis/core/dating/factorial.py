"""The factorial design of a dating study: its cells, cost estimate, ANOVA and report."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import ceil
from typing import Any

import numpy as np
from scipy.special import fdtrc

from analysis.core.context import Context
from analysis.core.dating.chronology import Chronology, build_chronology
from analysis.core.dating.validation import Learner, TrainFunction, compute_errors, cross_validate
from analysis.core.features.counts import compute_even_spans
from analysis.core.features.markers.syntactic import MAX_PARSED_WORDS
from analysis.core.features.settings import FeatureSettings, MarkerFamily
from analysis.core.features.table import build_feature_table
from analysis.core.limits import check_memory
from analysis.core.result import Chart, Layer, Result, Table
from corpus.text.document import Text
from corpus.text.errors import InputError, format_list
from corpus.text.grouping import encode_labels

Term = tuple[str, ...]
Factors = Mapping[str, Sequence[str]]  # each factor's level in every cell


@dataclass(frozen=True)
class Effect:
    term: Term  # empty for the residual
    df: int  # 0 where the cells cannot estimate the term
    sum_of_squares: float
    f: float | None = None
    p_value: float | None = None


def list_terms(factors: Factors) -> list[Term]:
    return [*combinations(factors, 1), *combinations(factors, 2)]


def compute_residual_df(factors: Factors) -> int:
    cell_count = len(next(iter(factors.values())))
    return cell_count - _fit_terms(factors, list_terms(factors), np.zeros(cell_count))[1]


def compute_anova(factors: Factors, response: np.ndarray) -> list[Effect]:
    """Return type II effects for all main and two-way terms, followed by the residual.

    Each term is tested by comparing two fits, so empty cells reduce its degrees of freedom instead
    of biasing it. The design must have residual degrees of freedom.
    """
    terms = list_terms(factors)
    varying = {name for name, levels in factors.items() if len(set(levels)) > 1}
    estimable = [term for term in terms if set(term) <= varying]
    residual, rank = _fit_terms(factors, estimable, response)
    residual_df = len(response) - rank
    is_exact_fit = residual <= 1e-12 * max(float(response @ response), 1e-12)
    effects = []
    for term in terms:
        if term not in estimable:
            effects.append(Effect(term, 0, 0.0))
            continue
        other_terms = [other for other in estimable if not set(term) <= set(other)]
        reduced_rss, reduced_rank = _fit_terms(factors, other_terms, response)
        full_rss, full_rank = _fit_terms(factors, [*other_terms, term], response)
        df, sum_of_squares = full_rank - reduced_rank, max(reduced_rss - full_rss, 0.0)
        if df and not is_exact_fit:
            f = (sum_of_squares / df) / (residual / residual_df)
            effects.append(Effect(term, df, sum_of_squares, f, float(fdtrc(df, residual_df, f))))
        else:
            effects.append(Effect(term, df, sum_of_squares))
    return [*effects, Effect((), residual_df, residual)]


def _fit_terms(factors: Factors, terms: Sequence[Term], response: np.ndarray) -> tuple[float, int]:
    """Return the residual sum of squares and the rank of the design matrix."""
    columns = [np.ones((len(response), 1))]
    for term in terms:
        cells = encode_labels(list(zip(*(factors[name] for name in term), strict=True)))
        columns.append(np.eye(cells.max() + 1)[cells])
    design = np.hstack(columns)
    weights, _, rank, _ = np.linalg.lstsq(design, response, rcond=1e-9)
    return float(np.sum((response - design @ weights) ** 2)), int(rank)


@dataclass(frozen=True)
class Cell:
    learner: Learner
    chronology: Chronology
    fold_count: int


def split_samples(texts: Sequence[Text], sample_size: int, max_samples: int) -> list[Text]:
    """Split long works into samples that share the work's fold; keep short works whole."""
    return [
        sample
        for text in texts
        for sample in text.copy_excerpts(_compute_inner_spans(text, sample_size, max_samples))
        or [text]
    ]


def get_sample_lengths(texts: Sequence[Text], sample_size: int, max_samples: int) -> list[int]:
    """Return the word counts of `split_samples` without loading any text."""
    return [
        n
        for text in texts
        for n in [sample_size] * len(_compute_inner_spans(text, sample_size, max_samples))
        or [text.words]
    ]


def _compute_inner_spans(text: Text, sample_size: int, max_samples: int) -> list[tuple[int, int]]:
    """Omit the first and last span if enough remain: they may be a preface or an index."""
    if text.words < 2 * sample_size:
        return []
    spans = compute_even_spans(text.words, sample_size, max_samples + 2)
    return (
        spans[1:-1]
        if len(spans) == max_samples + 2
        else compute_even_spans(text.words, sample_size, max_samples)
    )


def compute_markers(
    samples: list[Text], family: MarkerFamily, context: Context
) -> tuple[np.ndarray, list[str]]:
    settings = FeatureSettings.parse_values({"family": family})
    table = build_feature_table(samples, settings, context)
    columns = table.select_columns(None, settings)
    return table.get_values(columns), table.get_labels(columns)


def aggregate_by_year(
    samples: Sequence[Text], markers: np.ndarray
) -> tuple[list[Text], np.ndarray]:
    """Return one row per date: the mean of its `markers`, weighted by word count."""
    blocks = build_chronology(samples).blocks.tolist()
    rows = encode_labels([(block, str(s.date)) for block, s in zip(blocks, samples, strict=True)])
    word_counts = np.array([sample.words for sample in samples], float)
    sums = np.zeros((rows.max() + 1, markers.shape[1]))
    np.add.at(sums, rows, markers * word_counts[:, None])
    first_indices = np.unique(rows, return_index=True)[1].tolist()
    texts = [replace(samples[index], group=str(blocks[index])) for index in first_indices]
    return texts, sums / np.bincount(rows, word_counts)[:, None]


def build_cell(
    train: TrainFunction,
    texts: Sequence[Text],
    markers: np.ndarray,
    labels: Sequence[str],
    fold_count: int,
) -> Cell:
    return Cell(
        Learner(train, markers, np.arange(len(texts)), labels), build_chronology(texts), fold_count
    )


def compute_responses(cell: Cell) -> dict[str, object]:
    """Return the final tree's variables and the cross-validated errors."""
    chronology, precise_indices = cell.chronology, np.flatnonzero(cell.chronology.is_precise)
    predictions = cross_validate(
        cell.learner, chronology, chronology.assign_folds(cell.fold_count), Context()
    )
    errors = compute_errors(predictions, precise_indices, chronology.years[precise_indices])
    variables = cell.learner.fit(chronology, np.arange(len(chronology.years))).regressor.variables_
    return {
        "texts": len(chronology.years),
        "variables": len(variables),
        "mse": errors.mse,
        "median_squared_error": errors.median_squared_error,
        "scaled_mse": errors.scaled_mse,
        "coverage": min(cell.learner.compute_coverage().values(), default=None),
        "markers_used": ", ".join(cell.learner.labels[column] for column in variables),
    }


_BYTES_PER_WORD = 50
# Throughput on one server core, measured on Henry James's letters.
_PARSED_WORDS_PER_SECOND, _MEASURED_WORDS_PER_SECOND = 10_000, 500_000
_TREE_ROWS_PER_SECOND = 30_000


def check_cost(
    group_lengths: list[list[int]], families: Sequence[str], tree_count: int, max_minutes: int
) -> None:
    """Reject a study whose estimated memory use or run time exceeds the limit.

    `group_lengths` has the sample word counts of each text group; `tree_count` is per group.
    """
    # One group's samples are in memory at a time, each with a copy of its text and tokens.
    check_memory(_BYTES_PER_WORD * max(map(sum, group_lengths)), "Lower samples or sample_size.")
    lengths = [word_count for group in group_lengths for word_count in group]
    parsed_word_count = sum(min(word_count, MAX_PARSED_WORDS) for word_count in lengths) * (
        "syntactic" in families
    )
    parse_seconds = parsed_word_count / _PARSED_WORDS_PER_SECOND
    other_seconds = len(families) * sum(lengths) / _MEASURED_WORDS_PER_SECOND
    other_seconds += tree_count * len(lengths) / _TREE_ROWS_PER_SECOND
    if (estimated_minutes := ceil((parse_seconds + other_seconds) / 60)) > max_minutes:
        remedy = (
            "leave syntactic out of families" if parse_seconds > other_seconds else "lower folds"
        )
        raise InputError(
            f"The estimated run time for {len(lengths):,} texts or samples is "
            f"{estimated_minutes:,} minutes on one core, which exceeds minutes={max_minutes}. "
            f"Select fewer authors, {remedy}, or set minutes={estimated_minutes}.",
            code="limit_exceeded",
        )


RESPONSES = {
    "variables": "Variables in the tree",
    "mse": "Mean squared error",
    "median_squared_error": "Median squared error",
    "scaled_mse": "Scaled mean squared error",
}


def build_study_result(
    rows: Sequence[dict[str, Any]],
    factors: dict[str, list[str]],
    plotted_response: str,
    warnings: list[str],
) -> Result:
    """Each of `rows` is a cell: its four factor levels, followed by its responses."""
    effects = {
        name: compute_anova(factors, np.array([r[name] for r in rows], float)) for name in RESPONSES
    }
    if inestimable := [_format_term(effect.term) for effect in effects["mse"] if not effect.df]:
        warnings.append(
            f"These cells cannot estimate {format_list(inestimable)}. A factor needs two levels, "
            "and an interaction needs two levels of one factor that both meet two of the other."
        )
    result = Result(_format_summary(rows, effects), metrics={"cells": len(rows)}, warnings=warnings)
    for name, title in RESPONSES.items():
        result.tables[f"anova_{name}"] = _build_anova_table(title, effects[name])
    result.tables["cells"] = Table.from_records(
        "Cells",
        rows,
        note="Errors are in squared years, on held-out years. The scaled error is divided by that "
        "of guessing the mean year: 1 means no skill. Coverage is the percentage of words that "
        "the family's dictionary lists.",
    )
    _add_plots(result, rows, effects, plotted_response)
    return result


def _format_term(term: Term) -> str:
    return " × ".join(term) or "residual"


def _build_anova_table(title: str, effects: Sequence[Effect]) -> Table:
    return Table(
        f"ANOVA: {title.lower()}",
        ["term", "degrees_of_freedom", "sum_of_squares", "f", "p_value"],
        [
            [_format_term(e.term), e.df, e.sum_of_squares if e.df else None, e.f, e.p_value]
            for e in effects
        ],
        note="Type II sums of squares. A term with no degrees of freedom cannot be estimated.",
    )


def _format_summary(rows: Sequence[dict[str, Any]], effects: dict[str, list[Effect]]) -> str:
    best = min(rows, key=lambda row: row["scaled_mse"])
    significant_terms = [
        _format_term(e.term)
        for e in effects["scaled_mse"]
        if e.p_value is not None and e.p_value < 0.05
    ]
    summary = (
        f"The tree's squared error is at least a tenth below that of guessing in "
        f"{sum(row['scaled_mse'] <= 0.9 for row in rows)} of {len(rows)} cells. It is lowest for "
        f"{', '.join(list(best.values())[:4])}: {best['scaled_mse']:.2f} of guessing's. "
    )
    if significant_terms:
        return (
            summary + f"This scaled error varies with {format_list(significant_terms)} (p < 0.05)."
        )
    return summary + "No factor moves this scaled error significantly."


def _add_plots(
    result: Result,
    rows: Sequence[dict[str, Any]],
    effects: dict[str, list[Effect]],
    plotted_response: str,
) -> None:
    pairs = [e.term for e in effects[plotted_response] if len(e.term) == 2 and e.df]
    plots = [(plotted_response, pair) for pair in pairs]
    for name in RESPONSES:
        tested_terms = [
            (e.p_value, e.term) for e in effects[name] if e.term in pairs and e.p_value is not None
        ]
        if name != plotted_response and tested_terms:
            plots.append((name, min(tested_terms)[1]))
    for name, pair in plots:
        x_factor, colour_factor = sorted(
            pair, key=lambda factor: -len({row[factor] for row in rows})
        )
        values = defaultdict(list)
        for row in rows:
            values[row[x_factor], row[colour_factor]].append(row[name])
        key = f"interaction_{len(result.charts) + 1}"
        means = [[*levels, float(np.mean(responses))] for levels, responses in values.items()]
        title = f"{RESPONSES[name]}: {_format_term(pair)}"
        result.tables[key] = Table(title, [x_factor, colour_factor, name], means, shown=False)
        layers = [Layer("line", key, x_factor, name, colour=colour_factor, style={"point": True})]
        note = "Means over the other factors. Lines that are not parallel show an interaction."
        result.charts.append(
            Chart(
                title, layers, note * (not result.charts), y={"title": RESPONSES[name]}, height=200
            )
        )
