"""What a comparison can show: which authors are rivals, and which texts differ in typography."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.distance import cdist

from analysis.core.attribution.segments import Segment
from analysis.core.attribution.training import RidgeScorer
from corpus.text.document import Text
from corpus.text.genres import normalise_genre
from corpus.text.grouping import sample_evenly

# The mean squared difference in frequent tokens past which two authors are further apart than is
# usual within one genre and period.
MAX_RIVAL_DISTANCE = 0.085
SAME_PERIOD_YEARS = 10
# Corpora label one genre differently. A general label matches each of its specific ones.
GENERAL_GENRES = {
    ("fiction", "prose fiction"): ("novel", "novella", "romance", "short story", "story", "tale"),
    ("drama", "play", "theatre"): ("comedy", "farce", "history play", "tragedy", "tragicomedy"),
    ("poem", "poetry", "verse"): ("ballad", "elegy", "epic", "lyric", "ode", "sonnet"),
}
_TYPOGRAPHY_SAMPLE_SIZE = 30


@cache
def expand_genre(genre: str) -> frozenset[str]:
    """Return the singular, lower-case labels that `genre` covers. A blank one covers none."""
    label = normalise_genre(genre)
    for general, specific in GENERAL_GENRES.items():
        if label in general:
            return frozenset(general + specific)
    return frozenset([label] if label else [])


@dataclass
class Rivalry:
    genres: list[set[str]]  # of each author's works, where the catalogue gives them
    is_near: np.ndarray  # authors by authors: alike in frequent tokens
    is_contemporary: np.ndarray  # authors by authors: the dates do not say otherwise

    @classmethod
    def fit(cls, segments: list[Segment], scorer: RidgeScorer, chunk_counts: np.ndarray) -> Rivalry:
        genres = [set[str]() for _ in chunk_counts]
        first_years, last_years = np.full((2, len(chunk_counts)), [[np.inf], [-np.inf]])
        for segment in segments:
            genres[segment.label] |= expand_genre(segment.text.genre)
            for year in (year for year in segment.text.date or () if year is not None):
                first_years[segment.label] = min(first_years[segment.label], year)
                last_years[segment.label] = max(last_years[segment.label], year)
        is_undated = np.isinf(first_years)
        overlaps = first_years[:, None] <= last_years + SAME_PERIOD_YEARS
        overlaps |= is_undated[:, None] | is_undated
        # Subtract the sampling error, or authors with little text would be far from everyone.
        errors = np.mean(scorer.token_deviations**2) / chunk_counts
        distances = cdist(*[scorer.token_means] * 2, "sqeuclidean") / scorer.token_means.shape[1]
        is_near = distances - errors[:, None] - errors < MAX_RIVAL_DISTANCE
        return cls(genres, is_near, overlaps & overlaps.T)

    def get_tested_genres(self, author: int, genre: str) -> set[str]:
        """Return the genres on which `author` would win a questioned text of `genre`."""
        return self.genres[author] & expand_genre(genre) or self.genres[author]

    def find_rivals(self, author: int, genre: str) -> np.ndarray:
        """Return the mask of the other authors who are comparable with `author` on such a text."""
        genres = self.get_tested_genres(author, genre)
        shares_genre = np.array([bool(genres & other) for other in self.genres])
        may_share_genre = shares_genre | [not (genres and other) for other in self.genres]
        is_rival = may_share_genre & self.is_near[author]
        is_rival |= shares_genre & self.is_contemporary[author]
        is_rival[author] = False
        return is_rival

    def find_untested(self, genre: str, candidate_count: int) -> list[int]:
        """Return the candidates whose known works are all of other genres than `genre`."""
        return [
            index
            for index, genres in enumerate(self.genres[:candidate_count])
            if genre and genres and genres.isdisjoint(expand_genre(genre))
        ]


@dataclass(frozen=True)
class Typography:
    marks_per_word: float
    capitalised_fraction: float

    @classmethod
    def measure(cls, texts: Sequence[Text]) -> Typography:
        """Return the median rates of a sample of `texts`."""
        rates = []
        for text in sample_evenly(texts, _TYPOGRAPHY_SAMPLE_SIZE):
            tokens = text.content.get_tokens()
            counts = tokens.get_counts()
            is_capitalised = np.array([form[0].isupper() for form in counts.forms], bool)
            totals = len(tokens.ids) - counts.total, counts.counts[is_capitalised].sum()
            rates.append(np.divide(totals, max(counts.total, 1)))
        return cls(*np.median(rates, axis=0).tolist())

    def differs_from(self, other: Typography) -> bool:
        """Return whether only one of the two lacks punctuation, capitals or lower-case letters."""
        pairs = (
            (self.marks_per_word, other.marks_per_word),
            (self.capitalised_fraction, other.capitalised_fraction),
            (1 - self.capitalised_fraction, 1 - other.capitalised_fraction),
        )
        return any(max(pair) > 5 * min(pair) + 0.005 for pair in pairs)
