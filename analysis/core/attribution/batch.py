"""Results about many questioned texts together. None of them changes a finding."""

import numpy as np
from scipy.spatial.distance import squareform
lazy from scipy.cluster.hierarchy import fcluster, linkage

from analysis.core.attribution.dataset import AttributionDataset
from analysis.core.attribution.findings import Answer
from analysis.core.attribution.model import Model
from analysis.core.attribution.segments import CHUNK_WORDS, compute_chunk_spans
from analysis.core.attribution.tables import MAX_ROWS
from analysis.core.context import Context, compute_cache_key
from analysis.core.features.blocks import BLOCK_WORDS, compute_block_spans
from analysis.core.features.style import StyleVectorizer, compute_group_means
from analysis.core.result import Result, Table
from corpus.text.document import Text
from corpus.text.errors import format_count

MAX_CLUSTERED_TEXTS, MAX_REFERENCE_TEXTS, TOKEN_COUNT = 1000, 150, 500
MIN_CLUSTERED_WORDS, MIN_CLUSTERED_PROBABILITY = 2 * BLOCK_WORDS, 0.8


def compute_q_values(error_probabilities: np.ndarray) -> np.ndarray:
    """Return the expected fraction of errors among each verdict and all that are as sure."""
    ordered = np.sort(error_probabilities)
    counts = np.searchsorted(ordered, error_probabilities, side="right")
    return ordered.cumsum()[counts - 1] / counts


def add_false_discoveries(result: Result, answers: list[Answer], max_rate: float) -> None:
    decided = [answer for answer in answers if answer.verdict in ("named", "none")]
    if len(answers) < 2 or not decided:
        return
    errors = 1 - np.array([answer.confidence for answer in decided])
    q_values = compute_q_values(errors)
    rows = [
        [answer.text.work, answer.text.name, answer.verdict, answer.author, p, q, q <= max_rate]
        for answer, p, q in zip(decided, errors.tolist(), q_values.tolist(), strict=True)
    ]
    result.metrics["standing_in_batch"] = standing_count = int((q_values <= max_rate).sum())
    sentence = (
        f"Of the {format_count(len(decided), 'verdict')}, about {errors.sum():.1f} can be expected "
        f"to be wrong, and {standing_count:,} stand at a false-discovery rate of "
        f"{100 * max_rate:g}%."
    )
    result.summary += f" {sentence}"
    result.tables["false_discoveries"] = Table(
        "The batch as a whole",
        ["work", "text", "verdict", "author", "p", "q", "stands"],
        rows[:MAX_ROWS],
        note=f"{sentence} p is the probability that a verdict is wrong, and q is the mean p of "
        "that verdict and all that are as sure.",
    )


def add_unlisted_author_clusters(
    result: Result,
    answers: list[Answer],
    dataset: AttributionDataset,
    model: Model,
    context: Context,
) -> None:
    """Cluster the likely outsiders' texts, at the distance that separates the known authors."""
    texts = [
        answer.text
        for answer in answers
        if answer.values["unlisted_probability"] >= MIN_CLUSTERED_PROBABILITY
        and answer.text.words >= MIN_CLUSTERED_WORDS
    ]
    if model.options.counts_only or not 1 < len(texts) <= MAX_CLUSTERED_TEXTS:
        return
    case = dataset.case
    key = "cluster threshold", *map(compute_cache_key, (case.known, case.background)), model.options
    threshold = context.get_or_compute(key, lambda: _fit_threshold(model.style, case.known))
    if threshold is None:
        return
    distances = squareform(np.maximum(_compute_distances(model.style, texts), 0), checks=False)
    clusters = fcluster(linkage(distances, "complete"), threshold, "distance")
    numbers = np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))[clusters] + 1
    rows = [[n, text.work, text.name] for n, text in zip(numbers.tolist(), texts, strict=True)]
    result.metrics["unknown_hands"] = cluster_count = int(clusters.max())
    result.tables["unknown_hands"] = Table(
        "Unknown hands",
        ["hand", "work", "text"],
        sorted(rows, key=lambda row: row[0]),
        note=f"The {len(texts):,} texts of {MIN_CLUSTERED_WORDS} words or more that fit no "
        f"candidate fall into {format_count(cluster_count, 'group')}, each about as alike as one "
        "known author's works. This is a rough count: one author in two genres makes two groups, "
        "and similar authors one.",
    )


def _fit_threshold(style: StyleVectorizer, known: list[Text]) -> float | None:
    """Return the distance that best separates pairs by one author from pairs by two."""
    texts = [text for text in known if text.words >= MIN_CLUSTERED_WORDS]
    texts.sort(key=lambda text: str(text.author))
    # Sampling runs of three keeps some pairs by one author, however many authors there are.
    step = -(-len(texts) // MAX_REFERENCE_TEXTS)
    texts = [text for index, text in enumerate(texts) if index // 3 % step == 0]
    authors, units = np.array([t.author for t in texts]), np.array([t.unit for t in texts])
    is_different = authors[:, None] != authors
    is_same = ~is_different & (units[:, None] != units)
    if not (is_same.any() and is_different.any()):
        return None
    distances = _compute_distances(style, texts)
    same, different = np.sort(distances[is_same]), np.sort(distances[is_different])
    ranks = np.searchsorted(different, same)
    best = (np.arange(1, len(same) + 1) / len(same) - ranks / len(different)).argmax()
    return float(same[best] + different[min(ranks[best], len(different) - 1)]) / 2


def _compute_distances(style: StyleVectorizer, texts: list[Text]) -> np.ndarray:
    """Return mean squared differences in frequent tokens, without sampling noise.

    Noise cancels in the product of two differences, one from each text's odd blocks and one from
    its even blocks, so texts of any length are comparable.
    """
    chunks = [compute_chunk_spans(0, text.words, CHUNK_WORDS, 3) for text in texts]
    spans = [[block for chunk in text for block in compute_block_spans(*chunk)] for text in chunks]
    halves = np.array([2 * i + j % 2 for i, blocks in enumerate(spans) for j in range(len(blocks))])
    tokens = StyleVectorizer({"tokens": style.parts["tokens"]}, style.words_only)
    vectors = tokens.transform(texts, spans)[:, :TOKEN_COUNT]
    means = compute_group_means(vectors, halves).toarray().astype(float)
    products = means[0::2] @ means[1::2].T
    squares = products.diagonal()
    return (squares[:, None] + squares - products - products.T) / means.shape[1]
