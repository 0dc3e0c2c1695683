"""The feature and sampling settings that methods share."""

from typing import Literal, Self

from pydantic import Field, model_validator

from analysis.core.method import Parameters

CountedFamily = Literal[
    "words",
    "function_words",
    "characters",
    "punctuation",
    "masked",
    "lemmas",
    "pos",
    "dependencies",
    "morphology",
    "verse",
]
# These values are stored, and each is also the name of a module in `markers`.
MarkerFamily = Literal[
    "lexical", "semantic", "syntactic", "entropic", "phonetic", "surprisal", "lm_surprisal"
]
Family = Literal[CountedFamily, MarkerFamily]


class FeatureSettings(Parameters):
    family: Family = Field(
        "words",
        description="What to count or measure. lemmas, pos, dependencies, morphology, masked "
        "and syntactic need a spaCy model, and lm_surprisal "
        "the extra wordprint[lm].",
    )
    features: int = Field(
        500, ge=1, le=50_000, description="How many of the commonest features to use."
    )
    ngram: int = Field(
        1, ge=1, le=8, description="Count runs of this many words, characters or tags."
    )
    start_rank: int = Field(
        1, ge=1, le=1_000_000, description="Start at this place in the frequency list."
    )
    culling: float = Field(
        0, ge=0, le=100, description="Keep features found in at least this percentage of texts."
    )
    word_list: list[str] = Field([], description="Count only these features.")
    stop_words: list[str] = Field([], description="Leave these features out.")
    remove_pronouns: bool = Field(
        False, description="Leave out personal pronouns, which follow the narrator's viewpoint."
    )
    keep_case: bool = Field(False, description="Count The and the separately.")
    sampling: Literal["whole", "consecutive", "random"] = Field(
        "whole", description="Use whole texts, consecutive samples or random bags of words."
    )
    sample_size: int = Field(2000, ge=10, le=10_000_000, description="Words in a sample.")
    samples: int = Field(1, ge=1, le=1000, description="Random samples to draw from each text.")

    @model_validator(mode="after")
    def _validate_ngram(self) -> Self:
        if self.family == "function_words" and self.ngram > 1:
            raise ValueError(
                f"family=function_words requires ngram=1, not {self.ngram}. "
                "For n-grams, use family=masked."
            )
        if self.family == "verse" and self.ngram > 1:
            raise ValueError(f"family=verse requires ngram=1, not {self.ngram}.")
        return self
