"""Group, label and sample items, and group texts by author, genre and date."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from corpus.text.dates import format_years
from corpus.text.document import Text

UNDATED = "(undated)"


def group_by[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Group `items` by `key`, in order of each key's first occurrence."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def merge_to_size[Item](
    pieces: Iterable[list[Item]], size: Callable[[Item], int], least: int
) -> list[list[Item]]:
    """Merge adjacent `pieces` to a minimum total `size`. A short remainder joins the last group."""
    groups: list[list[Item]] = []
    group_size = least
    for piece in pieces:
        if group_size >= least:
            groups.append([])
            group_size = 0
        groups[-1] += piece
        group_size += sum(map(size, piece))
    if group_size < least and len(groups) > 1:
        groups[-2:] = [groups[-2] + groups[-1]]
    return groups


def sample_evenly[Item](items: Sequence[Item], most: int) -> list[Item]:
    """Return evenly spaced `items` from the first to the last, or all if there are too few."""
    indices = np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)
    return [items[index] for index in indices.tolist()]


def encode_labels(labels: Sequence[Any]) -> np.ndarray:
    """Return each label's index among the sorted distinct `labels`."""
    indices = {label: index for index, label in enumerate(sorted(set(labels)))}
    return np.array([indices[label] for label in labels], int)


@dataclass(frozen=True)
class GroupTotal:
    label: str
    works: int
    words: int


def compute_overview(texts: Sequence[Text]) -> dict[str, list[GroupTotal]]:
    """Return the totals by "author", "genre" and "year". Each list counts every work once."""
    groupings = {
        "author": group_by_author(texts),
        "genre": _group_alphabetically(texts, lambda text: text.genre or "(no genre)"),
        "year": group_by_period(texts, 1),
    }
    return {
        name: [
            GroupTotal(label, len(members), sum(text.words for text in members))
            for label, members in groups.items()
        ]
        for name, groups in groupings.items()
    }


def get_mid_year(text: Text) -> int | None:
    """Return the midpoint of the date range, or None if the range is open."""
    earliest, latest = text.date or (None, None)
    return None if earliest is None or latest is None else (earliest + latest) // 2


def group_by_author(texts: Sequence[Text]) -> dict[str, list[Text]]:
    """Group `texts` by known author, and disputed, joint or anonymous ones by status."""
    return _group_alphabetically(texts, lambda text: text.author or f"({text.status})")


def group_by_period(texts: Sequence[Text], years: int) -> dict[str, list[Text]]:
    """Group `texts` into chronological periods of `years` years, followed by the undated."""

    def get_period_start(text: Text) -> int | None:
        year = get_mid_year(text)
        return None if year is None else year - year % years

    periods = group_by(texts, get_period_start)
    starts = sorted(start for start in periods if start is not None)
    dated = {format_years(start, start + years - 1): periods[start] for start in starts}
    return dated | ({UNDATED: periods[None]} if None in periods else {})


def _group_alphabetically(
    texts: Sequence[Text], label: Callable[[Text], str]
) -> dict[str, list[Text]]:
    """Group `texts` by `label` in alphabetical order, with parenthesised labels last."""
    groups = group_by(texts, label)
    order = sorted(groups, key=lambda name: (name.startswith("("), name.casefold(), name))
    return {name: groups[name] for name in order}
