"""The chart of a rolling attribution: the leading authors' scores above a band of answers."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from analysis.core.attribution.model import Model
from analysis.core.exploration.plots import build_point
from analysis.core.result import Chart, Layer, Table
from corpus.text.document import Text

NONE, INCONCLUSIVE = "none of these", "inconclusive"
BACKGROUND = "best background author"
MAX_LINES = 4


@dataclass(frozen=True)
class Stretch:
    start: int
    stop: int
    leader: str  # the likeliest candidate, or NONE
    probability: float  # of the leader
    answer: str  # the leader, or INCONCLUSIVE
    nearest: str | None  # the best-scoring candidate, unless a background author scores higher
    reason: str  # why it is inconclusive
    division: str


@dataclass(frozen=True)
class Window:
    start: int
    stop: int
    answer: str
    scores: np.ndarray  # of the model's authors

    @property
    def middle(self) -> int:
        return (self.start + self.stop) // 2


def _select_candidates(model: Model, windows: list[Window]) -> list[int]:
    """Return the candidates who are named or often first, and at least two if there are two."""
    scores = np.array([window.scores[: model.candidate_count] for window in windows])
    counts = np.bincount(scores.argmax(axis=1), minlength=model.candidate_count)
    answers = {window.answer for window in windows}
    counts += len(windows) * np.isin(model.names[: model.candidate_count], list(answers))
    order = np.lexsort((-scores.mean(axis=0), -counts))
    return sorted(order[: np.clip(np.count_nonzero(counts), 2, MAX_LINES)].tolist())


def build_chart(
    model: Model,
    text: Text,
    stretches: list[Stretch],
    windows: list[Window],
    boundaries: list[int],
    number: int,
) -> tuple[dict[str, Table], Chart]:
    lines = [
        (window.middle, float(window.scores[index]), model.names[index])
        for index in _select_candidates(model, windows)
        for window in windows
    ]
    if len(model.names) > model.candidate_count:
        lines += [
            (window.middle, float(window.scores[model.candidate_count :].max()), BACKGROUND)
            for window in windows
        ]
    low, high = min(score for _, score, _ in lines), max(score for _, score, _ in lines)
    gap = (high - low or 1) / 20
    edges = [0, *((a.middle + b.middle) // 2 for a, b in pairwise(windows)), text.words]
    columns = ["work", "start", "stop", "answer", "from", "to", "top", "bottom"]
    heights = low - gap, low - 3 * gap
    window_cells = [
        (text.work, window.start, window.stop, window.answer, *span, *heights)
        for window, span in zip(windows, pairwise(edges), strict=True)
    ]
    verdict_cells = [
        (text.work, s.start, s.stop, s.answer, s.start, s.stop, *heights)
        for s in stretches
        if s.answer != INCONCLUSIVE
    ]
    tables = {
        "scores": Table("Scores", ["word", "score", "answer"], lines),
        "windows": Table("Windows", columns, window_cells),
        "verdicts": Table("Verdicts", columns, verdict_cells),
        "boundaries": Table("Boundaries", ["word"], [[word] for word in boundaries]),
    }
    for table in tables.values():
        table.shown = False
    corners = ("from", "bottom", "to", "top")
    chart = Chart(
        f"Along {build_point(text)['text']}",
        [
            Layer(
                "line" if len(windows) > 1 else "point",
                f"scores_{number}",
                "word",
                "score",
                colour="answer",
                style={"strokeWidth": 1.5},
            ),
            Layer("rect", f"windows_{number}", *corners, style={"color": "#dddddd"}),
            Layer("rect", f"verdicts_{number}", *corners, colour="answer"),
            Layer("rule", f"boundaries_{number}", "word", style={"strokeDash": [4, 3]}),
        ],
        "The lines are the leading authors' scores. The band gives the answer, "
        f"an author or “{NONE}”, and is grey where that is inconclusive. It leads to the passage. "
        "Dashed lines are suggested boundaries.",
        x={
            "title": "Word",
            "scale": {"domain": [0, text.words], "nice": False},
            "axis": {"format": ",d", "tickCount": 8},
        },
        y={"title": "Score (0 is the average author)"},
    )
    return {f"{name}_{number}": table for name, table in tables.items()}, chart
