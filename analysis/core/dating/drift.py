"""The default dating method: the drift of thousands of style features."""

from functools import partial
from typing import Any

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, hstack, vstack

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.dating.features import Vocabulary
from analysis.core.dating.model import DriftRegressor, View, build_views
from analysis.core.dating.pipeline import CAVEATS, REVISIONS, DatingSettings, date_works
from analysis.core.dating.validation import Learner
from analysis.core.features.verse_vectors import VerseVectorizer, are_verse_groups
from analysis.core.method import Method
from analysis.core.result import Result
from corpus.text.document import Text


class Settings(DatingSettings):
    tokens: int = Field(
        2000, ge=10, le=10_000, description="How many common words and punctuation marks to use."
    )
    bigrams: int = Field(5000, ge=0, le=10_000, description="How many common pairs of them to use.")
    words_only: bool = Field(
        False, description="Ignore punctuation, which may date the edition rather than the work."
    )
    verse: bool = Field(
        False,
        description="Where the known works are English or French verse, also follow metre, pauses "
        "and rhyme. This helps for some authors and harms for others.",
    )


def run_drift(case: Case, settings: Settings, context: Context) -> Result:
    return date_works(case, settings, context, partial(build_style_learner, settings, context))


def build_style_learner(
    settings: Settings, context: Context, texts: list[Text], known_count: int
) -> Learner:
    known, arguments = texts[:known_count], (settings.tokens, settings.bigrams, settings.words_only)

    def count_features() -> tuple[Vocabulary, csr_array]:
        context.report_progress(0.1, "Counting style features")
        vocabulary = Vocabulary.fit(known, *arguments)
        return vocabulary, vocabulary.transform(known)

    vocabulary, vectors = context.get_or_compute(
        ("drift", [text.digest for text in known], arguments), count_features
    )
    matrix = vstack([vectors, vocabulary.transform(texts[known_count:])], format="csr")
    views = build_views(vocabulary.weights)
    if settings.verse and are_verse_groups([known]):
        # These columns have no labels, so the table of trends lists only searchable words.
        vectors = VerseVectorizer.fit(known, settings.words_only).transform(texts)[0]
        verse_weights = np.append(np.zeros(matrix.shape[1]), np.ones(vectors.shape[1]))
        views = build_views(np.append(vocabulary.weights, np.zeros(vectors.shape[1])))
        views += [View(verse_weights)] * bool(vectors.shape[1])
        matrix = hstack([matrix, csr_array(vectors, dtype=np.float32)], format="csr")
    train = partial(_train_drift, views)
    return Learner(train, matrix, np.arange(len(texts)), vocabulary.labels, searchable=True)


def _train_drift(
    views: list[View], x: Any, years: np.ndarray, groups: np.ndarray
) -> DriftRegressor:
    return DriftRegressor(views).fit(x, years, groups)


METHOD = Method(
    name="drift",
    task="date",
    title="Style drift",
    description="Learns how the use of thousands of common words, punctuation marks and pairs "
    "of them drifts over the years, and gives the probability of each year, with a 90% interval. "
    "It first tests itself on works whose years it has not seen, and gives no date where it "
    "does no better than a guess.",
    parameters=Settings,
    function=run_drift,
    main=("aggregate", "words_only"),
    caveats=CAVEATS,
    revisions=(
        REVISIONS[0],
        "The model now follows each feature as a trend and as a random walk, and chooses its "
        "penalties, features and blend by held-out years, which dates more closely.",
        *REVISIONS[1:],
    ),
)
