"""The verdicts, sentences and charts of a verification run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analysis.core.evaluation import compute_balanced_weights, compute_probability, compute_roc
from analysis.core.result import Chart, Finding, Layer, Result, Table
from analysis.core.verification.evidence import RatioEstimate
from analysis.core.verification.scorer import MIN_WORDS
from corpus.text.document import Text
from corpus.text.errors import format_count, format_list
from corpus.text.grouping import sample_evenly

_STRENGTHS = ((1000, "very strong"), (100, "strong"), (10, "moderate"), (0, "weak"))
_TOO_WEAK = "The evidence is too weak for a verdict."


@dataclass
class Answer:
    """The evidence on one text and one author; the ratio is 1 until it is set."""

    text: Text
    author: str | None
    author_label: str  # how the sentence names the author
    rival: str = ""  # the only alternative, if there is just one
    ratio: RatioEstimate = field(default_factory=RatioEstimate)
    population: str = ""  # the writers that the ratio compares the author with
    rejection_reason: str = ""  # why there is no likelihood ratio
    inconclusive_reason: str = ""  # why the ratio, however large, gives no verdict
    score_note: str = ""
    values: dict[str, Any] = field(default_factory=dict)

    @property
    def log10_lr(self) -> float:
        return self.ratio.log10_lr

    def get_ratio_verdict(self, threshold: float) -> str:
        if self.rejection_reason or abs(self.log10_lr) < np.log10(threshold):
            return "inconclusive"
        return "same" if self.log10_lr > 0 else "different"

    def build_finding(self, threshold: float) -> Finding:
        verdict = "inconclusive" if self.inconclusive_reason else self.get_ratio_verdict(threshold)
        log10_lr = 0.0 if self.rejection_reason else self.log10_lr
        values: dict[str, Any] = {
            "log10_lr": log10_lr,
            "probability": float(compute_probability(log10_lr)),
        }
        if not self.rejection_reason:
            values["log10_lr_low"], values["log10_lr_high"] = self.ratio.interval
            values["population"] = self.population
        reason = self.rejection_reason or self.inconclusive_reason or _TOO_WEAK
        reasons = {"reason": reason} if verdict == "inconclusive" else {}
        claim = f"{self.author_label} wrote it" + (self.rival and f" rather than {self.rival}")
        if self.rejection_reason:
            parts = [f"It cannot be said whether {claim}.", reason, self.score_note]
        elif reasons:
            parts = [
                f"It is unclear whether {claim}.",
                self._describe_ratio(),
                reason,
                self.score_note,
            ]
        else:
            strength = next(
                word for min_ratio, word in _STRENGTHS if 10 ** abs(log10_lr) >= min_ratio
            )
            clause = "that" if verdict == "same" else "against the claim that"
            parts = [f"There is {strength} evidence {clause} {claim}.", self._describe_ratio()]
            parts.append(self.score_note)
        sentence = " ".join(filter(None, parts))
        return Finding(
            self.text, sentence, verdict, self.author, values=values | reasons | self.values
        )

    def _describe_ratio(self) -> str:
        ratio = 10 ** abs(self.log10_lr)
        first, second = (self.author_label, self.rival or "another writer")
        if self.log10_lr <= 0:
            first, second = second, first
        if ratio < 1.5:
            comparison = f"as likely from {first} as from {second}"
        else:
            comparison = f"{_format_ratio(ratio)} times likelier from {first} than from {second}"
            if self.ratio.is_bounded:
                comparison += ", which is the most that this comparison can show"
        lower, upper = map(_format_odds, self.ratio.interval)
        return (
            f"Such a style is about {comparison}. The 90% interval runs from {lower} to {upper}. "
            f"The comparison is with {self.population}."
        )


def _format_ratio(ratio: float) -> str:
    return f"{float(f'{ratio:.2g}'):,g}"


def _format_odds(log10_lr: float) -> str:
    ratio = _format_ratio(10 ** abs(log10_lr))
    return "even" if ratio == "1" else f"{ratio}:1 {'for' if log10_lr > 0 else 'against'}"


def summarise_findings(findings: list[Finding], noun: str) -> str:
    if len(findings) == 1:
        return f"{findings[0].text.name}: {findings[0].sentence}"
    verdicts = Counter(finding.verdict for finding in findings)
    authors = {finding.author for finding in findings}
    author = authors.pop() if len(authors) == 1 else None
    clauses = {
        "same": f"for {author or 'the same author'}",
        "different": f"against {author}" if author else "for a different author",
        "inconclusive": "inconclusive",
    }
    parts = [f"{clause} in {verdicts[v]:,}" for v, clause in clauses.items() if verdicts[v]]
    summary = f"Of {format_count(len(findings), noun)}, the evidence is {' and '.join(parts)}."
    if accepted := [
        f.text.name if author else f"{f.text.name} ({f.author})"
        for f in findings
        if f.author and f.verdict == "same"
    ]:
        return f"{summary} It supports the claim for {format_list(accepted, 5)}."
    reasons = {finding.values.get("reason") for finding in findings}
    return f"{summary} {reasons.pop()}" if len(reasons) == 1 and None not in reasons else summary


_CLASS_LABELS = ("same author", "different authors")
_MAX_POINTS, _MAX_LABELS = 200, 6
_PERCENT_AXIS = {"format": "%"}


def plot_scores(
    result: Result,
    title: str,
    score_label: str,
    trials: tuple[np.ndarray, np.ndarray],
    question_scores: Sequence[tuple[str, float]],
    class_labels: tuple[str, str] = _CLASS_LABELS,
) -> None:
    """Add a histogram of `trials` (scores, is first class) with the named `question_scores`."""
    scores, same = trials
    edges = np.histogram_bin_edges(scores, int(np.clip(np.sqrt(len(scores)), 6, 24)))
    rows: list[list[Any]] = [
        [label, start, stop, proportion, 0]
        for label, subset in zip(class_labels, (scores[same], scores[~same]), strict=True)
        if len(subset)
        for start, stop, proportion in zip(
            edges.tolist(),
            edges[1:].tolist(),
            (np.histogram(subset, edges)[0] / len(subset)).tolist(),
            strict=False,
        )
    ]
    max_proportion, plotted = (
        max(row[3] for row in rows),
        sample_evenly(question_scores, _MAX_POINTS),
    )
    # Stagger the labels above the bars, aligned towards the centre, so that no line crosses one.
    labelled = len(plotted) <= _MAX_LABELS
    side = -1 if sum(score - edges.mean() for _, score in plotted) > 0 else 1
    markers = [
        [name, score, max_proportion * (1.08 + labelled * step / 12), 0]
        for step, (name, score) in enumerate(sorted(plotted, key=lambda marker: -side * marker[1]))
    ]
    name = f"scores_{len(result.charts) + 1}"
    columns = ["comparison", "score", "up to", "share", "floor"]
    result.tables[name] = Table(title, columns, rows, shown=False)
    columns = ["text", "score", "share", "floor"]
    result.tables[f"{name}_asked"] = Table(title, columns, markers, shown=False)
    layers = [
        Layer(
            "rect", name, "score", "share", "up to", "floor", "comparison", style={"opacity": 0.5}
        ),
        Layer("rule", f"{name}_asked", "score", "share", y2="floor", style={"color": "black"}),
    ]
    if labelled:
        style = {"align": "left" if side > 0 else "right", "dx": 4 * side, "baseline": "top"}
        layers.append(Layer("text", f"{name}_asked", "score", "share", text="text", style=style))
    result.charts.append(
        Chart(
            title,
            layers,
            note="The bars are comparisons whose answer is known. Each black line is a question. "
            "Where both colours are common, a score proves little.",
            x={"title": score_label},
            y={"title": "Share of comparisons", "axis": _PERCENT_AXIS},
        )
    )


def plot_performance(result: Result, log10_lrs: np.ndarray, same: np.ndarray) -> None:
    """Add the ROC, Tippett and reliability plots."""
    tables = result.tables
    tables["diagonal"] = Table("Diagonal", ["x", "y"], [[0, 0], [1, 1]], shown=False)
    diagonal = Layer("line", "diagonal", "x", "y", style={"color": "grey", "strokeDash": [4, 4]})

    curve = sample_evenly(np.column_stack(compute_roc(log10_lrs, same)).tolist(), _MAX_POINTS)
    tables["roc"] = Table("ROC", ["false", "true"], curve, shown=False)

    steps = sample_evenly(np.unique(log10_lrs).tolist(), _MAX_POINTS)
    tippett = [
        [label, step, float((subset >= step).mean())]
        for label, subset in zip(_CLASS_LABELS, (log10_lrs[same], log10_lrs[~same]), strict=True)
        for step in steps
    ]
    tables["tippett"] = Table("Tippett", ["truth", "log10_lr", "share"], tippett, shown=False)

    # The probabilities assume even prior odds, so both classes get equal weight.
    probabilities, weights = compute_probability(log10_lrs), compute_balanced_weights(same)
    bins = np.minimum(probabilities * 10, 9).astype(int)
    reliability = [
        [
            *(float(np.average(x[subset], weights=weights[subset])) for x in (probabilities, same)),
            int(subset.sum()),
        ]
        for subset in (bins == bin_index for bin_index in np.unique(bins))
    ]
    columns = ["stated", "observed", "problems"]
    tables["reliability"] = Table("Reliability", columns, reliability, shown=False)

    result.charts += [
        Chart(
            "ROC curve",
            [diagonal, Layer("line", "roc", "false", "true")],
            note="The nearer the top left corner, the better. The diagonal is guessing.",
            x={"title": "Different authors taken for one", "axis": _PERCENT_AXIS},
            y={"title": "Same authors recognised", "axis": _PERCENT_AXIS},
        ),
        Chart(
            "Tippett plot",
            [Layer("line", "tippett", "log10_lr", "share", colour="truth")],
            note="The further apart the curves, the stronger the evidence. Different-author "
            "problems to the right of 0 are misleading, as are same-author ones to its left.",
            x={"title": "log10 of the likelihood ratio"},
            y={"title": "Problems with at least this ratio", "axis": _PERCENT_AXIS},
        ),
        Chart(
            "Reliability",
            [diagonal, Layer("point", "reliability", "stated", "observed", size="problems")],
            note="On the diagonal, the probabilities mean what they say.",
            x={"title": "Stated probability of one author", "axis": _PERCENT_AXIS},
            y={"title": "Truly by one author", "axis": _PERCENT_AXIS},
        ),
    ]


def describe_length_problem(known_word_count: int, questioned_word_count: int) -> str:
    side, word_count = min(
        ("known", known_word_count), ("questioned", questioned_word_count), key=lambda side: side[1]
    )
    if word_count >= MIN_WORDS:
        return ""
    length = format_count(word_count, "word")
    return f"The {side} writing has {length}, and at least {MIN_WORDS} are needed."
