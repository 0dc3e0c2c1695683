"""Seeded synthetic texts whose word frequencies depend on the author and drift by year."""

import zlib
from functools import cache

import numpy as np

from corpus.text.document import create_text

_ENGLISH = """the of and to a in that it was he i with as his for had is not at on she but her
be you by which this have from they all were so my or one there when an we would their if no been
upon him what them could very more will into then than some now out up such any must our should
while though yet every still before never again these only over shall after through much most
house door night hand water light road room face letter morning river garden voice window king
walked said looked came went found took gave knew thought heard stood turned held spoke left
old little great good long young dark cold quiet small strange bright slowly soon almost perhaps"""
_SYLLABLES = [onset + vowel for onset in "bdklmnprst" for vowel in "aeiou"]
VOCABULARY = np.array(_ENGLISH.split() + [a + b + "n" for a in _SYLLABLES for b in _SYLLABLES[::4]])
AUTHORS = ("Ash", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Oak")


def _create_rng(*purpose):
    return np.random.default_rng(zlib.crc32(repr(purpose).encode()))


def generate_text(author, title, word_count=2000, year=1850):
    size = len(VOCABULARY)
    rng = _create_rng(author, title)
    author_effects = 0.45 * _create_rng(author).normal(size=size)
    drift = 0.02 * (year - 1850) * _create_rng("drift").normal(size=size)
    weights = np.exp(author_effects + drift + 0.1 * rng.normal(size=size)) / np.arange(2, size + 2)
    sampled = rng.choice(VOCABULARY, word_count, p=weights / weights.sum()).tolist()
    punctuation = rng.choice(["", ",", "."], word_count, p=[0.87, 0.07, 0.06]).tolist()
    punctuation[-1] = "."
    sentence_starts = [True] + [mark == "." for mark in punctuation[:-1]]
    return " ".join(
        (word.capitalize() if is_start else word) + mark
        for word, mark, is_start in zip(sampled, punctuation, sentence_starts, strict=True)
    )


@cache
def build_small_corpus():
    """Return six dated works, in two genres, by each of AUTHORS, and three disputed works.

    The disputed works are undated, and are by Ash, Birch and an author who is not in AUTHORS.
    """
    texts = []
    for author in AUTHORS:
        for index in range(6):
            year = 1830 + 8 * index
            texts.append(
                create_text(
                    f"{author}_{index}.txt",
                    generate_text(author, index, year=year),
                    author,
                    work=len(texts) + 1,
                    date=(year, year),
                    genre=("tale", "letter")[index % 2],
                    language="en",
                )
            )
    for index, author in enumerate(("Ash", "Birch", "Willow")):
        texts.append(
            create_text(
                f"Disputed_{index}.txt",
                generate_text(author, "disputed"),
                work=len(texts) + 1,
                status="disputed",
                genre="tale",
                language="en",
            )
        )
    return tuple(texts)
