"""The default model without each known work in turn, in closed form.

The features, their scaling, the rows' weights, the verse model and the calibration stay as fitted
on all works.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from analysis.core.attribution.judging import compute_probabilities
from analysis.core.attribution.model import TEXTS_PER_BATCH, Model, divide_training_texts
from analysis.core.attribution.solver import ExactSolver
from analysis.core.attribution.training import (
    MAX_EXACT_ROWS,
    PassageScores,
    RidgeTrainer,
    plan_chunks,
)
from analysis.core.context import Context
from corpus.text.document import Text
from corpus.text.errors import InputError
from corpus.text.grouping import group_by


@dataclass
class Omissions:
    """The results for one questioned text, with a row for each omitted work."""

    units: list[str]
    probabilities: np.ndarray  # by candidates, at even prior odds of an unlisted author


def iter_block_deletions(
    kernel: np.ndarray,
    penalties: np.ndarray,
    targets: np.ndarray,
    similarities: np.ndarray,
    blocks: Sequence[np.ndarray],
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the change in the predictions, and the weights' norms, without each of `blocks`.

    The model is kernel ridge regression with an intercept. `similarities` has the kernel values
    of the predicted rows. If G inverts the system and a solves it, then deleting the rows B
    subtracts G[:, B] G[B, B]⁻¹ a[B] from a. A squared norm is the sum of a (target − penalty × a),
    which is quadratic in that step.
    """
    size = len(kernel)
    system = np.pad(kernel.astype(float), (0, 1), constant_values=1)
    system[np.diag_indices(size + 1)] += np.concatenate([penalties, [-1.0]])
    inverse = np.linalg.inv(system)
    duals = inverse[:size, :size] @ targets
    projections = np.pad(similarities, ((0, 0), (0, 1)), constant_values=1) @ inverse
    full_squares = (duals * (targets - penalties[:, None] * duals)).sum(axis=0)
    gradients = inverse[:size, :size] @ (targets - 2 * penalties[:, None] * duals)
    for rows in blocks:
        block = inverse[rows, :size]
        step = np.linalg.solve(block[:, rows], duals[rows])
        curvature = block * penalties @ block.T
        squares = full_squares - (step * (gradients[rows] + curvature @ step)).sum(axis=0)
        yield -projections[:, rows] @ step, np.sqrt(np.maximum(squares, 1e-18))


def omit_each_work(
    model: Model, training: list[Text], questioned: list[Text], context: Context
) -> list[Omissions]:
    """Omit each work or group of `training`, except one that is all of an author's known text."""
    segments, _ = divide_training_texts(training, model.names, model.options)
    chunk_counts = list(map(len, plan_chunks(segments)))
    if sum(chunk_counts) > MAX_EXACT_ROWS:
        raise InputError(
            f"The known works make {sum(chunk_counts):,} passages, and the test takes at most "
            f"{MAX_EXACT_ROWS:,}. Name fewer candidates.",
            code="limit_exceeded",
        )
    trainer = RidgeTrainer(model.style, segments, context)
    assert isinstance(trainer.solver, ExactSolver)
    rows, label_counts = np.arange(len(trainer.labels)), Counter(trainer.labels.tolist())
    units = np.repeat([segment.text.unit for segment in segments], chunk_counts).tolist()
    blocks = {
        unit: np.array(block)
        for unit, block in group_by(rows.tolist(), units.__getitem__).items()
        if all(n < label_counts[k] for k, n in Counter(trainer.labels[block].tolist()).items())
    }
    if not blocks:
        raise InputError(
            "Each author has only one known work. Add known works.", code="too_few_works"
        )

    lengths = [0 if model.options.counts_only else text.words for text in questioned]
    scores = model.score_passages(questioned, [[(0, length)] for length in lengths])
    weights, targets = trainer.compute_targets(rows)
    similarities = []
    for batch in batched(questioned, TEXTS_PER_BATCH, strict=False):
        vectors = model.compute_mean_moments(batch)[0].astype(np.float32) - model.scorer.centre
        products = trainer.design.multiply((vectors * trainer.scale).T)
        similarities.append((products - weights @ products).T)
    kernel, penalties = trainer.solver.centre_kernel(rows, weights)
    deletions = iter_block_deletions(
        kernel, penalties, targets, np.vstack(similarities), list(blocks.values())
    )
    changes, norms = map(np.array, zip(*deletions, strict=True))

    omissions = []
    for index, text in enumerate(questioned):
        full = scores[np.full(len(blocks), index)]
        predictions = full.prediction + changes[:, index]
        ranking_scores = predictions / norms
        if model.verse:
            ranking_scores += full.score - full.prediction / model.scorer.weight_norms
        reduced = PassageScores(ranking_scores, predictions, full.misfit, full.norm)
        omissions.append(Omissions(list(blocks), compute_probabilities(model, text, reduced)))
    return omissions
