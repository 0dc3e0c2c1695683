"""Check whether the conventions of editions coincide with authors."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from corpus.text.document import Text
from corpus.text.errors import format_list
from corpus.text.grouping import group_by
from corpus.text.health.issues import HealthIssue, create_issue
from corpus.text.health.loading import LoadedBatch
from corpus.text.languages import get_base_code

MIN_OCCURRENCES = 5
# How far agreement within authors exceeds agreement among all works, from 0 to 1 (Cohen's kappa).
MIN_AGREEMENT = 0.6


@dataclass(frozen=True)
class Convention:
    """A text follows the variant whose pattern matches most often."""

    name: str
    variants: dict[str, str]
    language: str = ""
    default: str = ""  # the variant of a text in which no pattern matches often enough
    is_normalised: bool = False  # by `corpus.text.spelling`

    @cached_property
    def patterns(self) -> dict[str, re.Pattern[str]]:
        return {name: re.compile(pattern) for name, pattern in self.variants.items()}

    def find_variant(self, sample: str) -> str:
        counts = {name: len(pattern.findall(sample)) for name, pattern in self.patterns.items()}
        variant = max(counts, key=counts.__getitem__)
        if counts[variant] >= MIN_OCCURRENCES:
            return variant
        return self.default if len(sample) >= 2000 else ""


CONVENTIONS = (
    Convention("quotation marks", {"“…”": "“", '"…"': ' "', "‘…’": "‘", "'…'": " '", "«…»": "«"}),
    Convention("dashes", {"—": "—", "--": "--", "–": " – ", "-": " - "}),
    Convention(
        "spelling",
        {
            "honour": "(?:hono|colo|favo|labo|neighbo|humo)ur",
            "honor": r"(?:hono|colo|favo|labo|neighbo|humo)r(?:s|ed|able)?\b",
        },
        "en",
    ),
    Convention("spelling", {"étoit": r"(?:ét|av)oi(?:t|ent)\b", "était": "(?:ét|av)ai[te]"}, "fr"),
    Convention("spelling", {"daß": "daß", "dass": r"dass\b"}, "de"),
    Convention("u and v", {"haue": " haue ", "have": " have "}, "en", is_normalised=True),
    Convention("u and v", {"vel": "v"}, "la", "uel", is_normalised=True),
    Convention("i and j", {"jam": "j"}, "la", "iam", is_normalised=True),
    Convention("accents", {"καὶ": "καὶ", "καί": "καί", "και": "και "}, "grc", is_normalised=True),
    Convention("е and ё", {"ещё": "ещё", "еще": "еще"}, "ru", is_normalised=True),
)


class ConventionCheck:
    def __init__(self, corpus_language: str) -> None:
        self.corpus_language = corpus_language
        self.variants = [(convention, dict[Text, str]()) for convention in CONVENTIONS]

    def add_batch(self, batch: LoadedBatch) -> None:
        samples = [
            (text, sample.replace("\n", " "), get_base_code(text.language) or self.corpus_language)
            for text, sample in zip(batch.texts, batch.samples, strict=True)
            if text.author and not text.counts_only
        ]
        for convention, by_text in self.variants:
            for text, sample, language in samples:
                if convention.language in ("", language) and (
                    variant := convention.find_variant(sample)
                ):
                    by_text[text] = variant

    def iter_issues(self) -> Iterator[HealthIssue]:
        for convention, by_text in self.variants:
            if _compute_author_agreement(by_text) >= MIN_AGREEMENT:
                message = _describe_split(convention, by_text)
                yield create_issue("author_convention", message, by_text)


def _compute_author_agreement(variants: dict[Text, str]) -> float:
    """Return kappa for pairs of works by one author, or 0 unless two variants each recur so."""

    def count_pairs(keys: Iterator[object]) -> int:
        return sum(math.comb(count, 2) for count in Counter(keys).values())

    counts = Counter((text.author, variant) for text, variant in variants.items())
    if len({variant for (_, variant), count in counts.items() if count > 1}) < 2:
        return 0.0
    observed = count_pairs(counts.elements()) / count_pairs(text.author for text in variants)
    expected = count_pairs(iter(variants.values())) / math.comb(len(variants), 2)
    return (observed - expected) / (1 - expected)


def _describe_split(convention: Convention, variants: dict[Text, str]) -> str:
    main_variants = {
        author: Counter(variants[work] for work in works).most_common(1)[0][0]
        for author, works in group_by(variants, lambda text: text.author or "").items()
    }
    groups = "; ".join(
        f"{variant} in {format_list(authors)}"
        for variant, authors in group_by(sorted(main_variants), main_variants.__getitem__).items()
    )
    effect = (
        "Experiments normalise this, unless keep_spelling is set."
        if convention.is_normalised
        else "A method may learn the edition in place of the author."
    )
    return f"The editions' {convention.name} and the authors coincide: {groups}. {effect}"
