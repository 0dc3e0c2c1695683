"""Annotate a text of any length with spaCy.

A text is split into parts, which can be parsed in parallel, and parts into chunks, which bound
memory use. `annotate_text` runs `split_parts`, `annotate_part` and `join_parts` in one process.
"""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import regex
lazy import spacy
lazy from spacy.language import Language
lazy from spacy.tokens import Doc

from corpus.text.codec import pack_array, pack_strings, unpack_array, unpack_strings
from corpus.text.errors import InputError
from corpus.text.languages import guess_language
from corpus.text.spacy_models import Model, ensure_model, list_required_libraries
from corpus.text.words import tokenise_text

PART_WORDS = 20_000
CHUNK_CHARACTERS = 2_000
BATCH_CHUNKS = 8

LABELS = ("lemma", "pos", "tag", "morphology", "dependency")
COLUMNS = ("starts", "lengths", *LABELS, "head", "sentence_start")  # in stored order
_SIZES = struct.Struct(f"<{1 + len(COLUMNS)}Q")
_ATTRIBUTES = ("LEMMA", "POS", "TAG", "MORPH", "DEP", "LENGTH", "HEAD", "SENT_START")

# A blank line, unless the sentence continues, as it may between stanzas or pages.
_PARAGRAPH = regex.compile(r"(?<![,;\s])[^\S\n]*+\n[^\S\n]*+\n\s*+(?!\p{Ll})")
# Four lower-case letters before the full stop exclude Mr., St. and initials.
_SENTENCE = regex.compile(
    r"""(?<=[\p{Ll}\p{Lo}\p{M}]{4})[.।]["'”’»)]*+\s++(?!\p{Ll})|[。！？][」』”]*+"""
)
_BOUNDARIES = (re.compile(r"\n"), _SENTENCE, re.compile(r"[.!?;:] "), re.compile(" "))
_DASH = re.compile(r"--+|—+")


def find_part_starts(text: str) -> list[int]:
    """Return the offset of each part: the first sentence after every `PART_WORDS` words."""
    part_pattern = re.compile(rf"(?:\s*+\S{{1,30}}+){{{PART_WORDS}}}+")
    starts = [0]
    while match := part_pattern.match(text, starts[-1]):
        sentence = _SENTENCE.search(text, match.end(), match.end() + 5 * CHUNK_CHARACTERS)
        starts.append((sentence or match).end())
    return starts


def unwrap_paragraphs(text: str) -> str:
    """Return `text` with one paragraph per line, single spaces and straight quotes.

    Only whitespace is added or removed, so other characters can be mapped back to their offsets.
    Dashes are padded because spaCy treats `left;--and` as one token.
    """
    for curly, straight in zip("‘’ʼ“”", "'''\"\"", strict=True):
        text = text.replace(curly, straight)
    paragraphs = _PARAGRAPH.split(_DASH.sub(r" \g<0> ", text))
    return "\n".join(filter(None, (" ".join(paragraph.split()) for paragraph in paragraphs)))


def split_chunks(unwrapped: str) -> list[str]:
    """Return chunks of at most `CHUNK_CHARACTERS`, each ending at its strongest boundary."""
    chunks, start = [], 0
    while start < len(unwrapped):
        stop = start + CHUNK_CHARACTERS
        for boundary in _BOUNDARIES if stop < len(unwrapped) else ():
            if ends := [match.end() for match in boundary.finditer(unwrapped, start + 1, stop)]:
                stop = ends[-1]
                break
        chunks.append(unwrapped[start:stop].strip())
        start = stop
    return [chunk for chunk in chunks if chunk]


@dataclass(frozen=True)
class Annotation:
    """Parallel arrays with one entry per non-whitespace token. Label columns index `strings`."""

    model: str  # name and version, such as "en_core_web_sm 3.8.0"
    strings: list[str]
    starts: np.ndarray  # character offsets in the clean text
    lengths: np.ndarray
    lemma: np.ndarray
    pos: np.ndarray  # universal part of speech
    tag: np.ndarray  # language-specific part of speech
    morphology: np.ndarray
    dependency: np.ndarray
    head: np.ndarray  # the head's index minus the token's index: 0 for a root
    sentence_start: np.ndarray


@dataclass(frozen=True)
class Part:
    start: int  # in characters
    text: str
    model: Model


def annotate_text(text: str, language: str) -> Annotation:
    """Annotate `text`. A blank `language` is guessed from the words."""
    return join_parts([annotate_part(part) for part in split_parts(text, language)])


def split_parts(text: str, language: str) -> list[Part]:
    """Split `text` deterministically into at least one part, and download a missing model."""
    model = ensure_model(language or guess_language(tokenise_text(text).get_counts()))
    starts = find_part_starts(text)
    stops = [*starts[1:], len(text)]
    return [Part(start, text[start:stop], model) for start, stop in zip(starts, stops, strict=True)]


def annotate_part(part: Part) -> Annotation:
    """Annotate `part`, with offsets relative to the whole text."""
    nlp = load_pipeline(part.model)
    docs = (_create_doc(nlp, chunk) for chunk in split_chunks(unwrap_paragraphs(part.text)))
    rows = [doc.to_array([*_ATTRIBUTES]) for doc in nlp.pipe(docs, batch_size=BATCH_CHUNKS)]
    table = np.concatenate([np.empty((0, len(_ATTRIBUTES)), np.uint64), *rows])

    morphology = table[:, _ATTRIBUTES.index("MORPH")]
    morphology[morphology == nlp.vocab.strings["_"]] = 0  # spaCy has two empty values
    hashes, labels = np.unique(table[:, : len(LABELS)], return_inverse=True)
    lengths, head, sentence_start = table[:, len(LABELS) :].astype(np.int64).T
    # The tokens contain every non-whitespace character, in order.
    characters = np.frombuffer(part.text.encode("utf-32-le"), "<U1")
    offsets = np.flatnonzero(~np.strings.isspace(characters))
    return Annotation(
        model=part.model.name,
        strings=[nlp.vocab.strings[key] for key in hashes.tolist()],
        starts=part.start + offsets[np.cumsum(lengths) - lengths],
        lengths=lengths.astype(np.int32),
        head=head.astype(np.int32),
        sentence_start=sentence_start == 1,
        **dict(zip(LABELS, labels.reshape(-1, len(LABELS)).T.astype(np.int32), strict=True)),
    )


def annotate_parts(parts: Sequence[Part]) -> list[Annotation]:
    return [annotate_part(part) for part in parts]


def join_parts(parts: Sequence[Annotation]) -> Annotation:
    """Concatenate the annotations of a text's `parts`, which must be in order."""
    strings = sorted({string for part in parts for string in part.strings})
    string_ids = {string: index for index, string in enumerate(strings)}
    blocks: dict[str, list[np.ndarray]] = {name: [] for name in COLUMNS}
    for part in parts:
        renumbered = np.array([string_ids[string] for string in part.strings], np.int32)
        for name in COLUMNS:
            column = getattr(part, name)
            blocks[name].append(renumbered[column] if name in LABELS else column)
    columns = {name: np.concatenate(blocks[name]) for name in COLUMNS}
    return Annotation(parts[0].model, strings, **columns)


def pack_annotation(annotation: Annotation) -> bytes:
    """Serialise to the stored format: the block sizes, the strings, then each column."""
    columns = {name: getattr(annotation, name) for name in COLUMNS}
    columns["starts"] = np.diff(annotation.starts.astype(np.int64), prepend=0)
    blocks = [pack_strings([annotation.model, *annotation.strings])]
    blocks += map(pack_array, columns.values())
    return _SIZES.pack(*map(len, blocks)) + b"".join(blocks)


class _LazyAnnotation(Annotation):
    """Decompresses each column from its entry in `blocks`, on first access."""

    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def __getattr__(self, name: str) -> Any:
        if name not in COLUMNS:
            raise AttributeError(name)
        column = unpack_array(self.blocks[name])
        if name == "starts":
            column = np.cumsum(column, dtype=np.int64)
        else:
            column = column.astype(bool if name == "sentence_start" else np.int32)
        return vars(self).setdefault(name, column)


def unpack_annotation(packed: bytes) -> Annotation:
    """Decompress every column at once, so that a corrupt one raises here."""
    return replace(open_annotation(packed))


def open_annotation(packed: bytes) -> Annotation:
    """Return an annotation that decompresses only the columns that are read."""
    bounds = accumulate(_SIZES.unpack_from(packed), initial=_SIZES.size)
    string_block, *blocks = (packed[start:stop] for start, stop in pairwise(bounds))
    model, *strings = unpack_strings(string_block)
    return _LazyAnnotation(
        model=model, strings=strings, blocks=dict(zip(COLUMNS, blocks, strict=True))
    )


@cache
def load_pipeline(model: Model) -> Language:
    for library in list_required_libraries(model):
        library.load_module()
    try:
        nlp = spacy.load(model.directory, exclude=["ner"], config=_get_config_overrides(model))
    except (ImportError, OSError, ValueError) as error:
        raise InputError(
            f"The spaCy model {model.name} in {model.directory} does not load. Install what it "
            f"needs, or name another in WORDPRINT_SPACY_MODELS. spaCy's error: {error}",
            code="model_unavailable",
        ) from error
    if not {"parser", "senter", "sentencizer"} & set(nlp.pipe_names):
        nlp.add_pipe("sentencizer")
    return nlp


def _get_config_overrides(model: Model) -> dict[str, str]:
    """Replace pymorphy2, which needs Python 3.10 or older, in the Russian models of spaCy 3.4."""
    is_outdated = model.name.startswith("ru_core_news_") and model.name.endswith(" 3.4.0")
    return {"components.lemmatizer.mode": "pymorphy3"} if is_outdated else {}


def _create_doc(nlp: Language, chunk: str) -> Doc:
    """Tokenise `chunk` and mark paragraph starts, so that a heading is a separate sentence."""
    doc = nlp.make_doc(chunk.replace("\n", " "))
    for token in doc:
        if token.i == 0 or chunk[token.idx - 1] == "\n":
            token.is_sent_start = True
    return doc
