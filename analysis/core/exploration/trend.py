"""The rates of selected words by author and by year."""

from collections import Counter

import numpy as np
from pydantic import Field

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.exploration.base import compute_rates
from analysis.core.exploration.plots import (
    Point,
    get_point_style,
    list_colour_columns,
    subsample_points,
)
from analysis.core.features.counts import SEQUENCES
from analysis.core.features.settings import FeatureSettings
from analysis.core.method import Method
from analysis.core.result import Chart, Layer, Result, Table
from corpus.text.errors import format_list

MAX_WORDS = 12
MAX_AUTHORS = 50
MAX_POINTS = 1500
MAX_PERIODS = 10
_MEAN_STYLE = {"shape": "diamond", "size": 90, "color": "#d55e00", "opacity": 1}


class Settings(FeatureSettings):
    word_list: list[str] = Field(
        [], max_length=MAX_WORDS, description="The words to follow. Without any, the commonest."
    )
    features: int = Field(
        3, ge=1, le=MAX_WORDS, description="How many to follow, where no word is given."
    )


def run_trend(case: Case, settings: Settings, context: Context) -> Result:
    if settings.word_list:
        settings = settings.model_copy(update={"features": len(settings.word_list)})
    rates = compute_rates(case, settings, context)
    unit = rates.unit
    authors = np.array([point["author"] for point in rates.points])
    text_counts = Counter(authors.tolist())
    years = np.array([point["year"] for point in rates.points], float)
    means = np.array(
        [rates.values[authors == author].mean(axis=0) for author in sorted(text_counts)]
    )
    result = Result("")
    result.tables["by_author"] = Table(
        "Mean by author", rates.labels, means, index=sorted(text_counts), note=f"{unit}."
    )
    plotted_authors = {author for author, _ in text_counts.most_common(MAX_AUTHORS)}
    sentences = []
    for index, word in enumerate(rates.labels):
        rate = rates.values[:, index]
        points = [p | {"rate": r} for p, r in zip(rates.points, rate.tolist(), strict=True)]
        ranking = sorted(
            zip(means[:, index].tolist(), sorted(text_counts), strict=True), reverse=True
        )
        sentence = f"“{word}” averages {rate.mean():.3g}{'%' * (settings.family in SEQUENCES)}"
        if len(ranking) > 1:
            sentence += f", most in {ranking[0][1]} and least in {ranking[-1][1]}"
        plotted_means = [(mean, author) for mean, author in ranking if author in plotted_authors]
        _add_author_chart(result, f"authors_{index + 1}", word, unit, points, plotted_means)
        if len(set(years[~np.isnan(years)])) > 1:
            _add_year_chart(result, f"years_{index + 1}", word, unit, points)
        sentences.append(sentence.removesuffix(".") + ".")
    result.summary = " ".join(sentences)
    if len(rates.labels) < len(set(settings.word_list)):
        result.warnings.append(
            f"Of {format_list(settings.word_list)}, only {format_list(rates.labels)} "
            "occurred. Check the spelling; for a phrase, set ngram to its number of words."
        )
    return result


def _add_author_chart(
    result: Result,
    name: str,
    word: str,
    unit: str,
    points: list[Point],
    means: list[tuple[float, str]],
) -> None:
    order = {author: index for index, (_, author) in enumerate(means)}
    plotted = subsample_points([point for point in points if point["author"] in order], MAX_POINTS)
    plotted.sort(key=lambda point: order[point["author"]])
    result.tables[name] = Table.from_records(word, plotted, shown=False)
    result.tables[f"{name}_means"] = Table(word, ["rate", "author"], means, shown=False)
    point_style = get_point_style(len(plotted)) | {"opacity": 0.5}
    note = "Each point is a text, and each diamond an author's mean."
    if len(plotted) < len(points):
        note += f" {len(plotted):,} of the {len(points):,} texts are shown."
    result.charts.append(
        Chart(
            f"“{word}” by author",
            [
                Layer("point", name, "rate", "author", style=point_style),
                Layer("point", f"{name}_means", "rate", "author", style=_MEAN_STYLE),
            ],
            note,
            x={"title": unit},
            y={"title": None},
            height=max(15 * len(means), 90),
        )
    )


def _add_year_chart(result: Result, name: str, word: str, unit: str, points: list[Point]) -> None:
    dated = [point for point in points if point["year"] is not None]
    years, rates = (np.array([point[key] for point in dated]) for key in ("year", "rate"))
    edges = np.quantile(years, np.linspace(0, 1, min(MAX_PERIODS, len(dated) // 3 + 1) + 1)[1:-1])
    periods = np.searchsorted(edges, years)
    means = [
        (float(years[periods == period].mean()), float(rates[periods == period].mean()))
        for period in np.unique(periods)
    ]
    plotted = subsample_points(dated, MAX_POINTS)
    result.tables[name] = Table.from_records(word, plotted, shown=False)
    result.tables[f"{name}_means"] = Table(word, ["year", "rate"], means, shown=False)
    point_style = get_point_style(len(plotted))
    note = "The line joins the means of periods that hold about equally many texts."
    if len(plotted) < len(points):
        note += f" {len(plotted):,} of the {len(points):,} texts are shown; "
        note += f"{len(dated):,} are dated."
    result.charts.append(
        Chart(
            f"“{word}” over time",
            [
                Layer("point", name, "year", "rate", colour="author", style=point_style),
                Layer("line", f"{name}_means", "year", "rate", style={"color": "gray"}),
            ],
            note,
            x={"title": "Year", "scale": {"zero": False}, "axis": {"format": "d"}},
            y={"title": unit},
            colours=list_colour_columns(plotted),
        )
    )


METHOD = Method(
    name="trend",
    task="explore",
    title="Words across authors and time",
    description="Shows how often a few chosen words occur in each author and in each period.",
    parameters=Settings,
    function=run_trend,
    main=("word_list",),
    caveats=("A change over time may only reflect which authors and genres each period holds.",),
)
