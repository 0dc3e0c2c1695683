"""Find and format the boundaries in a sequence of labelled blocks."""

from itertools import pairwise

import numpy as np

_MAX_LISTED_POSITIONS = 6


def find_runs(labels: np.ndarray) -> list[tuple[int, int]]:
    """Return the start and stop index of each run of equal `labels`."""
    return list(pairwise([0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]))


def format_positions(word_indices: list[int]) -> str:
    """Round to hundreds, and separate by semicolons, since the numbers contain commas."""
    listed = word_indices[:_MAX_LISTED_POSITIONS]
    formatted = "; ".join(f"{round(index, -2):,}" for index in listed)
    omitted_count = len(word_indices) - len(listed)
    return formatted + f" and {omitted_count} more places" * bool(omitted_count)
