"""Read the surface text and the annotation of a CoNLL-U file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from corpus.text.errors import InputError
from corpus.text.metadata import ImportOptions, describe_from_header
from corpus.text.parser import COLUMNS, Annotation
from corpus.text.readers.base import ReaderResult, decode_bytes
from corpus.text.words import normalise_text

_ID, _FORM, _LEMMA, _POS, _TAG, _FEATURES, _HEAD, _RELATION, _, _MISC = range(10)


@dataclass
class _Sentence:
    comments: dict[str, str] = field(default_factory=dict)
    rows: list[list[str]] = field(default_factory=list)
    word_count: int = 0  # of the rows that are not multiword tokens


def read_document(data: bytes, options: ImportOptions) -> ReaderResult:
    source, encoding = decode_bytes(data, options.encoding)
    fragments: list[str] = []
    strings = {"": 0}
    comments: dict[str, str] = {}
    tokens, length = [], 0
    for sentence in _parse_sentences(normalise_text(source)):
        for key, value in sentence.comments.items():
            comments.setdefault(key, value)
        if fragments:
            is_new_paragraph = any(
                key.startswith(("newdoc", "newpar")) for key in sentence.comments
            )
            fragments.append("\n\n" if is_new_paragraph else "\n")
            length += len(fragments[-1])
        text, words = _build_sentence_text(sentence.rows)
        for index, (start, size, row) in enumerate(words):
            relation = "ROOT" if row[_RELATION] == "root" else row[_RELATION]  # spaCy's label
            labels = row[_LEMMA], row[_POS], row[_TAG], row[_FEATURES], relation
            ids = [strings.setdefault("" if name == "_" else name, len(strings)) for name in labels]
            head = 0 if row[_HEAD] in ("_", "0") else int(row[_HEAD]) - int(row[_ID])
            if not 0 <= index + head < len(words):
                raise InputError(
                    f"a head lies outside the sentence “{text[:60]}”. Correct it.",
                    code="invalid_file",
                )
            tokens.append((length + start, size, *ids, head, index == 0))
        fragments.append(text)
        length += len(text)
    columns = list(np.array(tokens, np.int32).reshape(-1, len(COLUMNS)).T.copy())
    columns[-1] = columns[-1].astype(bool)  # sentence_start
    annotation = Annotation("CoNLL-U", list(strings), **dict(zip(COLUMNS, columns, strict=True)))
    title, author, date = (comments.get(name, "") for name in ("title", "author", "date"))
    header = describe_from_header(
        title, author.split(";"), date, language=comments.get("language", "")
    )
    settings = {"format": "CoNLL-U", "encoding": encoding}
    return ReaderResult("".join(fragments), settings, header, annotation=annotation)


def _parse_sentences(source: str) -> Iterator[_Sentence]:
    sentence = _Sentence()
    for line_number, line in enumerate([*source.split("\n"), ""], 1):
        if sentence.rows and _starts_sentence(line, sentence.rows[-1]):
            yield sentence
            sentence = _Sentence()
        if line.startswith("#"):
            key, _, value = line[1:].partition("=")
            sentence.comments[key.strip().removeprefix("meta::")] = value.strip()
        elif line.strip():
            row = line.rstrip("\t ").split("\t")
            if len(row) != 10 or not re.fullmatch(
                r"\d+([-.]\d+)? (\d+|_)", f"{row[_ID]} {row[_HEAD]}"
            ):
                raise InputError(
                    f"line {line_number} is not ten tab-separated CoNLL-U fields. Correct it.",
                    code="invalid_file",
                )
            if "." in row[_ID]:  # empty nodes have no surface form
                continue
            if row[_ID].isdecimal() and int(row[_ID]) != (expected_id := sentence.word_count + 1):
                raise InputError(
                    f"line {line_number} has the ID {row[_ID]} instead of {expected_id}. Number "
                    "each sentence's words from 1.",
                    code="invalid_file",
                )
            sentence.word_count += row[_ID].isdecimal()
            sentence.rows.append(row)


def _starts_sentence(line: str, previous_row: list[str]) -> bool:
    """Return whether `line` is blank, or opens a sentence in files joined without a blank line."""
    if line.startswith(("1\t", "1-")):
        return "-" not in previous_row[_ID]
    return not line.strip() or line.startswith(("# sent_id", "# newdoc", "# newpar"))


def _build_sentence_text(rows: list[list[str]]) -> tuple[str, list[tuple[int, int, list[str]]]]:
    """Return a sentence's text, and each word's offset, length and row."""
    text, words = "", []
    last_covered_id, start, surface, offset = 0, 0, "", 0
    for row in rows:
        first, _, last = row[_ID].partition("-")
        if int(first) > last_covered_id:
            last_covered_id, start, surface, offset = int(last or first), len(text), row[_FORM], 0
            text += surface if "SpaceAfter=No" in row[_MISC] else f"{surface} "
        if last:
            continue
        if surface.startswith(row[_FORM], offset):
            words.append((start + offset, len(row[_FORM]), row))
            offset += len(row[_FORM])
        else:  # part of a contraction, such as "de" in "du", spans the rest of the token
            words.append((start + offset, len(surface) - offset, row))
    return text.rstrip(" "), words
