"""Machine-text detection: python -m benchmarks.machine_text CORPORA CACHE [--write]

CORPORA contains the corpora that `samples` names, and CACHE keeps their scores. Each corpus is
judged by a calibration on the others. --write stores the calibration on all of them.
"""

import json
from argparse import ArgumentParser
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from analysis.core.machine_text.calibration import (
    CALIBRATION_PATH,
    MIN_GROUP_SIZE,
    Calibration,
    compute_upper_bound,
)
from analysis.core.machine_text.evidence import Evidence, compute_evidence
from analysis.core.machine_text.verdicts import (
    Judgement,
    find_evidence_obstacle,
    find_text_obstacle,
    judge_evidence,
)
from benchmarks.machine_text.samples import Sample, load_samples, load_scores
from corpus.text.document import create_text
from corpus.text.grouping import group_by
from corpus.text.language_model.loading import DEFAULT_MODEL

MISS_RATE = 0.05  # of the hardest group of machine texts, which get the verdict "human"
LONG_WORDS = 200


def fit_logistic(machine: list, human: list) -> tuple[np.ndarray, float]:
    """Return the weights and the intercept of the log odds of `machine`, from even odds."""
    labels = [True] * len(machine) + [False] * len(human)
    model = LogisticRegression(class_weight="balanced").fit(machine + human, labels)
    return model.coef_[0], float(model.intercept_[0])


def fit_calibration(evidence: dict[Sample, Evidence]) -> Calibration:
    usable = [sample for sample, item in evidence.items() if not find_evidence_obstacle(item)]
    features = {sample: evidence[sample].compute_features() for sample in usable}
    machine, human = ([s for s in usable if s.label == label] for label in ("machine", "human"))
    machine_groups, human_groups = (
        [
            group
            for group in group_by(samples, lambda s: s.group).values()
            if len(group) >= MIN_GROUP_SIZE
        ]
        for samples in (machine, human)
    )
    weights, _ = fit_logistic([features[s] for s in machine], [features[s] for s in human])
    # The probability is that against the human group which is most like a machine.
    hardest = max(human_groups, key=lambda group: np.mean([features[s] @ weights for s in group]))
    (slope,), intercept = fit_logistic(
        *([[features[s] @ weights] for s in group] for group in (machine, hardest))
    )
    calibration = Calibration(
        DEFAULT_MODEL.key, (slope * weights).tolist(), intercept, is_log_odds=True
    )
    for group in human_groups:
        calibration = calibration.raise_thresholds([evidence[sample] for sample in group])
    bounds = [
        -compute_upper_bound([-calibration.compute_score(evidence[s]) for s in group], MISS_RATE)
        for group in machine_groups
    ]
    return replace(calibration, human_threshold=min(*bounds, 0))


def print_counts(name: str, judgements: list[Judgement]) -> None:
    counts = Counter(judgement.verdict for judgement in judgements)
    unscored_count = sum(judgement.score is None for judgement in judgements)
    print(
        f"  {name:42} {len(judgements):4} texts: {counts['machine']:3} machine, "
        f"{counts['human']:3} human, {counts['inconclusive']:3} inconclusive "
        f"({unscored_count} without a score)"
    )


def print_corpus(judgements: dict[Sample, Judgement]) -> None:
    for (label, group), samples in group_by(judgements, lambda s: (s.label, s.group)).items():
        print_counts(f"{label}: {group}", [judgements[sample] for sample in samples])
    long_samples = [
        s for s in judgements if len(s.text.split()) >= LONG_WORDS and s.label != "mixed"
    ]
    if any(sample.label == "machine" for sample in long_samples):
        for label in ("human", "machine"):
            print_counts(f"all {label}", [judgements[s] for s in judgements if s.label == label])
            print_counts(
                f"  of {LONG_WORDS} words or more",
                [judgements[s] for s in long_samples if s.label == label],
            )
        is_machine = np.array([sample.label == "machine" for sample in long_samples])
        scores = np.array([judgements[sample].score for sample in long_samples], float)
        is_scored = ~np.isnan(scores)
        print(
            f"  AUC from {LONG_WORDS} words: "
            f"{roc_auc_score(is_machine[is_scored], scores[is_scored]):.3f}, and "
            f"{roc_auc_score(is_machine, np.nan_to_num(scores, nan=-1e9)):.3f} "
            "if the texts without a score rank last"
        )


def run_benchmark(samples: list[Sample], cache_directory: Path) -> Calibration:
    obstacles = {
        s: find_text_obstacle(create_text(s.file, s.text, language="en"), "en") for s in samples
    }
    evidence = {
        sample: compute_evidence(
            sample.text, load_scores(sample.text, DEFAULT_MODEL, cache_directory)
        )
        for sample in samples
        if not obstacles[sample]
    }
    for corpus, members in group_by(samples, lambda sample: sample.corpus).items():
        calibration = fit_calibration(
            {s: item for s, item in evidence.items() if s.corpus != corpus}
        )
        print(corpus)
        print_corpus(
            {
                sample: judge_evidence(evidence[sample], calibration)
                if sample in evidence
                else Judgement("inconclusive", obstacles[sample])
                for sample in members
            }
        )
    return fit_calibration(evidence)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    options.cache.mkdir(exist_ok=True)
    calibration = run_benchmark(load_samples(options.corpora), options.cache)
    if options.write:
        CALIBRATION_PATH.write_text(json.dumps(asdict(calibration), indent=2) + "\n")
