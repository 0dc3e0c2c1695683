"""A method's ranking and the default model's probabilities, as one answer for each text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from analysis.core.attribution.dataset import AttributionDataset, AttributionSettings
from analysis.core.attribution.judging import NAMED_PROBABILITY, Judgement, decide_verdict
from analysis.core.attribution.ranking import Ranking
from analysis.core.result import Finding
from corpus.text.document import Text
from corpus.text.errors import format_count, format_list

MAX_LISTED_RIVALS = 12
# The lowest probability of each grade of evidence.
GRADES = {"very strong": 0.99, "strong": 0.95, "moderate": NAMED_PROBABILITY}


@dataclass
class Answer:
    """The answer for one questioned text, which may join several of the case's texts."""

    text: Text
    members: list[Text]
    order: np.ndarray  # the candidates' indices, best first
    scores: list[tuple[str, float]]
    verdict: str
    author: str | None
    sentence: str
    values: dict[str, Any]
    judgement: Judgement | None
    confidence: float  # the probability that a verdict of named or none is right

    def build_findings(self, highlights: dict[str, float]) -> list[Finding]:
        fields = self.sentence, self.verdict, self.author, self.scores, self.values, highlights
        return [Finding(member, *fields) for member in self.members]


def build_answers(
    dataset: AttributionDataset,
    ranking: Ranking,
    judgements: list[Judgement | str] | None,
    settings: AttributionSettings,
) -> list[Answer]:
    """A string in `judgements` says why there is no judgement. None means open_set=false."""
    count = len(dataset.names)
    log_posteriors = ranking.compute_log_posteriors(dataset.priors)[:, :count]
    posteriors = ranking.compute_posteriors(dataset.priors)
    equal_posteriors = ranking.compute_posteriors(np.ones_like(dataset.priors))
    authors = np.array([dataset.authors[name] for name in dataset.names])
    answers = []
    for row, (text, members) in enumerate(zip(dataset.questioned, dataset.members, strict=True)):
        likelihoods, priors = ranking.log_likelihoods[row, :count], dataset.priors[row]
        order = np.lexsort((-likelihoods, -log_posteriors[row]))
        first, has_priors = dataset.names[order[0]], bool(np.ptp(priors) > 0)
        scores = posteriors if has_priors or ranking.scores is None else ranking.scores
        check = None if judgements is None else judgements[row]
        judgement = check if isinstance(check, Judgement) else None
        if judgement:
            weights = _weigh_candidates(judgement, authors, priors, likelihoods)
            unlisted_weight = 1 - sum(judgement.probabilities.values())
        else:
            weights, unlisted_weight = softmax(log_posteriors[row]), 1
        prior = 0 if check is None else settings.unlisted_prior
        total = (1 - prior) * weights.sum() + prior * unlisted_weight
        probabilities, unlisted = (1 - prior) * weights / total, prior * unlisted_weight / total
        is_first_author = authors == authors[order[0]]
        probability = float(probabilities[is_first_author].sum())
        closed_set = float(weights[is_first_author].sum() / weights.sum())

        author, allowed = dataset.authors[first], set(authors[priors > 0].tolist())
        verdict, reason = _decide_verdict(check, author, allowed, probability, unlisted)
        values: dict[str, Any] = {
            "first": first,
            "score_name": "probability" if scores is posteriors else ranking.score_name,
            "probability": float(probabilities[order[0]]),
            "probabilities": probabilities[order].tolist(),  # shown in `scores`
            "unlisted_probability": float(unlisted),
            "closed_set_probability": closed_set,
        }
        confidence = float(unlisted) if verdict == "none" else probability
        sentence = _describe_verdict(verdict, first, confidence, unlisted, ranking.title)
        if verdict != "nearest" and prior:
            sentence += f" If a candidate wrote it, {first} has {format_probability(closed_set)}."
        if judgement:
            values["reliability"] = judgement.reliability
            values["rivals"] = judgement.rivals[:MAX_LISTED_RIVALS]
            values["rival_count"] = len(judgement.rivals)
            sentence += _describe_comparison(judgement, verdict, prior)
            if evidence := judgement.model.compare_evidence(text):
                values["evidence"] = evidence
                sentence += _describe_evidence(evidence["lexical"], evidence["metrical"])
        if reason:
            values["reason"] = reason
            sentence += f" {reason}"
        if len(members) > 1:
            values["joined"] = len(members)
            sentence += (
                f" It was read together with {format_count(len(members) - 1, 'other text')}."
            )
        if posteriors.shape[1] > count:
            values["latent_author"] = float(posteriors[row, -1])
            if posteriors[row, -1] > posteriors[row, order[0]]:
                sentence += " The method's own posteriors favour an unlisted author."
        if has_priors:
            values["equal_priors"] = [
                {"candidate": dataset.names[index], "score": float(equal_posteriors[row, index])}
                for index in np.argsort(-likelihoods, kind="stable")
            ]
        answers.append(
            Answer(
                text=text,
                members=members,
                order=order,
                scores=[(dataset.names[index], float(scores[row, index])) for index in order],
                verdict=verdict,
                author=author if verdict in ("named", "nearest") else None,
                sentence=sentence,
                values=values,
                judgement=judgement,
                confidence=confidence,
            )
        )
    return answers


def _weigh_candidates(
    judgement: Judgement, authors: np.ndarray, priors: np.ndarray, log_likelihoods: np.ndarray
) -> np.ndarray:
    """Return the judgement's probabilities times the priors, which are scaled to a mean of 1.

    The parts of a split author divide that author's probability by the method's likelihoods.
    """
    weights = np.array([judgement.probabilities[author] for author in authors.tolist()])
    names, counts = np.unique(authors, return_counts=True)
    for name in names[counts > 1]:
        weights[authors == name] *= softmax(log_likelihoods[authors == name])
    return np.maximum(weights, 1e-300) * (priors / priors.mean() if priors.any() else 1)


def _decide_verdict(
    check: Judgement | str | None,
    author: str,
    allowed: set[str],
    probability: float,
    unlisted_probability: float,
) -> tuple[str, str]:
    """Return the verdict, and the reason for an inconclusive one."""
    if not allowed:
        return "inconclusive", (
            "The priors rule out every candidate. Check the dates, or add candidates of the time."
        )
    if check is None:
        return "nearest", ""
    if isinstance(check, str):
        return "inconclusive", f"The check for an unlisted author could not run. {check}"
    if check.verdict == "named" and check.nearest not in allowed:
        return "inconclusive", (
            f"Its style points to {check.nearest}, whom the priors rule out. Check the priors, "
            "and whether the text quotes or imitates that author."
        )
    verdict = decide_verdict(probability, unlisted_probability)
    if check.scores[0][0] != author and (verdict == "named" or check.verdict == "named"):
        return "inconclusive", (
            f"On style alone the default model points to {check.scores[0][0]}, so the two "
            "disagree. A longer text or more known works would help."
        )
    if verdict != "inconclusive":
        return verdict, ""
    return verdict, check.reason or "Under these priors the evidence falls short. Check them."


def format_probability(probability: float) -> str:
    """Format as a percentage that is never rounded to certainty."""
    if 0.01 <= probability <= 0.99:
        return f"{probability:.0%}"
    return "under 1%" if probability < 0.5 else "over 99%"


def grade_evidence(probability: float) -> str:
    return next((grade for grade, lowest in GRADES.items() if probability >= lowest), "weak")


def _describe_verdict(
    verdict: str, first: str, confidence: float, unlisted_probability: float, title: str
) -> str:
    evidence = f"{grade_evidence(confidence)} evidence, {format_probability(confidence)}"
    if verdict == "named":
        return f"Attributed to {first} ({evidence})."
    if verdict == "none":
        return f"By none of the candidates ({evidence}). {first} is merely the nearest."
    if verdict == "nearest":
        return f"Nearest to {first} by {title}. Nearest does not mean written by."
    return (
        f"Inconclusive: {first}, first by {title}, has a probability of "
        f"{format_probability(confidence)}, and an unlisted author of "
        f"{format_probability(unlisted_probability)}."
    )


def _describe_evidence(lexical: dict[str, Any], metrical: dict[str, Any]) -> str:
    if lexical["first"] == metrical["first"]:
        sentence = f"Words and versification agree on {lexical['first']}"
    else:
        sentence = (
            f"The words point to {lexical['first']}, and versification to {metrical['first']}"
        )
    return (
        f" {sentence}. On held-out passages they are right for {lexical['accuracy']:.0%} and "
        f"{metrical['accuracy']:.0%}."
    )


def _describe_comparison(judgement: Judgement, verdict: str, unlisted_prior: float) -> str:
    name, reliability, sentences = judgement.nearest, judgement.reliability, ""
    if judgement.rivals:
        sentences += f" {name} was compared with {format_list(judgement.rivals, 5)}."
    better_count, work_count = judgement.own_works
    if verdict != "named" and work_count > 1:
        sentences += (
            f" Of {work_count:,} held-out texts by {name}, {better_count:,} resemble the author's "
            "other works more than this does."
        )
    if verdict == "named" and not unlisted_prior:
        sentences += " This assumes that one of the candidates wrote it."
    elif verdict == "named" and "outsider_authors" in reliability:
        sentences += f" {describe_outsider_rate(reliability)}"
    elif verdict == "named":
        sentences += " With only two authors, how often an outsider is named cannot be tested."
    return sentences


def describe_outsider_rate(reliability: dict[str, float]) -> str:
    return (
        "In tests that left out each of {outsider_authors:,} authors, {outsider_passages_named:,} "
        "of their {outsider_passages:,} passages were wrongly given a name (90% interval for a new "
        "author: {outsiders_named_low:.0%} to {outsiders_named_high:.0%})."
    ).format(**reliability)
