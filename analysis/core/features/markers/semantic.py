"""Markers of the semantic field and specificity of content words, from WordNet."""

from collections import Counter

from analysis.core.features.markers.base import (
    compute_mean,
    get_lowercase_ids,
    require_english,
    subsample_text,
)
from corpus.text.document import Text
from corpus.text.languages import get_function_words
from corpus.text.lexicons import get_word_sense, list_supersenses


def compute_markers(text: Text) -> dict[str, float]:
    text = subsample_text(text)
    require_english(text, "semantic")
    words, word_ids = get_lowercase_ids(text)
    function_words = get_function_words("en")
    lookups = [
        get_word_sense(words[i]) for i in word_ids.tolist() if words[i] not in function_words
    ]
    senses = [sense for sense in lookups if sense]
    supersense_counts = Counter(sense.supersense for sense in senses)
    return {
        "senses per word": compute_mean([sense.sense_count for sense in senses]),
        "noun depth": compute_mean([s.depth for s in senses if s.supersense.startswith("noun")]),
        "verb depth": compute_mean([s.depth for s in senses if s.supersense.startswith("verb")]),
        **{
            name: 100 * supersense_counts[name] / max(len(senses), 1) for name in list_supersenses()
        },
        "WordNet coverage": 100 * len(senses) / max(len(lookups), 1),
    }
