"""Where a text's style changes, and whether that suggests another author."""

from collections import Counter

from analysis.core.case import Case
from analysis.core.context import Context, compute_cache_key
from analysis.core.exploration.boundaries import find_runs, format_positions
from analysis.core.exploration.plots import build_point, deduplicate_labels
from analysis.core.exploration.segmentation import (
    MIN_SEGMENT_WORDS,
    MIN_TEXT_WORDS,
    BackgroundSpace,
    cluster_blocks,
)
from analysis.core.method import Method, Parameters
from analysis.core.result import Chart, Finding, Layer, Result, Table
from corpus.text.document import Text, detect_language
from corpus.text.errors import InputError, format_count, format_list

MAX_TEXTS, MAX_WORDS, MIN_BACKGROUND_AUTHORS = 200, 1_000_000, 5
NEAR_DISTANCE = 0.8  # as a multiple of the threshold
# The verdicts are stored.
POSSIBLY_JOINT, INCONCLUSIVE = "possibly joint", "inconclusive"
NO_CHANGE, TOO_SHORT = "no change", "too short"
# Within one author's novel, parts are often as far apart as two authors' are in a joint one.
NO_BACKGROUND_REASON = (
    "Without a background, a change of narrator, genre or subject cannot be told from a change of "
    "hand. Choose a background of comparable authors."
)


def run_style_change(case: Case, settings: Parameters, context: Context) -> Result:
    texts = case.questioned or case.known
    _check_texts(texts)
    background = _fit_background(case, texts, context)
    points = [build_point(text) for text in texts]
    deduplicate_labels(points)
    findings, segments, bars = [], [], []
    for index, (text, point) in enumerate(zip(texts, points, strict=True)):
        context.report_progress(0.3 + 0.7 * index / len(texts), f"Reading {text.name}")
        spans, labels, distance = cluster_blocks(text, background)
        runs = [(spans[i][0], spans[j - 1][1], int(labels[i]) + 1) for i, j in find_runs(labels)]
        findings.append(_build_finding(text, runs, distance, bool(background)))
        segments += [(text.name, *run) for run in runs]
        for start, stop, cluster in runs:
            label = f"style {cluster}" if text.words >= MIN_TEXT_WORDS else "too short to test"
            bars.append((text.work, point["text"], start, stop, label))
    note = "Parts of one text with the same cluster have one style. Positions count words."
    return Result(
        summary=_summarise_findings(findings),
        findings=findings,
        tables={
            "segments": Table(
                "Segments", ["file", "start_word", "end_word", "cluster"], segments, note=note
            ),
            "bars": Table("Parts", ["work", "text", "start", "stop", "style"], bars, shown=False),
        },
        charts=[
            Chart(
                "Styles along the text",
                [Layer("bar", "bars", "start", "text", "stop", colour="style")],
                "A bar leads to its passage. Colours are comparable only within one text.",
                x={"title": "Word"},
                y={"title": None},
            )
        ],
    )


def _summarise_findings(findings: list[Finding]) -> str:
    if len(findings) == 1:
        return f"{findings[0].text.name}: {findings[0].sentence}"
    counts = Counter(finding.verdict for finding in findings)
    tested = format_count(len(findings) - counts[TOO_SHORT], "text")
    summary = f"The style changes in {counts[POSSIBLY_JOINT] + counts[INCONCLUSIVE]:,} of {tested}"
    if counts[INCONCLUSIVE]:
        summary += f", which does not show another author. {NO_BACKGROUND_REASON}"
    else:
        summary += ", which may be joint works." if counts[POSSIBLY_JOINT] else "."
    if counts[TOO_SHORT]:
        summary += f" Too short to test, and not counted: {counts[TOO_SHORT]:,}."
    return summary


def _check_texts(texts: list[Text]) -> None:
    if not 0 < len(texts) <= MAX_TEXTS:
        raise InputError(
            f"style_change reads 1 to {MAX_TEXTS} works, and here there are {len(texts):,}. "
            "Choose which are questioned.",
            code="limit_exceeded",
        )
    if names := [text.name for text in texts if text.words > MAX_WORDS]:
        raise InputError(
            f"{format_list(names)} has more than the limit of {MAX_WORDS:,} words. Split it.",
            code="limit_exceeded",
        )
    if names := [text.name for text in texts if not text.words]:
        raise InputError(
            f"There is no running text to read in {format_list(names, 4)}. Leave it out.",
            code="no_running_text",
        )


def _fit_background(case: Case, texts: list[Text], context: Context) -> BackgroundSpace | None:
    if not case.background:
        return None
    digests = {text.digest for text in texts}
    works = [w for w in case.background if w.author and w.words and w.digest not in digests]
    if (author_count := len({work.author for work in works})) < MIN_BACKGROUND_AUTHORS:
        raise InputError(
            f"The background has running text by {format_count(author_count, 'known author')}, "
            f"and style_change takes {MIN_BACKGROUND_AUTHORS}. Add authors, or use no background.",
            code="too_few_authors",
        )
    # In another language all parts are equally far from the background, which hides every change.
    language = detect_language(works)
    if language and (
        names := [
            text.name
            for text in texts
            if text.words >= MIN_TEXT_WORDS and detect_language([text]) not in ("", language)
        ]
    ):
        raise InputError(
            f"The background's language is {language!r}, unlike that of {format_list(names, 4)}. "
            "Choose a background in the same language, or use none.",
            code="language_mismatch",
        )
    context.report_progress(0.02, "Reading the background")
    key = "style change", compute_cache_key(works)
    return context.get_or_compute(key, lambda: BackgroundSpace.fit(works))


def _build_finding(
    text: Text, runs: list[tuple[int, int, int]], distance: float | None, has_background: bool
) -> Finding:
    boundaries, cluster_count = [start for start, _, _ in runs[1:]], max(run[2] for run in runs)
    values = {
        "clusters": cluster_count,
        "boundaries": boundaries,
        "relative_distance": distance and round(distance, 3),
    }
    if text.words < MIN_TEXT_WORDS:
        sentence = f"It is too short to test, which takes {MIN_TEXT_WORDS:,} words."
        return Finding(text, sentence, TOO_SHORT, values=values)
    if not boundaries:
        sentence = "No change of style was found. That does not prove one author"
        sentence += "." if has_background else ": without a background, many changes are missed."
        if distance and distance > NEAR_DISTANCE:
            sentence += " Some parts differ almost enough to count."
        return Finding(text, sentence, NO_CHANGE, values=values)
    changes = f"The style changes near word {format_positions(boundaries)}."
    if has_background:
        sentence = (
            f"It has {cluster_count} styles, and may be by more than one author. {changes} "
            "Read those parts: a long quotation, a new narrator or a new genre can differ as much."
        )
        return Finding(text, sentence, POSSIBLY_JOINT, values=values)
    sentence = (
        f"It has {cluster_count} styles, which does not show more than one author. {changes} "
        f"{NO_BACKGROUND_REASON}"
    )
    return Finding(text, sentence, INCONCLUSIVE, values=values | {"reason": NO_BACKGROUND_REASON})


METHOD = Method(
    name="style_change",
    task="explore",
    title="Style change",
    description="Finds where a text's vocabulary changes, and keeps the changes at which its "
    "style differs too. It needs no candidates, but suggests another author only against a "
    "background of comparable authors.",
    parameters=Parameters,
    function=run_style_change,
    caveats=(
        f"A part of fewer than {MIN_SEGMENT_WORDS:,} words goes unseen, and so may collaborators "
        "who revised each other. Against a background of another genre or period, changes are "
        "missed.",
        "Long quotations, and parts that one author wrote years apart or that come from different "
        "editions, can look like another hand.",
    ),
)
