"""Pronounce English words, in old spelling too, and list the ways that verse may count them.

A reading has one character for each syllable:

    P  the primary stress of a polysyllable    M  a lexical monosyllable
    p  that of a function word, such as upon   m  a monosyllable that is often stressed
    s  a secondary stress                      w  one that is seldom stressed
    u  no stress                               c  an article
"""

import re
import unicodedata
from functools import lru_cache

from corpus.text.languages import get_function_words
from corpus.text.lexicons import get_listed_phones

type Phones = tuple[str, ...]
type Reading = tuple[str, float]  # the syllables, and the cost of choosing them

CACHE_SIZE = 50_000
_MONOSYLLABLES = {
    word: syllable
    for syllable, words in {
        "c": "the a an",
        "w": """of to and in on at by for from with as but or nor if than that is am are was were be
            been has have had hath hast his her its my thy your our their it he she we they i you ye
            thou me him us them thee shall will would should could can may 'tis 'twas i'll i'd i've
            he's it's who whom whose which art wilt shalt doth dost did do does so till""",
        "m": """this these those not no what when where how why there then now yet though through
            such some like must might mine thine o oh let while whilst since ere o'er up thus""",
    }.items()
    for word in words.split()
}
# Forms that CMUdict lacks, or lists as a modern word or a name with another sound.
_SPELLING_PAIRS = """o'er:ore o're:ore ore:ore e'er:air e're:air ne'er:nair ne're:nair e'en:een
ta'en:tain tane:tain doe:do hee:he shee:she wee:we mee:me yee:ye tis:'tis twas:'twas ile:i'll o':of
i':in wi':with wil:will shal:shall al:all vs:us vp:up yf:if hir:her doo:do soe:so heare:hear
deare:dear feare:fear beare:bear sonne:son loue:love wode:wood ay:aye"""
_SPELLINGS = dict(pair.split(":") for pair in _SPELLING_PAIRS.split())
# Applied singly, then cumulatively.
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^v(?=[^aeiouy])", "u"), (r"(?<=[aeiolr])u(?=[aeiy']|ou)", "v"), (r"^i(?=[aeou])", "j"),
        (r"'(?=d$|st$|n|r)", "e"), (r"(?<=\w\w)ie$", "y"),
        (r"(?<=\w)y(?=\w)", "i"), (r"(?<=[^aeiou])e(?=s?$)", ""), (r"(?<=[wy])e(?=s?$)", ""),
        (r"([^aeious])\1(?=s?$)", r"\1"), (r"ick(?=s?$)", "ic"), (r"aun", "an"),
        (r"(?<=\w\w)our", "or"),
        (r"(?<=[^aeiou])re(?=s?$)", "er"), (r"is(?=e|ing)", "iz"), (r"(?<=[aeiou])l$", "ll"),
        (r"(?<=[sckph])t$", "ed"), (r"in'$", "ing"), (r"ee", "ea"), (r"'", ""),
        (r"^([wt]her)(?=in|with|of|by|on|at|for)", r"\1e"),
    )
]  # fmt: skip
_SUFFIXES = {
    "'s": "Z", "'d": "D", "'st": "S T", "'t": "T", "'ll": "L", "eth": "IH0 TH", "est": "IH0 S T",
    "ed": "D", "ing": "IH0 NG", "ly": "L IY0", "ness": "N AH0 S", "nesse": "N AH0 S", "s": "Z",
    "less": "L AH0 S", "lesse": "L AH0 S", "ful": "F AH0 L", "full": "F AH0 L", "er": "ER0",
    "ment": "M AH0 N T", "st": "S T", "es": "Z", "y": "IY0",
}  # fmt: skip
_PREFIXES = {
    "un": "AH0 N", "vn": "AH0 N", "dis": "D IH0 S", "mis": "M IH0 S", "re": "R IY0", "en": "EH0 N",
    "be": "B IH0", "o'er": "AO2 R", "out": "AW2 T", "th'": "DH", "t'": "T",
}  # fmt: skip
# The first alternative that matches at each position of an unlisted word.
_LETTER_SOUNDS = """[tsc]ion:SH,AH,N ous$:AH,S igh:AY (?<=[^aeiouy])le$:AH,L ee|ea|ie(?!s?$):IY
ai|ay|ei|ey:EY oo|ew|ue$:UW oa|ow$|oe$:OW ou|ow:AW oi|oy:OY au|aw:AO (?<=...)(?:y|ie)$:IY
(?<=..[^aeiou])e(?=s?$): (?<=..[^aeioutd])e(?=d$): a(?=[^aeiou]e[sd]?$):EY e(?=[^aeiou]e[sd]?$):IY
[iy](?=[^aeiou]e[sd]?$|e?$):AY o(?=[^aeiou]e[sd]?$|$):OW u(?=[^aeiou]e[sd]?$):UW
[eiu]r(?![aeiouy]):ER ^y:Y a:AE e:EH [iy]:IH o:AA u:AH t?ch:CH sh:SH th:TH ph:F gh: ng:NG qu:K,W
c(?=[eiy]):S c?k|c|q:K j|d?g(?=e):JH x:K,S h:HH"""
_LETTER_RULES = [rule.rsplit(":", 1) for rule in _LETTER_SOUNDS.split()]
_LETTERS = re.compile("|".join(f"({pattern})" for pattern, _ in _LETTER_RULES) + "|[a-z]")
# Edits of the phones that drop or add a syllable, and their costs.
_VARIANTS = [
    (re.compile(pattern), replacement, cost)
    for pattern, replacement, cost in (
        (r"(?<=\d)(\D*) ER0(?= [A-Z]+[02])", r"\1 R", 0.2),  # wand'ring
        (r"(?<=\d)(\D*) (?:AH|IH)0(?= [NLM] [A-Z]+0)", r"\1", 0.4),  # threat'ning
        (r"(?<=\d)(\D*) (?:IY|UW|OW)0(?= [A-Z]+0)", r"\1 Y", 0.1),  # radiant
        (r"(?<=[WY]1|[WY]2) (?:ER|AH|IH)0", "", 0.7),  # power, being
        (r"(?<=1 V) (?:AH0|IH0)(?= [NL])", "", 0.7),  # heav'n
        (r"(?<=1) (?:V|DH) ER0", " R", 1.2),  # o'er, whether
        (r"(?<=IH1 R) AH0", "", 0.6),  # spirit
        (r"(?<=0)(\D* [A-Z]+1\D*) (?:AH|IH)0(?=\D* [A-Z]+0)", r"\1", 1.5),
        (r"(?<=SH|ZH) (?=AH0 [NS])", " IY0 ", 1.5),  # nati-on
        (r"(?<=\d)(\D*) Y (?=AH0|ER0)", r"\1 IY0 ", 1.0),  # mill-i-on
        (r"(?<=AY1|AW1) R\b", " ER0", 0.8),  # fi-er
    )
]


def get_phones(word: str) -> Phones:
    """Return the ARPAbet phones of the lower-case `word`, from its letters if it is unlisted."""
    word = _remove_accents(word)
    return _find_phones(word) or _find_phones(word.strip("'")) or _infer_phones(word)


def _remove_accents(word: str) -> str:
    return unicodedata.normalize("NFKD", word.replace("æ", "e")).encode("ascii", "ignore").decode()


@lru_cache(CACHE_SIZE)
def _find_phones(word: str, max_affixes: int = 2) -> Phones:
    if word in ("th'", "t'", "'t", "'s", "th", "t", "s", "d"):
        return ("DH",) if "h" in word else (word.strip("'").upper(),)
    if phones := get_listed_phones(word := _SPELLINGS.get(word, word)):
        return phones
    cumulative = word
    for pattern, replacement in _RESPELLINGS:
        if pattern.search(cumulative):
            cumulative = pattern.sub(replacement, cumulative)
            single = pattern.sub(replacement, word)
            if phones := get_listed_phones(single) or get_listed_phones(cumulative):
                return phones
    if not max_affixes:
        return ()
    for suffix, ending in _SUFFIXES.items():
        if word.endswith(suffix) and len(stem := word.removesuffix(suffix)) > 2:
            stem = stem[:-1] + "y" if stem[-1] == "i" else stem
            phones = get_listed_phones(stem + "e") if suffix[0] in "ei'" else ()
            if phones := phones or _find_phones(stem, max_affixes - 1):
                is_syllabic = (ending == "D" and phones[-1] in ("T", "D")) or (
                    ending == "Z" and phones[-1] in ("S", "Z", "SH", "CH", "JH")
                )
                return (*phones, *["IH0"] * is_syllabic, *ending.split())
    for prefix, opening in _PREFIXES.items():
        is_prefixed = word.startswith(prefix) and len(word) > len(prefix) + 2
        if is_prefixed and (phones := _find_phones(word.removeprefix(prefix), max_affixes - 1)):
            return (*opening.split(), *phones)
    return ()


def _infer_phones(word: str) -> Phones:
    """Stress the first of two syllables, and otherwise the third from the end."""
    word = re.sub("(?<=[aeio])u(?=[ei])", "v", word)
    phones = [
        phone
        for match in _LETTERS.finditer(re.sub(r"([^aeiou])\1", r"\1", word))
        for phone in (
            _LETTER_RULES[match.lastindex - 1][1] if match.lastindex else match[0].upper()
        ).split(",")
        if phone
    ]
    vowels = [index for index, phone in enumerate(phones) if phone[0] in "AEIOU"]
    for index in vowels:
        phones[index] += "1" if index == vowels[max(len(vowels) - 3, 0)] else "0"
    return tuple(phones)


@lru_cache(CACHE_SIZE)
def list_readings(word: str) -> tuple[Reading, ...]:
    """Return the usual reading of the lower-case `word`, then those with elision or expansion."""
    phones = " ".join(get_phones(word))
    spelling = _SPELLINGS.get(word, word) if word not in _MONOSYLLABLES else word
    usual = _classify_syllables(phones, spelling)
    if spelling in _MONOSYLLABLES:
        return ((_MONOSYLLABLES[spelling], 0.0),)
    if word.endswith(("èd", "éd")) and not phones.endswith("0 D"):
        return ((usual + "u", 0.0),)
    costs = {usual: 0.0}
    for pattern, replacement, cost in _VARIANTS:
        if pattern.search(phones):
            variant = _classify_syllables(pattern.sub(replacement, phones, count=1), spelling)
            costs.setdefault(variant, cost)
            if re.search("[^aeiou]'[nrl]", word) and len(variant) < len(usual):
                return ((variant, 0.0),)
    if word.endswith("ed") and len(word) > 4 and not phones.endswith("0 D"):
        costs.setdefault(usual.replace("M", "P") + "u", 1.2)
    if word.endswith(("est", "eth", "'d", "'st")) and usual == "Pu":
        costs.setdefault("M", 1.5 if "'" not in word else 0.3)
    if usual in ("Ps", "sP", "PP"):  # compounds and prefixed words shift their stress
        costs.setdefault("sP" if usual == "Ps" else "Ps", 0.8)
    return tuple(costs.items())


def _classify_syllables(phones: str, word: str) -> str:
    digits = re.sub(r"\D", "", phones)
    is_function_word = word in get_function_words("en")
    if len(digits) == 1:
        return "m" if is_function_word and "'" in word else "M"
    return digits.translate(str.maketrans("012", "ups" if is_function_word else "uPs"))
