"""The findings, tables and charts of a dating run, including the order of the works."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from analysis.core.dating.change_points import ChangePoint
from analysis.core.dating.chronology import Chronology
from analysis.core.dating.intervals import MIN_WORDS, WIDENING_NOTES, DateEstimate
from analysis.core.dating.posterior import YearDistribution, compute_precedence
from analysis.core.dating.validation import FoldPredictions, Learner, compute_correlations
from analysis.core.result import Chart, Finding, Layer, Result, Table
from corpus.text.dates import format_years
from corpus.text.document import Text
from corpus.text.grouping import sample_evenly


def build_finding(estimate: DateEstimate, span: tuple[int, int]) -> Finding:
    values = {
        "year": estimate.year,
        "earliest": estimate.earliest,
        "latest": estimate.latest,
        "datable": estimate.datable,
        "reason": estimate.reason,
    } | _serialize_distribution(estimate.distribution)
    sentence = _format_sentence(estimate, span)
    if estimate.text.date and estimate.error is not None:
        values["error"] = estimate.error
        sentence += f" Its recorded date, {format_years(*estimate.text.date)}, was not used"
        position = "inside" if estimate.covered else "outside"
        error_clause = (
            f"; it is {estimate.error:.1f} years from the estimate, {position} the interval."
        )
        sentence += error_clause if estimate.datable else "."
    return Finding(estimate.text, sentence, values=values)


def _serialize_distribution(distribution: YearDistribution | None) -> dict[str, Any]:
    if distribution is None:
        return dict.fromkeys(("probability_before", "probability_after", "year_probabilities"))
    return {
        "probability_before": round(distribution.probability_before, 4),
        "probability_after": round(distribution.probability_after, 4),
        "year_probabilities": {
            str(year): round(probability, 4)
            for year, probability in _list_probable_years(distribution)
        },
    }


def _list_probable_years(distribution: YearDistribution) -> list[tuple[int, float]]:
    """Return the years of the known range whose probability is at least 0.0001."""
    is_listed = distribution.is_inside & (distribution.probabilities >= 1e-4)
    years, probabilities = distribution.years[is_listed], distribution.probabilities[is_listed]
    return list(zip(years.tolist(), probabilities.tolist(), strict=True))


def _format_probability(probability: float) -> str:
    if probability < 0.01:
        return "under 1%"
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def format_year(year: float) -> str:
    return format_years(round(year), round(year))


def _format_sentence(estimate: DateEstimate, span: tuple[int, int]) -> str:
    period = format_years(*span)
    rejections = {
        "no_skill": "This method is not shown to beat a guess on the known works, so the "
        f"interval is their whole range, {period}, and the year only their mean.",
        "no_skill_for_its_kind": "Known texts of its length and genre are dated no better than "
        f"by a guess, so the interval is the whole range, {period}, and the year only its mean.",
        "too_short": f"It has fewer than {MIN_WORDS} words, so the interval is the whole "
        f"range, {period}, and the year only its mean.",
        "unlike": f"Its use of common words is unlike that of the known works of {period}. It may "
        "be of another genre, author or period: add dated works that are like it.",
        "other_author": "The known works are all by another author, whose habits say nothing of "
        "its date. Train on its own author, or on many authors of the period.",
    }
    if not (distribution := estimate.distribution):
        return f"Cannot be dated. {rejections[estimate.reason or '']}"
    first, last = estimate.earliest, estimate.latest
    before = _format_probability(distribution.probability_before)
    after = _format_probability(distribution.probability_after)
    if first is not None and last is not None:
        years = f"{format_year(first)} and {format_year(last)}"
        bounds = f"With 90% confidence it was written between {years}."
    elif last is not None:
        bounds = (
            f"With 90% confidence it was written by {format_year(last)}. The chance that it is "
            f"earlier than the first known work ({format_year(span[0])}) is {before}."
        )
    elif first is not None:
        bounds = (
            f"With 90% confidence it is no earlier than {format_year(first)}. The chance that it "
            f"is later than the last known work ({format_year(span[1])}) is {after}."
        )
    else:
        bounds = (
            f"But no year of {period} can be ruled out: the chance that it is earlier is "
            f"{before}, and later {after}."
        )
    widening_note = WIDENING_NOTES[estimate.reason] if estimate.reason else ""
    return f"Its style points to about {format_year(estimate.year)}. {bounds}{widening_note}"


MAX_MATRIX_TEXTS = 60


def add_order(result: Result, estimates: Sequence[DateEstimate]) -> None:
    """Add the most likely sequence of the datable works, and its pairwise probabilities."""
    sequence = sorted((a for a in estimates if a.datable), key=lambda a: (a.year, a.text.name))
    if len(sequence) < 2:
        return
    probabilities = np.array([a.distribution.probabilities for a in sequence if a.distribution])
    result.tables["sequence"] = Table.from_records(
        "Most likely sequence",
        (
            {
                "work": estimate.text.work,
                "place": rank,
                "text": estimate.text.name,
                "year": estimate.year,
                "precedes_next": float(compute_precedence(*probabilities[rank - 1 : rank + 1]))
                if rank < len(sequence)
                else None,
            }
            for rank, estimate in enumerate(sequence, start=1)
        ),
        note="The last column is the probability that a work is earlier than the next. "
        "Near 0.5, the two could as well change places.",
    )
    if len(sequence) > MAX_MATRIX_TEXTS:
        result.warnings.append(
            f"The order of every pair is given for at most {MAX_MATRIX_TEXTS} works. "
            "Question fewer works to see it."
        )
        return
    names = [estimate.text.name for estimate in sequence]
    result.tables["precedence"] = Table(
        "Which came first?",
        names,
        compute_precedence(probabilities, probabilities).round(3),
        index=names,
        note="The probability that the row's work was written before the column's.",
    )


_MAX_POINTS, _MAX_LINES, _MAX_TRENDS, _MAX_HISTOGRAMS = 2000, 75, 12, 20
_YEAR_AXIS = {"axis": {"format": "d", "tickMinStep": 1, "tickCount": 8}}
_DASHED = {"strokeDash": [4, 4]}


def add_timeline(result: Result, estimates: Sequence[DateEstimate], span: tuple[int, int]) -> None:
    if not estimates:
        return
    ordered = sorted(estimates, key=lambda estimate: (not estimate.datable, estimate.year))[
        :_MAX_LINES
    ]
    margin = max(1, (span[1] - span[0]) / 10)
    left = min(span[0], *(estimate.year for estimate in ordered)) - margin
    right = max(span[1], *(estimate.year for estimate in ordered)) + margin
    rows = [
        {
            "work": estimate.text.work,
            "text": estimate.text.name,
            "year": estimate.year if estimate.datable else None,
            "start_of_line": left if estimate.earliest is None else estimate.earliest,
            "end_of_line": right if estimate.latest is None else estimate.latest,
            "interval": _classify_interval(estimate),
        }
        for estimate in ordered
    ]
    result.tables["time_line"] = Table.from_records("Time line", rows, shown=False)
    result.tables["known_range"] = Table("Known range", ["year"], [[y] for y in span], shown=False)
    layers = [
        Layer(
            "rule",
            "time_line",
            "start_of_line",
            "text",
            "end_of_line",
            colour="interval",
            style={"strokeWidth": 3},
        ),
        Layer("rule", "known_range", "year", style=_DASHED),
    ]
    if ordered[0].datable:
        layers.append(Layer("point", "time_line", "year", "text", style={"color": "#222222"}))
    note = (
        "Each line is a 90% interval and its dot the estimate. The dashes mark the first and last "
        "known works; a line that passes them has an open end."
    )
    if not ordered[-1].datable:
        note += " A work that cannot be dated has no dot, and its line is no estimate."
    if len(ordered) < len(estimates):
        note += f" The first {len(ordered)} of {len(estimates):,} works are drawn."
    result.charts.append(
        Chart("The questioned works in time", layers, note, x={"title": "Year"} | _YEAR_AXIS)
    )


def add_distribution_chart(result: Result, estimates: Sequence[DateEstimate]) -> None:
    """Add one histogram per datable text, stacked on a shared axis of years."""
    datable = [
        (a, a.distribution) for a in sorted(estimates, key=lambda a: a.year) if a.distribution
    ]
    if not datable:
        return
    first, last = datable[0][1].span
    drawn, bars, labels = sample_evenly(datable, _MAX_HISTOGRAMS), [], []
    for row, (estimate, distribution) in enumerate(drawn):
        height = 0.7 / distribution.probabilities.max()
        bars += [
            {
                "text": estimate.text.name,
                "year": year,
                "probability": round(probability, 4),
                "left": year - 0.5,
                "right": year + 0.5,
                "bottom": -row,
                "top": round(height * probability - row, 3),
            }
            for year, probability in _list_probable_years(distribution)
        ]
        label = (
            f"{estimate.text.name}. Before {format_year(first)}: "
            f"{_format_probability(distribution.probability_before)}. After {format_year(last)}: "
            f"{_format_probability(distribution.probability_after)}."
        )
        labels.append(
            {
                "left": first - 0.5,
                "right": last + 0.5,
                "bottom": -row,
                "top": 0.82 - row,
                "label": label,
            }
        )
    result.tables["year_labels"] = Table.from_records("Labels", labels, shown=False)
    layers = [
        Layer("rule", "year_labels", "left", "bottom", "right", style={"color": "#bbbbbb"}),
        Layer("text", "year_labels", "left", "top", text="label", style={"align": "left"}),
    ]
    if bars:
        result.tables["year_bars"] = Table.from_records("Probabilities", bars, shown=False)
        layers.append(Layer("rect", "year_bars", "left", "bottom", "right", "top"))
    note = (
        "The probability of each year in the known range, scaled to each work's likeliest year. "
        "The label gives the probability that the work lies before or after that range."
    )
    if len(drawn) < len(datable):
        note += f" An even sample of {len(drawn)} of the {len(datable):,} works is drawn."
    x_axis = {"title": "Year", "scale": {"domain": [first - 0.5, last + 0.5], "nice": False}}
    y_axis = {"axis": None, "scale": {"domain": [1 - len(drawn), 1], "nice": False}}
    result.charts.append(
        Chart(
            "How likely each year is",
            layers,
            note,
            x_axis | _YEAR_AXIS,
            y_axis,
            40 + 80 * len(drawn),
        )
    )


def _classify_interval(estimate: DateEstimate) -> str:
    if not estimate.datable:
        return "cannot be dated"
    return "open" if None in (estimate.earliest, estimate.latest) else "bounded"


def add_held_out_chart(
    result: Result,
    known: Sequence[Text],
    chronology: Chronology,
    predictions: FoldPredictions,
    changes: Sequence[ChangePoint],
) -> None:
    works = np.flatnonzero(chronology.is_precise)
    works = works[np.argsort(chronology.years[works], kind="stable")]
    plotted_works = sample_evenly(works.tolist(), _MAX_POINTS)
    result.tables["held_out"] = Table.from_records(
        "Known works, each dated while held out",
        (
            {
                "work": known[work].work,
                "text": known[work].name,
                "author": known[work].author,
                "genre": known[work].genre or "no genre",
                "true_year": float(chronology.years[work]),
                "estimate": round(float(predictions.estimates[work]), 1),
                "error": round(float(predictions.estimates[work] - chronology.years[work]), 1),
            }
            for work in plotted_works
        ),
        note=f"An even sample of the {len(works):,} works." * (len(plotted_works) < len(works)),
    )
    ends = [[year, year] for year in chronology.span]
    result.tables["diagonal"] = Table("No error", ["true_year", "estimate"], ends, shown=False)
    layers = [
        Layer("line", "diagonal", "true_year", "estimate", style={"color": "#bbbbbb"}),
        Layer("point", "held_out", "true_year", "estimate", colour="genre"),
    ]
    note = "Each known work was dated by a model that had not seen it. On the line, it is exact."
    if changes:
        result.tables["change_points"] = Table(
            "Change points in style",
            ["last_year_before", "first_year_after", "p_value", "share_explained"],
            [[c.before, c.after, c.p_value, c.explained_variance] for c in changes],
            note="Where the use of the 100 commonest words shifts by more than steady drift "
            "explains. A new subject, narrator or edition can do that too.",
        )
        layers.append(Layer("rule", "change_points", "first_year_after", style=_DASHED))
        note += " Dashes mark change points in style."
    result.charts.append(
        Chart(
            "Estimated against true years",
            layers,
            note,
            _YEAR_AXIS,
            _YEAR_AXIS,
            colours=("genre", "author"),
        )
    )


def add_trends(result: Result, learner: Learner, chronology: Chronology) -> None:
    """Add the features that correlate most with the year among the precisely dated works."""
    rows = learner.get_row_indices(np.flatnonzero(chronology.is_precise))
    x, years = learner.matrix[rows], chronology.years[learner.text_indices[rows]]
    x = x[:, : len(learner.labels) - learner.category_count].astype(float)
    correlations = compute_correlations(years, x)
    order = np.argsort(-correlations, kind="stable")
    columns = [c for c in order[:_MAX_TRENDS] if correlations[c] > 0]
    columns += [c for c in order[-_MAX_TRENDS:] if correlations[c] < 0]
    if not columns:
        return
    result.tables["trends"] = Table(
        "Features that rise and fall",
        ["feature" if learner.searchable else "marker", "trend", "correlation"],
        [
            [learner.labels[c], "rises" if correlations[c] > 0 else "falls", float(correlations[c])]
            for c in columns
        ],
        note="Correlation with the year. Among thousands of features, some correlate by chance.",
    )
    name = result.tables["trends"].columns[0]
    result.charts.append(
        Chart(
            "Features that rise and fall",
            [Layer("bar", "trends", "correlation", name, colour="trend")],
            "The known works use the upper ones more as the years pass, and the lower ones less.",
            x={"title": "Correlation with the year"},
        )
    )
