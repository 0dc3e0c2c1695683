"""Zeta and keyness: the features that distinguish two groups of texts.

Each measure is positive for the features that the first group prefers.
"""

from collections import Counter
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from scipy.special import chdtrc, xlogy
lazy from scipy.stats import false_discovery_control, irwinhall, mannwhitneyu, rankdata

from analysis.core.case import Case, filter_texts
from analysis.core.context import Context
from analysis.core.exploration.base import STYLO_CITATION
from analysis.core.exploration.plots import build_points, draw_map, set_coordinates
from analysis.core.features.settings import CountedFamily, FeatureSettings
from analysis.core.features.table import CountedTable, build_feature_table
from analysis.core.method import Method, Parameters
from analysis.core.result import Chart, Layer, Result, Table
from corpus.text.document import Text
from corpus.text.errors import InputError, format_count, format_list

MAX_EXACT_SIZE = 1000  # texts in the smaller group times texts in both groups
MAX_SMALL_GROUP = 8


def compute_presence(counts: csr_array) -> np.ndarray:
    """Return the fraction of rows that contain each feature."""
    return np.bincount(counts.indices, minlength=counts.shape[1]) / counts.shape[0]


def compute_eder_zeta(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return Eder's Zeta. As in stylo, a feature that either group lacks scores 0."""
    return np.divide(a - b, a + b, out=np.zeros_like(a), where=(a > 0) & (b > 0))


def compute_log_likelihood(
    a: np.ndarray, total_a: float, b: np.ndarray, total_b: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the signed G² of each feature's 2×2 contingency table, and its p-value."""
    pooled_rate = (a + b) / (total_a + total_b)
    g = np.zeros(len(a))
    for count, total in ((a, total_a), (b, total_b)):
        for observed, expected in (
            (count, total * pooled_rate),
            (total - count, total * (1 - pooled_rate)),
        ):
            g += 2 * (xlogy(observed, observed) - xlogy(observed, expected))
    g = np.maximum(g, 0)
    return g * np.sign(a / total_a - b / total_b), chdtrc(1, g)


def compute_mann_whitney(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rank-biserial correlation of each feature with the group, and its p-value."""
    test = mannwhitneyu(a, b, axis=0, method="asymptotic")
    group_size, total_size = min(len(a), len(b)), len(a) + len(b)
    if group_size * total_size <= MAX_EXACT_SIZE:
        ranks = rankdata(np.vstack(sorted([a, b], key=len)), axis=0)
        p_values = _compute_exact_p_values((2 * ranks).astype(int), group_size)
    elif group_size <= MAX_SMALL_GROUP:
        # Against many texts, each rank of a small group is uniform and their sum is not normal.
        # Ties are not corrected for, which can only raise the p-value.
        tail = np.minimum(test.statistic, len(a) * len(b) - test.statistic) + (group_size + 1) / 2
        p_values = 2 * irwinhall.cdf(tail / (total_size - group_size + 1), group_size)
    else:
        p_values = np.nan_to_num(test.pvalue, nan=1)
    return 2 * test.statistic / (len(a) * len(b)) - 1, np.minimum(p_values, 1)


def _compute_exact_p_values(ranks: np.ndarray, group_size: int) -> np.ndarray:
    """Return the two-sided permutation p-value of each column's first `group_size` integer ranks.

    SciPy's exact method ignores ties, and a word that several texts lack is always tied.
    """
    rank_sums = ranks[:group_size].sum(axis=0)
    patterns, pattern_indices = np.unique(np.sort(ranks, axis=0).T, axis=0, return_inverse=True)
    p_values = np.empty(len(rank_sums))
    for index, pattern in enumerate(patterns):
        # subset_counts[k, s] is the number of k-subsets of the ranks whose sum is s.
        subset_counts = np.zeros((group_size + 1, pattern[-group_size:].sum() + 1))
        subset_counts[0, 0] = 1
        for rank in pattern:
            subset_counts[1:, rank:] += subset_counts[:-1, :-rank]
        probabilities = subset_counts[-1] / subset_counts[-1].sum()
        tails = np.minimum(probabilities.cumsum(), probabilities[::-1].cumsum()[::-1])
        columns = pattern_indices == index
        p_values[columns] = 2 * tails[rank_sums[columns]]
    return p_values


type Group = tuple[str, set[Text]]  # its name and its texts


def select_groups(case: Case, primary: str, secondary: str) -> tuple[Group, Group]:
    """Resolve the filters. Blank `primary` is the largest author; blank `secondary`, the rest."""
    secondary_name, secondary_texts = "the rest", set[Text]()
    if secondary.strip():
        secondary_name, secondary_texts = _filter_group(case, secondary)
    if primary.strip():
        primary_name, primary_texts = _filter_group(case, primary)
    else:
        candidates = [text for text in case.attributed if text not in secondary_texts]
        primary_name, primary_texts = _select_largest_author(candidates)
    secondary_texts = secondary_texts or set(case.attributed) - primary_texts
    if not secondary_texts:
        raise InputError(
            f"No attributed work is left to compare with {primary_name}. Set two groups, such as "
            "primary=genre=letter and secondary=genre=novel.",
            code="empty_selection",
        )
    if overlap := sorted(text.name for text in primary_texts & secondary_texts):
        raise InputError(
            f"{format_list(overlap)} would be in both groups. Narrow primary or secondary.",
            code="overlapping_groups",
        )
    return (primary_name, primary_texts), (secondary_name, secondary_texts)


def _select_largest_author(texts: list[Text]) -> Group:
    if not texts:
        raise InputError(
            "No attributed work can form the first group. Set primary, as in primary=genre=letter.",
            code="missing_option",
        )
    word_counts: Counter[str] = Counter()
    for text in texts:
        word_counts[str(text.author)] += text.words or 1
    author = word_counts.most_common(1)[0][0]
    return author, {text for text in texts if text.author == author}


def _filter_group(case: Case, raw_conditions: str) -> Group:
    conditions = [condition.strip() for condition in raw_conditions.split(";") if condition.strip()]
    texts = set(filter_texts(case.texts, conditions))
    # A disputed work must not affect the markers of its claimed author.
    if any(condition.lower().startswith("author") for condition in conditions):
        texts = texts & set(case.attributed) or texts
    return ", ".join(condition.removeprefix("author=") for condition in conditions), texts


DEFAULT_SLICE_WORDS = 3000
MAX_MARKERS = 500  # on each side
TITLES = {
    "craig": "Craig's Zeta",
    "eder": "Eder's Zeta",
    "log_likelihood": "log-likelihood keyness",
    "mann_whitney": "rank correlation (Mann-Whitney)",
}


class Settings(Parameters):
    primary: str = Field(
        "",
        description="The first group, such as author=Austen or genre=letter; date=1800/1820. "
        "If blank, the author with the most words.",
    )
    secondary: str = Field(
        "", description="The second group, in the same way. If blank, the other attributed works."
    )
    measure: Literal["craig", "eder", "log_likelihood", "mann_whitney"] = Field(
        "craig",
        description="craig and eder compare how many slices of each group hold a word; eder "
        "favours rarer words. log_likelihood compares pooled counts, and mann_whitney the rates "
        "of whole texts.",
    )
    slice_words: int | None = Field(
        None,
        ge=10,
        le=10_000_000,
        description="Words in a slice for Zeta. If blank, 3,000, or fewer where texts are short.",
    )
    threshold: float = Field(
        0.1, ge=0, lt=1, description="Keep the words whose Zeta is further than this from zero."
    )
    false_discoveries: float = Field(
        0.05, gt=0, le=1, description="For keyness, the share of listed words allowed to be flukes."
    )
    family: CountedFamily = Field("words", description="What to count.")
    ngram: int = Field(1, ge=1, le=8, description="Count runs of this many words or tags.")
    features: int = Field(
        10_000, ge=1, le=50_000, description="How many of the commonest features to examine."
    )
    stop_words: list[str] = Field([], description="Leave these features out.")
    keep_case: bool = Field(False, description="Count The and the separately.")


def run_zeta(case: Case, settings: Settings, context: Context) -> Result:
    (primary_name, primary), (secondary_name, secondary) = select_groups(
        case, settings.primary, settings.secondary
    )
    feature_settings = FeatureSettings(
        **settings.model_dump(include=set(FeatureSettings.model_fields))
    )
    texts = case.texts
    warnings: list[str] = []
    if settings.measure in ("craig", "eder"):
        slice_size = settings.slice_words or _choose_slice_size([*primary, *secondary])
        feature_settings = feature_settings.model_copy(
            update={"sampling": "consecutive", "sample_size": slice_size}
        )
        texts, warnings = _exclude_short_texts(
            texts, slice_size, {primary_name: primary, secondary_name: secondary}
        )
    # The map shows only the two groups and the questioned works.
    included = {*primary, *secondary, *case.questioned}
    texts = [text for text in texts if text in included]
    table = build_feature_table(texts, feature_settings, context)
    assert isinstance(table, CountedTable)
    primary_rows, secondary_rows = (
        np.flatnonzero([t in group for t in table.row_texts]) for group in (primary, secondary)
    )
    columns = table.select_columns(np.concatenate([primary_rows, secondary_rows]), feature_settings)
    scores, rates_a, rates_b, is_marker = _score_features(
        table, columns, primary_rows, secondary_rows, settings
    )

    order = np.argsort(-abs(scores), kind="stable")
    marker_indices = [
        order[(is_marker & (sign * scores > 0))[order]][:MAX_MARKERS] for sign in (1, -1)
    ]
    labels, title = table.get_labels(columns), TITLES[settings.measure]
    is_sliced = feature_settings.sampling != "whole"
    note = f"Primary is {primary_name} and secondary is {secondary_name}. These columns give " + (
        f"the percentage of each group's slices of {feature_settings.sample_size:,} words "
        "that hold it."
        if is_sliced
        else "its rate in each group, in percent."
    )
    header = ["feature", "score", "primary", "secondary"]
    marker_rows = [
        [(labels[j], scores[j], rates_a[j], rates_b[j]) for j in indices]
        for indices in marker_indices
    ]
    result = Result(
        summary=" ".join(
            f"By {title}, the strongest markers of {name} are: "
            f"{format_list(row[0] for row in rows[:8])}."
            if rows
            else f"By {title}, no feature clearly marks {name}."
            for name, rows in zip((primary_name, secondary_name), marker_rows, strict=True)
        ),
        metrics={
            "preferred": int(sum(scores[is_marker] > 0)),
            "avoided": int(sum(scores[is_marker] < 0)),
        },
        tables={
            "preferred": Table(f"Preferred by {primary_name}", header, marker_rows[0], note=note),
            "avoided": Table(f"Preferred by {secondary_name}", header, marker_rows[1], note=note),
        },
        warnings=warnings,
    )
    if not any(marker_rows):
        return result

    bars = [(*row[:2], primary_name) for row in marker_rows[0][:20]]
    bars += [(*row[:2], secondary_name) for row in marker_rows[1][:20][::-1]]
    result.tables["strongest"] = Table(title, ["feature", "score", "group"], bars, shown=False)
    result.charts.append(
        Chart(
            "The strongest markers",
            [Layer("bar", "strongest", "score", "feature", colour="group")],
            "The longer a bar, the more that group favours the feature over the other group.",
            x={"title": title[0].upper() + title[1:]},
            y={"title": None},
            height=max(14 * len(bars), 80),
        )
    )
    group_names = dict.fromkeys(primary, primary_name) | dict.fromkeys(secondary, secondary_name)
    points = [
        point | {"group": group_names.get(text, "neither")}
        for point, text in zip(build_points(table, feature_settings), table.row_texts, strict=True)
    ]
    unit = "Percent of the slice's vocabulary" if is_sliced else "Percent of the text"
    points = set_coordinates(
        points,
        np.column_stack(
            [
                _compute_marker_rates(table, columns[indices], is_sliced)
                for indices in marker_indices
            ]
        ),
    )
    # In the order of the bars, so that each group keeps its colour.
    points.sort(
        key=lambda point: (point["group"] != primary_name, point["group"] != secondary_name)
    )
    tables, chart = draw_map(
        "The texts by their markers",
        points,
        "The markers were chosen to part the two groups, so their parting proves nothing. "
        "Only the texts in neither group are a test.",
        (f"{unit} that marks {primary_name}", f"{unit} that marks {secondary_name}"),
        colour="group",
    )
    tables["points"].shown = False
    result.tables |= tables
    result.charts.append(chart)
    return result


def _choose_slice_size(texts: list[Text]) -> int:
    """Return stylo's default, reduced so that all but exceptionally short texts fill a slice."""
    lengths = np.array([text.words for text in texts if text.words] or [DEFAULT_SLICE_WORDS])
    min_length = int(lengths[lengths >= np.quantile(lengths, 0.1, method="higher") / 2].min())
    return min(DEFAULT_SLICE_WORDS, max(min_length // 10 * 10, 10))


def _exclude_short_texts(
    texts: list[Text], size: int, groups: dict[str, set[Text]]
) -> tuple[list[Text], list[str]]:
    for name, group in groups.items():
        if all(text.counts_only for text in group):
            raise InputError(
                f"The texts of {name} came from a frequency table, which cannot be cut into "
                "slices. Use measure=mann_whitney.",
                code="no_running_text",
            )
        if all(text.words < size for text in group):
            raise InputError(
                f"Every text of {name} is shorter than slice_words={size}. Lower slice_words, or "
                "use measure=mann_whitney.",
                code="text_too_short",
            )
    short_names = [text.name for text in texts if text.words < size]
    warning = (
        f"Left out for being shorter than a slice of {size:,} words: {format_list(short_names)} "
        f"({format_count(len(short_names), 'text')})."
    )
    return [text for text in texts if text.words >= size], [warning] * bool(short_names)


def _score_features(
    table: CountedTable, columns: np.ndarray, a: np.ndarray, b: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return each feature's score, its rates in rows `a` and `b`, and whether it is a marker."""
    counts, totals = table.counts.matrix[:, columns], table.counts.totals
    if settings.measure in ("craig", "eder"):
        rates_a, rates_b = compute_presence(counts[a]), compute_presence(counts[b])
        scores = (
            rates_a - rates_b
            if settings.measure == "craig"
            else compute_eder_zeta(rates_a, rates_b)
        )
        return scores, 100 * rates_a, 100 * rates_b, abs(scores).round(12) > settings.threshold

    if settings.measure == "mann_whitney":
        values_a, values_b = table.get_values(columns, a), table.get_values(columns, b)
        scores, p_values = compute_mann_whitney(values_a, values_b)
        rates_a, rates_b = values_a.mean(axis=0), values_b.mean(axis=0)
    elif counts.dtype.kind == "f":
        raise InputError(
            "measure=log_likelihood requires counts, but a frequency table has only percentages. "
            "Use measure=mann_whitney.",
            code="no_running_text",
        )
    else:
        sum_a, sum_b = counts[a].sum(axis=0), counts[b].sum(axis=0)
        total_a, total_b = totals[a].sum(), totals[b].sum()
        scores, p_values = compute_log_likelihood(sum_a, total_a, sum_b, total_b)
        rates_a, rates_b = 100 * sum_a / total_a, 100 * sum_b / total_b
    return scores, rates_a, rates_b, false_discovery_control(p_values) <= settings.false_discoveries


def _compute_marker_rates(table: CountedTable, markers: np.ndarray, is_sliced: bool) -> np.ndarray:
    """Return the percentage of `markers` in each slice's vocabulary or in each whole text."""
    counts = table.counts.matrix
    if is_sliced:
        return 100 * np.diff(counts[:, markers].indptr) / np.maximum(np.diff(counts.indptr), 1)
    return 100 * counts[:, markers].sum(axis=1) / np.maximum(table.counts.totals, 1)


METHOD = Method(
    name="zeta",
    task="explore",
    title="Zeta and keyness",
    description="Finds the words that one group of texts prefers and another avoids, and shows "
    "where unattributed works fall between the two.",
    parameters=Settings,
    function=run_zeta,
    main=("primary", "secondary", "measure"),
    caveats=(
        "Markers follow topic, genre and the names of characters as well as authorship.",
        "Log-likelihood treats every word as an independent draw, so a single text can make a "
        "word seem significant. Zeta and Mann-Whitney ask for use across the group.",
    ),
    citations=(STYLO_CITATION,),
    revisions=(
        "measure=mann_whitney now uses exact p-values for small groups, so it can select other "
        "markers.",
        "Works from a frequency table no longer shorten the default slice.",
    ),
)
