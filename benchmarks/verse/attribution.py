"""Attribution and verification of held-out verse, with and without the verse family."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from analysis.core.attribution.judging import fit_model, judge
from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.method import find_method
from benchmarks.attribution.corpora import list_works, print_table
from benchmarks.verse.panels import PANELS, iter_samples, load_panel, split_fold
from corpus.text.document import Text
from tests.support.corpora import MemoryCacheContext

LINE_COUNTS, MAX_SAMPLES = (14, 40, 100), 20


def count_errors(known: list[Text], samples: list[Text]) -> list[Counter[str]]:
    """Return each sample's errors, where a verdict is wrong if it names another author."""
    models = {
        "words": fit_model(known, Context(), verse=False),
        "both": fit_model(known, Context()),
    }
    counts = [Counter(samples=1) for _ in samples]
    for name, model in models.items():
        for count, sample, judgement in zip(counts, samples, judge(model, samples), strict=True):
            count[name] += judgement.nearest not in sample.authors
            count[f"named by {name}"] += judgement.author in sample.authors
            count[f"misnamed by {name}"] += judgement.author not in (None, *sample.authors)
    for count, sample in zip(counts, samples, strict=True):
        first = models["both"].compare_evidence(sample).get("metrical", {}).get("first")
        count["verse"] += first not in sample.authors
    return counts


def print_attribution(directory: Path, splits: dict[str, tuple[int, ...]]) -> None:
    for split, folds in splits.items():
        totals: defaultdict[tuple[int, str], Counter[str]] = defaultdict(Counter)
        for panel in PANELS:
            for fold in folds:
                known, held_out = split_fold(load_panel(directory, panel), fold)
                samples = {
                    sample: line_count
                    for line_count in LINE_COUNTS
                    for sample in iter_samples(held_out, line_count, MAX_SAMPLES)
                }
                counts = count_errors(known, list(samples))
                for line_count, count in zip(samples.values(), counts, strict=True):
                    totals[line_count, panel] += count
                    totals[line_count, "all"] += count
        rows: list[dict[str, object]] = [
            {
                "lines": line_count,
                "panel": panel,
                "samples": n["samples"],
                "verse alone right": f"{1 - n['verse'] / n['samples']:.0%}",
                "errors without": n["words"],
                "with": n["both"],
                "fewer": f"{1 - n['both'] / max(n['words'], 1):.0%}",
                "named rightly": f"{n['named by words']} → {n['named by both']}",
                "named wrongly": f"{n['misnamed by words']} → {n['misnamed by both']}",
            }
            for (line_count, panel), n in sorted(totals.items())
        ]
        print_table(f"Attribution, {split} (targets at 100 lines: 40%; 20% fewer errors)", rows)


def print_verification(directory: Path, splits: dict[str, tuple[int, ...]]) -> None:
    """Three authors of a panel are verified, and the others are the background."""
    method, rows = find_method("verify", "whitened"), []
    for split, folds in splits.items():
        for panel in PANELS:
            authors = load_panel(directory, panel)
            aucs: defaultdict[str, list[float]] = defaultdict(list)
            for fold in folds:
                names = [[*authors][(fold + 3 * index) % len(authors)] for index in range(3)]
                known, held_out = split_fold({name: authors[name] for name in names}, fold)
                background = list_works({a: w for a, w in authors.items() if a not in names})
                samples = [replace(s, status="disputed") for s in iter_samples(held_out, 100, 15)]
                case, context = (
                    Case(known, samples, background, authors=names),
                    MemoryCacheContext(),
                )
                for column, verse in (("AUC without", False), ("with", True)):
                    run = method.run(case, context, verse=verse, threshold=10_000, trials=24)
                    findings = [finding for finding in run.findings if "score" in finding.values]
                    is_same = [finding.author in finding.text.authors for finding in findings]
                    scores = [finding.values["score"] for finding in findings]
                    aucs[column].append(roc_auc_score(is_same, scores))
            means = {column: f"{np.mean(values):.3f}" for column, values in aucs.items()}
            rows.append({"panel": f"{panel}, {split}", **means})
    print_table("Verification of 100 lines", rows)
