"""Load wordfreq's lists of the words that occur at least once in a million."""

import json
from compression import zstd

from corpus.text.datasets import BUNDLED_DIRECTORY, WORDFREQ

WORDFREQ_LANGUAGES = """ar bg bn ca cs da de el en es fa fi fil fr he hi hu id is it ja ko lt lv mk
    ms nb nl pl pt ro ru sh sk sl sv ta tr uk ur vi zh"""


def load_word_frequencies(language: str) -> dict[str, float]:
    """Return the relative frequencies, or {} if `language` has no list.

    Only a language whose list is not bundled needs the library.
    """
    if language not in WORDFREQ_LANGUAGES.split():
        return {}
    if (path := BUNDLED_DIRECTORY / "wordfreq" / f"{language}.json.zst").exists():
        return json.loads(zstd.decompress(path.read_bytes()))
    return WORDFREQ.load_module().get_frequency_dict(language, "small")
