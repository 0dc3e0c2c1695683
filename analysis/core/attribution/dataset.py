"""The settings that every attribution method has, and a case prepared according to them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from analysis.core.attribution.model import check_candidates
from analysis.core.case import Case, filter_texts, get_values
from analysis.core.method import Parameters
from corpus.text.document import Text, join_texts
from corpus.text.errors import InputError, format_list
from corpus.text.grouping import encode_labels, group_by, merge_to_size

MIN_AUTHOR_AGE = 10


class AttributionSettings(Parameters):
    open_set: bool = Field(
        True,
        description="Allow that none of the candidates wrote the text. Turned off, the answer is "
        "only who is nearest.",
    )
    unlisted_prior: float = Field(
        0.5,
        ge=0,
        lt=1,
        description="How likely it was beforehand that none of the candidates wrote the text. "
        "0 gives the closed-set answer.",
    )
    words_only: bool = Field(
        False,
        description="Keep punctuation out of the default model, which gives every verdict. Use it "
        "where editors or scribes supplied the punctuation.",
    )
    spacing: bool = Field(
        False,
        description="Also use patterns of spacing, capitals and punctuation. Only for texts that "
        "their authors typed: in edited texts these identify the edition. PAN problems always do.",
    )
    verse: bool = Field(
        True,
        description="Where every candidate's works are English or French verse, also weigh metre, "
        "pauses and rhyme.",
    )
    priors: dict[str, NonNegativeFloat] = Field(
        {},
        description="Weights for candidates from outside evidence, as in Madison: 2; Jay: 0. "
        "Those not listed weigh 1.",
    )
    priors_from_dates: bool = Field(
        False,
        description="Rule out candidates who were dead or under ten when a text was written.",
    )
    split: dict[str, str] = Field(
        {},
        description="Enter an author as several candidates, at a year or by a catalogue field, as "
        "in James: 1895; Burns: genre.",
    )
    composite: bool = Field(False, description="Join each candidate's short known texts.")
    composite_words: int = Field(
        2000, ge=100, le=1_000_000, description="The least length of such a composite."
    )
    join: str = Field(
        "",
        description="Read as one text the questioned texts that agree in this catalogue field, "
        "such as group.",
    )
    false_discovery_rate: float = Field(
        0.1,
        gt=0,
        lt=1,
        description="In a batch of questioned texts, the share of wrong answers to tolerate.",
    )
    errors_by: str = Field(
        "",
        description="Break down each author's held-out errors by this catalogue field, such as "
        "genre, or by a column of your own.",
    )

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.errors_by and self.composite:
            raise ValueError("A composite may mix the groups of errors_by. Leave one of them out.")
        if self.spacing and self.words_only:
            raise ValueError("spacing needs the punctuation that words_only drops. Set only one.")
        return self


@dataclass
class AttributionDataset:
    case: Case
    known: list[Text]  # each with its candidate's name as its author
    names: list[str]  # of the candidates, sorted
    authors: dict[str, str]  # by candidate; they differ where an author is split
    questioned: list[Text]
    members: list[list[Text]]  # the case's texts that each questioned text joins
    priors: np.ndarray  # questioned texts by candidates, as weights

    @property
    def labels(self) -> np.ndarray:
        """Each known text's index in `names`."""
        return encode_labels([text.author for text in self.known])


def prepare_dataset(
    case: Case, settings: AttributionSettings, uses_background: bool = False
) -> AttributionDataset:
    """With `uses_background`, one candidate is enough if there are background authors."""
    if is_pan_case(case):
        raise InputError(
            "Only the default method answers PAN problems. Omit the method.",
            code="conflicting_options",
        )
    check_candidates(case.known, case.background if uses_background else [])
    if settings.errors_by:
        get_field_values(case.known, settings.errors_by)  # reject a misspelt field before fitting
    lifespans = {str(text.author): text.life for text in case.known}
    splits = _resolve_names(settings.split, list(lifespans), "split")
    known, authors = [], {}
    for author, works in group_by(case.known, lambda text: str(text.author)).items():
        for text, name in zip(works, _split_author(works, author, splits.get(author)), strict=True):
            known.append(text if name == author else replace(text, authors=(name,)))
            authors[name] = author
    known.sort(key=lambda text: text.name)
    if settings.composite:
        known = build_composites(known, settings.composite_words)

    members = [[text] for text in case.questioned]
    if settings.join and members:
        values = get_field_values(case.questioned, settings.join)
        members = list(group_by(case.questioned, lambda text: values[text] or text).values())

    names = sorted(authors)
    raw_priors = _resolve_names(settings.priors, [*lifespans, *names], "priors")
    weights = [raw_priors.get(name, raw_priors.get(authors[name], 1.0)) for name in names]
    if not any(weights):
        raise InputError(
            "priors rules out every candidate. Give one a weight above 0.", code="invalid_setting"
        )
    priors = np.tile(weights, (len(members), 1))
    if settings.priors_from_dates:
        for row, texts in zip(priors, members, strict=True):
            row *= [all(_could_write(lifespans[authors[n]], t) for t in texts) for n in names]
    questioned = [join_texts(texts) for texts in members]
    return AttributionDataset(case, known, names, authors, questioned, members, priors)


def is_pan_case(case: Case) -> bool:
    return not case.known and any("problem" in text.extra for text in case.questioned)


def build_composites(known: list[Text], min_words: int) -> list[Text]:
    """Join each author's texts up to `min_words`, so that no work lies in two folds.

    A group that is long enough is joined within itself. Shorter groups are joined whole.
    """
    composites = []
    for works in group_by(known, lambda text: text.author).values():
        short_units = []
        for unit in group_by(works, lambda text: text.unit).values():
            if sum(text.words for text in unit) < min_words:
                short_units.append(unit)
            else:
                composites += _join_to_size([[text] for text in unit], min_words)
        composites += _join_to_size(short_units, min_words)
    return sorted(composites, key=lambda text: text.name)


def _join_to_size(units: list[list[Text]], min_words: int) -> list[Text]:
    return [join_texts(texts) for texts in merge_to_size(units, lambda text: text.words, min_words)]


def get_field_values(texts: list[Text], field: str) -> dict[Text, str]:
    """Return each text's value of the catalogue `field`, which must exist."""
    field = field.strip().lower()
    if field == "date":
        return {text: str(text.date or "") for text in texts}
    filter_texts(texts, [f"{field}=*"])
    return {text: "; ".join(get_values(text, field)) for text in texts}


def _resolve_names[Value](
    values: Mapping[str, Value], names: list[str], setting: str
) -> dict[str, Value]:
    """Return `values` with its keys spelt as in `names`."""
    spellings = {name.casefold(): name for name in names}
    if unknown := [name for name in values if name.casefold() not in spellings]:
        raise InputError(
            f"{setting} names {format_list(unknown)}, who is not a candidate. "
            f"Choose among {format_list(sorted(set(names)), 40)}.",
            code="unknown_author",
        )
    return {spellings[name.casefold()]: value for name, value in values.items()}


def _split_author(works: list[Text], author: str, split: str | None) -> list[str]:
    """Return each work's candidate name. `split` is a year or a catalogue field."""
    if not split:
        return [author] * len(works)
    if not split.removeprefix("-").isdecimal():
        values = get_field_values(works, split).values()
        return [f"{author} ({value or 'other'})" for value in values]
    years = [[year for year in text.date or () if year is not None] for text in works]
    if undated := [text.name for text, dates in zip(works, years, strict=True) if not dates]:
        raise InputError(
            f"{author} cannot be split at {split}, because there is no date for "
            f"{format_list(undated)}. Date those works, or leave them out.",
            code="missing_date",
        )
    return [f"{author} ({'before' if np.mean(y) < int(split) else 'from'} {split})" for y in years]


def _could_write(lifespan: tuple[int | None, int | None], text: Text) -> bool:
    (born, died), (earliest, latest) = lifespan, text.date or (None, None)
    is_too_young = born is not None and latest is not None and latest < born + MIN_AUTHOR_AGE
    return not (is_too_young or (died is not None and earliest is not None and earliest > died))
