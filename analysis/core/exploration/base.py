"""Settings, feature rates, distances and 2D projections shared by the exploratory methods."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, model_validator
lazy from scipy.sparse.linalg import eigsh

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.distances import DISTANCE_HELP, DISTANCES, DistanceName, find_varying_columns
from analysis.core.exploration.plots import Point, build_points
from analysis.core.features.counts import SEQUENCES, count_samples
from analysis.core.features.settings import FeatureSettings
from analysis.core.features.table import FeatureTable, build_feature_table
from analysis.core.limits import check_pairs
from analysis.core.stylo import (
    format_feature_names,
    format_text_names,
    write_table,
    write_word_list,
)
from corpus.text.errors import InputError, format_count, format_list
from corpus.text.grouping import encode_labels

MAX_TEXTS = 5000
MAX_FILE_CELLS = 1_000_000
MAX_SWEEP_STEPS = 200
DISTANCE_CAVEAT = "Texts can be close through genre, period or topic as well as through authorship."
STYLO_CITATION = (
    "Eder, M., Rybicki, J. and Kestemont, M. (2016). Stylometry with R: a package for "
    "computational text analysis. R Journal 8(1), 107-121."
)


class DistanceSettings(FeatureSettings):
    distance: DistanceName = Field("burrows", description=DISTANCE_HELP)


class SweepSettings(DistanceSettings):
    features: int = Field(1000, ge=1, le=50_000, description="The most features to use.")
    features_from: int = Field(100, ge=1, le=50_000, description="The fewest features to use.")
    features_step: int = Field(100, ge=1, le=50_000, description="Add this many at each step.")
    culling_to: float = Field(
        0, ge=0, le=100, description="If above culling, repeat with culling raised as far as this."
    )
    culling_step: float = Field(20, ge=1, le=100, description="Raise culling by this much.")

    @property
    def sizes(self) -> range:
        return range(min(self.features_from, self.features), self.features + 1, self.features_step)

    @property
    def cullings(self) -> list[float]:
        last = max(self.culling, self.culling_to)
        return np.arange(self.culling, last + 1e-9, self.culling_step).tolist()

    @model_validator(mode="after")
    def _validate_step_count(self) -> Self:
        if (step_count := len(self.sizes) * len(self.cullings)) > MAX_SWEEP_STEPS:
            raise ValueError(
                f"The sweep has {step_count:,} steps, more than the limit of {MAX_SWEEP_STEPS}. "
                "Raise features_step or culling_step."
            )
        return self


@dataclass(frozen=True)
class Rates:
    """A matrix of texts or samples by the selected features."""

    table: FeatureTable
    columns: np.ndarray
    values: np.ndarray
    points: list[Point]
    settings: FeatureSettings

    @property
    def names(self) -> list[str]:
        return self.table.row_names

    @property
    def labels(self) -> list[str]:
        return self.table.get_labels(self.columns)

    @property
    def row_description(self) -> str:
        """The row count with its noun, such as "100 texts"."""
        return format_count(
            len(self.points), "text" if self.settings.sampling == "whole" else "sample"
        )

    @property
    def unit(self) -> str:
        if self.settings.family == "verse":
            return "Per 100 lines"
        return "Percent of the text" if self.settings.family in SEQUENCES else "Value"

    @property
    def warnings(self) -> list[str]:
        empty_rows = [self.names[row] for row in np.flatnonzero(~self.values.any(axis=1))]
        if not empty_rows:
            return []
        return [
            f"None of the chosen features occurs in {format_list(empty_rows)}, so any likeness to "
            "other texts means nothing. Check the language and length, or use more features."
        ]

    def write_files(self, max_cells: int = MAX_FILE_CELLS) -> dict[str, str]:
        features = format_feature_names(self.labels, self.settings.family)
        write_files = {"wordlist.txt": write_word_list(features)}
        if self.values.size <= max_cells:
            table = write_table(features, format_text_names(self.names), self.values.T)
            write_files["table_with_frequencies.txt"] = table
        return write_files

    def write_distance_files(self, distances: np.ndarray) -> dict[str, str]:
        if distances.size > MAX_FILE_CELLS:
            return self.write_files()
        name = f"distance_table_{len(self.columns)}mfw_{self.settings.culling:g}c.txt"
        names = format_text_names(self.names)
        return self.write_files() | {name: write_table(names, names, distances)}


def compute_rates(
    case: Case, settings: FeatureSettings, context: Context, min_rows: int = 1
) -> Rates:
    table = build_feature_table(case.texts, settings, context)
    if len(table.text_indices) < min_rows:
        raise InputError(
            f"This method requires {min_rows} texts or samples, but has only "
            f"{format_list(table.row_names)}. Add texts, or set sampling=consecutive.",
            code="too_few_texts",
        )
    columns = table.select_columns(None, settings)
    return Rates(table, columns, table.get_values(columns), build_points(table, settings), settings)


def compute_pairwise_rates(
    case: Case, settings: FeatureSettings, context: Context, min_rows: int
) -> Rates:
    """Call `compute_rates`, but reject more than MAX_TEXTS rows before any text is read."""
    check_pairs(count_samples(case.texts, settings), MAX_TEXTS, "This method")
    return compute_rates(case, settings, context, min_rows)


def check_variance(rates: Rates) -> None:
    if not find_varying_columns(rates.values).any():
        raise InputError(
            "All texts have the same rates of the selected features, so they cannot be "
            "distinguished. Check that they are not copies of one text, or raise features.",
            code="no_variance",
        )


def compute_distances(rates: Rates, settings: DistanceSettings, context: Context) -> np.ndarray:
    context.report_progress(0.5, "Measuring distances")
    return DISTANCES[settings.distance].compute_pairwise(rates.values)


def describe_distance(rates: Rates, settings: DistanceSettings) -> str:
    """Return a phrase such as "Burrows's Delta on 500 features"."""
    return f"{DISTANCES[settings.distance].title} on {format_count(len(rates.columns), 'feature')}"


def sweep_distances(
    rates: Rates, settings: SweepSettings, context: Context
) -> Iterator[np.ndarray]:
    """Yield the distance matrix, up to a factor, for each distinct feature set of the sweep."""
    distance, feature_sets = DISTANCES[settings.distance], set()
    columns, values = rates.columns, rates.values
    for index, culling in enumerate(settings.cullings):
        if index:
            culled_settings = settings.model_copy(update={"culling": culling})
            columns = rates.table.select_columns(None, culled_settings)
            values = rates.table.get_values(columns)
        sizes = []
        for size in settings.sizes:
            if (feature_set := columns[:size].tobytes()) not in feature_sets:
                feature_sets.add(feature_set)
                sizes.append(size)
        for step, distances in enumerate(distance.compute_pairwise_by_size(values, sizes)):
            fraction = (index + step / len(sizes)) / len(settings.cullings)
            context.report_progress(0.5 + fraction / 2, f"Comparing on {sizes[step]:,} features")
            yield distances


def describe_neighbour_agreement(table: FeatureTable, distances: np.ndarray) -> str:
    """Describe how often a known text's nearest other known work has the same author."""
    texts = table.row_texts
    is_known = np.array([text.author is not None for text in texts])
    authors = encode_labels([text.author or "" for text in texts])
    units = encode_labels([text.unit for text in texts])
    if len(set(authors[is_known])) < 2:
        return ""
    agreements = []
    for row in np.flatnonzero(is_known):
        others = np.flatnonzero(is_known & (units != units[row]))
        if authors[row] in authors[others]:
            agreements.append(authors[others[distances[row, others].argmin()]] == authors[row])
    if not agreements:
        return ""
    return (
        f" Of the {len(agreements):,} whose author has another work here, {sum(agreements):,} lie "
        "nearest to such a work."
    )


def compute_principal_axes(products: np.ndarray) -> np.ndarray:
    """Return the two columns whose inner products best approximate the symmetric `products`."""
    size = len(products)
    if size <= 500:
        eigenvalues, eigenvectors = np.linalg.eigh(products)
    else:
        eigenvalues, eigenvectors = eigsh(products, 2, which="LA", v0=np.cos(np.arange(size)))
    axes = np.zeros((size, 2))
    for axis, index in enumerate(np.argsort(-eigenvalues)[:2]):
        if eigenvalues[index] > 1e-12 * eigenvalues.max():
            vector = eigenvectors[:, index]
            # An eigenvector's sign is arbitrary. Fixing it keeps a map from flipping between runs.
            axes[:, axis] = (
                vector * np.sign(vector[abs(vector).argmax()]) * eigenvalues[index] ** 0.5
            )
    return axes


def compute_classical_scaling(distances: np.ndarray) -> np.ndarray:
    """Apply Torgerson's scaling, like R's cmdscale."""
    products = distances**2 / -2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    return compute_principal_axes(products)


def compute_spring_layout(weights: np.ndarray) -> np.ndarray:
    """Return a Fruchterman-Reingold layout: nodes repel, and edges and the centre attract."""
    size = len(weights)
    attraction = weights / (weights.max() or 1)
    angles = np.arange(size) * np.pi * (3 - 5**0.5)  # the golden angle gives distinct positions
    positions = np.sqrt(np.arange(size) + 0.5) * np.exp(1j * angles)
    for step in np.geomspace(size**0.5 / 2, 0.01, 300):
        offsets = positions[:, None] - positions
        distances = np.maximum(abs(offsets), 0.01)
        force = (offsets * (1 / distances**2 - attraction * distances)).sum(
            axis=1
        ) - 0.3 * positions
        positions += force * step / np.maximum(abs(force), 1)
    return np.column_stack([positions.real, positions.imag])
