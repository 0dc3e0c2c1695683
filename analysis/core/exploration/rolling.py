"""Attribution along a text, for works that several authors may have written."""

from collections import Counter
from itertools import groupby, pairwise

import numpy as np
from pydantic import Field

from analysis.core.attribution.dataset import AttributionSettings
from analysis.core.attribution.judging import (
    NAMED_PROBABILITY,
    NONE_PROBABILITY,
    fit_model,
    measure_reliability,
    select_options,
)
from analysis.core.attribution.model import Model, fit_model_with_options
from analysis.core.attribution.results import REVISIONS
from analysis.core.attribution.trials import get_trial_length
from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.exploration.boundaries import find_runs, format_positions
from analysis.core.exploration.collaboration import attribute_slices, get_catalogued_labels
from analysis.core.exploration.plots import build_point
from analysis.core.exploration.rolling_chart import INCONCLUSIVE, NONE, Stretch, Window, build_chart
from analysis.core.features.blocks import BLOCK_WORDS, Span, compute_block_spans
from analysis.core.leaks import remove_leaks
from analysis.core.method import Method, Parameters
from analysis.core.result import Finding, Result, Table
from corpus.text.document import Text
from corpus.text.errors import InputError, format_count, format_list
from corpus.text.genres import GENRE_REVISION

MAX_TEXTS, MAX_WINDOWS = 20, 1000
DIVISION_SWITCH_PROBABILITY = 0.5
MAX_SLICE_SHORTFALL = 0.15  # how far one slice of a stretch may be below the verdict's probability


class Settings(Parameters):
    window: int = Field(
        2000,
        ge=200,
        le=50_000,
        description="About how many words one author writes at a time. The chart averages as many.",
    )
    step: int = Field(500, ge=10, le=50_000, description="Words between two points of the chart.")
    division: str = Field(
        "",
        description="Give one answer for each division of this kind, such as scene or chapter.\n"
        "The divisions come from a TEI file.",
    )
    unlisted_prior: float = AttributionSettings.model_fields["unlisted_prior"]  # type: ignore[assignment]
    words_only: bool = AttributionSettings.model_fields["words_only"]  # type: ignore[assignment]


def _list_divisions(text: Text, kind: str) -> dict[str, Span]:
    """Return word ranges that cover `text`. Words between divisions join the preceding one."""
    structure = text.content.get_structure()
    paths = structure.label_divisions(kind.strip().casefold())
    spans = text.locate_words([(path[-1].start, path[-1].stop) for path in paths.values()])
    starts = {
        label: start for label, (start, stop) in zip(paths, spans, strict=True) if start < stop
    }
    if not starts:
        kinds = format_list(sorted({division.kind for division in structure.divisions}))
        raise InputError(
            f"{text.name} has no division {kind!r}. "
            + (f"Choose {kinds}." if kinds else "Import it as TEI, or leave division blank."),
            code="invalid_setting",
        )
    return dict(zip(starts, pairwise([0, *list(starts.values())[1:], text.words]), strict=True))


def segment_text(
    model: Model, text: Text, settings: Settings
) -> tuple[list[Stretch], list[Window]]:
    parts = _list_divisions(text, settings.division) if settings.division else {"": (0, text.words)}
    part_spans = [compute_block_spans(*span) for span in parts.values()]
    spans = [span for part in part_spans for span in part]
    part_indices = np.repeat(np.arange(len(parts)), list(map(len, part_spans)))
    if settings.division:
        switches = DIVISION_SWITCH_PROBABILITY * np.diff(part_indices)
    else:
        switches = np.full(len(spans) - 1, min(BLOCK_WORDS / settings.window, 0.5))
    slices = attribute_slices(model, text, spans, switches, settings.unlisted_prior)

    labels, names = [*model.names[: model.candidate_count], NONE], list(parts)
    leaders = slices.probabilities.argmax(axis=1)
    thresholds = np.where(leaders < model.candidate_count, NAMED_PROBABILITY, NONE_PROBABILITY)
    margins = slices.probabilities.max(axis=1) - thresholds
    groups = part_indices if settings.division else slices.clusters
    has_verdict = find_decided_slices(groups * len(labels) + leaders, margins)
    stretches = []
    for start, stop in find_runs(part_indices if settings.division else 2 * leaders + has_verdict):
        leader, nearest = leaders[start], slices.scores[start:stop].mean(axis=0).argmax()
        reason = slices.judgements[slices.clusters[start]].reason or "It lies between two styles."
        stretches.append(
            Stretch(
                start=spans[start][0],
                stop=spans[stop - 1][1],
                leader=labels[leader],
                probability=float(slices.probabilities[start:stop, leader].mean()),
                answer=labels[leader] if has_verdict[start] else INCONCLUSIVE,
                nearest=model.names[nearest] if nearest < model.candidate_count else None,
                reason="" if has_verdict[start] else reason,
                division=names[part_indices[start]],
            )
        )
    window_spans = compute_window_spans(text.words, settings.window, settings.step)
    return stretches, _build_windows(window_spans, stretches, spans, slices.scores)


def find_decided_slices(groups: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Return the mask of the slices that lie in a stretch whose mean margin is not negative.

    `margins` are the leaders' probabilities minus those that their verdicts take. A run of one
    of `groups` loses its less probable end until the rest qualifies.
    """
    is_eligible, mask = margins > -MAX_SLICE_SHORTFALL, np.zeros(len(margins), bool)
    for start, stop in find_runs(2 * groups + is_eligible):
        while start < stop and margins[start:stop].mean() < 0:
            if margins[start] < margins[stop - 1]:
                start += 1
            else:
                stop -= 1
        mask[start:stop] = True
    return mask


def compute_window_spans(word_count: int, size: int, step: int) -> list[Span]:
    """The last window ends with the text. A very long text gets a longer step."""
    last = max(word_count - size, 0)
    step = max(step, -(-last // (MAX_WINDOWS - 1)))
    return [(start, min(start + size, word_count)) for start in (*range(0, last, step), last)]


def _build_windows(
    window_spans: list[Span], stretches: list[Stretch], spans: list[Span], scores: np.ndarray
) -> list[Window]:
    """A window has the mean scores of the slices that it overlaps, and the answer at its middle."""
    starts, stops = np.transpose(spans)
    stretch_stops, windows = [stretch.stop for stretch in stretches], []
    for start, stop in window_spans:
        overlaps = np.maximum(np.minimum(stops, stop) - np.maximum(starts, start), 0)
        stretch = stretches[np.searchsorted(stretch_stops, (start + stop) // 2, "right")]
        windows.append(Window(start, stop, stretch.answer, overlaps @ scores / (stop - start)))
    return windows


def find_boundaries(stretches: list[Stretch]) -> dict[int, bool]:
    """Map each change of the likeliest author to whether there is a verdict on both sides."""
    runs = [list(run) for _, run in groupby(stretches, lambda stretch: stretch.leader)]
    has_verdict = [any(stretch.answer != INCONCLUSIVE for stretch in run) for run in runs]
    return {
        run[0].start: all(sides) for run, sides in zip(runs[1:], pairwise(has_verdict), strict=True)
    }


def run_rolling(case: Case, settings: Settings, context: Context) -> Result:
    case = _select_training_texts(case)
    _check_case(case, settings)
    case, warnings = remove_leaks(case, context)
    main_model = fit_model(case.known, context, case.background, settings.words_only)
    result, rows = Result("", warnings=warnings), []
    for number, text in enumerate(case.questioned, start=1):
        context.report_progress(
            0.9 + 0.1 * (number - 1) / len(case.questioned), f"Reading {text.name}"
        )
        model, options = main_model, select_options(main_model, text)
        if options != model.options:
            model = fit_model_with_options(case.known, context, case.background, options)
        stretches, windows = segment_text(model, text, settings)
        result.findings.append(_build_finding(model, text, stretches))
        rows += [
            _build_row(text, stretch) | _compare_evidence(model, text, stretch)
            for stretch in stretches
        ]
        tables, chart = build_chart(
            model, text, stretches, windows, list(find_boundaries(stretches)), number
        )
        result.tables |= tables
        result.charts.append(chart)
    note = (
        "Start and stop count words. The probability is that of the likeliest answer. "
        "The nearest is whoever scores highest, which is no attribution."
    )
    result.tables["stretches"] = Table.from_records("Stretches", rows, note=note)

    calibrator = model.get_calibrator(get_trial_length(min(settings.window, text.words)))
    result.metrics = reliability = measure_reliability(model, calibrator)
    result.summary = (
        f"{text.name}: {result.findings[0].sentence}"
        if len(case.questioned) == 1
        else f"{format_count(len(case.questioned), 'text')} were divided among their authors."
    ) + (
        f" Of held-out known passages of about {reliability['words']:,} words, "
        f"{reliability['named_rightly']:.0%} are named rightly, "
        f"{reliability['named_wrongly']:.0%} wrongly, "
        f"and {reliability['refused_wrongly']:.0%} are wrongly given to nobody."
    )
    return result


def _select_training_texts(case: Case) -> Case:
    """An exploration's known texts include unattributed ones, and the rest of a questioned work."""
    divided_works = {text.work for text in case.questioned if text.part}
    known = [text for text in case.attributed if not (text.part and text.work in divided_works)]
    return Case(known, case.questioned, [text for text in case.background if text.author])


def _check_case(case: Case, settings: Settings) -> None:
    if not case.questioned:
        raise InputError(
            "Rolling attribution needs a questioned work, and every work here has a known author. "
            "Choose which are questioned.",
            code="no_questioned_works",
        )
    if len(case.questioned) > MAX_TEXTS:
        raise InputError(
            f"Rolling attribution reads 1 to {MAX_TEXTS} questioned works, and here there are "
            f"{len(case.questioned):,}. Choose which are questioned, such as status=joint.",
            code="limit_exceeded",
        )
    if empty := [text.name for text in case.questioned if not text.words]:
        raise InputError(
            f"There is no running text to read in {format_list(empty)}. Leave it out.",
            code="no_running_text",
        )
    if settings.step > settings.window:
        raise InputError(
            f"A step of {settings.step:,} words would skip text between windows of "
            f"{settings.window:,}. Lower step.",
            code="invalid_setting",
        )
    if tables := [text.name for text in case.known + case.background if text.counts_only]:
        raise InputError(
            f"Rolling attribution learns from running text, and {format_list(tables, 4)} has only "
            "counts. Leave it out.",
            code="no_running_text",
        )
    if len({text.author for text in case.known + case.background}) < 2:
        raise InputError(
            "Rolling attribution needs known works by two authors. With one candidate, choose a "
            "background corpus of comparable authors.",
            code="too_few_authors",
        )


def _build_finding(model: Model, text: Text, stretches: list[Stretch]) -> Finding:
    word_counts, reasons = Counter[str](), Counter[str]()
    for stretch in stretches:
        word_counts[stretch.answer] += stretch.stop - stretch.start
        reasons[stretch.reason] += (stretch.stop - stretch.start) * bool(stretch.reason)
    fractions = {answer: count / text.words for answer, count in word_counts.most_common()}
    parts = [
        f"{fraction:.0%} {'inconclusive' if answer == INCONCLUSIVE else f'to {answer}'}"
        for answer, fraction in fractions.items()
    ]
    sentence = f"Of {format_count(text.words, 'word')}: {format_list(parts)}."
    changes = find_boundaries(stretches)
    firm_positions = [word for word, is_firm in changes.items() if is_firm]
    if firm_positions:
        sentence += f" The hand seems to change near word {format_positions(firm_positions)}."
    if weak_positions := [word for word in changes if word not in firm_positions]:
        positions = format_positions(weak_positions)
        sentence += f" The style shifts, with no verdict on one side, near word {positions}."
    is_mostly_inconclusive = fractions.get(INCONCLUSIVE, 0) > 0.5
    if not changes and is_mostly_inconclusive:
        sentence += " Too little has a verdict to say whether the hand changes."
    elif not changes:
        sentence += " No change of hand is suggested."
    if is_mostly_inconclusive:
        sentence += f" For the inconclusive: {reasons.most_common(1)[0][0]}"
    if get_catalogued_labels(model, text):
        sentence += (
            f" The catalogue gives it as a joint work of {format_list(text.authors)}, which "
            "weighs in their favour: this divides it between them, and does not test that claim."
        )
    values = {"shares": fractions, "boundaries": list(changes), "firm_boundaries": firm_positions}
    return Finding(text, sentence, values=values)


def _compare_evidence(model: Model, text: Text, stretch: Stretch) -> dict[str, object]:
    """Return whom the words alone and the versification alone put first, for verse."""
    evidence = model.compare_evidence(text.get_passage(stretch.start, stretch.stop))
    return {kind: ranking["first"] for kind, ranking in evidence.items()}


def _build_row(text: Text, stretch: Stretch) -> dict[str, object]:
    return {
        "work": text.work,
        "text": build_point(text)["text"],
        **({"division": stretch.division} if stretch.division else {}),
        "start": stretch.start,
        "stop": stretch.stop,
        "answer": stretch.answer,
        "nearest": stretch.nearest or "a background author",
        "likeliest": stretch.leader,
        "probability": round(stretch.probability, 3),
    }


METHOD = Method(
    name="rolling",
    task="explore",
    title="Rolling attribution",
    description="Divides a text into stretches of like style with a hidden Markov model, and "
    "gives each the probability of its author by the default attribution method, which may "
    "answer that none of the candidates wrote it.",
    parameters=Settings,
    function=run_rolling,
    main=("window", "division"),
    caveats=(
        "Stretches of like style are attributed together, so they are not independent evidence.",
        "A change of narrator, dialect or genre can look like a change of hand, and a contribution "
        "of a few hundred words goes unseen.",
    ),
    revisions=(
        REVISIONS[0],  # the second concerns frequency tables, which this method rejects
        "Stretches now come from a sequence model, have probabilities, and take the authors of a "
        "joint work into account. Shares count words.",
        "A copy or another part of a questioned work no longer trains the model.",
        GENRE_REVISION,
    ),
)
