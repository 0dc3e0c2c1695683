"""Stamou's factorial study of tree-based dating by author, genre and marker family."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product
from typing import Any, Literal

from pydantic import Field

from analysis.core.case import Case, get_values
from analysis.core.context import Context
from analysis.core.dating.chronology import MIN_YEARS, build_chronology, filter_dated, get_genre
from analysis.core.dating.factorial import (
    Cell,
    aggregate_by_year,
    build_cell,
    build_study_result,
    check_cost,
    compute_markers,
    compute_residual_df,
    compute_responses,
    get_sample_lengths,
    split_samples,
)
from analysis.core.dating.guide import LOH_CITATION, TIE_REVISION
from analysis.core.dating.pipeline import resolve_catalogue_fields
from analysis.core.dating.tree_method import PruningSettings, train_tree
from analysis.core.dating.trees.regressors import CartRegressor, GuideRegressor
from analysis.core.features.settings import MarkerFamily
from analysis.core.method import Method
from analysis.core.result import Result
from corpus.text.document import Text
from corpus.text.errors import InputError, format_count, format_list
from corpus.text.genres import GENRE_REVISION, normalise_genre, unify_genres

TREATMENTS = {"aggregation": ("single", "aggregated"), "tree": ("GUIDE", "CART")}
_MAX_CELLS = 2000

TextGroups = dict[tuple[str, str, str], list[Text]]  # by (author, genre, column value)


class Settings(PruningSettings):
    families: list[MarkerFamily] = Field(
        ["lexical", "semantic", "syntactic", "entropic", "phonetic"],
        min_length=1,
        description="The families of markers to compare.",
    )
    factor: str = Field(
        "aggregation",
        description="The fourth factor: aggregation (single texts, or each year's together), tree "
        "(GUIDE or CART), or the name of one of your own metadata columns.",
    )
    genres: dict[str, str] = Field(
        {}, description="Genres to count as one, as in fiction: book; travel: book."
    )
    sample_size: int = Field(
        1000, ge=50, le=100_000, description="Words in a sample of a work at least twice as long."
    )
    samples: int = Field(8, ge=1, le=200, description="The most samples to take from one work.")
    folds: int = Field(
        10,
        ge=2,
        le=100,
        description="Cross-validation folds, which hold out whole years and works.",
    )
    minutes: int = Field(
        10, ge=1, le=10_000, description="Refuse a study that would take longer on one core."
    )
    plotted: Literal["variables", "mse", "median_squared_error", "scaled_mse"] = Field(
        "scaled_mse",
        description="The response to draw every interaction of. The others show their strongest.",
    )


def run_study(case: Case, settings: Settings, context: Context) -> Result:
    [factor] = resolve_catalogue_fields([settings.factor], case.known, tuple(TREATMENTS))
    text_groups, warnings = _group_texts(case.known, factor, settings)
    families = list(dict.fromkeys(settings.families))
    design = [
        {"author": author, "genre": genre, "family": family, factor: level}
        for (author, genre, column_value), family in product(text_groups, families)
        for level in TREATMENTS.get(factor, (column_value,))
    ]
    factors = _build_checked_factors(design, warnings)
    lengths = [
        get_sample_lengths(t, settings.sample_size, settings.samples) for t in text_groups.values()
    ]
    tree_count = (
        len(design) // len(text_groups) * (settings.folds + 1) * (settings.pruning_folds + 1)
    )
    check_cost(lengths, families, tree_count, settings.minutes)
    cells = list(_build_cells(text_groups, families, factor, settings, context))
    responses = context.map(compute_responses, cells, "Growing a tree for each cell")
    rows: list[dict[str, Any]] = [a | b for a, b in zip(design, responses, strict=True)]
    return build_study_result(rows, factors, settings.plotted, warnings)


def _group_texts(
    known: Sequence[Text], factor: str, settings: Settings
) -> tuple[TextGroups, list[str]]:
    aliases = {normalise_genre(name): alias for name, alias in settings.genres.items()}
    texts = [text for text in filter_dated(known) if text.words]
    genres = unify_genres([aliases.get(get_genre(text), text.genre) for text in texts])
    text_groups: TextGroups = defaultdict(list)
    for text, genre in zip(texts, genres, strict=True):
        column_value = (
            "" if factor in TREATMENTS else "; ".join(get_values(text, factor)) or "blank"
        )
        text_groups[text.author or "", genre or "no genre", column_value].append(text)
    usable_groups = {
        key: text_groups[key]
        for key in sorted(text_groups)
        if build_chronology(text_groups[key]).is_usable
    }
    if not usable_groups:
        raise InputError(
            f"No author has works of one genre from at least {MIN_YEARS} different years, which a "
            "study requires. Add dates to more works, or merge genres with the genres setting.",
            code="too_few_years",
        )
    excluded = [
        ", ".join(filter(None, key)) for key in sorted(set(text_groups) - set(usable_groups))
    ]
    excluded_names = format_list(f"({cell})" for cell in excluded)
    warning = f"Left out, with works from fewer than {MIN_YEARS} years: {excluded_names}."
    return usable_groups, [warning] if excluded else []


def _build_checked_factors(
    design: list[dict[str, str]], warnings: list[str]
) -> dict[str, list[str]]:
    if len(design) > _MAX_CELLS:
        raise InputError(
            f"The study has {len(design):,} cells, which exceeds the limit of {_MAX_CELLS:,}. "
            "Select fewer authors or families.",
            code="limit_exceeded",
        )
    factors = {name: [cell[name] for cell in design] for name in design[0]}
    if not compute_residual_df(factors):
        raise InputError(
            f"With {format_count(len(design), 'cell')}, the main effects and two-way interactions "
            "leave no residual degrees of freedom, so nothing can be tested. At least three "
            "factors must vary: add a second author, genre or marker family. " + " ".join(warnings),
            code="too_few_cells",
        )
    return factors


def _build_cells(
    text_groups: TextGroups,
    families: Sequence[MarkerFamily],
    factor: str,
    settings: Settings,
    context: Context,
) -> Iterable[Cell]:
    """Yield the cells in the order of the design."""
    for texts in text_groups.values():
        samples = split_samples(texts, settings.sample_size, settings.samples)
        for family in families:
            markers, labels = compute_markers(samples, family, context)
            for level in TREATMENTS.get(factor, ("",)):
                regressor_class = CartRegressor if level == "CART" else GuideRegressor
                rows = (
                    aggregate_by_year(samples, markers)
                    if level == "aggregated"
                    else (samples, markers)
                )
                tree = regressor_class(*settings.build_tree_arguments(context))
                yield build_cell(partial(train_tree, tree), *rows, labels, settings.folds)


METHOD = Method(
    name="study",
    task="date",
    title="Dating study",
    description="Grows a GUIDE tree for each author, genre, family of markers and level of a "
    "fourth factor, measures its size and its errors on held-out years, and analyses their "
    "variance by those four factors and their two-way interactions.",
    parameters=Settings,
    function=run_study,
    main=("families", "factor", "genres"),
    caveats=(
        "Cells share their texts, so the p-values describe these results and prove nothing more.",
        "Unscaled errors grow with the length of a career. Compare authors by the scaled error.",
    ),
    citations=("Stamou, C. Regression Trees in Stylometry (abstract).", LOH_CITATION),
    revisions=(GENRE_REVISION, TIE_REVISION),
)
