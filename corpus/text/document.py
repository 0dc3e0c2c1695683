"""The text that methods analyse: immutable metadata and lazily loaded content."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, Protocol
from weakref import WeakValueDictionary

import numpy as np

from corpus.text.languages import get_base_code, guess_language
from corpus.text.parser import Annotation, annotate_text
from corpus.text.spacy_models import get_model_name
from corpus.text.spelling import respell_text, select_spelling
from corpus.text.structure import (
    NO_STRUCTURE,
    SPAN_SEPARATOR,
    CharacterSpan,
    Structure,
    concatenate_structures,
)
from corpus.text.words import (
    ANALYSIS_RULE,
    DEFAULT_RULE,
    Tokens,
    WordCounts,
    WordRule,
    normalise_text,
    tokenise_text,
)

# Earliest and latest year. None is an open end, and -44 is 44 BCE.
Years = tuple[int | None, int | None]
type ScoreKey = tuple[str, str]  # `LanguageModel.key` and the digest of a block


class ScoreStore(Protocol):
    """The packed scores of the blocks of one text. A dictionary is the simplest store."""

    def __contains__(self, key: ScoreKey, /) -> bool: ...

    def __setitem__(self, key: ScoreKey, packed: bytes, /) -> None: ...

    def get(self, key: ScoreKey, /) -> bytes | None: ...


class Content(Protocol):
    """A text's content. Each call may decompress or recompute, so reuse its result.

    A text imported from a frequency table has only counts; the other calls raise InputError.
    """

    language: str

    @property
    def rule(self) -> WordRule: ...

    @property
    def score_store(self) -> ScoreStore:
        """The language-model scores: see `corpus.text.language_model.scoring`."""

    def get_text(self) -> str: ...

    def get_tokens(self) -> Tokens: ...

    def get_counts(self) -> WordCounts: ...

    def get_structure(self) -> Structure:
        """Return the divisions, lines and speeches, with offsets into `get_text()`."""

    def get_annotation(self) -> Annotation: ...

    def get_annotator(self) -> str:
        """Return the name of the annotation's model, without parsing."""


@dataclass(frozen=True, eq=False)
class Text:
    """The field names are stored: they are keys of snapshot metadata and of `where` filters."""

    name: str  # unique among the texts of a run: the file's name, or more where that repeats
    content: Content = field(repr=False)
    digest: str  # of the content and its word rule: the key for caches and random seeds
    words: int
    counts_only: bool = False  # from a frequency table, which has no running text and no length
    work: int = 0  # the catalogue's id
    file: str = ""
    title: str = ""
    authors: tuple[str, ...] = ()  # everyone with a claim that is not rejected
    status: str = "anonymous"  # or known, disputed, joint
    life: Years = (None, None)  # of the known author
    date: Years | None = None
    genre: str = ""
    language: str = ""
    group: str = ""
    extra: Mapping[str, str] = field(default_factory=dict)
    part: str = ""  # the label of a part of the work; see `corpus.text.parts`
    spelling: str = ""  # to which the content is normalised; see `corpus.text.spelling`

    @property
    def author(self) -> str | None:
        """The author, if the work may train a model."""
        return self.authors[0] if self.status == "known" and len(self.authors) == 1 else None

    @property
    def unit(self) -> str:
        """The unit that a fold holds out: the work's group, or else the work. It orders folds."""
        return f"group {self.group}" if self.group else self.name

    def get_passage(self, start: int, stop: int) -> Text:
        """Return words `start` to `stop` as a lazy view, so that a cache hit decompresses nothing.

        After the first access, all passages of this text share one decompressed copy.
        """
        parent = _CONTENT_CACHE.setdefault(self, _CachedContent(self.content))
        end = min(stop, self.words)
        content = _PassageContent(parent, start, end, self.language, self.content.rule)
        digest = _format_passage_digest(self.digest, start, stop)
        return replace(self, content=content, digest=digest, words=end - start)

    def locate_words(self, spans: Sequence[CharacterSpan]) -> list[tuple[int, int]]:
        """Return the word range of each character range in `spans`, for `get_passage`."""
        tokens = self.content.get_tokens()
        indices = np.searchsorted(tokens.starts[tokens.is_word], np.reshape(spans, (-1, 2)))
        return [(start, stop) for start, stop in indices.tolist()]

    def select_spans(self, selections: Sequence[Sequence[CharacterSpan]]) -> list[Text]:
        """Return a lazy text for each of `selections`, which joins those character ranges."""
        if not selections:
            return []
        parent = _CachedContent(self.content)
        word_ranges = iter(self.locate_words([span for spans in selections for span in spans]))
        return [
            replace(
                self,
                content=_SpanContent(parent, spans, self.language, self.content.rule),
                digest=compute_digest(f"{self.digest} {np.ravel(spans).tolist()}".encode()),
                words=sum(stop - start for start, stop in islice(word_ranges, len(spans))),
            )
            for spans in selections
        ]

    def copy_excerpts(self, spans: list[tuple[int, int]]) -> list[Text]:
        """Copy the word ranges `spans` into independent texts that stay in this text's fold."""
        passages = [self.get_passage(start, stop) for start, stop in spans]
        return [
            replace(
                passage,
                name=f"{self.name} [{start}:{stop}]",
                content=InMemoryContent(
                    passage.content.get_text(),
                    self.language,
                    self.content.rule,
                    passage.content.get_structure(),
                ),
                group=self.group or self.name,
            )
            for passage, (start, stop) in zip(passages, spans, strict=True)
        ]


@dataclass
class InMemoryContent:
    clean_text: str
    language: str = ""
    rule: WordRule = DEFAULT_RULE
    structure: Structure = NO_STRUCTURE

    def get_text(self) -> str:
        return self.clean_text

    def get_tokens(self) -> Tokens:
        return self._tokens

    def get_counts(self) -> WordCounts:
        return self._tokens.get_counts()

    def get_structure(self) -> Structure:
        return self.structure

    def get_annotation(self) -> Annotation:
        return self._annotation

    def get_annotator(self) -> str:
        return get_model_name(self.language or guess_language(self.get_counts()))

    @cached_property
    def score_store(self) -> ScoreStore:
        return {}

    @cached_property
    def _tokens(self) -> Tokens:
        return tokenise_text(self.clean_text, self.rule)

    @cached_property
    def _annotation(self) -> Annotation:
        return annotate_text(self.clean_text, self.language)


@dataclass(eq=False)
class _CachedContent:
    content: Content

    @cached_property
    def text(self) -> str:
        return self.content.get_text()

    @cached_property
    def compact_tokens(self) -> tuple[Tokens, np.ndarray]:
        """The tokens without their forms, and the forms as an array: a quarter of the memory."""
        tokens = self.content.get_tokens()
        return replace(tokens, forms=[]), np.array(tokens.forms, np.dtypes.StringDType())

    @property
    def tokens(self) -> Tokens:
        return self.compact_tokens[0]

    @cached_property
    def structure(self) -> Structure:
        return self.content.get_structure()

    @cached_property
    def word_boundaries(self) -> np.ndarray:
        """The token index at which each word starts, followed by the token count."""
        words = np.flatnonzero(self.tokens.is_word)
        return np.concatenate([[0], words[1:], [len(self.tokens.ids)]]).astype(np.int32)


_CONTENT_CACHE: WeakValueDictionary[Text, _CachedContent] = WeakValueDictionary()


@dataclass
class _PassageContent:
    parent: _CachedContent
    start: int
    stop: int
    language: str
    rule: WordRule

    @property
    def score_store(self) -> ScoreStore:
        return self.parent.content.score_store

    def get_text(self) -> str:
        return self.parent.text[
            slice(*self.parent.tokens.get_character_span(self.start, self.stop))
        ]

    def get_tokens(self) -> Tokens:
        (tokens, all_forms), word_boundaries = (
            self.parent.compact_tokens,
            self.parent.word_boundaries,
        )
        token_range = slice(word_boundaries[self.start], word_boundaries[self.stop])
        is_present = np.bincount(tokens.ids[token_range]) > 0
        form_ids = np.flatnonzero(is_present)
        ids = (np.cumsum(is_present) - 1)[tokens.ids[token_range]]
        gaps = tokens.gaps[token_range].copy()
        if self.start:
            gaps[0] = 0
        forms = all_forms[form_ids].tolist()
        return Tokens(forms, int((form_ids < tokens.word_forms).sum()), ids, gaps)

    def get_counts(self) -> WordCounts:
        return self.get_tokens().get_counts()

    def get_structure(self) -> Structure:
        if not self.parent.structure:
            return NO_STRUCTURE
        start, stop = self.parent.tokens.get_character_span(self.start, self.stop)
        return self.parent.structure.select_spans([(start, stop or len(self.parent.text))])

    def get_annotation(self) -> Annotation:
        return InMemoryContent(self.get_text(), self.language, self.rule).get_annotation()

    def get_annotator(self) -> str:
        return InMemoryContent(self.get_text(), self.language, self.rule).get_annotator()


@dataclass
class _SpanContent:
    parent: _CachedContent
    spans: Sequence[CharacterSpan]
    language: str
    rule: WordRule

    @property
    def score_store(self) -> ScoreStore:
        return self.parent.content.score_store

    def get_text(self) -> str:
        return SPAN_SEPARATOR.join(self.parent.text[start:stop] for start, stop in self.spans)

    def get_tokens(self) -> Tokens:
        return self._copy.get_tokens()

    def get_counts(self) -> WordCounts:
        return self._copy.get_counts()

    def get_structure(self) -> Structure:
        return self.parent.structure.select_spans(self.spans)

    def get_annotation(self) -> Annotation:
        return self._copy.get_annotation()

    def get_annotator(self) -> str:
        return self._copy.get_annotator()

    @cached_property
    def _copy(self) -> InMemoryContent:
        return InMemoryContent(self.get_text(), self.language, self.rule)


def join_texts(texts: list[Text]) -> Text:
    """Concatenate `texts`, with the metadata of the first."""
    first = texts[0]
    if len(texts) == 1:
        return first
    clean_texts = [text.content.get_text() for text in texts]
    structure = concatenate_structures(
        [text.content.get_structure() for text in texts], list(map(len, clean_texts))
    )
    clean_text = SPAN_SEPARATOR.join(clean_texts)
    return replace(
        first,
        name=f"{first.name} and {len(texts) - 1:,} more",
        content=InMemoryContent(clean_text, first.language, first.content.rule, structure),
        digest=_compute_joined_digest(texts),
        words=sum(text.words for text in texts),
    )


# The next two formats enter random seeds, so changing either changes results.
def _format_passage_digest(digest: str, start: int, stop: int) -> str:
    return f"{digest}[{start}:{stop}]"


def _compute_joined_digest(texts: list[Text]) -> str:
    return compute_digest(" ".join(text.digest for text in texts).encode())


def compute_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def create_text(
    name: str,
    text: str,
    author: str | None = None,
    *,
    rule: WordRule = ANALYSIS_RULE,
    **metadata: Any,
) -> Text:
    """Create a Text from a string, for notebooks, tests and benchmarks."""
    language = metadata.get("language", "")
    content = InMemoryContent(normalise_text(text), language, rule)
    vocabulary = "\0".join([*content.get_tokens().forms, ""])
    if rule.normalise_spelling and (
        spelling := select_spelling(get_base_code(language), vocabulary, content.get_counts)
    ):
        content = InMemoryContent(respell_text(content.clean_text, spelling), language, rule)
        metadata["spelling"] = spelling
    if author:
        metadata = {"authors": (author,), "status": "known"} | metadata
    metadata = {"file": name, "title": name} | metadata
    word_count = int(content.get_tokens().is_word.sum())
    return Text(name, content, compute_digest(content.clean_text.encode()), word_count, **metadata)


def detect_language(texts: Sequence[Text]) -> str:
    """Return the most frequent declared language, else a guess, which may be blank."""
    language_counts = Counter(get_base_code(text.language) for text in texts if text.language)
    if not language_counts:
        ordered = sorted(texts, key=lambda text: text.digest)
        sample = ordered[:: max(len(ordered) // 9, 1)]
        language_counts.update(
            filter(None, (guess_language(text.content.get_counts()) for text in sample))
        )
    return max(sorted(language_counts), key=language_counts.__getitem__, default="")
