"""Verdicts against the wrong background: python -m benchmarks.verification.mismatch PAN DIRECTORY

PAN holds problems with their truth, and DIRECTORY a corpus of another genre. Genres are hidden, so
only the texts can reveal the mismatch. Every ratio of 10 or more counts as a verdict.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from analysis.core.case import Case
from analysis.core.method import find_method
from analysis.core.result import Finding
from analysis.core.verification.pan import extract_problems
from benchmarks.verification.metrics import load_pan_texts
from tests.support.corpora import MemoryCacheContext, load_corpus

BATCH_SIZE = 40


def verify_problems(pan_directory: str, directory: str) -> list[Finding]:
    problems = extract_problems(
        [replace(text, genre="") for text in load_pan_texts(Path(pan_directory))]
    )
    background, context, findings = load_corpus(directory), MemoryCacheContext(), []
    for start in range(0, len(problems), BATCH_SIZE):
        batch = problems[start : start + BATCH_SIZE]
        case = Case(
            known=[
                replace(text, authors=(problem.name,), status="known")
                for problem in batch
                for text in problem.known
            ],
            questioned=[problem.unknown for problem in batch],
            background=background,
            authors=[problem.name for problem in batch],
        )
        batch_findings = find_method("verify").run(case, context).findings
        findings += [
            finding for finding in batch_findings if finding.author == finding.text.extra["problem"]
        ]
    return findings


def main(pan_directory: str, directory: str) -> None:
    findings = verify_problems(pan_directory, directory)
    ratios = np.array([finding.values["log10_lr"] for finding in findings])
    is_same_author = np.array([finding.text.extra["same"] == "true" for finding in findings])
    has_verdict = abs(ratios) >= 1
    print(
        f"{len(findings)} problems: {(ratios == 0).sum()} found unusable, "
        f"{has_verdict.sum()} given a verdict, "
        f"{(has_verdict & ((ratios > 0) != is_same_author)).sum()} of those wrong"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
