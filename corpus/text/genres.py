"""The rule by which methods decide whether two genre labels are the same."""

import re
from collections.abc import Sequence

GENRE_REVISION = 'Genres that differ only as "short story" and "Short-stories" do now count as one.'
_ENDINGS = (
    (r"(ss|[cs]h|x)es?$", r"\1"),  # sketches
    (r"(?<!s)(?<!\bnew)s$", ""),
    (r"^([a-z ]+)ie$", r"\1y"),  # stories; comédies has already become comédie
)


def normalise_genre(genre: str) -> str:
    """Return a key that ignores case, hyphens, spacing and a regular plural."""
    key = " ".join(re.sub("[-_]", " ", genre.casefold()).split())
    for pattern, replacement in _ENDINGS:
        key = re.sub(pattern, replacement, key)
    return key


def unify_genres(genres: Sequence[str]) -> list[str]:
    """Replace each of `genres` by one lower-case spelling that occurs, for tables and filters."""
    spellings = {normalise_genre(g): g.strip().casefold() for g in sorted({*genres}, reverse=True)}
    return [spellings[normalise_genre(genre)] for genre in genres]
