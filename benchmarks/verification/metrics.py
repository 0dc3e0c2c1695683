"""Inputs and metrics shared by the verification benchmarks."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from analysis.core.evaluation import compute_verification_metrics
from analysis.core.result import Finding
from corpus.text.document import Text, create_text
from corpus.text.ingest.pan import read_problems


def load_pan_texts(directory: Path) -> list[Text]:
    return [
        create_text(
            text.path,
            text.text,
            language=text.description.language,
            genre=text.description.genre,
            extra=text.description.extra,
        )
        for text in read_problems(directory)
    ]


def sample_passage(work: Text, word_count: int, rng: np.random.Generator, **changes: Any) -> Text:
    start = int(rng.integers(max(work.words - word_count, 0) + 1))
    return replace(work.copy_excerpts([(start, start + word_count)])[0], **changes)


def compute_metrics(
    findings: list[Finding], is_same_author: np.ndarray, *names: str
) -> dict[str, float]:
    """Return the metrics in `names`, and the rates of correct and incorrect ratios of 10 or more.

    Same-author and different-author problems have equal weight.
    """
    ratios = np.array([finding.values["log10_lr"] for finding in findings])
    metrics, signed_ratios = (
        compute_verification_metrics(ratios, is_same_author),
        np.where(is_same_author, ratios, -ratios),
    )
    masks = {"right": signed_ratios >= 1, "wrong": signed_ratios <= -1, "unusable": ratios == 0}
    return {name: metrics[name] for name in names} | {
        name: float(mask[is_same_author].mean() + mask[~is_same_author].mean()) / 2
        for name, mask in masks.items()
    }


def print_metrics(name: str, row: dict[str, float]) -> None:
    print(f"{name:<16}", *(f"{key} {value:.3f} " for key, value in row.items()), flush=True)
