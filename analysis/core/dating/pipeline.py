"""The steps that all dating methods share: build features, cross-validate, predict and report."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Literal

import numpy as np
from pydantic import Field

from analysis.core.case import Case, get_values
from analysis.core.context import Context
from analysis.core.dating.change_points import find_change_points
from analysis.core.dating.chronology import (
    Chronology,
    aggregate_texts,
    build_checked_chronology,
    filter_dated,
    get_genre,
)
from analysis.core.dating.intervals import (
    MIN_WORDS,
    DateEstimate,
    build_estimates,
    choose_panels,
    compute_word_frequencies,
)
from analysis.core.dating.results import (
    add_distribution_chart,
    add_held_out_chart,
    add_order,
    add_timeline,
    add_trends,
    build_finding,
    format_year,
)
from analysis.core.dating.validation import (
    SIGNIFICANCE_LEVEL,
    Errors,
    FittedLearner,
    Learner,
    TrainFunction,
    add_genre_table,
    build_aggregation_row,
    compute_errors,
    compute_permutation_p_value,
    cross_validate,
    cross_validate_genres,
    has_skill,
)
from analysis.core.features.counts import SEQUENCES
from analysis.core.features.settings import FeatureSettings, MarkerFamily
from analysis.core.features.table import build_feature_table
from analysis.core.method import Parameters
from analysis.core.result import Result, Table
from corpus.text.dates import format_years
from corpus.text.document import Text
from corpus.text.errors import InputError, format_count, format_list
from corpus.text.genres import GENRE_REVISION
from corpus.text.grouping import encode_labels

CAVEATS = (
    "Style dates the text that you have: a late revision or a modernised edition moves the date.",
    "The interval holds for a text of the same author or period, and genre, as the known works.",
)
REVISIONS = (
    "Intervals now come from a probability distribution over the years, which corrects for the "
    "pull of estimates towards the mean year and closes an end whenever the evidence does.",
    GENRE_REVISION,
)
_LARGE_CORPUS_WORKS, _LARGE_CORPUS_FOLDS = 1500, 4
_MAX_SUMMARY_TEXTS = 3
_MIN_COVERAGE_PERCENT = 80

# (texts, number of leading texts that are known) -> learner
LearnerFactory = Callable[[list[Text], int], Learner]
# (result, fitted learner, indices of the questioned texts)
ExplainFunction = Callable[[Result, FittedLearner, np.ndarray], None]


class DatingSettings(Parameters):
    folds: int = Field(
        10,
        ge=2,
        le=500,
        description="Cross-validation folds. Each holds out whole years, or whole authors where "
        f"there are several. Beyond {_LARGE_CORPUS_WORKS:,} works, at most "
        f"{_LARGE_CORPUS_FOLDS} are used.",
    )
    aggregate: Literal["none", "year", "length"] = Field(
        "none",
        description="Join the known texts of each author and genre by year, or until they reach "
        "minimum_words, and show what that gains.",
    )
    minimum_words: int = Field(
        2000, ge=50, le=1_000_000, description="The length that aggregate=length joins up to."
    )
    across_genres: bool = Field(
        True, description="Where there are several genres, train on each and test on the others."
    )


def date_works(
    case: Case,
    settings: DatingSettings,
    context: Context,
    build_learner: LearnerFactory,
    explain: ExplainFunction | None = None,
    min_words: int = MIN_WORDS,
) -> Result:
    unaggregated = known = [text for text in filter_dated(case.known) if text.words]
    chronology = build_checked_chronology(known)
    if settings.aggregate != "none":
        known = aggregate_texts(
            known, settings.minimum_words if settings.aggregate == "length" else None
        )
        chronology = build_checked_chronology(known)
    panels = choose_panels(known, case.questioned, chronology, min_words)
    texts = [*known, *panels.excerpts, *case.questioned]
    learner = build_learner(texts, len(known))
    folds = _assign_folds(chronology, settings)[panels.sources]
    predictions = cross_validate(learner, chronology, folds, context)
    precise_indices = np.flatnonzero(chronology.is_precise)
    errors = compute_errors(predictions, precise_indices, chronology.years[precise_indices])
    p_value = compute_permutation_p_value(
        predictions.estimates[precise_indices],
        chronology,
        precise_indices,
        context.create_rng("skill"),
    )
    is_skilful = has_skill(errors, p_value)

    questioned_indices = np.arange(len(folds), len(texts))
    fitted = learner.fit(chronology, np.arange(len(known)))
    frequencies = compute_word_frequencies(texts, len(known), context)
    estimates = build_estimates(
        texts,
        fitted.predict_years(questioned_indices),
        is_skilful,
        panels,
        predictions,
        chronology,
        frequencies,
    )
    result = Result(
        summary=format_summary(known, chronology, errors, p_value, estimates),
        findings=[build_finding(estimate, chronology.span) for estimate in estimates],
        metrics=asdict(errors)
        | {"p_value": p_value, "datable": int(is_skilful), "works": len(known)},
        warnings=_build_warnings(known, case.questioned, chronology),
    )
    if dated_estimates := [estimate for estimate in estimates if estimate.error is not None]:
        result.metrics["questioned_error"] = float(
            np.mean([a.error or 0.0 for a in dated_estimates])
        )
        result.metrics["questioned_coverage"] = float(np.mean([a.covered for a in dated_estimates]))

    for name, percentage in learner.compute_coverage().items():
        result.metrics[name.lower().replace(" ", "_")] = percentage
        if percentage < _MIN_COVERAGE_PERCENT:
            result.warnings.append(
                f"{name} is only {percentage:.0f}% of the words, and its markers ignore the rest. "
                "Old spelling and dialect lower it: use a modernised edition, or other markers."
            )

    add_distribution_chart(result, estimates)
    add_timeline(result, estimates, chronology.span)
    add_order(result, estimates)
    if explain:
        explain(result, fitted, questioned_indices)
    if settings.across_genres and (
        by_genre := cross_validate_genres(known, learner, chronology, folds, context)
    ):
        add_genre_table(result, known, chronology, predictions, by_genre)
    if known is not unaggregated:
        result.tables["aggregation"] = Table.from_records(
            "What joining short texts gains",
            [
                build_aggregation_row(
                    "single",
                    unaggregated,
                    _compute_unaggregated_errors(unaggregated, settings, context, build_learner),
                ),
                build_aggregation_row("joined", known, errors),
            ],
            note="Mean absolute errors in years. A joined text is longer and so easier to date; "
            "a single questioned text does not share that gain.",
        )
    changes = []
    if not chronology.is_pooled:
        genres = encode_labels([get_genre(text) for text in known])
        changes = find_change_points(
            frequencies.roots, genres, chronology, context.create_rng("changes")
        )
        result.metrics["change_points"] = len(changes)
    add_trends(result, learner, chronology)
    add_held_out_chart(result, known, chronology, predictions, changes)
    return result


def _assign_folds(chronology: Chronology, settings: DatingSettings) -> np.ndarray:
    is_large = len(chronology.years) > _LARGE_CORPUS_WORKS
    return chronology.assign_folds(
        min(settings.folds, _LARGE_CORPUS_FOLDS) if is_large else settings.folds
    )


def _compute_unaggregated_errors(
    known: list[Text], settings: DatingSettings, context: Context, build_learner: LearnerFactory
) -> Errors:
    chronology = build_checked_chronology(known)
    learner, precise_indices = (
        build_learner(known, len(known)),
        np.flatnonzero(chronology.is_precise),
    )
    predictions = cross_validate(learner, chronology, _assign_folds(chronology, settings), context)
    return compute_errors(predictions, precise_indices, chronology.years[precise_indices])


def format_summary(
    known: Sequence[Text],
    chronology: Chronology,
    errors: Errors,
    p_value: float,
    estimates: Sequence[DateEstimate],
) -> str:
    authors = (
        format_count(chronology.authors.max() + 1, "author")
        if chronology.is_pooled
        else known[0].author
    )
    is_skilful = has_skill(errors, p_value)
    accuracy = (
        f"With whole {'authors' if chronology.is_pooled else 'years'} held out, it misses the "
        "dates of "
        f"{format_count(int(chronology.is_precise.sum()), 'text')} by {authors} "
        f"({format_years(*chronology.span)}) by {errors.mean_absolute_error:.1f} years on average, "
        f"against {errors.guessing_error:.1f} for guessing the mean year (p = {p_value:.2g})."
    )
    datable = [estimate for estimate in estimates if estimate.datable]
    if not is_skilful and errors.beats_baseline:
        return (
            "These works cannot be dated by this method: its lead over guessing could be chance, "
            f"as p is above {SIGNIFICANCE_LEVEL}. {accuracy}"
        )
    if not is_skilful:
        return f"These works cannot be dated by this method. {accuracy}"
    if not estimates:
        return f"These works can be dated by this method. {accuracy}"
    if not datable:
        return f"This method can date the known works, but no questioned one. {accuracy}"
    if len(estimates) == len(datable) <= _MAX_SUMMARY_TEXTS:
        years = " and ".join(
            f"{datable_estimate.text.name} at about {format_year(datable_estimate.year)}"
            for datable_estimate in datable
        )
        return f"This method puts {years}. {accuracy}"
    dated = f"{len(datable):,} of {format_count(len(estimates), 'questioned work')}"
    return f"This method dates {dated}. {accuracy}"


def _build_warnings(
    known: Sequence[Text], questioned: Sequence[Text], chronology: Chronology
) -> list[str]:
    warnings = []
    if imprecise_names := [
        known[work].name for work in np.flatnonzero(~chronology.is_precise).tolist()
    ]:
        warnings.append(
            f"The dates of {format_list(imprecise_names, 6)} are open or wide. Such works train "
            "the model within their ranges, but do not count towards its measured error."
        )
    authors = {text.author for text in known}
    shared_authors = {text.author for text in questioned} & authors
    if chronology.is_pooled and (shared_authors or len(authors) < 5):
        warnings.append(
            f"The works of {len(authors):,} authors are pooled, so the error is that for an author "
            "whom the model has never seen. To date within one career, choose that author alone."
        )
    return warnings


class RegressionSettings(FeatureSettings, DatingSettings):
    features: int = Field(
        100, ge=1, le=5000, description="How many of the commonest features to use."
    )
    markers: list[MarkerFamily] = Field([], description="Families of markers to use as well.")


def run_regression(
    case: Case,
    settings: RegressionSettings,
    context: Context,
    train: TrainFunction,
    explain: ExplainFunction | None = None,
    categories: Sequence[str] = (),
) -> Result:
    def build_learner(texts: list[Text], known_count: int) -> Learner:
        return build_table_learner(train, settings, context, texts, known_count, categories)

    min_words = MIN_WORDS if settings.sampling == "whole" else settings.sample_size
    return date_works(case, settings, context, build_learner, explain, min_words)


def build_table_learner(
    train: TrainFunction,
    settings: RegressionSettings,
    context: Context,
    texts: list[Text],
    known_count: int,
    categories: Sequence[str] = (),
) -> Learner:
    """`categories` are catalogue fields, which become the last columns."""
    table = build_feature_table(texts, settings, context)
    # Select twice the requested number, from which each fold takes its most frequent.
    candidate_settings = settings.model_copy(update={"features": 2 * settings.features})
    columns = table.select_columns(
        np.flatnonzero(table.text_indices < known_count), candidate_settings
    )
    parts, labels = [table.get_values(columns)], table.get_labels(columns)
    marker_families = [
        family for family in dict.fromkeys(settings.markers) if family != settings.family
    ]
    for family in marker_families:
        marker_settings = settings.model_copy(update={"family": family, "word_list": []})
        markers = build_feature_table(texts, marker_settings, context)
        marker_columns = markers.select_columns(None, marker_settings)
        parts.append(markers.get_values(marker_columns))
        labels += markers.get_labels(marker_columns)
    if categories:
        rows = [["; ".join(get_values(t, key)) or np.nan for key in categories] for t in texts]
        parts.append(np.array(rows, object)[table.text_indices])
    return Learner(
        train,
        np.hstack(parts),
        table.text_indices,
        [*labels, *categories],
        counted_column_count=len(columns) if settings.family in SEQUENCES else 0,
        max_features=settings.features,
        category_count=len(categories),
        searchable=settings.family in ("words", "function_words") and not marker_families,
    )


def resolve_catalogue_fields(
    names: Sequence[str], known: Sequence[Text], built_in: Sequence[str]
) -> list[str]:
    """Return `names` in lower case; each must be in `built_in` or a metadata column of `known`."""
    fields = [*built_in, *sorted({key.lower() for text in known for key in text.extra})]
    if unknown := [name for name in names if name.lower() not in fields]:
        raise InputError(
            f"The known works have no usable column {format_list(unknown)}. "
            f"Choose one of {format_list(fields, 40)}, or add a column to the works' metadata.",
            code="unknown_column",
        )
    return list(dict.fromkeys(name.lower() for name in names))
