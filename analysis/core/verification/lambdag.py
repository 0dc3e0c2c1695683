"""LambdaG: the likelihood of a text's grammar under the author's model and under others'."""

import zlib
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from analysis.core.features.blocks import TokenMask, read_blocks
from analysis.core.features.counts import extract_masked_words
from analysis.core.verification import scorer
from analysis.core.verification.passages import extract_middle
from analysis.core.verification.pipeline import create_verification_method
from analysis.core.verification.sequence_models import (
    KneserNey,
    NGrams,
    SequenceScorer,
    create_references_field,
)
from corpus.text.document import Text
from corpus.text.grouping import sample_evenly

_ALPHABET_SIZE = 500  # approximate number of symbols after masking
_SENTENCE_TERMINATORS = frozenset(".!?。！？।؟")


class Settings(scorer.VerificationSettings):
    known_words: int = scorer.create_known_words_field(10_000)
    questioned_words: int = scorer.create_questioned_words_field(2000)
    trials: int = scorer.create_trials_field(40)
    masking: Literal["endings", "tags"] = Field(
        "endings",
        description="What replaces a content word. tags is its part of speech, as published, and "
        "needs a spaCy model and minutes. endings is its last two letters, in any language.",
    )
    order: int = Field(10, ge=1, le=20, description="The longest run of tokens to model.")
    discount: float = Field(0.75, gt=0, lt=1, description="The Kneser-Ney discount.")
    references: int = create_references_field(30)


class LambdaG(SequenceScorer):
    score_label = "Bits a token by which the author's grammar fits better than others'"
    settings: Settings

    def get_order(self) -> int:
        return self.settings.order

    def fit_sequence_model(self, ngrams: list[NGrams]) -> KneserNey:
        return KneserNey(ngrams, _ALPHABET_SIZE, self.settings.discount)

    def encode_passage(self, passage: Text) -> tuple[np.ndarray, np.ndarray]:
        if self.settings.masking == "tags":
            key = ("masked", passage.digest, passage.language, passage.content.get_annotator())
            masked = self.context.get_or_compute(key, lambda: extract_masked_words(passage))
            labels, ids = masked.labels, masked.ids
        else:
            blocks = read_blocks([(passage.content.get_tokens(), [(0, passage.words)])], False)
            labels, ids = self._mask(blocks), blocks.ids
        codes = np.array([zlib.crc32(label.encode()) + 1 for label in labels])[ids]
        is_terminator = np.array([label in _SENTENCE_TERMINATORS for label in labels])[ids]
        return codes, np.append(True, is_terminator[:-1])

    @cached_property
    def _mask(self) -> TokenMask:
        passages = [extract_middle(work, 2000) for work in sample_evenly(self.background, 300)]
        spans = ((passage.content.get_tokens(), [(0, passage.words)]) for passage in passages)
        return TokenMask.fit(read_blocks(spans, False))


METHOD = create_verification_method(
    LambdaG,
    name="lambdag",
    title="LambdaG",
    description="Hides the content words, learns the author's habits of sentence construction, "
    "and asks whether they predict the text better than the habits of other authors do.",
    parameters=Settings,
    main=("masking", "order"),
    citations=(
        "Nini, A., Halvani, O., Graner, L., Gherardi, V. and Ishihara, S. Authorship verification "
        "based on the likelihood ratio of grammar models. arXiv:2403.08462.",
    ),
)
