"""Detection of machine-written text, with thresholds that protect human writers."""

from collections import Counter

from pydantic import Field

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.machine_text.calibration import (
    FALSE_POSITIVE_RATE,
    LENGTHS,
    MIN_GROUP_SIZE,
    Calibration,
    load_calibration,
)
from analysis.core.machine_text.evidence import Evidence, compute_evidence
from analysis.core.machine_text.verdicts import (
    MIN_WORDS,
    Judgement,
    find_evidence_obstacle,
    find_text_obstacle,
    judge_evidence,
    score_passages,
)
from analysis.core.method import Method, Parameters
from analysis.core.result import Chart, Finding, Layer, Result, Table
from corpus.text.document import Text, detect_language
from corpus.text.errors import InputError, format_count
from corpus.text.language_model.loading import MODEL_VARIABLE, LanguageModel, select_language_model
from corpus.text.language_model.scoring import load_scores, store_scores

PASSAGE_WORDS, PASSAGE_COUNT = 60, 3
REFERENCE_ONLY_WARNING = (
    "With this language model, the reference corpus is the only group of human writers tested. "
    "The threshold does not protect writers or genres that it lacks."
)
SENTENCES = {
    "machine": "It reads like machine writing. Its words are more predictable than in "
    f"{1 - FALSE_POSITIVE_RATE:.0%} of the texts of each group of human writers tested. That is a "
    "reason to ask how it was written, and no proof: textbook-like, corrected or "
    "much-quoted human writing can score as high.",
    "human": "It reads like human writing. That is no proof: machine writing passes if it was "
    "edited, or prompted for an unusual style.",
    "inconclusive": "There is no verdict.",
}


class Settings(Parameters):
    shortest: int = Field(
        MIN_WORDS,
        ge=MIN_WORDS,
        le=1_000_000,
        description="Do not judge texts with fewer words than this.",
    )


def load_evidence(text: Text, model: LanguageModel, language: str) -> Evidence:
    return compute_evidence(text.content.get_text(), load_scores(text.content, model), language)


def build_calibration(
    reference: list[Text], model: LanguageModel, context: Context
) -> tuple[Calibration, str, int]:
    """Return the calibration for `model`, its language, and the number of reference works used."""
    calibration, language = load_calibration(), "en"
    if calibration.model != model.key:
        if not reference:
            raise InputError(
                f"{MODEL_VARIABLE} names {model.name}, for which there is no calibration. Choose "
                f"a reference corpus of at least {MIN_GROUP_SIZE} human texts, or unset it.",
                code="too_few_texts",
            )
        calibration, language = Calibration(model.key), detect_language(reference)
    if not reference:
        return calibration, language, 0
    # The parts of one work or group are not independent, so only one of them counts.
    units = {
        text.unit: text
        for text in reference
        if not find_text_obstacle(text, language, check_age=False)
    }
    passages = [text.get_passage(0, LENGTHS[-1]) for text in units.values()]
    if len(passages) >= MIN_GROUP_SIZE:
        store_scores([text.content for text in passages], model, context.report_progress)
        group = [load_evidence(text, model, language) for text in passages]
        group = [evidence for evidence in group if not find_evidence_obstacle(evidence)]
        if len(group) >= MIN_GROUP_SIZE:
            return calibration.raise_thresholds(group), language, len(group)
    raise InputError(
        f"The reference corpus needs {MIN_GROUP_SIZE} separate works of prose in {language!r}, "
        f"each of at least {MIN_WORDS} words. Add human texts like the questioned ones.",
        code="too_few_texts",
    )


def list_decisive_passages(
    text: Text, evidence: Evidence, calibration: Calibration, verdict: str
) -> list[dict[str, float]]:
    """Return the passages with the highest scores or, for the verdict "human", the lowest."""
    ranked = sorted(
        score_passages(evidence, calibration, PASSAGE_WORDS), reverse=verdict != "human"
    )
    ranked = ranked[:PASSAGE_COUNT]
    spans = [(evidence.spans[start, 0], evidence.spans[stop - 1, 1]) for _, start, stop in ranked]
    return [
        {"start": start, "stop": stop, "score": passage[0]}
        for passage, (start, stop) in zip(ranked, text.locate_words(spans), strict=True)
    ]


def build_finding(
    text: Text, obstacle: str, model: LanguageModel, calibration: Calibration, language: str
) -> Finding:
    judgement, probability, passages = Judgement("inconclusive", obstacle), None, []
    if not obstacle:
        evidence = load_evidence(text, model, language)
        judgement = judge_evidence(evidence, calibration)
    if judgement.score is not None:
        probability = calibration.compute_probability(judgement.score)
        passages = list_decisive_passages(text, evidence, calibration, judgement.verdict)
    values = {
        "probability": probability,
        "score": judgement.score,
        "threshold": judgement.threshold,
        "reason": judgement.reason,
        "scored_passages": passages,
    }
    sentence = f"{SENTENCES[judgement.verdict]} {judgement.reason}".strip()
    return Finding(text, sentence, judgement.verdict, values=values)


def build_tables(findings: list[Finding]) -> dict[str, Table]:
    scores = [
        {"work": item.text.work, "text": item.text.name, "words": item.text.words}
        | {"verdict": item.verdict}
        | {name: item.values[name] for name in ("score", "threshold")}
        for item in sorted(findings, key=lambda finding: finding.text.words)
    ]
    passages = [
        {"work": item.text.work, "text": item.text.name} | passage
        for item in findings
        for passage in item.values["scored_passages"]
    ]
    return {
        "scores": Table.from_records("Scores", scores),
        "passages": Table.from_records(
            "The passages that drive each answer",
            passages,
            note="A higher score is more like a machine. No passage is proof by itself.",
        ),
    }


def run_machine_text(case: Case, settings: Settings, context: Context) -> Result:
    model = select_language_model()
    # A copy of a judged text would raise the threshold above that text's own score.
    digests = {text.digest for text in case.texts}
    reference = [text for text in case.reference if text.digest not in digests]
    if case.reference and not reference:
        raise InputError(
            "The reference corpus has only copies of the texts to judge. Choose other human texts.",
            code="training_leak",
        )
    calibration, language, reference_count = build_calibration(reference, model, context)
    obstacles = {text: find_text_obstacle(text, language, settings.shortest) for text in case.texts}
    contents = [text.content for text, obstacle in obstacles.items() if not obstacle]
    store_scores(contents, model, context.report_progress)
    findings = [build_finding(*item, model, calibration, language) for item in obstacles.items()]
    scored = [finding for finding in findings if finding.values["score"] is not None]
    counts = Counter(finding.verdict for finding in findings)
    summary = (
        f"Of {format_count(len(findings), 'text')}, the verdict is machine for "
        f"{counts['machine']:,}, human for {counts['human']:,} and inconclusive for "
        f"{counts['inconclusive']:,}. No verdict is proof: {FALSE_POSITIVE_RATE:.0%} of some "
        "kinds of human text are flagged, and perhaps more of untested kinds."
    )
    if len(findings) == 1:
        summary = findings[0].sentence
    if reference_count:
        summary += f" The threshold allows for {reference_count:,} reference works."
    chart = Chart(
        "Score by length",
        [
            Layer("line", "scores", "words", "threshold", style={"strokeDash": [4, 4]}),
            Layer("point", "scores", "words", "score", colour="verdict"),
        ],
        "A text above the dashed line gets the verdict machine.",
        x={"title": "Words", "scale": {"type": "log", "padding": 20, "nice": False}},
        y={"title": "Score"},
    )
    return Result(
        summary,
        findings,
        tables=build_tables(scored) if scored else {},
        charts=[chart] if len(scored) > 1 else [],
        warnings=[] if calibration.is_log_odds else [REFERENCE_ONLY_WARNING],
    )


METHOD = Method(
    name="machine_text",
    task="explore",
    title="Machine-written text",
    description="Measures how much more predictable a text's words are to a language model than "
    "their rarity suggests, and flags a text that passes 99% of every tested group of human "
    "writers. It needs the extra wordprint[lm].",
    parameters=Settings,
    function=run_machine_text,
    caveats=(
        "No verdict proves who or what wrote a text. Never accuse anyone on this evidence alone: "
        "ask for drafts and notes.",
        "The threshold was set on English essays, abstracts, fiction, news and blog posts. For "
        "other writing, choose a reference corpus of human texts of the same kind.",
        "The machine texts behind the calibration date from 2023. Newer models, and edited or "
        "mixed texts, are missed more often.",
    ),
)
