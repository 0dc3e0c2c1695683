"""Answering the attribution problems of the PAN shared tasks."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from analysis.core.case import Case
from analysis.core.result import Finding, Result, Table
from corpus.text.errors import InputError, format_count
from corpus.text.grouping import group_by
from corpus.text.ingest.pan import UNKNOWN_AUTHOR

# An answer raises the expected F1 if its probability is above about half of that F1.
MIN_ANSWER_PROBABILITY = 1 / 3


def answer_problems(case: Case, attribute: Callable[[Case], Result]) -> Result:
    """Run `attribute` on each problem. The truth is used only for the scores."""
    result, rows = Result(""), list[dict[str, Any]]()
    problems = group_by(case.questioned, lambda text: text.extra.get("problem", ""))
    for problem, texts in problems.items():
        # A problem's candidates are comparable by design, which a common genre records.
        known = [
            replace(text, authors=(text.extra["candidate"],), status="known", genre=problem)
            for text in texts
            if "candidate" in text.extra
        ]
        questioned = [text for text in texts if text.extra.get("role") == "unknown"]
        if not known:
            raise InputError(
                f"Problem {problem!r} has no candidates. Use verify for verification problems.",
                code="incomplete_problem",
            )
        findings = attribute(Case(known, questioned, case.background)).findings
        for finding in findings:
            is_answered = finding.values["probability"] >= MIN_ANSWER_PROBABILITY
            answer = finding.values["first"] if is_answered else UNKNOWN_AUTHOR
            finding.values |= {"problem": problem, "answer": answer}
            finding.sentence = f"{finding.text.file}: {answer}. {finding.sentence}"
        result.findings += findings
        answers = [
            {"unknown-text": f.text.file, "predicted-author": f.values["answer"]} for f in findings
        ]
        result.files[f"answers-{problem}.json"] = json.dumps(answers, indent=4)
        row: dict[str, Any] = {
            "problem": problem,
            "candidates": len({text.author for text in known}),
        }
        rows.append(row | {"texts": len(findings), "macro-F1": compute_macro_f1(findings)})

    result.summary = (
        f"Answered {format_count(len(result.findings), 'text')} in "
        f"{format_count(len(problems), 'problem')}."
    )
    if scores := [row["macro-F1"] for row in rows if row["macro-F1"] is not None]:
        result.metrics["macro_f1"] = float(np.mean(scores))
        result.summary += f" Macro-F1 is {result.metrics['macro_f1']:.3f}."
    note = "An answer is chosen for macro-F1, and so is bolder than a verdict."
    result.tables["problems"] = Table.from_records("Problems", rows, note=note)
    return result


def compute_macro_f1(findings: list[Finding]) -> float | None:
    """Return the mean F1 of the candidates who wrote a text, or None without the truth."""
    pairs = [
        (f.text.extra["truth"], f.values["answer"]) for f in findings if "truth" in f.text.extra
    ]
    true_counts, answer_counts = Counter(t for t, _ in pairs), Counter(a for _, a in pairs)
    scores = [
        2 * pairs.count((name, name)) / (count + answer_counts[name])
        for name, count in true_counts.items()
        if name != UNKNOWN_AUTHOR
    ]
    return float(np.mean(scores)) if scores else None
