"""Check for texts in another language, and for OCR noise."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from corpus.text.document import Text
from corpus.text.errors import format_list
from corpus.text.health.issues import HealthIssue, create_issue, format_names
from corpus.text.health.loading import SAMPLE_CHARACTERS, LoadedBatch
from corpus.text.languages import (
    LISTED_LANGUAGES,
    get_base_code,
    get_function_words,
    is_frequent,
    match_function_words,
    select_language,
)
from corpus.text.word_frequencies import load_word_frequencies

MIN_WORDS = 100
_COMMON_WORDS, _SAMPLE_TEXTS = 100, 100


class LanguageCheck:
    """Reports texts that are not in their declared language, or not in that of the corpus."""

    def __init__(self, corpus_language: str, common_words: set[str]) -> None:
        self.corpus_language, self.common_words = corpus_language, common_words
        self.findings: dict[str, list[Text]] = {}
        self.coverage: dict[Text, float] = {}

    def add_batch(self, batch: LoadedBatch) -> None:
        all_rates = _compute_function_word_rates(batch).tolist()
        coverage = (batch.count_words(self.common_words) / np.maximum(batch.totals, 1)).tolist()
        for text, rates, fraction in zip(batch.texts, all_rates, coverage, strict=True):
            if finding := self._describe_mismatch(text, rates):
                self.findings.setdefault(finding, []).append(text)
            elif text.words >= MIN_WORDS:
                self.coverage[text] = fraction

    def _describe_mismatch(self, text: Text, rates: list[float]) -> str:
        expected = get_base_code(text.language) or self.corpus_language
        rate = rates[LISTED_LANGUAGES.index(expected)] if expected in LISTED_LANGUAGES else 1
        if text.words >= MIN_WORDS and rate < max(rates) / 2 and (guess := select_language(rates)):
            return f"The words look like {guess}, not {expected},"
        if expected != self.corpus_language:
            return f"The language is {expected}, and the corpus's {self.corpus_language},"
        return ""

    def iter_issues(self) -> Iterator[HealthIssue]:
        # This needs no word list, so it also serves the languages that cannot be guessed.
        threshold = np.median([*self.coverage.values()] or [0]) / 3
        outliers = [text for text, fraction in self.coverage.items() if fraction < threshold]
        findings = self.findings | {"The corpus's commonest words are rare": outliers}
        for finding, texts in findings.items():
            if texts:
                yield create_issue("language", f"{finding} in {format_names(texts)}.", texts)


def _compute_function_word_rates(batch: LoadedBatch) -> np.ndarray:
    """Return a row per text, and a column for each of `LISTED_LANGUAGES`."""
    membership, totals = match_function_words(batch.forms), batch.totals[batch.text_ids]
    is_counted = membership.any(axis=1)[batch.form_ids] & is_frequent(batch.counts, totals)
    text_ids, form_ids = batch.text_ids[is_counted], batch.form_ids[is_counted]
    fractions, text_count = batch.counts[is_counted] / totals[is_counted], len(batch.texts)
    return np.column_stack(
        [np.bincount(text_ids, fractions * column[form_ids], text_count) for column in membership.T]
    )


def find_common_words(texts: Sequence[Text]) -> set[str]:
    """Return the words that are most often among a text's most frequent."""
    text_counts = Counter[str]()
    for text in texts[:: max(len(texts) // _SAMPLE_TEXTS, 1)]:
        counts = text.content.get_counts()
        top = np.argsort(counts.counts, kind="stable")[-_COMMON_WORDS:]
        text_counts.update(counts.forms[index].lower() for index in top[::-1].tolist())
    return {form for form, _ in text_counts.most_common(_COMMON_WORDS)}


# Per 1,000 words. Only some error types are detected, so the true rate is far higher.
MAX_NOISE_RATE = 3
MIN_DISTINCT_ERRORS = 5
_WORD = re.compile(r"\w+")
# OCR confusions as printed>recognised; ſ is recognised as f.
_CONFUSIONS = "h>b h>li h>ii e>c e>o c>e n>u n>ii u>n m>rn m>in w>vv s>f t>l i>l l>i d>cl o>c b>h"
_GARBLED = re.compile(
    r"""[^\W\d_][015][a-z]+ | (?<![\w.,:/-])[01](?!st|th|er|re)[a-z]{2,}  # digits for letters
    | [a-z][\^~|■•¬][a-z]+ | \ufffd\w* | Ã[\x80-\xbf]\w* | â€\w*  # specks, and a wrong encoding
    | [a-z]-\ ?\n[a-z]+  # a word broken at the line's end""",
    re.VERBOSE,
)
# Every match of _GARBLED contains one of these, which are ten times faster to search for.
_GARBLED_PREFILTER = re.compile(r"[-015^~|■•¬\ufffdÃâ](?:(?<=[015])[a-z]|(?<=-) ?\n|(?<![-015]))")


class NoiseCheck:
    """Reports texts with many misread or broken words."""

    def __init__(self, corpus_language: str) -> None:
        self.corpus_language = corpus_language
        self.issues: list[HealthIssue] = []

    def add_batch(self, batch: LoadedBatch) -> None:
        misreadings = [
            _build_misreadings(get_base_code(text.language) or self.corpus_language)
            if sample
            else frozenset[str]()
            for text, sample in zip(batch.texts, batch.samples, strict=True)
        ]
        # A sample that is not cut has a misreading only if one of the text's forms contains it.
        all_misreadings = frozenset[str]().union(*set(misreadings))
        suspects = {
            form for form in batch.forms if all_misreadings.intersection(_WORD.findall(form))
        }
        rows = zip(
            batch.texts, batch.samples, misreadings, batch.count_words(suspects), strict=True
        )
        for text, sample, text_misreadings, suspect_count in rows:
            if (
                suspect_count
                or len(sample) > SAMPLE_CHARACTERS
                or _GARBLED_PREFILTER.search(sample)
            ):
                self._check_sample(text, sample, text_misreadings)

    def _check_sample(self, text: Text, sample: str, misreadings: frozenset[str]) -> None:
        words = _WORD.findall(sample.lower())
        errors = list(filter(misreadings.__contains__, words))
        if _GARBLED_PREFILTER.search(sample):
            errors += (" ".join(garbled.split()) for garbled in _GARBLED.findall(sample))
        rate = 1000 * len(errors) / max(len(words), 1)
        if len(set(errors)) >= MIN_DISTINCT_ERRORS and rate >= MAX_NOISE_RATE:
            examples = format_list(f"“{word}”" for word, _ in Counter(errors).most_common(4))
            message = (
                f"In {text.name}, about {rate:.0f} words in 1,000 look misread or broken, "
                f"such as {examples}."
            )
            self.issues.append(create_issue("ocr_noise", message, [text]))

    def iter_issues(self) -> Iterator[HealthIssue]:
        return iter(self.issues)


@cache
def _build_misreadings(language: str) -> frozenset[str]:
    """Return the non-words that one OCR confusion makes of a function word."""
    if language not in LISTED_LANGUAGES or not (frequencies := load_word_frequencies(language)):
        return frozenset()
    words = get_function_words(language)
    misread = {
        word[: match.start()] + recognised + word[match.end() :]
        for printed, recognised in (confusion.split(">") for confusion in _CONFUSIONS.split())
        for word in words
        for match in re.finditer(printed, word)
        if len(word) >= 3
    }
    return frozenset(misread - words - frequencies.keys())
