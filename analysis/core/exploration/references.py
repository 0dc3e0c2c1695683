"""The reference word models of outlier detection, and their fit to a corpus."""

from collections import Counter
from collections.abc import Iterable

from analysis.core.case import Case
from analysis.core.context import Context, compute_cache_key
from analysis.core.features.markers.surprisal import extend_general_frequencies
from analysis.core.features.word_model import (
    WordModel,
    compute_divergence,
    count_words,
    fit_background,
)
from analysis.core.result import Table
from corpus.text.document import Text, detect_language

CORPUS_REFERENCE = "these texts themselves"
MIN_COVERAGE = 0.7
MAX_GENRES = 6
_GENERAL_WORD_COUNT = 1e9  # large enough that smoothing does not alter the frequencies


def pool_counts(texts: Iterable[Text]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(count_words(text))
    return counts


def load_references(
    case: Case, corpus_counts: Counter[str], context: Context
) -> dict[str, WordModel]:
    """Return the available reference models by name, the preferred one first."""

    def load_model(texts: list[Text]) -> WordModel:
        key = ("reference model", compute_cache_key(texts))
        return context.get_or_compute(key, lambda: fit_background(map(count_words, texts)))

    models = {}
    if case.reference:
        models["the reference corpus"] = load_model(case.reference)
        genres = Counter(text.genre for text in case.reference if text.genre)
        for genre, _ in genres.most_common(MAX_GENRES) if len(genres) > 1 else ():
            genre_texts = [text for text in case.reference if text.genre == genre]
            models[f"the reference corpus, genre {genre}"] = load_model(genre_texts)
    if general := extend_general_frequencies(corpus_counts, detect_language(case.texts)):
        counts = {word: frequency * _GENERAL_WORD_COUNT for word, frequency in general.items()}
        models["the general word list"] = fit_background([counts])
    return models or {CORPUS_REFERENCE: fit_background([corpus_counts])}


def assess_references(
    models: dict[str, WordModel], corpus_counts: Counter[str]
) -> tuple[Table, list[str]]:
    """Return a table of the fit of each of `models`, and warnings about the first."""
    # Use one vocabulary, or a reference with a larger unknown-word class would seem closer.
    shared_model = fit_background([corpus_counts], 1000)
    counts = shared_model.vectorize_counts(corpus_counts)
    rows = []
    for name, model in models.items():
        coverage = 1 - model.vectorize_counts(corpus_counts)[-1] / corpus_counts.total()
        divergence = compute_divergence(counts, _project_model(shared_model, model))
        rows.append((name, 100 * coverage, float(divergence)))
    selected, coverage, _ = rows[0]
    closest = min(rows, key=lambda row: row[2])[0]
    warnings = []
    if selected == CORPUS_REFERENCE:
        warnings.append(
            "There is no general word list for these texts' language, so they serve as their own "
            "reference. Set the language, or choose a reference corpus."
        )
    elif coverage < 100 * MIN_COVERAGE:
        warnings.append(
            f"The commonest words of {selected} cover only {coverage:.0f}% of these texts, and "
            "the scores cannot tell the other words apart. Choose a reference of the same "
            "language, spelling and period."
        )
    if closest != selected:
        warnings.append(f"These texts are closer to {closest} than to {selected}, which was used.")
    return Table(
        "Does the reference suit the texts?",
        ["reference", "coverage", "divergence"],
        rows,
        note="The first was used. coverage: the percentage of the texts' words that are among the "
        "reference's 5,000 commonest. divergence: in bits a word, on the texts' 1,000 commonest "
        "words; lower suits better.",
    ), warnings


def _project_model(vocabulary: WordModel, model: WordModel) -> WordModel:
    """Map `model` to `vocabulary`. Unlisted words get at most half its lowest probability."""
    listed = dict(zip(model.words, model.probabilities[:-1].tolist(), strict=True))
    unlisted = min(*listed.values(), 1e-5) / 2
    counts = vocabulary.vectorize_counts(dict.fromkeys(vocabulary.words, unlisted) | listed)
    counts[-1] += model.probabilities[-1]
    return WordModel(vocabulary.columns, counts / counts.sum())
