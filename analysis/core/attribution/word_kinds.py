"""Classify word features, so that evidence of style is shown apart from evidence of subject."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from corpus.text.document import Text, detect_language
from corpus.text.languages import OTHER_FUNCTION_WORDS, get_function_words
from corpus.text.spelling import respell_words

# These values are stored, in the column `kind` of the table `features`.
FUNCTION_WORD, COMMON_WORD = "function word", "common word"
CAPITALISED_WORD, OTHER_WORD = "capitalised word", "other word"
STYLE_KINDS, SUBJECT_KINDS = (FUNCTION_WORD, COMMON_WORD), (CAPITALISED_WORD, OTHER_WORD)
COMMON_WORD_COUNT = 100


def classify_words(
    labels: Sequence[str], form_counts: Iterable[tuple[str, float]], texts: Sequence[Text]
) -> np.ndarray:
    """Return the kind of each of `labels`, which are words or word n-grams.

    `form_counts` are the case-sensitive counts of the known `texts`. A word is capitalised if most
    of its occurrences are. In a language without a list of function words, the commonest other
    words replace them. An n-gram is capitalised if any word is, and of a style kind if all are.
    """
    totals, capitalised_counts = defaultdict[str, float](float), defaultdict[str, float](float)
    for form, count in form_counts:
        totals[form.lower()] += count
        if form[0].isupper():
            capitalised_counts[form.lower()] += count
    capitalised = {word for word, count in capitalised_counts.items() if 2 * count > totals[word]}
    if 2 * sum(capitalised_counts.values()) > sum(totals.values()):  # the texts are in capitals
        capitalised = set()
    if (language := detect_language(texts)) in OTHER_FUNCTION_WORDS:
        style_kind = FUNCTION_WORD
        style_words = respell_words(get_function_words(language), {t.spelling for t in texts})
    else:
        style_kind = COMMON_WORD
        ranked_words = sorted(totals.keys() - capitalised, key=lambda word: (-totals[word], word))
        style_words = set(ranked_words[:COMMON_WORD_COUNT])
    capitalised -= style_words

    def classify_label(label: str) -> str:
        words = label.lower().split()
        if style_words.issuperset(words):
            return style_kind
        return OTHER_WORD if capitalised.isdisjoint(words) else CAPITALISED_WORD

    return np.array(list(map(classify_label, labels)), object)
