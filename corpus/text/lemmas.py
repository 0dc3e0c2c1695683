"""Look up Latin and Ancient Greek lemmas in simplemma's dictionaries, in any edition's spelling."""

from collections.abc import Sequence
from functools import cache
from itertools import batched

from corpus.text.datasets import SIMPLEMMA
from corpus.text.document import Text
from corpus.text.errors import InputError
from corpus.text.languages import OTHER_FUNCTION_WORDS, PRONOUNS, get_base_code
from corpus.text.spelling import respell_text

# The enclitics of each language that has a dictionary.
_ENCLITICS = {"la": ("que", "ne", "ue"), "grc": ()}


def get_dictionary_language(text: Text) -> str:
    """Return the language of the dictionary that lemmatises `text`, or "" if an annotation does."""
    language = get_base_code(text.language) or text.spelling
    if language in _ENCLITICS:
        try:
            text.content.get_annotator()
        except InputError as error:
            if error.code not in ("model_unavailable", "unknown_language"):
                raise
            return language
    return ""


def get_lemmatiser(text: Text) -> str:
    """Return the name and version of the source of the lemmas of `text`."""
    if get_dictionary_language(text):
        return f"simplemma {SIMPLEMMA.get_version()}"
    return text.content.get_annotator()


def find_lemmas(forms: Sequence[str], language: str) -> list[str]:
    """Return each form's lemma, regardless of context. An unlisted form is its own lemma."""
    dictionary, lemmas = _load_dictionary(language), []
    for form in _normalise_words(forms, language):
        stems = (form.removesuffix(enclitic) for enclitic in ("", *_ENCLITICS[language]))
        lemmas.append(next(filter(None, map(dictionary.get, stems)), form))
    return lemmas


def _normalise_words(words: Sequence[str], language: str) -> list[str]:
    return respell_text("\n".join(words).lower(), language).split("\n") if words else []


@cache
def _load_dictionary(language: str) -> dict[str, str]:
    """Key the lemmas by normalised form.

    Where forms coincide, a function word has priority, and then a word in lower case.
    """
    dictionaries = SIMPLEMMA.load_module().strategies.dictionaries
    source = dictionaries.DefaultDictionaryFactory(cache_max_size=0).get_dictionary(language)
    dictionary: dict[str, str] = {}
    shared_lemmas: dict[str, str] = {}
    for batch in batched(source.items(), 50_000, strict=False):
        keys = _normalise_words([form for form, _ in batch], language)
        for key, (form, lemma) in zip(keys, batch, strict=True):
            if form.islower() or key not in dictionary:
                dictionary[key] = shared_lemmas.setdefault(lemma, lemma)
    # Of two function words, the one listed first has priority: the article before the pronoun.
    for form in reversed(f"{OTHER_FUNCTION_WORDS[language]} {PRONOUNS[language]}".split()):
        dictionary[respell_text(form, language)] = source.get(form, form)
    return dictionary
