"""Parse a concordance query into terms, and match a term against labels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import regex

from corpus.text.errors import InputError
from corpus.text.words import (
    DEFAULT_RULE,
    UNSPACED_LETTER,
    WordRule,
    normalise_text,
    tokenise_text,
)

MAX_QUERY_LENGTH = 300
LAYERS = ("lemma", "pos", "tag")
PARTS_OF_SPEECH = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
# A rare letter replaces * while the query is tokenised, so that walk* stays one token.
_WILDCARD_PLACEHOLDER = "\u01c2"
# Every query is a phrase, so enclosing quotation marks, as search engines require, are redundant.
_QUOTED_PHRASE = regex.compile(
    r"(?=.*[\p{L}*])\p{Quotation_Mark}(?P<phrase>[^\"“”„«»]+)\p{Quotation_Mark}"
)


@dataclass(frozen=True)
class Term:
    layer: str  # "word", "mark" or one of LAYERS
    pattern: str  # in lower case, with * for any characters

    def find_matches(self, lines: str) -> np.ndarray:
        """Return the indices of the matching labels, given the result of `join_labels`."""
        indices, index, start = [], 0, 0
        for match in _compile_pattern(self.pattern).finditer(lines):
            index += lines.count("\n", start, match.start())
            start = match.start()
            indices.append(index)
        return np.array(indices, np.int64)


def join_labels(labels: Iterable[str]) -> str:
    """Return a lower-case line per label, so that one search of the string covers them all."""
    return "\n".join(["", *labels, ""]).lower()


@lru_cache(maxsize=64)
def parse_query(query: str, rule: WordRule = DEFAULT_RULE) -> tuple[Term, ...]:
    if len(query) > MAX_QUERY_LENGTH:
        raise InputError(
            f"The query has {len(query):,} characters, more than {MAX_QUERY_LENGTH}. Shorten it.",
            code="limit_exceeded",
        )
    query = normalise_text(query).strip()
    if quoted := _QUOTED_PHRASE.fullmatch(query):
        query = quoted["phrase"]
    terms = tuple(term for fragment in query.split() for term in _parse_terms(fragment, rule))
    if not terms:
        raise InputError(
            "The query is empty. Give a word, a phrase, lemma:go or pos:NOUN.", code="invalid_query"
        )
    return terms


def needs_annotation(query: str) -> bool:
    return any(term.layer in LAYERS for term in parse_query(query))


def _parse_terms(fragment: str, rule: WordRule) -> list[Term]:
    layer, colon, value = fragment.lower().replace("’", "'").partition(":")
    if colon and (layer in LAYERS or (layer.isalpha() and value[:1].isalpha())):
        if layer not in LAYERS or not value:
            raise InputError(
                f"Cannot search for {fragment!r}. Write lemma:go, pos:NOUN or tag:VBD, "
                "or put spaces round a colon that is part of the phrase.",
                code="invalid_query",
            )
        term = Term(layer, value)
        if layer == "pos" and not len(term.find_matches(join_labels(PARTS_OF_SPEECH.split()))):
            raise InputError(
                f"{fragment!r} names no part of speech. Choose among {PARTS_OF_SPEECH}.",
                code="invalid_query",
            )
        return [term]
    if any(character.isdigit() for character in fragment):
        raise InputError(
            f"Cannot search for {fragment!r}: digits are not words. Leave them out.",
            code="invalid_query",
        )
    if "*" in fragment and regex.fullmatch(rf"(?:\*|{UNSPACED_LETTER})+", fragment):
        return [Term("word", fragment)]  # segmentation would separate the wildcards
    tokens = tokenise_text(fragment.replace("*", _WILDCARD_PLACEHOLDER), rule)
    return [
        Term(
            "word" if form < tokens.word_forms else "mark",
            tokens.forms[form].lower().replace(_WILDCARD_PLACEHOLDER, "*"),
        )
        for form in tokens.ids.tolist()
    ]


@lru_cache(maxsize=256)
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile `pattern` to match a whole line. Atomic groups prevent catastrophic backtracking."""
    first, *rest = map(re.escape, pattern.split("*"))
    middle = "".join(f"(?>.*?{fragment})" for fragment in rest[:-1])
    last = f".*{rest[-1]}" if rest else ""
    return re.compile(rf"\n{first}{middle}{last}(?<=.)(?=\n)")
