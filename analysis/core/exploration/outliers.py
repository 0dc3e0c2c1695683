"""Detection of texts whose word distribution diverges from the rest of the corpus."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import stdtr

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.exploration.plots import (
    HEIGHT,
    Point,
    build_point,
    deduplicate_labels,
    get_point_style,
    list_colour_columns,
    remove_overlapping_labels,
    subsample_points,
)
from analysis.core.exploration.references import (
    CORPUS_REFERENCE,
    assess_references,
    load_references,
    pool_counts,
)
from analysis.core.features.word_model import (
    WordModel,
    compute_excess_divergence,
    compute_log_likelihood_ratio,
    count_words,
)
from analysis.core.limits import check_memory
from analysis.core.method import Method, Parameters
from analysis.core.result import Chart, Finding, Layer, Result, Table
from corpus.text.document import Text
from corpus.text.errors import InputError, format_count, format_list
from corpus.text.grouping import group_by
from corpus.text.language_model.loading import LanguageModel, select_language_model
from corpus.text.language_model.scoring import compute_word_surprisals, load_scores, store_scores

MIN_WORKS = 5
MAX_RANKED = 2000
MAX_HIGHLIGHTED_TEXTS = 500
_MAX_HIGHLIGHTED_WORDS = 500
_MAX_TOP_WORDS = 8
DEFAULT_SIGNIFICANCE = 0.01
_SENTENCES = {
    "outlier": "It stands out from the rest.",
    "inconclusive": "It differs clearly from most, but is not above the chosen percentile.",
    "ordinary": "It does not clearly stand out.",
}


@dataclass(frozen=True)
class ScoredText:
    text: Text
    score: float
    deviation: float  # the standard deviation of the per-word contributions to the score
    surprisal: float  # bits per word, under the reference
    top_words: list[tuple[str, int, float]]  # word, count and expected count


def score_texts(
    texts: list[Text], baseline: set[Text], reference: WordModel, measure: str, context: Context
) -> Iterator[ScoredText]:
    """Score each of `texts` against a model of `baseline` that excludes its work or group."""
    baseline_counts = reference.vectorize_counts(pool_counts(t for t in texts if t in baseline))
    words, surprisals = reference.words, _compute_word_surprisals(reference)
    units = group_by(texts, lambda text: text.unit)
    largest = max(units.values(), key=len)
    check_memory(
        8 * len(largest) * len(surprisals),
        f"The {len(largest):,} texts of {largest[0].unit} are loaded together. Split that group.",
    )
    for index, members in enumerate(units.values()):
        context.report_progress(index / len(units), "Scoring texts")
        vectors = {text: reference.vectorize_counts(count_words(text)) for text in members}
        other_counts = baseline_counts - sum(vectors[text] for text in vectors if text in baseline)
        model = reference if measure == "reference" else reference.adapt_to(other_counts)
        for text, counts in vectors.items():
            length = counts.sum()
            expected = length * model.probabilities
            if measure == "likelihood_ratio":
                score = float(compute_log_likelihood_ratio(counts, reference, model))
                bits = model.surprisals - reference.surprisals
            else:
                rng = context.create_rng("chance", text.digest)
                score = compute_excess_divergence(counts, model, rng)
                bits = np.log2(np.maximum(counts, 1) / expected)
            contributions = counts * bits
            deviation = float(np.sqrt(counts @ (bits - contributions.sum() / length) ** 2 / length))
            top_columns = np.argpartition(-contributions[:-1], min(_MAX_TOP_WORDS, len(words) - 1))
            top_words = [
                (words[j], int(counts[j]), float(expected[j]))
                for j in sorted(top_columns[:_MAX_TOP_WORDS], key=lambda j: (-contributions[j], j))
                if contributions[j] > 0
            ]
            yield ScoredText(text, score, deviation, float(counts @ surprisals / length), top_words)


def score_in_context(
    texts: list[Text], model: LanguageModel, context: Context
) -> Iterator[ScoredText]:
    """Score each of `texts` by the mean surprisal of its words under `model`."""
    store_scores([text.content for text in texts], model, context.report_progress)
    for text in texts:
        bits = compute_word_surprisals(text.content, load_scores(text.content, model))
        yield ScoredText(text, float(bits.mean()), float(bits.std()), float(bits.mean()), [])


def compute_tail_probabilities(
    scores: np.ndarray, standard_errors: np.ndarray, is_baseline: np.ndarray
) -> np.ndarray:
    """Return the probability that a baseline text of the same length scores at least as high.

    Words are bursty, so a multinomial null model is invalid. The centre and spread of the baseline
    scores come from medians, which are robust to outliers. Real scores have a Gumbel-like tail;
    Student's tail is heavier when few scores estimate the spread.
    """
    centre = np.median(scores[is_baseline])
    spread = max(1.4826 * np.median(abs(scores[is_baseline] - centre)), 1e-3)
    excess_variance = np.maximum(
        standard_errors**2 - np.median(standard_errors[is_baseline]) ** 2, 0
    )
    z = (scores - centre) / np.sqrt(spread**2 + excess_variance)
    student_tail = stdtr(
        0.37 * (is_baseline.sum() - 1), -z
    )  # the median deviation is 37% efficient
    # Gumbel's distribution has its median at 0.3665, and a spread, so measured, of 1.137.
    return np.maximum(student_tail, -np.expm1(-np.exp(-0.3665 - 1.137 * np.maximum(z, 0))))


def _compute_word_surprisals(reference: WordModel) -> np.ndarray:
    """Return the surprisal per column, with each unlisted word rarer than any listed one."""
    listed = reference.surprisals[:-1]
    return np.append(listed, listed.max(initial=0) + 1)


def find_surprising_words(item: ScoredText, reference: WordModel) -> dict[str, float]:
    """Return negative highlight weights: the bits by which words exceed the mean surprisal."""
    counts, bits = count_words(item.text), _compute_word_surprisals(reference).tolist()
    excess_bits = {word: bits[reference.columns.get(word, -1)] - item.surprisal for word in counts}
    ranked = sorted(excess_bits, key=lambda word: (-excess_bits[word] * counts[word], word))
    selected = ranked[:_MAX_HIGHLIGHTED_WORDS]
    return {word: -round(excess_bits[word], 2) for word in selected if excess_bits[word] > 2}


def draw_ranking(
    scored: list[ScoredText], findings: list[Finding]
) -> tuple[dict[str, Table], Chart]:
    points: list[Point] = [
        build_point(item.text)
        | {"words": item.text.words, "score": item.score, "p": finding.values["p"]}
        | {"verdict": finding.verdict, "surprisal": item.surprisal}
        for item, finding in zip(scored, findings, strict=False)
    ]
    deduplicate_labels(points)
    plotted = points[:200] + subsample_points(points[200:], MAX_RANKED)
    positions = [{"text": p["text"], "x": np.log(p["words"]), "y": p["score"]} for p in plotted]
    labelled = {label["text"] for label in remove_overlapping_labels(positions[:8], positions)}
    top_words = [
        (item.text.work, point["text"], *word)
        for item, point in zip(scored[:10], points, strict=False)
        for word in item.top_words
    ]
    tables = {
        "ranking": Table.from_records(
            "From the least typical down",
            points[:MAX_RANKED],
            note="score and surprisal are in bits a word. p allows for the number of texts tested.",
        ),
        "driving": Table(
            "The words that drive the highest scores",
            ["work", "text", "feature", "count", "expected"],
            top_words,
            shown=bool(top_words),
        ),
        "points": Table.from_records("Scores", plotted[::-1], shown=False),
        "labels": Table.from_records(
            "Labels", [p for p in plotted if p["text"] in labelled], shown=False
        ),
    }
    point_style = get_point_style(len(plotted))
    return tables, Chart(
        "Strangeness by length",
        [
            Layer("point", "points", "words", "score", colour="verdict", style=point_style),
            Layer("text", "labels", "words", "score", text="text", style={"dy": -11}),
        ],
        "The higher a text, the less it sounds like the rest. Short texts scatter more by chance."
        + " Below the highest 200, an even selection is shown." * (len(plotted) < len(points)),
        x={"title": "Words", "scale": {"type": "log", "padding": 120, "nice": False}},
        y={"title": "Score, in bits a word", "scale": {"padding": 20}},
        height=HEIGHT,
        colours=["author", *list_colour_columns(plotted)],
    )


class Settings(Parameters):
    measure: Literal["divergence", "likelihood_ratio", "reference", "language_model"] = Field(
        "divergence",
        description="divergence: how far a text's words are from the other texts'. "
        "likelihood_ratio: how much better the reference predicts them than the other texts do. "
        "reference: how far they are from the reference. "
        "language_model: how surprising they are in context; it needs the extra wordprint[lm].",
    )
    percentile: float = Field(
        90,
        ge=0,
        lt=100,
        description="Flag only texts that score above this percentile of the known works.",
    )
    significance: float = Field(
        DEFAULT_SIGNIFICANCE,
        gt=0,
        le=1,
        description="The accepted risk of flagging anything in a uniform corpus. "
        "At 1, the percentile alone decides.",
    )
    shortest: int = Field(
        50, ge=10, le=1_000_000, description="Do not judge texts with fewer words than this."
    )


def run_outliers(case: Case, settings: Settings, context: Context) -> Result:
    texts, baseline = _select_texts(case, settings)
    reference_tables, metrics, warnings = {}, {}, list[str]()
    if settings.measure == "language_model":
        model, reference = select_language_model(), None
        name, unsorted = f"the language model {model.name}", score_in_context(texts, model, context)
    else:
        corpus_counts = pool_counts(texts)
        models = load_references(case, corpus_counts, context)
        name, reference = next(iter(models.items()))
        if name == CORPUS_REFERENCE and settings.measure != "divergence":
            raise InputError(
                f"measure={settings.measure} needs a reference, and there is no general word list "
                "for these texts' language. Choose a reference corpus, or use measure=divergence.",
                code="unsupported_language",
            )
        report, warnings = assess_references(models, corpus_counts)
        reference_tables, metrics = {"references": report}, {"coverage": report.data[0][1]}
        unsorted = score_texts(texts, baseline, reference, settings.measure, context)
    scored = sorted(unsorted, key=lambda item: (-item.score, item.text.name))
    scores = np.array([item.score for item in scored])
    deviation = np.median([item.deviation for item in scored if item.text in baseline])
    standard_errors = deviation / np.sqrt([item.text.words for item in scored])
    is_baseline = np.array([item.text in baseline for item in scored])
    p_values = np.minimum(
        len(scores) * compute_tail_probabilities(scores, standard_errors, is_baseline), 1
    )
    is_high = scores > np.percentile(scores[is_baseline], settings.percentile)
    is_significant = p_values <= settings.significance
    # A text that only the percentile keeps from being flagged is not ordinary.
    is_capped = is_significant & (p_values <= DEFAULT_SIGNIFICANCE)
    verdicts = np.select(
        [is_high & is_significant, is_capped], ["outlier", "inconclusive"], "ordinary"
    ).tolist()

    findings = [
        _build_finding(item, i + 1, len(scored), float(p_values[i]), verdicts[i], reference)
        for i, item in enumerate(scored)
    ]
    findings += [
        Finding(
            text, f"With {format_count(text.words, 'word')} it is too short to judge.", "too short"
        )
        for text in case.texts
        if text.words < settings.shortest
    ]
    names = [finding.text.name for finding in findings if finding.verdict == "outlier"]
    summary = (
        f"Of {format_count(len(scored), 'text')}, {len(names):,} "
        f"{'stands' if len(names) == 1 else 'stand'} out from the rest: {format_list(names, 5)}."
        if names
        else f"None of {format_count(len(scored), 'text')} stands out more than the differences "
        f"among them allow. The least typical is {scored[0].text.name}."
    )
    tables, chart = draw_ranking(scored, findings)
    return Result(
        f"{summary} The reference is {name}.",
        findings,
        metrics={"outliers": len(names)} | metrics,
        tables=tables | reference_tables,
        charts=[chart],
        warnings=warnings,
    )


def _select_texts(case: Case, settings: Settings) -> tuple[list[Text], set[Text]]:
    """Return the texts to score and the baseline, which is the known texts if there are enough."""
    if names := [t.name for t in case.texts + case.reference if t.counts_only]:
        raise InputError(
            f"{format_list(names, 3)} came from a frequency table, which has no text lengths. "
            "Import the texts themselves.",
            code="no_running_text",
        )
    texts = [text for text in case.texts if text.words >= settings.shortest]
    for baseline in ({*texts} & {*case.attributed}, {*texts} & {*case.known}, {*texts}):
        if len({text.unit for text in baseline}) >= MIN_WORKS:
            return texts, baseline
    raise InputError(
        f"Outlier detection requires {MIN_WORKS} separate works of at least "
        f"shortest={settings.shortest} words. Add works, or lower shortest.",
        code="too_few_texts",
    )


def _build_finding(
    item: ScoredText,
    rank: int,
    text_count: int,
    p_value: float,
    verdict: str,
    reference: WordModel | None,
) -> Finding:
    words = [word for word, _, _ in item.top_words]
    sentence = f"{_SENTENCES[verdict]} It ranks {rank:,} of {text_count:,} for strangeness"
    sentence += f", most by its use of: {format_list(words[:5])}." if words else "."
    highlights = {}
    if reference and rank <= MAX_HIGHLIGHTED_TEXTS:
        highlights = find_surprising_words(item, reference)
    return Finding(
        item.text,
        sentence,
        verdict,
        values={
            "score": item.score,
            "rank": rank,
            "p": p_value,
            "surprisal": item.surprisal,
            "words": words,
        },
        highlights=highlights,
    )


METHOD = Method(
    name="outliers",
    task="explore",
    title="Outliers",
    description="Ranks texts by how surprising their words are beside the other texts', allowing "
    "for length, and flags those that stand out by more than the rest differ among themselves.",
    parameters=Settings,
    function=run_outliers,
    main=("measure", "percentile"),
    caveats=(
        "A text can stand out by its topic, genre or spelling, and another author's text can pass "
        "as ordinary. Use verification to ask who wrote it.",
        "Surprisal is no detector of machine-written text: plain human prose, such as a language "
        "learner's, is unsurprising too.",
    ),
    revisions=(
        "Questioned texts no longer affect the percentile or the allowance for length, and a text "
        "that only the percentile keeps from being flagged is inconclusive, not ordinary.",
    ),
)
