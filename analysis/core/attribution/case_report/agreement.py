"""The sentences, tables and charts that compare the default model with the other checks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.core.attribution.case_report.omission import Omissions
from analysis.core.attribution.case_report.opinions import Panel
from analysis.core.attribution.case_report.rankers import Opinion
from analysis.core.attribution.findings import format_probability
from analysis.core.attribution.judging import NAMED_PROBABILITY, Judgement, decide_verdict
from analysis.core.attribution.tables import MAX_ROWS
from analysis.core.result import Chart, Finding, Layer, Result, Table
from corpus.text.errors import format_count, format_list

MAX_CHARTED_TEXTS = 40
UNLISTED_PRIORS = (0.1, 0.25, 0.5, 0.75, 0.9)
TIE = "(a tie)"
_THRESHOLD_NOTE = f"A candidate is named from a probability of {NAMED_PROBABILITY:.0%}."
NOT_PROOF = (
    "Agreement is not proof: each method must put someone first, even if the author is not "
    "listed, and all read the same texts."
)


@dataclass
class Stability:
    """The leading candidate's probability, and the verdict, with each known work omitted."""

    lowest: float
    highest: float
    decisive_unit: str  # the omission that moves the probability most
    verdict_changes: int
    first_changes: int
    count: int


def apply_prior(probabilities: np.ndarray, unlisted_prior: float) -> np.ndarray:
    """Convert the candidates' `probabilities`, on the last axis, from even prior odds."""
    total = probabilities.sum(axis=-1, keepdims=True)
    evidence = (1 - unlisted_prior) * total + unlisted_prior * (1 - total)
    return (1 - unlisted_prior) * probabilities / evidence


def add_prior_sensitivity(result: Result, judgements: list[Judgement]) -> None:
    rows = []
    for finding, judgement in zip(result.findings[:MAX_ROWS], judgements, strict=False):
        probabilities = np.array(list(judgement.probabilities.values()))
        cells = [format_probability(apply_prior(probabilities, p).max()) for p in UNLISTED_PRIORS]
        rows.append((finding.text.work, finding.text.name, finding.values["first"], *cells))
    result.tables["unlisted_priors"] = Table(
        "If an unlisted author is more or less likely",
        ["work", "text", "first", *(f"prior of {prior:.0%}" for prior in UNLISTED_PRIORS)],
        rows,
        note="The first candidate's probability, for each prior probability that none of the "
        f"candidates wrote the text. {_THRESHOLD_NOTE}",
    )


def measure_stability(
    finding: Finding, omissions: Omissions, names: list[str], unlisted_prior: float
) -> Stability:
    probabilities = apply_prior(omissions.probabilities, unlisted_prior)
    first = names.index(finding.values["first"])
    is_first, own = probabilities.argmax(axis=1) == first, probabilities[:, first]
    verdicts = np.array([decide_verdict(row.max(), 1 - row.sum()) for row in probabilities])
    is_changed = (verdicts != finding.verdict) | ((verdicts == "named") & ~is_first)
    decisive_unit = omissions.units[np.abs(own - finding.values["probability"]).argmax()]
    counts = int(is_changed.sum()), int((~is_first).sum()), len(own)
    return Stability(float(own.min()), float(own.max()), decisive_unit, *counts)


def add_agreement(
    result: Result, default: Opinion, panel: Panel, stabilities: list[Stability]
) -> None:
    """Extend `result`, whose findings are in the order of the opinions. No verdict changes."""
    findings, rows = result.findings, list[dict[str, Any]]()
    for index, (finding, first) in enumerate(zip(findings, default.firsts, strict=True)):
        firsts = {opinion.title: opinion.firsts[index] for opinion in panel.opinions}
        dissent = {title: name for title, name in firsts.items() if name != first}
        variant_count = sum(variant.firsts[index] == first for variant in panel.variants)
        sentence = _describe_opinions(str(first), len(firsts), dissent)
        if panel.variants:
            sentence += (
                f" {first} is first under {variant_count} of {len(panel.variants)} other settings."
            )
        if stabilities:
            sentence += f" {_describe_stability(stabilities[index], finding.values['first'])}"
        if len(findings) == 1:
            result.summary = result.summary.replace(
                finding.sentence, f"{finding.sentence} {sentence}"
            )
        finding.sentence += f" {sentence}"
        finding.values |= {"opinions": firsts, "dissenting": list(dissent)}
        rows.append(
            {"work": finding.text.work, "text": finding.text.name, "verdict": finding.verdict}
            | {default.title: first}
            | {title: name or TIE for title, name in firsts.items()}
            | {"other settings that agree": f"{variant_count} of {len(panel.variants)}"}
        )
    if len(findings) > 1:
        result.summary += _summarise_batch(findings, panel, stabilities)
    result.summary += f" {NOT_PROOF}"
    result.metrics["contested_texts"] = sum(bool(f.values["dissenting"]) for f in findings)
    note = f"The author whom each method puts first. Only the verdict can name one. {NOT_PROOF}"
    result.tables["opinions"] = Table.from_records("Second opinions", rows[:MAX_ROWS], note=note)
    _add_opinion_chart(result, [default, *panel.opinions])
    _add_method_tables(result, default, panel)
    if stabilities:
        _add_stabilities(result, stabilities)
        _warn_of_unstable_verdicts(result, stabilities)


def _warn_of_unstable_verdicts(result: Result, stabilities: list[Stability]) -> None:
    if names := [
        finding.text.name
        for finding, stability in zip(result.findings, stabilities, strict=True)
        if stability.verdict_changes and finding.verdict != "inconclusive"
    ]:
        result.warnings.append(
            f"Leaving out a single known work can change the verdict on {format_list(names, 4)}. "
            "Add known works before you rely on it."
        )


def _describe_opinions(first: str, opinion_count: int, dissent: dict[str, str | None]) -> str:
    if not opinion_count:
        return "No second opinion could be computed."
    opinions = format_count(opinion_count, "second opinion")
    sentence = (
        f"{first} is first in {opinion_count - len(dissent)} of {opinions}, which only rank the "
        "listed authors."
    )
    clauses = (f"{title}: {name or 'a tie'}" for title, name in dissent.items())
    return sentence + f" The methods disagree ({'; '.join(clauses)})." * bool(dissent)


def _describe_stability(stability: Stability, first: str) -> str:
    span = f"{format_probability(stability.lowest)} to {format_probability(stability.highest)}"
    outcome = (
        f"the verdict changes in {stability.verdict_changes:,} of {stability.count:,} cases"
        if stability.verdict_changes
        else "the verdict never changes"
    )
    return f"With each known work left out in turn, {first} has {span}, and {outcome}."


def _summarise_batch(findings: list[Finding], panel: Panel, stabilities: list[Stability]) -> str:
    summary, count = "", len(findings)
    if panel.opinions:
        disputed = [finding.text.name for finding in findings if finding.values["dissenting"]]
        summary += (
            f" All the methods put the same author first for "
            f"{count - len(disputed):,} of {count:,} texts."
        )
        summary += f" They disagree on {format_list(disputed, 6)}." * bool(disputed)
    if stabilities:
        stable_count = sum(not stability.verdict_changes for stability in stabilities)
        summary += (
            f" The verdict survives leaving out any one known work for {stable_count:,} of "
            f"{count:,} texts."
        )
    return summary


def _add_opinion_chart(result: Result, opinions: list[Opinion]) -> None:
    cells = [
        (finding.text.work, finding.text.name, opinion.title, opinion.firsts[index] or TIE)
        for index, finding in enumerate(result.findings[:MAX_CHARTED_TEXTS])
        for opinion in opinions
    ]
    columns = ["work", "text", "method", "first"]
    result.tables["opinion_cells"] = Table("First authors", columns, cells, shown=False)
    layer = Layer("point", "opinion_cells", "method", "text", colour="first", style={"size": 160})
    note = "Whom each method puts first. A row of one colour is agreement, which is not proof."
    note += _describe_truncation(result)
    height = 24 * len(cells) // len(opinions)
    result.charts.insert(0, Chart("Where the methods agree", [layer], note, height=height))


def _describe_truncation(result: Result) -> str:
    is_truncated = len(result.findings) > MAX_CHARTED_TEXTS
    return f" The first {MAX_CHARTED_TEXTS} texts are shown." * is_truncated


def _add_method_tables(result: Result, default: Opinion, panel: Panel) -> None:
    def format_agreement(opinion: Opinion) -> str:
        pairs = zip(opinion.firsts, default.firsts, strict=True)
        return f"{sum(name == first for name, first in pairs):,} of {len(default.firsts):,}"

    rows = [
        (
            opinion.title,
            "not testable" if opinion.accuracy is None else f"{opinion.accuracy:.0%}",
            f"{opinion.test_count:,} {opinion.test_unit}",
            "" if opinion is default else format_agreement(opinion),
        )
        for opinion in (default, *panel.opinions)
    ]
    agreement_column = "texts on which it agrees with the default model"
    result.tables["opinion_accuracy"] = Table(
        "How far each method can be trusted here",
        ["method", "true author first", "tested on", agreement_column],
        rows,
        note="Tests on held-out known works, with every author counting the same. Give less "
        "weight to a method that often misses, and to all if the questioned texts are shorter.",
    )
    if panel.variants:
        result.tables["other_settings"] = Table(
            "Other settings",
            ["setting", agreement_column],
            [(variant.title, format_agreement(variant)) for variant in panel.variants],
            note="The settings are the same in every case report, so none was chosen for its "
            "answer.",
        )
    if panel.skipped:
        result.tables["skipped"] = Table(
            "Checks that were not run", ["check", "reason"], list(panel.skipped.items())
        )


def _add_stabilities(result: Result, stabilities: list[Stability]) -> None:
    rows = [
        {
            "work": finding.text.work,
            "text": finding.text.name,
            "first": finding.values["first"],
            "probability": finding.values["probability"],
            "lowest": stability.lowest,
            "highest": stability.highest,
            "changes of verdict": stability.verdict_changes,
            "changes of first": stability.first_changes,
            "work that matters most": stability.decisive_unit,
        }
        for finding, stability in zip(result.findings, stabilities, strict=True)
    ]
    result.tables["omissions"] = Table.from_records(
        "Leaving out each known work",
        rows[:MAX_ROWS],
        note=f"The default model, without each of {stabilities[0].count:,} works or groups in "
        "turn. An author's only work is never left out.",
    )
    result.tables["omission_ranges"] = Table.from_records(
        "Ranges of probability", rows[:MAX_CHARTED_TEXTS], shown=False
    )
    layers = [
        Layer("rule", "omission_ranges", "lowest", "text", x2="highest"),
        Layer("point", "omission_ranges", "probability", "text", colour="first"),
    ]
    note = (
        "The point is the first candidate's probability, and the line its range as each known "
        f"work is left out. {_THRESHOLD_NOTE}{_describe_truncation(result)}"
    )
    axis = {"title": "Probability", "scale": {"domain": [0, 1]}}
    result.charts.insert(1, Chart("Does one known work decide it?", layers, note, x=axis))
