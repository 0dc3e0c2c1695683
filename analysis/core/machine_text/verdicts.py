"""The verdict on one text, and the reasons for withholding it."""

from dataclasses import dataclass

import numpy as np

from analysis.core.machine_text.calibration import LENGTHS, Calibration
from analysis.core.machine_text.evidence import Evidence
from corpus.text.document import Text, detect_language
from corpus.text.errors import format_count
from corpus.text.languages import guess_language

MIN_WORDS = LENGTHS[0]
MIN_PROSE_FRACTION = 0.6
MAX_MEMORISED_FRACTION = 0.05
FIRST_MACHINE_YEAR = 2019  # of GPT-2, the first model to write fluent pages
SECTION_WORDS = LENGTHS[-1]


@dataclass(frozen=True)
class Judgement:
    verdict: str
    reason: str = ""  # why it is inconclusive
    score: float | None = None
    threshold: float | None = None


def find_text_obstacle(
    text: Text, language: str, min_words: int = MIN_WORDS, check_age: bool = True
) -> str:
    """Return why `text` need not be scored, or "". `language` is that of the calibration."""
    if text.counts_only:
        return "It came from a frequency table, and has no running text."
    if text.words < min_words:
        return f"With {format_count(text.words, 'word')} it is too short: {min_words:,} are needed."
    # The words are checked too, since a whole corpus is often imported under one language.
    if {detect_language([text]), guess_language(text.content.get_counts())} != {language}:
        return f"It does not read as prose in {language!r}, the only language that is calibrated."
    latest_year = (text.date and text.date[1]) or FIRST_MACHINE_YEAR
    if check_age and (text.spelling or latest_year < FIRST_MACHINE_YEAR):
        return (
            f"By its date or spelling it is older than machine writing ({FIRST_MACHINE_YEAR}), "
            "and the model may have memorised it."
        )
    return ""


def find_evidence_obstacle(evidence: Evidence) -> str:
    """Return why the calibration does not apply to `evidence`, or ""."""
    if evidence.is_memorised.sum() > MAX_MEMORISED_FRACTION * len(evidence):
        return "The model predicts a passage almost word for word, so it has probably memorised it."
    if (
        evidence.is_prose.sum() < MIN_PROSE_FRACTION * max(len(evidence), MIN_WORDS)
        or np.isnan(evidence.compute_features()).any()
    ):
        return "Too much of it is capitals, names, numbers or repeated phrases."
    return ""


def score_passages(
    evidence: Evidence, calibration: Calibration, word_count: int
) -> list[tuple[float, int, int]]:
    """Return the score, start and stop of consecutive passages of about `word_count` words."""
    count = max(round(len(evidence) / word_count), 1)
    bounds = np.linspace(0, len(evidence), count + 1, dtype=int).tolist()
    passages = [
        (calibration.compute_score(evidence, start, stop), start, stop)
        for start, stop in zip(bounds, bounds[1:], strict=False)
    ]
    return [passage for passage in passages if np.isfinite(passage[0])]


def judge_evidence(evidence: Evidence, calibration: Calibration) -> Judgement:
    if obstacle := find_evidence_obstacle(evidence):
        return Judgement("inconclusive", obstacle)
    score = calibration.compute_score(evidence)
    threshold = calibration.get_machine_threshold(len(evidence))
    if score > threshold:
        return Judgement("machine", "", score, threshold)
    if any(item[0] > threshold for item in score_passages(evidence, calibration, SECTION_WORDS)):
        reason = "A part of it is as predictable as machine writing, but the whole is not."
    elif score < calibration.human_threshold:
        return Judgement("human", "", score, threshold)
    else:
        reason = "Its score is within the range of human writers, but does not rule out a machine."
    return Judgement("inconclusive", reason, score, threshold)
