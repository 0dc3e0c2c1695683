"""What every attribution method does once it has ranked the candidates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from analysis.core.attribution import tables
from analysis.core.attribution.batch import add_false_discoveries, add_unlisted_author_clusters
from analysis.core.attribution.contributions import add_contributions
from analysis.core.attribution.dataset import AttributionDataset, AttributionSettings
from analysis.core.attribution.findings import GRADES, Answer, build_answers, grade_evidence
from analysis.core.attribution.judging import Judgement, judge, select_options
from analysis.core.attribution.model import FeatureOptions, Model, fit_model_with_options
from analysis.core.attribution.ranking import Ranking
from analysis.core.context import Context
from analysis.core.result import Result
from corpus.text.document import Text
from corpus.text.errors import InputError, format_count, format_list
from corpus.text.genres import GENRE_REVISION
from corpus.text.grouping import group_by

CAVEATS = (
    "Genre, period, editing, quotation and collaboration all shape style. Compare like with like.",
    "The probabilities take an unlisted author to be like the authors that were compared. A close "
    "imitator or a co-author can still pass.",
)
OPEN_SET_NOTE = "The probabilities and the verdict come from the default model."
EVIDENCE_REVISION = (
    "The evidence now lists and highlights function words, and gives names and other words apart. "
    "This changes no verdict."
)
REVISIONS = (
    "The default model has more features, and verdicts now follow from probabilities that are "
    "calibrated on the run's own held-out works and authors. For verse it also weighs metre, "
    "pauses and rhyme.",
    "Against a frequency table, a text under 1,000 words or far from every known work is no "
    "longer named.",
    GENRE_REVISION,
    "Among more than 100 authors, the calibration holds out fewer folds.",
    EVIDENCE_REVISION,
)


@dataclass
class OpenSetCheck:
    """The default model's judgement of each questioned text, or why there is none."""

    model: Model | None
    judgements: list[Judgement | str]


def judge_questioned(
    known: Sequence[Text], dataset: AttributionDataset, options: FeatureOptions, context: Context
) -> tuple[Model, list[Judgement]]:
    """Judge each text with the model whose features it shares with `known`.

    A text in capitals, without punctuation or from a frequency table gets a model without them.
    """
    background = dataset.case.background
    main_model = fit_model_with_options(known, context, background, options)
    judgements: dict[Text, Judgement] = {}
    groups = group_by(dataset.questioned, lambda text: select_options(main_model, text))
    for options, texts in groups.items():
        model = main_model
        if options != main_model.options and not main_model.options.counts_only:
            model = fit_model_with_options(known, context, background, options)
        judgements.update(zip(texts, judge(model, texts), strict=True))
    return main_model, [judgements[text] for text in dataset.questioned]


def run_open_set_check(
    dataset: AttributionDataset, settings: AttributionSettings, context: Context
) -> OpenSetCheck | None:
    """Run the default model for another method, which may rank texts that it cannot fit."""
    if not settings.open_set or not dataset.questioned:
        return None
    options = FeatureOptions(settings.words_only, spacing=settings.spacing, verse=settings.verse)
    try:
        model, judgements = judge_questioned(dataset.case.known, dataset, options, context)
    except InputError as error:
        return OpenSetCheck(None, [error.message] * len(dataset.questioned))
    return OpenSetCheck(model, list(judgements))


def build_result(
    dataset: AttributionDataset,
    ranking: Ranking,
    check: OpenSetCheck | None,
    settings: AttributionSettings,
    context: Context,
) -> Result:
    context.report_progress(0.95, "Writing the answers")
    judgements = check.judgements if check and settings.open_set else None
    answers = build_answers(dataset, ranking, judgements, settings)
    result = Result(_summarise_answers(answers), warnings=_list_warnings(dataset))
    tables.add_answers(result, answers, dataset.names)
    highlights = add_contributions(result, answers, ranking)
    for answer, answer_highlights in zip(answers, highlights, strict=True):
        result.findings += answer.build_findings(answer_highlights)
    result.findings.sort(key=lambda finding: finding.text.name)
    if check and check.model:
        add_false_discoveries(result, answers, settings.false_discovery_rate)
        add_unlisted_author_clusters(result, answers, dataset, check.model, context)
        tables.add_reliability(result, check.model)
    if len(ranking.true_labels):
        tables.add_confusion(result, ranking, dataset.names)
        correct_count = int((ranking.true_labels == ranking.predicted_labels).sum())
        result.summary += (
            f" With their works held out, {ranking.title} put the true author first for "
            f"{correct_count:,} of {len(ranking.true_labels):,} {ranking.sample_name}, among "
            f"{format_count(len(dataset.names), 'candidate')}."
        )
    if settings.errors_by:
        result.tables["errors_by"] = tables.build_group_errors(dataset, ranking, settings.errors_by)
    return result


def _summarise_answers(answers: list[Answer]) -> str:
    if not answers:
        return "No text is questioned."
    if len(answers) == 1:
        return f"{answers[0].text.name}: {answers[0].sentence}"
    templates = {
        "named": "Attributed: {count:,} ({names}), on evidence that is {grades}.",
        "nearest": "Nearest, which does not mean written by: {names}.",
        "none": "By none of the candidates: {count:,}, on evidence that is {grades}.",
        "inconclusive": "Inconclusive: {count:,} (first, but not named: {names}).",
    }
    sentences = [f"{len(answers):,} texts are questioned."]
    for verdict, template in templates.items():
        if group := [answer for answer in answers if answer.verdict == verdict]:
            name_counts = Counter(answer.scores[0][0] for answer in group).most_common()
            names = format_list((f"{name} {count:,}" for name, count in name_counts), 6)
            counts = Counter(grade_evidence(answer.confidence) for answer in group)
            grades = format_list(
                f"{grade} for {counts[grade]:,}" for grade in GRADES if counts[grade]
            )
            sentences.append(template.format(count=len(group), names=names, grades=grades))
    return " ".join(sentences)


def _list_warnings(dataset: AttributionDataset) -> list[str]:
    work_counts = Counter(author for author, _ in {(t.author, t.unit) for t in dataset.known})
    warnings = []
    if names := [name for name in dataset.names if work_counts[name] == 1]:
        warnings.append(
            f"There is only one known work by {format_list(names)}. One work cannot show how far "
            "an author's style ranges, so add another if you can."
        )
    if names := [text.name for text in dataset.case.background if not text.author]:
        warnings.append(
            f"Background works without one known author were not used: {format_list(names, 4)}."
        )
    return warnings
