"""Text direction, and estimated widths and line breaks in ems of a Helvetica-like font."""

import re
import unicodedata
from functools import cache

import numpy as np

CELL_PADDING, _BOLD_FACTOR = 1.0, 1.12
_MAX_UNBROKEN_WIDTH = 18  # a longer word in a cell may be split
_RTL_RUN_END = re.compile(
    r"(?<=[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc])(?=[,;:.]? [(\d]|[,;:.] )"
)


def end_rtl_runs(sentence: str) -> str:
    """Insert a left-to-right mark after each right-to-left name in an English `sentence`.

    Without it, a number or another name that follows is displayed before the name.
    """
    return _RTL_RUN_END.sub("\N{LEFT-TO-RIGHT MARK}", sentence)


def is_rtl(text: str) -> bool:
    """Return whether `text` has right-to-left letters and no left-to-right ones."""
    classes = set() if text.isascii() else set(map(unicodedata.bidirectional, text))
    return "L" not in classes and not classes.isdisjoint(("R", "AL"))


@cache
def _estimate_character_width(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW%@—…œæжшщюыфмЖШЩЮ":
        return 1 if ord(character) > 0x2000 else 0.86
    if character in " .,:;!'’()-/fijlrtI":
        return 0.3
    return 0.72 if character.isupper() else 0.57


def estimate_width(text: str) -> float:
    return sum(map(_estimate_character_width, text))


def wrap_text(text: str, max_width: float) -> list[str]:
    """Break `text` at spaces, and within a word that is wider than `max_width`."""
    lines, width = [""], 0.0
    for word in text.split():
        if lines[-1]:
            if width + estimate_width(f" {word}") <= max_width:
                word = f" {word}"
            else:
                lines.append("")
                width = 0
        for character in word:
            character_width = _estimate_character_width(character)
            if character_width and lines[-1] and width + character_width > max_width + 1e-6:
                lines.append("")
                width = 0
            lines[-1] += character
            width += character_width
    return lines


def compute_column_widths(rows: list[list[str]], total_width: float) -> list[float]:
    """Give each column its longest word, and share the rest by the width that its cells lack."""
    columns = list(zip(*rows, strict=True))
    words = [[estimate_width(w) for cell in column for w in cell.split()] for column in columns]
    minima: np.ndarray = np.minimum(
        [max(widths, default=0) for widths in words], _MAX_UNBROKEN_WIDTH
    )
    maxima: np.ndarray = np.array([max(map(estimate_width, column)) for column in columns])
    minima, maxima = minima * _BOLD_FACTOR + CELL_PADDING, maxima * _BOLD_FACTOR + CELL_PADDING
    if minima.sum() >= total_width:
        return (minima * total_width / minima.sum()).tolist()
    share = (total_width - minima.sum()) / max((maxima - minima).sum(), 1e-9)
    return (minima + (maxima - minima) * min(share, 1)).tolist()
