"""The default method: cosine similarity of style vectors, whitened by within-author covariance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import Field
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse import csr_array, vstack

from analysis.core.context import compute_cache_key
from analysis.core.features.blocks import Span
from analysis.core.features.counts import compute_even_spans
from analysis.core.features.style import (
    StyleVectorizer,
    compute_group_means,
    compute_quota,
    fit_style_vectorizer,
)
from analysis.core.features.verse_vectors import VerseVectorizer, are_verse_groups
from analysis.core.verification.passages import Sample, group_by_author, sum_word_counts
from analysis.core.verification.pipeline import create_verification_method
from analysis.core.verification.scorer import (
    Model,
    Pair,
    SampleCache,
    Scorer,
    VerificationSettings,
    deduplicate_items,
)
from corpus.text.document import Text
from corpus.text.grouping import sample_evenly

_CHUNK_WORDS, _MAX_CHUNKS, _MAX_COHORT_SIZE = 2000, 1200, 200
_CLIP = 2.0  # standard deviations; limits the effect of one bursty word
_RIDGE = 0.5e-3  # of the total variance within authors
_VERSE_WEIGHT, _VERSE_RIDGE, _MIN_VERSE_FRACTION = 0.25, 5e-3, 0.25


class Settings(VerificationSettings):
    features: int = Field(
        6000,
        ge=50,
        le=10_000,
        description="How many words to count, and how many word pairs. Character n-grams and "
        "masked pairs each get half as many.",
    )
    words_only: bool = Field(
        False, description="Ignore punctuation, which may be an editor's or a printer's."
    )
    verse: bool = Field(
        True,
        description="Where the background works are English or French verse, also compare metre, "
        "pauses and rhyme.",
    )


@dataclass(frozen=True)
class _Scaling:
    centre: np.ndarray
    deviation: np.ndarray
    offset: np.ndarray | float = 0.0
    weights: np.ndarray | float = 1.0

    def scale_in_place(self, z: np.ndarray) -> np.ndarray:
        z -= self.centre
        z /= _CLIP * self.deviation
        np.tanh(z, out=z)
        z -= self.offset
        z *= self.weights
        return z


def _fit_scaling(
    rows: csr_array, authors: np.ndarray, weights: np.ndarray, word_count: int
) -> tuple[_Scaling, np.ndarray]:
    """Weight each feature by its between-author variation, and also return the scaled `rows`."""
    is_rare = np.bincount(rows.indices, minlength=rows.shape[1]) < 3
    x = rows.toarray()
    unweighted = _Scaling(compute_group_means(x, authors).mean(axis=0), _compute_std(x) + 1e-6)
    z = unweighted.scale_in_place(x)
    means, deviation = compute_group_means(z, authors), _compute_std(z) + 1e-3
    # Statistics of rare features need about two million words. At a tenth of that, features keep
    # their raw scale, on which frequent ones dominate.
    reliability = float(np.clip(np.log10(word_count / 200_000), 0, 1))
    separation = (means.std(axis=0) / deviation) ** (0.75 + 0.75 * reliability)
    weights = weights * separation / deviation * unweighted.deviation ** (1 - reliability)
    weights[is_rare] = 0
    offset = means.mean(axis=0)
    z -= offset
    z *= weights
    return _Scaling(unweighted.centre, unweighted.deviation, offset, weights), z


def _compute_std(x: np.ndarray) -> np.ndarray:
    """Return each column's standard deviation, by blocks, as `std` copies its input."""
    return np.concatenate([block.std(axis=0) for block in np.array_split(x, 32, axis=1)])


class _WhitenedSpace:
    """The whitened space, without a features × features matrix.

    With residuals R, (RᵀR + λI)⁻¹ is proportional to I − PᵀP (the Woodbury identity). A point is
    the concatenation of a vector z and Pz.
    """

    def __init__(
        self,
        z: np.ndarray,
        authors: np.ndarray,
        works: np.ndarray,
        scaling: _Scaling,
        ridge: float = _RIDGE,
    ) -> None:
        """`z` contains the scaled training rows, and is overwritten with their residuals."""
        self.scaling = scaling
        cohort = compute_group_means(z, works)
        for author, mean in enumerate(compute_group_means(z, authors)):
            z[authors == author] -= mean
        gram = z @ z.T
        gram[np.diag_indices_from(gram)] += ridge * np.trace(gram) + 1e-6
        self.residuals, self.cholesky_factor = z, cholesky(gram, lower=True, check_finite=False)
        self.signs = np.repeat(np.array([1, -1], np.float32), z.shape[::-1])
        self.cohort = (
            self._project_rows(cohort[sample_evenly(range(len(cohort)), _MAX_COHORT_SIZE)])
            * self.signs
        )

    def embed_rows(self, x: np.ndarray) -> np.ndarray:
        """Return each row's point, then the mean and deviation of its cosines with the cohort."""
        points = self._project_rows(self.scaling.scale_in_place(x.copy()))
        cosines = points @ self.cohort.T
        return np.column_stack([points, cosines.mean(axis=1), cosines.std(axis=1) + 1e-6])

    def compute_similarities(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the cosines between embedded rows, z-normalised on each side and averaged."""
        cosines = a[:, :-2] * self.signs @ b[:, :-2].T
        return ((cosines - a[:, [-2]]) / a[:, [-1]] + (cosines - b[:, -2]) / b[:, -1]) / 2

    def _project_rows(self, z: np.ndarray) -> np.ndarray:
        p = solve_triangular(
            self.cholesky_factor, self.residuals @ z.T, lower=True, check_finite=False
        ).T
        points = np.hstack([z, p])
        return points / np.sqrt(np.maximum(points**2 @ self.signs, 1e-12))[:, None]


def _compute_chunk_spans(work: Text, max_chunks: int) -> list[Span]:
    """Halve a short work, so that even a single work shows within-author variation."""
    return compute_even_spans(
        work.words, min(_CHUNK_WORDS, max(work.words // 2, 1)), max(max_chunks, 2)
    )


class Whitened(Scorer):
    score_label = "Similarity, in standard deviations above that to other authors"
    min_training_authors, ensemble_size = 2, 4
    settings: Settings

    @cached_property
    def _chunks(self) -> tuple[list[Text], list[list[Span]]]:
        authors = group_by_author(self.background)
        works_per_author = compute_quota(
            [len(works) for works in authors.values()], _MAX_CHUNKS // 2
        )
        works = [
            work for works in authors.values() for work in sample_evenly(works, works_per_author)
        ]
        max_chunks = compute_quota(
            [max(work.words // _CHUNK_WORDS, 2) for work in works], _MAX_CHUNKS
        )
        return works, [_compute_chunk_spans(work, max_chunks) for work in works]

    @cached_property
    def _fitted(self) -> tuple[StyleVectorizer, csr_array]:
        size, words_only = self.settings.features, self.settings.words_only

        def fit_vectorizer() -> tuple[StyleVectorizer, csr_array]:
            works, spans = self._chunks
            vectorizer = fit_style_vectorizer(works, size, size, size // 2, size // 2, words_only)
            return vectorizer, vectorizer.transform(works, spans)

        key = ("whitened", compute_cache_key(self.background), size, words_only)
        return self.context.get_or_compute(key, fit_vectorizer)

    @cached_property
    def _vectors(self) -> SampleCache:
        return SampleCache(self._transform_samples)

    def fit(self, training: list[Text]) -> Model:
        (vectorizer, rows), (works, spans) = self._fitted, self._chunks
        work_indices = np.repeat(np.arange(len(works)), [len(work_spans) for work_spans in spans])
        training_works = set(training)
        is_training = np.array([work in training_works for work in works])[work_indices]
        word_count = np.array([stop - start for work_spans in spans for start, stop in work_spans])[
            is_training
        ].sum()
        authors = deduplicate_items([works[index].author for index in work_indices[is_training]])[1]
        scaling, z = _fit_scaling(rows[is_training], authors, vectorizer.weights, int(word_count))
        row_works = deduplicate_items(work_indices[is_training].tolist())[1]
        space = _WhitenedSpace(z, authors, row_works, scaling)
        embeddings = SampleCache(
            lambda samples: space.embed_rows(vstack(self._vectors.get_many(samples)).toarray())
        )

        compare_verse = self._fit_verse(is_training, authors, row_works) if self._verse else None

        def score_pairs(pairs: Sequence[Pair]) -> np.ndarray:
            known, row = deduplicate_items([pair.known for pair in pairs])
            questioned, column = deduplicate_items([(pair.questioned,) for pair in pairs])
            rows = np.array(embeddings.get_many(known + questioned))
            scores = space.compute_similarities(rows[: len(known)], rows[len(known) :])
            if compare_verse:
                verse_scores, weights = compare_verse(known, questioned)
                scores = (1 - weights) * scores + weights * verse_scores
            return scores[row, column].astype(float)

        return score_pairs

    @cached_property
    def _verse(self) -> tuple[VerseVectorizer, np.ndarray, np.ndarray] | None:
        """The verse vectorizer, with the chunks' vectors and their fractions of verse."""
        works, spans = self._chunks
        if not self.settings.verse or not are_verse_groups(group_by_author(works).values()):
            return None
        vectorizer = VerseVectorizer.fit(works, self.settings.words_only)
        return (vectorizer, *vectorizer.transform(works, spans)) if vectorizer.labels else None

    @cached_property
    def _verse_vectors(self) -> SampleCache:
        """Each sample's verse vector, followed by its fraction of verse."""

        def pool_passages(sample: Sample) -> np.ndarray:
            assert self._verse
            vectors, fractions = self._verse[0].transform(sample)
            sizes = fractions * [passage.words for passage in sample]
            fraction = sizes.sum() / max(sum_word_counts(sample), 1)
            return np.append(sizes @ vectors / max(sizes.sum(), 1), fraction)

        return SampleCache(lambda samples: map(pool_passages, samples))

    def _fit_verse(
        self, is_training: np.ndarray, authors: np.ndarray, works: np.ndarray
    ) -> Callable[[list[Sample], list[Sample]], tuple[np.ndarray, np.ndarray]]:
        """Return a function that gives metrical similarities, and their weights: 0 for prose."""
        assert self._verse
        _, vectors, fractions = self._verse
        x = (fractions[:, None] * vectors)[is_training].astype(np.float32)
        deviations = x.std(axis=0)
        centre = compute_group_means(x, authors).mean(axis=0)
        scaling = _Scaling(centre, deviations + 0.3 * np.median(deviations) + 1e-6)
        space = _WhitenedSpace(scaling.scale_in_place(x), authors, works, scaling, _VERSE_RIDGE)

        def compare_verse(a: list[Sample], b: list[Sample]) -> tuple[np.ndarray, np.ndarray]:
            rows = np.array(self._verse_vectors.get_many(a + b), np.float32)
            points = np.split(space.embed_rows(rows[:, :-1]), [len(a)])
            has_verse = np.split(rows[:, -1] >= _MIN_VERSE_FRACTION, [len(a)])
            return space.compute_similarities(*points), _VERSE_WEIGHT * np.outer(*has_verse)

        return compare_verse

    def _transform_samples(self, samples: list[Sample]) -> list[csr_array]:
        passages = [passage for sample in samples for passage in sample]
        groups = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
        word_counts = np.array([passage.words for passage in passages])
        weights = (word_counts / np.bincount(groups, word_counts)[groups]).astype(np.float32)
        pooling = csr_array((weights, (groups, np.arange(len(passages)))))
        pooled = pooling @ self._fitted[0].transform(passages)
        return [pooled[row : row + 1] for row in range(len(samples))]


METHOD = create_verification_method(
    Whitened,
    name="whitened",
    title="Whitened cosine",
    description="Compares thousands of words, word pairs, spellings and grammatical patterns, "
    "discounts whatever varies within the work of one background author, and weighs the "
    "remaining likeness against trials on authors whom the model has not seen.",
    parameters=Settings,
    main=("threshold", "words_only"),
    revisions=("For verse, the score now also compares metre, pauses and rhyme.",),
)
