"""Which second opinions and alternative settings a case report computes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from analysis.core.attribution import delta, nsc
from analysis.core.attribution.case_report.rankers import (
    Opinion,
    build_imposters_classifier,
    compute_opinion,
)
from analysis.core.attribution.classification import Classifier, Samples
from analysis.core.attribution.dataset import (
    AttributionDataset,
    AttributionSettings,
    prepare_dataset,
)
from analysis.core.attribution.judging import Judgement
from analysis.core.attribution.model import Model
from analysis.core.attribution.trials import get_trial_length
from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.distances import DISTANCES
from analysis.core.features.table import FeatureTable
from corpus.text.document import Text
from corpus.text.errors import InputError

WORD_COUNTS = (100, 300, 1000)
DISTANCE_NAMES = ("burrows", "eder", "cosine_delta")


@dataclass
class Panel:
    opinions: list[Opinion] = field(default_factory=list)
    variants: list[Opinion] = field(default_factory=list)  # the same methods, with other settings
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, by title

    @contextmanager
    def record_failure(self, title: str) -> Iterator[None]:
        """Report a check that the texts do not permit, and continue with the others."""
        try:
            yield
        except InputError as error:
            self.skipped[title] = error.message


def list_training_texts(case: Case) -> list[Text]:
    """Return the texts of the default model: the known works, and other authors' background."""
    candidates = {text.author for text in case.attributed}
    rivals = [text for text in case.background if text.author not in {None, *candidates}]
    return sorted(case.attributed + rivals, key=lambda text: text.name)


def build_model_opinion(title: str, model: Model, judgements: list[Judgement]) -> Opinion:
    """Return the default model's ranking, tested at the median length of the questioned texts."""
    lengths = sorted(judgement.words for judgement in judgements)
    calibrator = model.get_calibrator(get_trial_length(lengths[len(lengths) // 2]))
    labels = calibrator.trial.labels
    is_correct = calibrator.compute_evidence(calibrator.trial.insiders).winners == labels
    firsts: list[str | None] = [judgement.nearest for judgement in judgements]
    unit = "works" if model.options.counts_only else "passages"
    return Opinion(title, firsts, float(calibrator.weights @ is_correct), len(labels), unit)


def add_rankings(
    panel: Panel, case: Case, uses_syntax: bool, uses_verse: bool, context: Context
) -> None:
    """Add the rankings of the candidates and the background authors, by each other method."""
    dataset = prepare_dataset(
        Case(list_training_texts(case), case.questioned), AttributionSettings.parse_values({})
    )
    tables: dict[str, FeatureTable] = {}

    def rank(
        title: str,
        settings: delta.Settings | nsc.Settings,
        classifier: Classifier | None = None,
        is_variant: bool = False,
    ) -> None:
        context.report_progress(0.9, f"Asking for a second opinion: {title}")
        with panel.record_failure(title):
            samples = _build_samples(dataset, settings, tables, context)
            classifier = classifier or settings.build_classifier()
            opinion = compute_opinion(title, samples, classifier, is_tested=not is_variant)
            (panel.variants if is_variant else panel.opinions).append(opinion)

    rank("Delta", delta.Settings.parse_values({}))
    rank("Shrunken centroids", nsc.Settings.parse_values({}))
    rank("Imposters", delta.Settings.parse_values({}), build_imposters_classifier(context))
    by_centroid = {"distance": "cosine_delta", "nearest": "centroid"}
    if uses_verse:
        rank("Verse", delta.Settings.parse_values(by_centroid | {"family": "verse"}))
    if uses_syntax:
        values = {"family": "pos", "ngram": 3, "features": 300}
        rank("Syntax", delta.Settings.parse_values(by_centroid | values))
    else:
        panel.skipped["Syntax"] = "It is optional, because parsing is slow."

    for count in WORD_COUNTS:
        for name in DISTANCE_NAMES:
            settings = delta.Settings.parse_values({"distance": name, "features": count})
            rank(f"{DISTANCES[name].title}, {count:,} words", settings, is_variant=True)
        shrunken = nsc.Settings.parse_values({"features": count})
        rank(f"Shrunken centroids, {count:,} words", shrunken, is_variant=True)
    variants: dict[str, dict[str, object]] = {
        "Burrows's Delta to each author's mean": {"nearest": "centroid"},
        "Burrows's Delta, words in half of the works": {"culling": 50},
        "Burrows's Delta without pronouns": {"remove_pronouns": True},
    }
    for title, values in variants.items():
        rank(title, delta.Settings.parse_values(values), is_variant=True)


def _build_samples(
    dataset: AttributionDataset,
    settings: delta.Settings | nsc.Settings,
    tables: dict[str, FeatureTable],
    context: Context,
) -> Samples:
    """Count each family once, in `tables`: a rerun has no disk cache."""
    if settings.family not in tables:
        tables[settings.family] = Samples.from_dataset(dataset, settings, context).table
    return Samples(tables[settings.family], dataset, settings)
