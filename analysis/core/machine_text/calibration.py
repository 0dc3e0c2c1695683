"""The weights and thresholds that turn evidence into a verdict.

`python -m benchmarks.machine_text --write` produces calibration.json, for the default model.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit, stdtrit

from analysis.core.machine_text.evidence import Evidence

CALIBRATION_PATH = Path(__file__).with_name("calibration.json")
FALSE_POSITIVE_RATE = 0.01
LENGTHS = (100, 200, 350)  # in words; short texts scatter more, so each length has a threshold
MIN_GROUP_SIZE = 20


@dataclass(frozen=True)
class Calibration:
    """The defaults are for a model without labelled examples: the score is then the gain alone."""

    model: str
    weights: Sequence[float] = (1, 0, 0)
    intercept: float = 0
    machine_thresholds: Sequence[float] = (-math.inf,) * len(LENGTHS)
    human_threshold: float = -math.inf
    is_log_odds: bool = False

    def compute_score(self, evidence: Evidence, start: int = 0, stop: int | None = None) -> float:
        return float(evidence.compute_features(start, stop) @ self.weights + self.intercept)

    def compute_probability(self, score: float) -> float | None:
        return float(expit(score)) if self.is_log_odds else None

    def get_machine_threshold(self, word_count: int) -> float:
        return float(np.interp(word_count, LENGTHS, self.machine_thresholds))

    def raise_thresholds(self, group: Sequence[Evidence]) -> Calibration:
        """Raise the thresholds until at most FALSE_POSITIVE_RATE of texts like `group` pass."""
        bounds = [
            compute_upper_bound(
                [self.compute_score(item, 0, length) for item in group], FALSE_POSITIVE_RATE
            )
            for length in LENGTHS
        ]
        thresholds = np.maximum(bounds, self.machine_thresholds)
        # A shorter text never has a lower threshold.
        return replace(
            self, machine_thresholds=np.maximum.accumulate(thresholds[::-1])[::-1].tolist()
        )


def compute_upper_bound(scores: Sequence[float], rate: float) -> float:
    """Return a value that a new score exceeds with a probability of at most `rate`.

    It is the higher of Student's prediction bound and the conformal one, which assumes no
    distribution. For fewer than 1 / `rate` - 1 scores, their maximum replaces the latter.
    """
    values = np.sort(np.array(scores)[np.isfinite(scores)])
    count = len(values)
    margin = stdtrit(count - 1, 1 - rate) * values.std(ddof=1) * math.sqrt(1 + 1 / count)
    rank = min(math.ceil((count + 1) * (1 - rate)), count)
    return float(max(values.mean() + margin, values[rank - 1]))


def load_calibration() -> Calibration:
    return Calibration(**json.loads(CALIBRATION_PATH.read_bytes()))
