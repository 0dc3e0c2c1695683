"""The rime of a word: its sound from the last stressed vowel on.

English uses the pronouncing dictionary. French, Spanish and German use spelling rules, and other
languages the last vowel and what follows it.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from corpus.text.verse.english import CACHE_SIZE, get_phones


class Rime(NamedTuple):
    sound: str
    spelling: str  # a looser key, which eye rhymes and dialect rhymes share
    consonants: str  # those of `sound`
    vowel: str  # the first of `sound`
    is_feminine: bool  # an unstressed syllable follows the stressed one


def _compile_rules(rules: str) -> list[tuple[re.Pattern[str], str]]:
    """Parse whitespace-separated rules of the form pattern>replacement."""
    pairs = (rule.rpartition(">") for rule in rules.split())
    return [(re.compile(pattern), replacement) for pattern, _, replacement in pairs]


_RULES = {
    "en": _compile_rules(r"""'d$>ed (?<=[aeiolr])u(?=e)>v y>i (?<=..)ie$>i ([^aeiou])\1>\1 ck>k
        (?<=[aeiou])([^aeiou]+)e(?=[sd]?$)>\1 (?<=[aeiou]w)e$> w>u aun>an"""),
    # Capitals are single sounds, and @ is the mute e.
    "fr": _compile_rules(r"""^.*'> y>i ç>ss œ>oe [âà]>a [îï]>i ô>o [ûùü]>u ë>e ph>f ch>X h>
        (?<=[aeiou])s(?=[aeiouéè])>Z c(?=[eéèêi])>ss g(?=[eéèêi])>j gu(?=[eéèêi])>g c?qu?>k
        ^([^aeioué]*)es$>\1é e[zr]s?$>é (?<=[ao]i)ent$>t (?<=u)lx$>x [sxz]$>
        (?<=[aeiouéèê])(.*)e$>\1@
        (?<=[aeiouéèê])[cpsb](?=t)> (?<=[aeo]u)l(?=[tdx]|$)(?<!eul)> (?<=[aeiouéèê])s(?=[mnlp])>
        (?<=[aeiouéèênmr])[tdpgc]+$> e?au>o o?eu|ue(?=il)>E ou>U oi>W i?gn>N (?<=[aeEU])ill?>Y
        ([^aeiou])\1>\1\1 (?<=[ié])en$>I [ae]?i[nm](?![aeiouéEUW@nm])>I
        [ae][nm](?![aeiouéEUW@nm])>A o[nm](?![aeiouéEUW@nm])>O emm>am [ae]i|[éèê]>e
        ([^aeiou])\1>\1 c>k"""),
    "es": _compile_rules(r"""ch>X h> qu>k gu(?=[eiéí])>G g(?=[eiéí])>j G>g c(?=[eiéí])|z>s c>k v>b
        y$>I ll>y ü>u (?<=[aeoáéó])i|[iu](?=[aeoáéó])|u(?=[ií])|i(?=u)>I (?<=[aeoáéó])u>U"""),
    "de": _compile_rules(r"""ß>ss sch>S ch>X ck>kk tz>z th>t ph|v>f dt>t qu>kw [ae][iy]|eu|äu>Y
        au>W ie|ü|y>i ä|ö>e (?<=[aeiouYW])h> ([aeo])\1>\1 d(?=s?$)>t b(?=s?t?$)>p
        (?<!n)g(?=s?t?$)>k ([^aeiou])\1>\1 '>"""),
}
_ENDINGS = {
    "en": re.compile(r"[aeiou]+[^aeiou]*$"),
    "fr": re.compile(r"[aeiouAEIOUW][^aeiouAEIOUW]*$"),
    "es": re.compile(r"[áéíóú].*|(?!.*[áéíóú])[aeiou][^aeiou]*(?:[aeiou][ns]?)?$"),
    "de": re.compile(r"[aeiouYW][^aeiouYW]*(?:e(?:[lmnr]?[nst]?|nd|st)|i[kX]e?[nr]?)?$"),
}
_SILENT_ENDINGS = {"s": re.compile("[sxz]$"), "t": re.compile("[td]$"), "r": re.compile("er$")}
_GERMAN_PREFIX = re.compile("^(?:ge|be|fer|er|zer|ent)(?=.*[aeiouYW])")
_VOWEL = re.compile("[aeiouAEIOUWY@]")
_DEVOICING = {"Z": "S", "D": "T", "DH": "TH", "V": "F", "ZH": "SH"}


def transcribe_word(word: str, language: str) -> str:
    """Return the lower-case `word` with about one letter for each sound."""
    letters = word.strip("'")
    for pattern, replacement in _RULES.get(language, ()):
        letters = pattern.sub(replacement, letters)
    return letters


def count_vowels(letters: str) -> int:
    return len(_VOWEL.findall(_strip_accents(letters)))


@lru_cache(CACHE_SIZE)
def get_rime(word: str, language: str) -> Rime:
    """Return the rime of the lower-case `word`. `language` is a base code such as "fr"."""
    letters = transcribe_word(word, language)
    if language == "de":
        letters = _GERMAN_PREFIX.sub("", letters)
    if language != "es":
        letters = _strip_accents(letters)
    match = _ENDINGS.get(language, _ENDINGS["en"]).search(letters)
    sound = _strip_accents(match[0] if match else letters[-3:])
    if language == "en":
        return _build_english_rime(word, sound)
    vowels = _VOWEL.findall(sound)
    consonants, spelling = _VOWEL.sub("", sound, count=1), _strip_accents(word)[-3:]
    is_feminine = len(re.findall("[aeiou]" if language == "es" else _VOWEL, sound)) > 1
    if language == "fr":  # classical rhyme also requires the same class of silent ending
        silent = (name for name, pattern in _SILENT_ENDINGS.items() if pattern.search(word))
        sound, spelling = f"{sound} {next(silent, '')}", sound
    return Rime(sound, spelling, consonants, "".join(vowels[:1]), is_feminine)


def _strip_accents(letters: str) -> str:
    decomposed = unicodedata.normalize("NFD", letters.replace("ñ", "N"))
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


def _build_english_rime(word: str, spelling: str) -> Rime:
    """A last syllable that is two after the stress takes the rhyme, as in memory and be."""
    phones = " ".join(get_phones(word)).replace("ER0", "AH0 R").replace("IH0", "AH0").split()
    vowels = [index for index, phone in enumerate(phones) if phone[-1].isdigit()]
    if not vowels:
        return Rime(word, spelling, word, "", False)
    is_feminine = len(vowels) > 1 and phones[vowels[-1]][-1] == "0" != phones[vowels[-2]][-1]
    vowel, *rest = (phone.rstrip("012") for phone in phones[vowels[-1 - is_feminine] :])
    consonants = " ".join(["R"] * (vowel == "ER") + [_DEVOICING.get(p, p) for p in rest])
    sound = " ".join([vowel, *rest]).replace("Z", "S")
    return Rime(sound, spelling, consonants, vowel, is_feminine)
