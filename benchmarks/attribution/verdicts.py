"""The verdicts and the calibration on random panels and on PAN's problems."""

import sys
from collections import defaultdict
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from analysis.core.attribution import calibration
from analysis.core.attribution.judging import fit_model, judge
from analysis.core.attribution.trials import get_trial_length
from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.method import find_method
from benchmarks.attribution.corpora import print_table, select_passages
from benchmarks.attribution.panels import iter_panels
from corpus.text.document import create_text
from corpus.text.ingest.pan import UNKNOWN_AUTHOR, read_attribution_problems

FITTING_SEED, MEASURING_SEED = 1, 3


@dataclass
class Outcome:
    is_insider: bool
    is_right: bool  # the first candidate wrote it
    probability: float  # of the first candidate
    verdict: str


def _compute_weights(is_insider: np.ndarray) -> np.ndarray:
    """Insiders and outsiders each get half of the weight."""
    return np.where(is_insider, 0.5 / is_insider.sum(), 0.5 / (~is_insider).sum())


def _summarise_panels(panels: list[list[Outcome]]) -> dict[str, object]:
    rates, columns = [], []
    for outcomes in panels:
        is_insider, is_right, probabilities, verdicts = map(
            np.array, zip(*map(astuple, outcomes), strict=True)
        )
        is_named, is_none = verdicts == "named", verdicts == "none"
        masks = {
            "Outsiders named": is_named[~is_insider],
            "Insiders named rightly": (is_named & is_right)[is_insider],
            "Insiders named wrongly": (is_named & ~is_right)[is_insider],
            "Outsiders none": is_none[~is_insider],
            "Insiders none": is_none[is_insider],
        }
        rates.append({name: 100 * mask.mean() for name, mask in masks.items()})
        columns.append([is_right, probabilities, _compute_weights(is_insider) / len(panels)])
    row: dict[str, object] = {name: f"{np.mean([r[name] for r in rates]):.1f}" for name in rates[0]}
    row["Outsiders named"] += f" ({max(r['Outsiders named'] for r in rates):.0f})"
    is_right, probabilities, weights = np.concatenate(columns, axis=1)
    gaps = np.bincount((10 * probabilities).astype(int), weights * (probabilities - is_right))
    row["Calibration error"] = f"{np.abs(gaps).sum():.3f}"
    if (is_sure := probabilities >= 0.9).any():
        row["Right at 0.9"] = f"{100 * np.average(is_right[is_sure], weights=weights[is_sure]):.0f}"
    return row


def _select_spans(texts, names, length):
    return [select_passages(text, length, 10 if text.author in names else 5) for text in texts]


def measure_verdicts(directory: Path, words_only: bool = False) -> None:
    rows = []
    for kind, panels in iter_panels(directory, MEASURING_SEED):
        outcomes = defaultdict(list)
        for panel in panels:
            model = fit_model(panel.known, Context(), words_only=words_only)
            for length in kind.lengths:
                spans = _select_spans(panel.questioned, model.names, length)
                authors = [
                    t.author for t, s in zip(panel.questioned, spans, strict=True) for _ in s
                ]
                pairs = zip(authors, judge(model, panel.questioned, spans), strict=True)
                outcomes[length].append(
                    [
                        Outcome(
                            a in model.names, a == j.nearest, j.probabilities[j.nearest], j.verdict
                        )
                        for a, j in pairs
                    ]
                )
        title = f"{kind.title}{'' if kind.is_development else ' †'} ({len(panels)})"
        for length, length_outcomes in outcomes.items():
            rows.append(
                {"Panels": title, "Words": length or "whole"} | _summarise_panels(length_outcomes)
            )
        print(title, file=sys.stderr)
    print_table("Verdicts in percent (worst panel); † played no part in the constants", rows)


def measure_pan(directory: Path) -> None:
    texts = [
        create_text(text.path, text.text, file=Path(text.path).name, extra=text.description.extra)
        for text in read_attribution_problems(directory / "pan19_odd")
    ]
    result = find_method("attribute").run(Case(questioned=texts))
    problems = defaultdict(list)
    for finding in result.findings:
        truth, values = finding.text.extra["truth"], finding.values
        facts = truth != UNKNOWN_AUTHOR, truth == values["first"], values["probability"]
        problems[values["problem"]].append(Outcome(*facts, finding.verdict))
    print_table(result.summary, [_summarise_panels(list(problems.values()))])


def fit_constants(directory: Path) -> None:
    """Refit the default log odds of `calibration`, on other panels than those measured."""
    features, signs, weights, max_odds = [], [], [], []
    for kind, panels in iter_panels(directory, FITTING_SEED):
        for panel in panels if kind.is_development else []:
            model = fit_model(panel.known, Context())
            spans = _select_spans(panel.questioned, model.names, kind.lengths[0])
            word_count = np.median([stop - start for s in spans for start, stop in s])
            calibrator = model.get_calibrator(get_trial_length(word_count))
            evidence = calibrator.compute_evidence(model.score_passages(panel.questioned, spans))
            is_insider = np.repeat(
                [t.author in model.names for t in panel.questioned], [*map(len, spans)]
            )
            terms = (
                evidence.predictions,
                calibrator.heights[evidence.winners],
                evidence.misfits.clip(0),
            )
            features.append(np.column_stack([np.ones(len(is_insider)), *terms]))
            signs.append(2 * is_insider - 1)
            weights.append(_compute_weights(is_insider) / len(panels))
            max_odds.append(
                np.full(len(is_insider), calibration.ODDS_PER_AUTHOR * len(model.names))
            )
    features, signs, weights, max_odds = map(np.concatenate, (features, signs, weights, max_odds))

    def compute_loss(constants):
        log_odds = calibration.bound_log_odds(features @ constants, calibration.MIN_ODDS, max_odds)
        return weights @ np.logaddexp(0, -signs * log_odds)

    print("Intercept, prediction, height, misfit:", minimize(compute_loss, np.zeros(4)).x.round(2))
