"""Verification by cross-compression: a model of one text encodes its author's others better."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from analysis.core.verification import scorer
from analysis.core.verification.passages import Sample
from analysis.core.verification.pipeline import create_verification_method
from analysis.core.verification.sequence_models import (
    NGrams,
    PartialMatching,
    SequenceScorer,
    create_references_field,
)
from corpus.text.document import Text

_ALPHABET_SIZE = 256


class Settings(scorer.VerificationSettings):
    known_words: int = scorer.create_known_words_field(5000)
    questioned_words: int = scorer.create_questioned_words_field(2000)
    trials: int = scorer.create_trials_field(40)
    order: int = Field(5, ge=1, le=10, description="How many characters of context to use.")
    references: int = create_references_field(3)


class Compression(SequenceScorer):
    score_label = "Bits a character saved, against models of other authors"
    settings: Settings

    def get_order(self) -> int:
        return self.settings.order + 1

    def encode_passage(self, passage: Text) -> tuple[np.ndarray, np.ndarray]:
        # Collapse whitespace, which reflects typesetting and not the author.
        text = " ".join(passage.content.get_text().split())
        codes = np.frombuffer(text.encode("utf-32-le"), np.uint32) + 1
        return codes, np.arange(len(codes)) == 0

    def fit_sequence_model(self, ngrams: list[NGrams]) -> PartialMatching:
        return PartialMatching(ngrams, _ALPHABET_SIZE)

    def fit(self, training: list[Text]) -> scorer.Model:
        compute_gains = self.build_gain_function(training)

        def score_symmetrically(pairs: Sequence[scorer.Pair]) -> np.ndarray:
            comparisons: list[tuple[Sample, Sample]] = [
                (pair.known, (pair.questioned,)) for pair in pairs
            ]
            return (
                compute_gains(comparisons) + compute_gains([(b, a) for a, b in comparisons])
            ) / 2

        return score_symmetrically


METHOD = create_verification_method(
    Compression,
    name="compression",
    title="Compression (PPM)",
    description="Learns which characters follow which on each side, and measures how well that "
    "compresses the other side, against what as much text by other authors achieves.",
    parameters=Settings,
    main=("order",),
    caveats=("Shared names, subjects and typography help compression as much as shared style.",),
    citations=("After the compression baseline of the PAN 2022 verification task.",),
)
