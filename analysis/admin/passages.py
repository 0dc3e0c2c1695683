"""The passages of a questioned text in which a finding's highlighted words weigh most."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from analysis.models import Finding
from analysis.runner import format_finding_file
from corpus.admin.surprisal import iter_surprisal_markup
from corpus.admin.texts import apply_markup, iter_highlight_markup
from corpus.content import Entry, build_texts
from corpus.models import SnapshotEntry
from corpus.text.document import Content, Text
from corpus.text.words import parse_rule

PASSAGE_WORDS = 60


def load_analysed_texts(entry: SnapshotEntry, finding: Finding | None) -> list[Text]:
    """Return the work or its parts as the run analysed them; of several parts, `finding`'s."""
    rule = parse_rule(entry.snapshot.rule)
    texts = build_texts([Entry(entry.work_id, entry.text_id, entry.metadata)], rule)
    if finding is None or len(texts) == 1:
        return texts
    return [text for text in texts if format_finding_file(text) == finding.file]


def find_passage_starts(weights: np.ndarray, signs: tuple[int, ...]) -> list[tuple[int, int]]:
    """For each of `signs`, return it with the start of the heaviest window in that direction.

    Windows do not overlap, and one whose sum lacks the sign is omitted.
    """
    sums = np.convolve(weights, np.ones(min(PASSAGE_WORDS, len(weights))), "valid")
    starts = []
    for sign in signs:
        signed_sums = sign * sums
        start = int(signed_sums.argmax())
        # The middle of equally heavy windows leaves context on both sides of the weighted words.
        is_tied = np.isclose(signed_sums[start : start + PASSAGE_WORDS], signed_sums[start])
        start += (int(is_tied.cumprod().sum()) - 1) // 2
        if sign * sums[start] > 1e-12:
            starts.append((sign, start))
            sums[max(start - PASSAGE_WORDS + 1, 0) : start + PASSAGE_WORDS] = 0
    return starts


def list_passages(content: Content, highlights: Mapping[str, float]) -> list[dict[str, Any]]:
    """Return up to two passages for the claim and one against it, as HTML."""
    tokens, text = content.get_tokens(), content.get_text()
    form_weights = np.array([highlights.get(form.lower(), 0) for form in tokens.forms], float)
    weights = form_weights[tokens.ids[tokens.is_word]]
    passages = []
    for sign, start in find_passage_starts(weights, (1, 1, -1)) if len(weights) else ():
        stop = start + PASSAGE_WORDS
        excerpt = text[slice(*tokens.get_character_span(start, stop))].strip()
        markup = list(iter_highlight_markup(excerpt, highlights, content.rule))
        html = apply_markup(excerpt, markup, 0, len(excerpt))
        passages.append({"is_for": sign > 0, "start": start, "stop": stop, "html": html})
    return passages


def list_scored_passages(content: Content, passages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return `passages`, which have word offsets, with their HTML shaded by surprisal."""
    tokens, text = content.get_tokens(), content.get_text()
    rendered = []
    for passage in passages:
        word_range = passage["start"], passage["stop"]
        excerpt = text[slice(*tokens.get_character_span(*word_range))].rstrip()
        markup = list(iter_surprisal_markup(content, *word_range))
        rendered.append(passage | {"html": apply_markup(excerpt, markup, 0, len(excerpt))})
    return rendered
