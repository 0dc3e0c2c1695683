"""Look up English word senses (WordNet 3.0) and pronunciations (CMU Pronouncing Dictionary)."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache, lru_cache

from corpus.text.datasets import CMUDICT, WORDNET

# Keyed by the synset type of a sense key. Type 5 is an adjective satellite.
_POS_BY_SYNSET_TYPE = {"1": "noun", "2": "verb", "3": "adj", "4": "adv", "5": "adj"}
# WordNet's rules for regular inflections, as ending>replacement.
_ENDINGS = {
    "noun": "s> ses>s xes>x zes>z ches>ch shes>sh men>man ies>y",
    "verb": "s> ies>y es>e es> ed>e ed> ing>e ing>",
    "adj": "er> est> er>e est>e",
    "adv": "",
}


@dataclass(frozen=True)
class WordSense:
    """The most frequent sense of a word form, across its parts of speech."""

    supersense: str  # such as noun.animal
    depth: int  # steps up to the most general concept; 0 for adjectives and adverbs
    sense_count: int  # across all parts of speech


@cache
def list_supersenses() -> list[str]:
    return [line.split()[1] for line in _load_wordnet_lines("lexnames")]


@lru_cache(maxsize=200_000)
def get_word_sense(form: str) -> WordSense | None:
    """Return the most frequent sense of the lower-case `form`, which may be inflected."""
    form = form.removesuffix("'s")
    senses = {
        sense
        for pos in _ENDINGS
        for base in _find_base_forms(form, pos)
        for sense in _find_senses(base, pos)
    }
    if not senses:
        return None
    _, _, pos, supersense, offset = min(senses)
    return WordSense(list_supersenses()[supersense], _compute_depth(pos, offset), len(senses))


def _find_base_forms(form: str, pos: str) -> set[str]:
    if irregular := _load_irregular_forms(pos).get(form):
        return {form, *irregular}
    rules = (rule.split(">") for rule in _ENDINGS[pos].split())
    return {form, *(form.removesuffix(end) + stem for end, stem in rules if form.endswith(end))}


def _find_senses(lemma: str, pos: str) -> list[tuple[int, int, str, int, int]]:
    """Return tuples that sort by descending count in the tagged corpus, then sense number."""
    index, senses = _load_wordnet_lines("index.sense"), []
    for line in index[bisect_left(index, f"{lemma}%") : bisect_left(index, f"{lemma}&")]:
        key, offset, number, count = line.split()
        synset_type, supersense, *_ = key.partition("%")[2].split(":")
        if _POS_BY_SYNSET_TYPE[synset_type] == pos:
            senses.append((-int(count), int(number), pos, int(supersense), int(offset)))
    return senses


def _compute_depth(pos: str, offset: int) -> int:
    """Follow first hypernyms to the root. Stop at a repeat, since two verbs form a cycle."""
    hypernyms, visited = _load_hypernyms(pos) if pos in ("noun", "verb") else {}, {offset}
    while (offset := hypernyms.get(offset, offset)) not in visited:
        visited.add(offset)
    return len(visited) - 1


@cache
def _load_hypernyms(pos: str) -> dict[int, int]:
    pairs = re.findall(
        r"^(\d{8}) [^@|]* @i? (\d{8}) ", WORDNET.read_file(f"data.{pos}"), re.MULTILINE
    )
    return {int(synset): int(hypernym) for synset, hypernym in pairs}


@cache
def _load_irregular_forms(pos: str) -> dict[str, list[str]]:
    return {form: bases for form, *bases in map(str.split, _load_wordnet_lines(f"{pos}.exc"))}


@cache
def _load_wordnet_lines(name: str) -> list[str]:
    return WORDNET.read_file(name).splitlines()


# Older and British spellings of listed words: lov'd, heav'n, honour, realise.
_RESPELLINGS = (("'d$", "ed"), ("'", "e"), ("our", "or"), ("is(e|ed|ing)$", r"iz\1"))


def get_phones(word: str) -> list[str]:
    """Return the first ARPAbet pronunciation of the lower-case `word`, or [] if it has none.

    A vowel ends in its stress: 0 for none, 1 for primary and 2 for secondary.
    """
    respelt = (re.sub(old, new, word) for old, new in _RESPELLINGS)
    return list(get_listed_phones(word) or next(filter(None, map(get_listed_phones, respelt)), ()))


def get_listed_phones(word: str) -> tuple[str, ...]:
    """Return the phones of exactly this spelling, or () if CMUdict lacks it."""
    return tuple(_load_pronunciations().get(word, "").partition("#")[0].split())


def get_rime(phones: list[str]) -> tuple[str, ...]:
    """Return the `phones` from the last stressed vowel on, which rhyming words share."""
    stressed = [index for index, phone in enumerate(phones) if phone[-1] in "12"]
    return tuple(phone.rstrip("012") for phone in phones[stressed[-1] if stressed else 0 :])


@cache
def _load_pronunciations() -> dict[str, str]:
    source = CMUDICT.read_file("cmudict.dict")
    lines = (line.partition(" ") for line in source.splitlines())
    return {word: phones for word, _, phones in lines}
