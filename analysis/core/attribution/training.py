"""Ridge regression from chunks of the known texts to their authors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from analysis.core.attribution.segments import CHUNK_WORDS, Segment, compute_chunk_spans
from analysis.core.attribution.solver import (
    LANDMARK_COUNT,
    DesignMatrix,
    ExactSolver,
    IterativeSolver,
)
from analysis.core.context import Context
from analysis.core.features.blocks import BLOCK_WORDS, Span
from analysis.core.features.style import WORD_FAMILIES, FrequencyVectorizer, StyleVectorizer
from analysis.core.limits import check_memory

MAX_CHUNKS_PER_WORK = 32
MAX_EXACT_ROWS = 6000
FREQUENT_TOKEN_COUNT = 200
# Each family's share of the total variance.
FAMILY_WEIGHTS = {"tokens": 3, "bigrams": 3, "characters": 1, "masked": 1, "shapes": 1.5}
# The tolerances of the iterative solver. Trials only supply averages, which need less precision.
TOLERANCE, TRIAL_TOLERANCE = 0.01, 0.1


@dataclass
class PassageScores:
    """Arrays of passages by authors. An author who is absent from the model scores -inf."""

    score: np.ndarray  # the projection on the author's weights at unit length, for ranking
    prediction: np.ndarray  # of the ridge regression: 0 is the average author, and 1 its target
    misfit: np.ndarray  # the log of the mean squared z-score of the most frequent tokens
    norm: np.ndarray  # of the centred and scaled vector, as a single column

    def __getitem__(self, rows: np.ndarray | slice) -> PassageScores:
        return PassageScores(*(array[rows] for array in vars(self).values()))

    def remove_author(self, label: int) -> PassageScores:
        arrays = self.score, self.prediction, self.misfit
        score, prediction, misfit = (np.delete(array, label, axis=1) for array in arrays)
        return PassageScores(score, prediction, misfit, self.norm)

    @classmethod
    def concatenate(cls, parts: Sequence[PassageScores]) -> PassageScores:
        return cls(*(np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])))

    def average_groups(self, groups: np.ndarray) -> PassageScores:
        """Return the mean of each run of rows that have the same value in `groups`."""
        starts = np.flatnonzero(np.diff(groups, prepend=-1))
        sizes = np.diff(starts, append=len(groups))[:, None]
        return PassageScores(*(np.add.reduceat(x, starts) / sizes for x in vars(self).values()))


@dataclass
class RidgeScorer:
    weights: np.ndarray  # features by authors, for unscaled style vectors
    weight_norms: np.ndarray  # per author, in the scaled space
    centre: np.ndarray  # the vector of the average author
    scale: np.ndarray
    is_present: np.ndarray  # per author
    token_means: np.ndarray  # authors by the most frequent tokens
    token_deviations: np.ndarray  # of those tokens between chunks of one author

    def score_vectors(self, vectors: csr_array) -> PassageScores:
        predictions = vectors @ self.weights - self.centre @ self.weights
        predictions[:, ~self.is_present] = -np.inf
        tokens = vectors[:, : len(self.token_deviations)].toarray() / self.token_deviations
        squares = cdist(tokens, self.token_means / self.token_deviations, "sqeuclidean")
        misfit = np.log(np.maximum(squares / tokens.shape[1], 1e-6)).astype(np.float32)
        factors = self.scale**2
        # SciPy's `power` would first sort the indices.
        squared = csr_array((vectors.data**2, vectors.indices, vectors.indptr), vectors.shape)
        norms = squared @ factors
        norms -= 2 * (vectors @ (factors * self.centre))
        norms = np.sqrt(np.maximum(norms + factors @ self.centre**2, 1e-6))
        return PassageScores(predictions / self.weight_norms, predictions, misfit, norms[:, None])


def plan_chunks(segments: list[Segment]) -> list[list[Span]]:
    """Return each segment's training chunks. Those of a long work are up to twice as long."""
    author_words = np.bincount([s.label for s in segments], [s.word_count for s in segments])
    min_size = CHUNK_WORDS if np.median(author_words) >= 50_000 else CHUNK_WORDS // 2
    sizes = np.clip([s.word_count // MAX_CHUNKS_PER_WORK for s in segments], min_size, 2 * min_size)
    return [
        compute_chunk_spans(segment.start, segment.stop, size, MAX_CHUNKS_PER_WORK)
        for segment, size in zip(segments, sizes.tolist(), strict=True)
    ]


class RidgeTrainer:
    """Vectorise the chunks once, then fit the full model and that of every fold."""

    def __init__(self, style: StyleVectorizer, segments: list[Segment], context: Context) -> None:
        self.is_table = isinstance(style, FrequencyVectorizer)
        spans = plan_chunks(segments)
        chunk_counts = list(map(len, spans))
        self.labels = np.repeat([segment.label for segment in segments], chunk_counts)
        self.folds = np.repeat([segment.fold for segment in segments], chunk_counts)
        self.word_counts = np.array([max(b - a, 1) for chunks in spans for a, b in chunks])
        self.author_count, families = self.labels.max() + 1, style.families
        check_memory(self._estimate_bytes(len(families)), "Name fewer candidates or works.")

        row_count, token_count = len(self.labels), len(style.parts["tokens"].labels)
        moments, frequent = np.zeros((3, len(families))), []
        # Authors by the features of WORD_FAMILIES, which come first: occurrences per 1,000 words.
        self.rates = np.zeros((self.author_count, np.isin(families, WORD_FAMILIES).sum()), "f4")
        author_means = self._build_mean_matrix(np.arange(row_count)).tocsc()

        def iter_batches() -> Iterator[csr_array]:
            start = 0
            for batch, counts in style.iter_moments([segment.text for segment in segments], spans):
                context.report_progress(0.15 + 0.35 * start / row_count, "Reading the known texts")
                frequent.append(batch[:, : min(FREQUENT_TOKEN_COUNT, token_count)].toarray())
                for power, moment in enumerate(moments):
                    moment += np.bincount(batch.indices, batch.data**power, len(families))
                rates = (author_means[:, start : start + batch.shape[0]].tocsr() @ counts).tocoo()
                self.rates[rates.coords] += rates.data * 1000 / BLOCK_WORDS
                start += batch.shape[0]
                yield batch

        solver_class = ExactSolver if row_count <= MAX_EXACT_ROWS else IterativeSolver
        self.design = DesignMatrix(iter_batches(), row_count, solver_class.MIN_DENSITY)
        self.frequent_tokens = np.concatenate(frequent)
        variances = np.maximum(moments[2] / row_count - (moments[1] / row_count) ** 2, 0)
        self.scale = _compute_scale(variances, moments[0], families)
        self.shift = self.design.standardise(self.scale)
        context.report_progress(0.5, "Fitting the model")
        self.solver = solver_class(self.design)

    def _estimate_bytes(self, width: int) -> float:
        # A chunk of 500 words uses about 2,000 features, and one of 2,000 about 4,500.
        design_bytes = 12 * np.minimum(100 * np.sqrt(self.word_counts), width).sum()
        row_count = len(self.labels)
        is_exact = row_count <= MAX_EXACT_ROWS
        solver_width = 3 * row_count + width // 2 if is_exact else 2 * LANDMARK_COUNT
        per_author = 10 * row_count + 5 * width
        return design_bytes + 4 * (row_count * solver_width + self.author_count * per_author)

    def fit(self, is_training: np.ndarray | None = None) -> RidgeScorer:
        """Fit the chunks that the mask `is_training` selects, or all. Authors weigh equally."""
        all_rows = np.arange(len(self.labels))
        rows = all_rows if is_training is None else all_rows[is_training]
        present = np.unique(self.labels[rows])
        weights, targets = self.compute_targets(rows)
        tolerance = TOLERANCE if is_training is None else TRIAL_TOLERANCE
        solution = self.solver.solve(rows, weights, targets, tolerance)

        # One more column gives the weighted mean row in the same product.
        duals = np.zeros((len(self.labels), self.author_count + 1), np.float32)
        duals[np.ix_(rows, present)] = solution - np.outer(weights, solution.sum(axis=0))
        duals[rows, -1] = weights
        product = self.design.multiply_transposed(duals)
        coefficients, centre = product[:, :-1], product[:, -1]
        token_means, deviations = self._compute_token_statistics(rows)
        if self.is_table:  # with one row per work, a fold may leave no variation within an author
            _, deviations = self._compute_token_statistics(all_rows)
        return RidgeScorer(
            weights=coefficients * self.scale[:, None],
            weight_norms=np.maximum(np.linalg.norm(coefficients, axis=0), 1e-9),
            centre=self.shift + centre / np.where(self.scale > 0, self.scale, 1),
            scale=self.scale,
            is_present=np.isin(np.arange(self.author_count), present),
            token_means=token_means,
            token_deviations=deviations,
        )

    def _compute_token_statistics(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the frequent tokens' means by author, and standard deviations within an author."""
        mean_matrix, tokens = self._build_mean_matrix(rows), self.frequent_tokens[rows]
        means = mean_matrix @ tokens
        variances = mean_matrix @ (tokens - means[self.labels[rows]]) ** 2
        return means, np.sqrt(variances[np.unique(self.labels[rows])].mean(axis=0) + 0.001)

    def compute_targets(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights of `rows`, and their centred targets for the authors among them."""
        present = np.unique(self.labels[rows])
        weights = self._build_mean_matrix(rows).sum(axis=0) / np.float32(len(present))
        targets = (self.labels[rows, None] == present).astype(np.float32)
        return weights, targets - weights @ targets

    def _build_mean_matrix(self, rows: np.ndarray) -> csr_array:
        """Return the matrix that averages each author's `rows`, weighted by their lengths."""
        labels, word_counts = self.labels[rows], self.word_counts[rows]
        weights = (word_counts / np.bincount(labels, word_counts)[labels]).astype(np.float32)
        cells = labels.astype(np.int32), np.arange(len(rows), dtype=np.int32)
        return csr_array((weights, cells), (self.author_count, len(rows)))


def _compute_scale(
    variances: np.ndarray, chunk_counts: np.ndarray, families: np.ndarray
) -> np.ndarray:
    """Return the factor for each feature: a z-score that is damped for rare features.

    The scaled variances sum to 1,000, divided among the families by FAMILY_WEIGHTS.
    """
    scale, names = np.zeros(len(variances), np.float32), np.unique(families).tolist()
    total_weight = sum(FAMILY_WEIGHTS[name] for name in names)
    for name in names:
        columns = (families == name) & (variances > 1e-6)
        if columns.any():
            deviations, counts = np.sqrt(variances[columns]), chunk_counts[columns]
            factors = counts / (counts + 3) / (deviations + 0.3 * np.median(deviations))
            variance = 1000 * FAMILY_WEIGHTS[name] / total_weight
            scale[columns] = factors * np.sqrt(variance) / np.linalg.norm(factors * deviations)
    return scale
