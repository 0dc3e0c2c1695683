"""Outlier detection accuracy: python -m benchmarks.outliers DIRECTORY..."""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from analysis.core.case import Case
from analysis.core.exploration.outliers import METHOD
from corpus.text.document import Text, create_text
from tests.support.corpora import load_corpus

MIXTURE_COUNT, MIN_AUTHOR_TEXTS, MAX_AUTHOR_TEXTS, MIN_WORD_COUNT = 100, 15, 27, 50


def evaluate_mixtures(texts: list[Text], measure: str) -> str:
    """Evaluate on sets in which one text in ten is mislabelled with the target author."""
    texts = [text for text in texts if text.author and text.words >= MIN_WORD_COUNT]
    text_counts = Counter(text.author for text in texts)
    target_authors = sorted(
        author for author, count in text_counts.items() if count >= MIN_AUTHOR_TEXTS
    )
    rows, confusion = [], Counter()
    for seed in range(MIXTURE_COUNT):
        rng, target_author = np.random.default_rng(seed), target_authors[seed % len(target_authors)]
        inliers = rng.permutation([text for text in texts if text.author == target_author])[
            :MAX_AUTHOR_TEXTS
        ].tolist()
        other_texts = rng.permutation([text for text in texts if text.author != target_author])[
            : round(len(inliers) / 9)
        ]
        outliers = [replace(text, authors=(target_author,)) for text in other_texts]
        findings = METHOD.run(Case(inliers + outliers), measure=measure).findings
        labels = [finding.text in outliers for finding in findings]
        auc = roc_auc_score(labels, [finding.values["score"] for finding in findings])
        false_positive_count = METHOD.run(Case(inliers), measure=measure).metrics["outliers"]
        rows.append((auc, np.mean(labels[: len(outliers)]), false_positive_count > 0))
        confusion.update(
            (label, finding.verdict) for label, finding in zip(labels, findings, strict=True)
        )
    auc, precision, false_alarm_rate = np.mean(rows, axis=0)
    true_positives, false_positives = confusion[True, "outlier"], confusion[False, "outlier"]
    return (
        f"{measure}: {len(target_authors)} authors, AUC {auc:.2f}, R-precision "
        f"{precision:.2f}; flagged {true_positives} "
        f"of {true_positives + confusion[True, 'ordinary']} outliers and "
        f"{false_positives} of {false_positives + confusion[False, 'ordinary']} inliers; "
        f"{false_alarm_rate:.0%} of clean sets flag anything"
    )


def evaluate_shuffled_blocks(texts: list[Text]) -> str:
    """Measure length bias on shuffled blocks of the longest text, of varying length."""
    text = max(texts, key=lambda text: text.words)
    tokens = text.content.get_tokens()
    words = np.array(tokens.forms, object)[tokens.word_ids]
    lengths = np.geomspace(MIN_WORD_COUNT, min(5000, len(words) / 8), 24).astype(int)
    lengths = lengths[np.cumsum(lengths) <= len(words)]
    correlations, false_alarms = [], []
    for seed in range(20):
        word_blocks = np.split(np.random.default_rng(seed).permutation(words), np.cumsum(lengths))[
            :-1
        ]
        blocks = [
            create_text(str(index), " ".join(block), language=text.language)
            for index, block in enumerate(word_blocks)
        ]
        result = METHOD.run(Case(blocks))
        pairs = [(finding.text.words, finding.values["score"]) for finding in result.findings]
        correlations.append(spearmanr(pairs).statistic)
        false_alarms.append(result.metrics["outliers"] > 0)
    return (
        f"shuffled blocks of {lengths[0]} to {lengths[-1]} words: rank correlation of score with "
        f"length {np.mean(correlations):.2f}; "
        f"{sum(false_alarms)} of {len(false_alarms)} sets flag anything"
    )


if __name__ == "__main__":
    corpus = [text for directory in sys.argv[1:] for text in load_corpus(directory)]
    print(evaluate_mixtures(corpus, "divergence"))
    print(evaluate_mixtures(corpus, "likelihood_ratio"))
    print(evaluate_shuffled_blocks(corpus))
