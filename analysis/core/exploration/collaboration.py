"""The probability of each author for each slice of a text that several may have written.

A hidden Markov model clusters the slices by their attribution scores. It takes the levels from
the text itself, since a work's subject and edition shift all of its scores. Each cluster is then
attributed as one text, and the clusters are labelled together: one author may have two manners,
but seldom two that are far apart.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy.special import expit, softmax

from analysis.core.attribution.judging import Judgement, judge
from analysis.core.attribution.model import Model
from analysis.core.attribution.training import PassageScores
from analysis.core.exploration.boundaries import find_runs
from analysis.core.exploration.markov import SliceSeries
from analysis.core.features.blocks import BLOCK_WORDS, Span
from corpus.text.document import Text, join_texts

MAX_TRACKED_CANDIDATES, MAX_CLUSTERS, MAX_LABELS = 4, 4, 8
MIN_CLUSTER_GAIN = 4  # in log likelihood
# Adjacent slices share a subject, so their differences understate the noise.
NOISE_INFLATION = 1.2
# The log odds of two authors grow with the distance between two clusters, up to a limit.
NEUTRAL_DISTANCE, DISTANCE_WEIGHT, MAX_DISTANCE_LOG_ODDS = 1.5, 2.5, 3
# A further cluster's author is drawn afresh with odds of this to the number of earlier clusters.
NEW_AUTHOR_WEIGHT = 2
# The probability that a candidate's part of a work resembles an unlisted author's.
ATYPICAL_PROBABILITY = 0.03
# The prior probabilities for a work that is catalogued as joint: its named authors say nothing,
# no others took part, and moreover each of them wrote a cluster.
CATALOGUE_PRIORS = (0.05, 0.1, 0.85)


@dataclass(frozen=True)
class SliceAttribution:
    probabilities: np.ndarray  # slices by candidates, with a last column for an unlisted author
    scores: np.ndarray  # slices by the model's authors
    clusters: np.ndarray  # each slice's likeliest
    judgements: list[Judgement]  # of each cluster


def attribute_slices(
    model: Model, text: Text, spans: list[Span], switches: np.ndarray, unlisted_prior: float
) -> SliceAttribution:
    """`switches` is the prior probability that a new stretch follows each span but the last."""
    passages = model.score_passages([text], [spans])
    scores = model.get_calibrator(BLOCK_WORDS).compute_evidence(passages).scores
    catalogued = get_catalogued_labels(model, text)
    word_counts = np.diff(spans).ravel()
    points = _whiten(_select_dimensions(model, passages, scores, catalogued), word_counts)
    series = SliceSeries(points, word_counts / BLOCK_WORDS / NOISE_INFLATION, switches)
    posteriors = series.find_clusters(min(MAX_CLUSTERS, len(spans) // 4), MIN_CLUSTER_GAIN)
    clusters = posteriors.argmax(axis=1)

    runs: list[list[Text]] = [[] for _ in posteriors.T]
    for start, stop in find_runs(clusters):
        runs[clusters[start]].append(text.get_passage(spans[start][0], spans[stop - 1][1]))
    judgements = judge(model, [join_texts(passages) for passages in runs])
    labels = label_clusters(
        np.array([list(judgement.probabilities.values()) for judgement in judgements]),
        series.compute_means(posteriors),
        catalogued,
        unlisted_prior,
    )
    for row, judgement in zip(labels, judgements, strict=True):
        _apply_limits(row, judgement)
    return SliceAttribution(posteriors @ labels, scores, clusters, judgements)


def get_catalogued_labels(model: Model, text: Text) -> list[int]:
    """Return the column of each author of a joint work. One who is no candidate is unlisted."""
    candidates = model.names[: model.candidate_count]
    authors = text.authors if text.status == "joint" and len(text.authors) > 1 else ()
    return [candidates.index(name) if name in candidates else len(candidates) for name in authors]


def _select_dimensions(
    model: Model, passages: PassageScores, scores: np.ndarray, catalogued: list[int]
) -> np.ndarray:
    """Return the scores of the likeliest candidates, and the distance from the average author."""
    count = model.candidate_count
    first_counts = np.bincount(scores[:, :count].argmax(axis=1), minlength=count)
    order = np.lexsort((-first_counts, ~np.isin(np.arange(count), catalogued)))
    # The scores of all of a model's authors are linearly dependent.
    tracked = order[: min(MAX_TRACKED_CANDIDATES, len(model.names) - 1)]
    # Predictions omit versification, which would separate verse from prose in one author's part.
    return np.column_stack([passages.prediction[:, tracked], np.log(passages.norm)])


def _whiten(points: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
    """Scale the noise of a full slice to 1. Few adjacent slices differ by a change of author."""
    variances = BLOCK_WORDS / word_counts[1:] + BLOCK_WORDS / word_counts[:-1]
    differences = np.diff(points, axis=0) / np.sqrt(variances)[:, None]
    covariance = differences.T @ differences / max(len(differences), 1)
    covariance = 0.9 * covariance + np.diag(0.1 * covariance.diagonal() + 1e-9)
    return np.linalg.solve(np.linalg.cholesky(covariance), points.T).T


def label_clusters(
    probabilities: np.ndarray, means: np.ndarray, catalogued: list[int], unlisted_prior: float
) -> np.ndarray:
    """Return clusters by labels: the posterior probabilities, summed over all labellings.

    `probabilities` is clusters by candidates, at even prior odds of an unlisted author.
    """
    cluster_count, count = probabilities.shape
    unlisted = 1 - probabilities.sum(axis=1, keepdims=True)
    likelihoods = np.hstack([count * probabilities + ATYPICAL_PROBABILITY * unlisted, unlisted])
    priors = np.append(np.full(count, (1 - unlisted_prior) / count), unlisted_prior)
    likeliest = np.argsort(-probabilities.max(axis=0), kind="stable")[:MAX_LABELS]
    catalogued = [label for label in catalogued if priors[label]]
    labels = [label for label in sorted({*likeliest, *catalogued, count}) if priors[label]]
    labellings = np.array(list(product(labels, repeat=cluster_count)))

    log_posteriors = np.log(likelihoods[np.arange(cluster_count), labellings]).sum(axis=1)
    log_posteriors += np.log(_compute_labelling_priors(labellings, priors, catalogued))
    for first, second in combinations(range(cluster_count), 2):
        distance = np.linalg.norm(means[first] - means[second])
        log_odds = min(DISTANCE_WEIGHT * (distance - NEUTRAL_DISTANCE), MAX_DISTANCE_LOG_ODDS)
        # Pairs outnumber the independent comparisons, which are one less than the clusters.
        is_same = labellings[:, first] == labellings[:, second]
        log_posteriors -= is_same * log_odds * 2 / cluster_count
    return np.tensordot(softmax(log_posteriors), labellings[..., None] == np.arange(count + 1), 1)


def _compute_labelling_priors(
    labellings: np.ndarray, priors: np.ndarray, catalogued: list[int]
) -> np.ndarray:
    def compute_urn_probabilities(label_priors: np.ndarray) -> np.ndarray:
        factors = [
            (labellings[:, :index] == labels[:, None]).sum(axis=1)
            + NEW_AUTHOR_WEIGHT * label_priors[labels]
            for index, labels in enumerate(labellings.T)
        ]
        return np.prod(factors, axis=0)

    components = [compute_urn_probabilities(priors)]
    if not catalogued:
        return components[0]
    named = compute_urn_probabilities(np.bincount(catalogued, None, len(priors)) / len(catalogued))
    coverage = np.sum([(labellings == label).any(axis=1) for label in set(catalogued)], axis=0)
    components += [named, named * (coverage == coverage.max())]
    return np.dot(CATALOGUE_PRIORS, [component / component.sum() for component in components])


def _apply_limits(probabilities: np.ndarray, judgement: Judgement) -> None:
    """Bound a cluster's `probabilities`, in place, by what the comparison can show."""
    lower, upper = expit(np.log([judgement.limits.min_odds, judgement.limits.max_odds]))
    listed = probabilities[:-1].sum()
    if probabilities[-1]:  # an unlisted_prior of 0 excludes an unlisted author
        probabilities[:-1] *= np.clip(listed, lower, upper) / listed
        probabilities[-1] = 1 - probabilities[:-1].sum()
