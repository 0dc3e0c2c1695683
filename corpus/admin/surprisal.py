"""Shade the words of a text by their stored surprisal."""

from collections.abc import Iterator

import numpy as np
from django.utils.html import format_html

from corpus.text.document import Content
from corpus.text.language_model.loading import get_language_model
from corpus.text.language_model.scoring import compute_word_surprisals, load_scores

PREDICTABLE_BITS, SURPRISING_BITS, MAX_BITS = 2, 8, 16
_TEMPLATE = '<mark class="{}" style="--strength: {}" title="{} bits">{}</mark>'


def iter_surprisal_markup(
    content: Content, start: int, stop: int
) -> Iterator[tuple[int, int, str]]:
    """Mark the scored words from `start` to `stop`, with offsets relative to that passage."""
    tokens = content.get_tokens()
    bits = compute_word_surprisals(content, load_scores(content, get_language_model()))[start:stop]
    offsets = tokens.starts[tokens.is_word][start:stop] - tokens.get_character_span(start, stop)[0]
    for value, offset, form_id in zip(bits, offsets, tokens.word_ids[start:stop], strict=True):
        if not value:
            continue
        if value < PREDICTABLE_BITS:
            css_class, strength = "for", 1 - value / PREDICTABLE_BITS
        else:
            css_class = "against" if value > SURPRISING_BITS else "neutral"
            strength = np.interp(value, (SURPRISING_BITS, MAX_BITS), (0, 1))
        form = tokens.forms[form_id]
        html = format_html(_TEMPLATE, css_class, f"{strength:.2f}", f"{value:.1f}", form)
        yield int(offset), int(offset) + len(form), html
