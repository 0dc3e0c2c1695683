"""Cross-validated PAN figures: python -m benchmarks.verification.pan DIRECTORY [METHOD]

DIRECTORY contains a subdirectory of problems, with ground truth, for each corpus.
"""

import sys
from pathlib import Path

import numpy as np

from analysis.core.case import Case
from analysis.core.method import find_method
from analysis.core.result import Finding
from benchmarks.verification.metrics import compute_metrics, load_pan_texts, print_metrics


def print_report(name: str, findings: list[Finding]) -> None:
    is_same_author = np.array([finding.text.extra["same"] == "true" for finding in findings])
    print_metrics(
        name, compute_metrics(findings, is_same_author, "auc", "c_at_1", "auc_x_c_at_1", "cllr")
    )


def main(directory: str, name: str | None = None) -> None:
    pooled = []
    for corpus in sorted(path for path in Path(directory).iterdir() if path.is_dir()):
        findings = find_method("verify", name).run(Case(questioned=load_pan_texts(corpus))).findings
        print_report(corpus.name, findings)
        pooled += findings
    print_report("pooled", pooled)


if __name__ == "__main__":
    main(*sys.argv[1:])
