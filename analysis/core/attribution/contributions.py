"""The features that separate each text's first candidate from its second."""

import numpy as np

from analysis.core.attribution.findings import Answer
from analysis.core.attribution.ranking import Contributions, Ranking
from analysis.core.attribution.word_kinds import CAPITALISED_WORD, STYLE_KINDS
from analysis.core.result import Result, Table
from corpus.text.errors import format_list

MAX_EXPLAINED_TEXTS, MAX_HIGHLIGHTS = 250, 40
FEATURES_PER_CANDIDATE, SUBJECT_WORDS_PER_CANDIDATE = 6, 4
MAX_CAPITALISED_SHARE = 0.25  # of a lead; a larger share gets a warning


def add_contributions(
    result: Result, answers: list[Answer], ranking: Ranking
) -> list[dict[str, float]]:
    """Add the table `features` and each answer's `capitalised_share`. Return the highlights."""
    rows, highlights = list[list[object]](), [dict[str, float]() for _ in answers]
    for index, answer in enumerate(answers[:MAX_EXPLAINED_TEXTS]):
        if len(answer.order) < 2 or not ranking.compute_contributions:
            continue
        contributions = ranking.compute_contributions(index, *answer.order[:2])
        if contributions.kinds is None:
            indices = np.arange(len(contributions.weights))
            rows += _build_rows(answer, contributions, indices, FEATURES_PER_CANDIDATE)
            continue
        is_style = np.isin(contributions.kinds, STYLE_KINDS)
        style, subject = np.flatnonzero(is_style), np.flatnonzero(~is_style)
        rows += _build_rows(answer, contributions, style, FEATURES_PER_CANDIDATE)
        rows += _build_rows(answer, contributions, subject, SUBJECT_WORDS_PER_CANDIDATE)
        highlights[index] = _select_highlights(contributions, style if len(style) else subject)
        is_capitalised = contributions.kinds == CAPITALISED_WORD
        if contributions.lead > 0 and is_capitalised.any():
            share = contributions.weights[is_capitalised].sum() / contributions.lead
            answer.values["capitalised_share"] = round(float(np.clip(share, 0, 1)), 2)
    if rows:
        result.tables["features"] = _build_table(rows, ranking, len(answers))
    _warn_of_capitalised_words(result, answers)
    return highlights


def _select_largest(values: np.ndarray, indices: np.ndarray, max_count: int) -> list[int]:
    """Return those of `indices` with the largest positive `values`, in descending order."""
    indices = indices[values[indices] > 0]
    if len(indices) > max_count:
        indices = indices[values[indices] >= np.top_k(values[indices], max_count)[0].min()]
    return indices[np.argsort(-values[indices], kind="stable")][:max_count].tolist()


def _build_rows(
    answer: Answer, contributions: Contributions, indices: np.ndarray, max_count: int
) -> list[list[object]]:
    """Return up to `max_count` rows for each of the two candidates."""
    rows = []
    for sign in (1, -1):
        names = [name for name, _ in answer.scores[:2]][::sign]
        weights = sign * contributions.weights
        for index in _select_largest(weights, indices, max_count):
            text_rate, *rates = contributions.rates[:, index].tolist()
            row = [answer.text.work, answer.text.name, contributions.labels[index], *names]
            row += [float(weights[index]), text_rate, *rates[::sign]]
            rows.append(row if contributions.kinds is None else [*row, contributions.kinds[index]])
    return rows


def _select_highlights(contributions: Contributions, indices: np.ndarray) -> dict[str, float]:
    highlights: dict[str, float] = {}
    for index in _select_largest(np.abs(contributions.weights), indices, MAX_HIGHLIGHTS):
        text_rate, first_rate, second_rate = contributions.rates[:, index]
        weight = float(contributions.weights[index])
        label = contributions.labels[index]
        # A word that counts by being rare cannot be highlighted in the text. Highlights ignore
        # case, so the weight of "The" would be shown on every "the".
        if label == label.lower() and text_rate and weight * (first_rate - second_rate) > 0:
            highlights[label] = weight
    return highlights


def _build_table(rows: list[list[object]], ranking: Ranking, text_count: int) -> Table:
    columns = ["work", "text", "feature" if ranking.features_are_words else "measure"]
    columns += ["speaks for", "against", "weight"]
    columns += ["in the text", "in the one it speaks for", "in the other"]
    note = f"Rates are {ranking.rate_unit}. A feature can also count by being rare or absent."
    if ranking.features_are_words:
        columns.append("kind")
        note += (
            " The last rows for each text are names and other words, which can reflect the subject."
        )
    if text_count > MAX_EXPLAINED_TEXTS:
        note += f" These are the first {MAX_EXPLAINED_TEXTS} texts; question any other alone."
    return Table("What speaks for whom", columns, rows, note=note)


def _warn_of_capitalised_words(result: Result, answers: list[Answer]) -> None:
    if shares := [
        f"{answer.text.name} ({answer.values['capitalised_share']:.0%})"
        for answer in answers
        if answer.author and answer.values.get("capitalised_share", 0) > MAX_CAPITALISED_SHARE
    ]:
        result.warnings.append(
            "Names and other capitalised words give much of the first candidate's lead over the "
            f"second for {format_list(shares, 4)}. Another author can use the same names, so check "
            "the answer by Delta on function words."
            + f" Only the first {MAX_EXPLAINED_TEXTS} texts were examined."
            * (len(answers) > MAX_EXPLAINED_TEXTS)
        )
