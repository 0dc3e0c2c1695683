"""Search texts for a sequence of query terms, with context lines and rates by author and date."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from corpus.text.batches import split_into_batches
from corpus.text.document import Content, Text
from corpus.text.errors import InputError
from corpus.text.grouping import get_mid_year, group_by_author, group_by_period
from corpus.text.languages import get_base_code
from corpus.text.matching import (
    Batch,
    ContentOpener,
    get_contents,
    locate_tokens,
)
from corpus.text.packed import FROM_FILE
from corpus.text.query import LAYERS, Term, parse_query
from corpus.text.spelling import LETTER_SPELLINGS
from corpus.text.words import WordRule

CONTEXT_CHARACTERS = 60
MAX_PAGE_LINES = 10_000
_MAX_PERIODS = 30


# The field names of Line, Rate and Concordance are keys in JSON output.
@dataclass(frozen=True)
class Line:
    work: int
    name: str
    left: str
    match: str
    right: str
    position: int  # of the match's first word, from 0; a mark belongs to the word before it


@dataclass(frozen=True)
class Rate:
    label: str
    hits: int
    words: int
    per_million: float


@dataclass(frozen=True)
class Concordance:
    total: int
    lines: list[Line]
    by_author: list[Rate]
    by_date: list[Rate]
    searched: int  # number of texts; unannotated and counts-only texts are in no count or rate
    unannotated: int
    counts_only: int


class SearchIndex:
    """Answers queries on `texts`. Their content is read by the first query that needs it.

    For queries on lemmas or tags, `is_annotated` selects the texts to search, so that a search
    never starts the parser.
    """

    def __init__(
        self,
        texts: Sequence[Text],
        is_annotated: Callable[[Content], bool] | None = None,
        open_contents: ContentOpener = get_contents,
    ) -> None:
        candidates = list(zip(texts, open_contents(texts), strict=True))
        if is_annotated:
            candidates = [(text, content) for text, content in candidates if is_annotated(content)]
        contents = {text: content for text, content in candidates if not text.counts_only}

        def get_batch_key(text: Text) -> tuple[WordRule, str, bool]:
            content, language = contents[text], get_base_code(text.language)
            return (
                content.rule,
                language if language in LETTER_SPELLINGS else "",
                bool(is_annotated) and not content.get_annotator().startswith(FROM_FILE),
            )

        self.texts, self.open_contents = list(contents), open_contents
        self.unannotated_count = len(texts) - len(candidates)
        self.counts_only_count = len(candidates) - len(self.texts)
        self.batches = [
            Batch(batch_texts, open_contents, *key)
            for key, run in groupby(self.texts, get_batch_key)
            for batch_texts in split_into_batches(run)
        ]
        self.word_counts = np.array([text.words for text in self.texts], np.int64)
        indices = {text: index for index, text in enumerate(self.texts)}
        self.by_author, self.by_date = (
            {label: np.array([indices[text] for text in group]) for label, group in groups.items()}
            for groups in (
                group_by_author(self.texts),
                group_by_period(self.texts, _select_period_length(self.texts)),
            )
        )

    def search(self, query: str, offset: int = 0, limit: int = 50) -> Concordance:
        """Return one page of matches for `query`, in the order of the texts."""
        validate_search(query, offset, limit)
        batch_counts, total = [np.empty(0, np.int64)], 0
        page: list[tuple[Text, Sequence[Term], np.ndarray, np.ndarray]] = []
        for batch in self.batches:
            terms = parse_query(query, batch.rule)
            matches = batch.find_matches(terms)
            for index, first, last in matches.iter_by_text(offset - total, offset + limit - total):
                page.append((batch.texts[index], terms, first, last))
            batch_counts.append(matches.counts)
            total += len(matches.first)
        contents = self.open_contents([text for text, *_ in page])
        hit_counts = np.concatenate(batch_counts)
        return Concordance(
            total=total,
            lines=[
                line
                for content, text_matches in zip(contents, page, strict=True)
                for line in _iter_lines(content, *text_matches)
            ],
            by_author=self._compute_rates(self.by_author, hit_counts),
            by_date=self._compute_rates(self.by_date, hit_counts),
            searched=len(self.texts),
            unannotated=self.unannotated_count,
            counts_only=self.counts_only_count,
        )

    def is_loaded(self, query: str) -> bool:
        """Return whether earlier queries have read all that `query` needs."""
        return all(batch.is_loaded(parse_query(query, batch.rule)) for batch in self.batches)

    def _compute_rates(self, groups: dict[str, np.ndarray], hit_counts: np.ndarray) -> list[Rate]:
        rates = []
        for label, indices in groups.items():
            hits, words = int(hit_counts[indices].sum()), int(self.word_counts[indices].sum())
            rates.append(Rate(label, hits, words, 1e6 * hits / max(words, 1)))
        return rates


def validate_search(query: str, offset: int, limit: int) -> None:
    parse_query(query)
    if offset < 0 or not 0 <= limit <= MAX_PAGE_LINES:
        raise InputError(
            f"offset={offset} must be at least 0, and limit={limit} from 0 to {MAX_PAGE_LINES:,}.",
            code="invalid_value",
        )


def _iter_lines(
    content: Content, text: Text, terms: Sequence[Term], first: np.ndarray, last: np.ndarray
) -> Iterator[Line]:
    """Yield a line per match, given the token indices of its `first` and `last` term."""
    tokens, clean_text = content.get_tokens(), content.get_text()
    is_annotation = [term.layer in LAYERS for term in (terms[0], terms[-1])]
    locations = {
        key: locate_tokens(content.get_annotation() if key else tokens)
        for key in set(is_annotation)
    }
    (first_starts, _), (last_starts, lengths) = (locations[key] for key in is_annotation)
    starts, stops = first_starts[first], last_starts[last] + lengths[last]
    word_starts = tokens.starts.compress(tokens.is_word)
    positions = np.maximum(np.searchsorted(word_starts, starts, side="right") - 1, 0)
    for start, stop, position in np.column_stack([starts, stops, positions]).tolist():
        left = _replace_line_breaks(clean_text[max(start - 3 * CONTEXT_CHARACTERS, 0) : start])
        right = _replace_line_breaks(clean_text[stop : stop + 3 * CONTEXT_CHARACTERS])
        if len(left) > CONTEXT_CHARACTERS:
            left = left[-CONTEXT_CHARACTERS:]
            left = left[left.find(" ") + 1 :]
        if len(right) > CONTEXT_CHARACTERS:
            right = right[:CONTEXT_CHARACTERS].rsplit(" ", 1)[0]
        match = _replace_line_breaks(clean_text[start:stop])
        yield Line(text.work, text.name, left, match, right, position)


def _replace_line_breaks(passage: str) -> str:
    return re.sub(r"\s+", " ", passage)


def _select_period_length(texts: Sequence[Text]) -> int:
    """Return the shortest period (1, 10 or 100 years) that gives at most `_MAX_PERIODS` rows."""
    years = {year for year in map(get_mid_year, texts) if year is not None}
    return next(
        (length for length in (1, 10) if len({year // length for year in years}) <= _MAX_PERIODS),
        100,
    )
