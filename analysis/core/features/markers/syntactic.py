"""Markers of sentences, parts of speech, clauses and punctuation, from spaCy's annotation."""

import re
from dataclasses import dataclass

import numpy as np

from analysis.core.features.markers.base import compute_mean, subsample_text
from corpus.text.document import Text, detect_language
from corpus.text.parser import Annotation
from corpus.text.profile import SYNTACTIC_MEASURES, compute_syntactic_profile, has_chinese_labels

MAX_PARSED_WORDS = 4000  # about a third of a second of parsing
_TIGER_LABELS = ("sb", "nk", "oa", "mo", "oc")  # no other scheme has these
_PASSIVE_LABELS = ("auxpass", "aux:pass", "nsubj:pass", "csubj:pass", "expl:pass")
# The lemmas of passive auxiliaries, where the treebank labels them like any other auxiliary.
_PASSIVE_AUXILIARIES = {"es": ("ser",), "ca": ("ser", "ésser"), "ja": ("れる", "られる")}
_PUNCTUATION = {
    "commas": ",",
    "semicolons": ";",
    "colons": ":",
    "hyphens and dashes": "-‐‑–—",
    "question marks": "?",
    "exclamation marks": "!",
    "brackets": "([",
}
# Translation tables from a language's own marks to those of `_PUNCTUATION`.
_MARK_TRANSLATIONS = dict.fromkeys(
    ("zh", "ja", "ko"), str.maketrans("，、；：？！（［【", ",,;:?!([[")
) | dict.fromkeys(("el", "grc"), str.maketrans(";·", "?;"))

type Masks = dict[str, np.ndarray]


@dataclass(frozen=True)
class _Parse:
    """An annotation that is queried for boolean masks over its tokens."""

    annotation: Annotation

    @property
    def head_indices(self) -> np.ndarray:
        return np.arange(len(self.annotation.head)) + self.annotation.head

    def match_labels(self, column: str, *labels: str) -> np.ndarray:
        is_match = np.array([string in labels for string in self.annotation.strings], bool)
        return is_match[getattr(self.annotation, column)]

    def match_pattern(self, column: str, pattern: str) -> np.ndarray:
        labels = filter(re.compile(pattern).search, self.annotation.strings)
        return self.match_labels(column, *labels)

    def match_heads(self, is_dependent: np.ndarray) -> np.ndarray:
        """Return the mask of the tokens that have a dependent in `is_dependent`."""
        return np.bincount(self.head_indices[is_dependent], minlength=len(is_dependent)) > 0


def compute_markers(text: Text) -> dict[str, float]:
    text = subsample_text(text, MAX_PARSED_WORDS)
    annotation, clean_text = text.content.get_annotation(), text.content.get_text()
    profile, language = compute_syntactic_profile(annotation), detect_language([text])
    clean_text = clean_text.translate(_MARK_TRANSLATIONS.get(language, {}))
    return {
        **{name.replace("_", " "): profile.get(name, 0.0) for name in SYNTACTIC_MEASURES},
        **compute_construction_rates(annotation, language),
        **{
            name: 100 * sum(map(clean_text.count, marks)) / text.words
            for name, marks in _PUNCTUATION.items()
        },
    }


def compute_construction_rates(annotation: Annotation, language: str) -> dict[str, float]:
    """Return the clause and tense markers, by the rules of the label scheme of `annotation`."""
    parse = _Parse(annotation)
    if has_chinese_labels(annotation):
        masks = _match_chinese_constructions(parse)
    elif parse.match_labels("dependency", *_TIGER_LABELS).any():
        masks = _match_tiger_constructions(parse)
    elif language == "en":
        masks = _match_english_constructions(parse)
    else:
        masks = _match_universal_constructions(parse, language)
    is_word = ~parse.match_labels("pos", "PUNCT")
    return {name: 100 * compute_mean(mask[is_word]) for name, mask in masks.items()} | {
        "past tense": 100 * compute_mean(_match_past_tense(parse))
    }


def _match_english_constructions(parse: _Parse) -> Masks:
    """Match the labels of spaCy's English models and of the English UD treebanks."""
    return {
        "relative clauses": parse.match_labels("dependency", "relcl", "acl:relcl"),
        "adverbial clauses": parse.match_labels("dependency", "advcl"),
        "complement clauses": parse.match_labels("dependency", "ccomp", "xcomp"),
        "conjuncts": parse.match_labels("dependency", "conj"),
        "passives": parse.match_labels("dependency", "auxpass", "aux:pass"),
    }


def _match_universal_constructions(parse: _Parse, language: str) -> Masks:
    """Match Universal Dependencies, in which the subtypes `relcl` and `pass` are optional."""
    is_relative = parse.match_labels("dependency", "acl")
    if language not in ("ja", "ko", "zh"):  # these have no relative pronouns
        is_relative &= parse.match_heads(parse.match_pattern("morphology", r"PronType=[\w,]*Rel"))
    is_auxiliary = parse.match_labels("dependency", "aux")
    is_auxiliary &= parse.match_labels("lemma", *_PASSIVE_AUXILIARIES.get(language, ()))
    is_passive = parse.match_heads(
        is_auxiliary | parse.match_labels("dependency", *_PASSIVE_LABELS)
    )
    is_passive |= parse.match_labels("pos", "VERB") & parse.match_pattern(
        "morphology", "Voice=Pass"
    )
    return {
        "relative clauses": is_relative | parse.match_labels("dependency", "relcl", "acl:relcl"),
        "adverbial clauses": parse.match_pattern("dependency", "^advcl"),
        "complement clauses": parse.match_pattern("dependency", "^[cx]comp"),
        "conjuncts": parse.match_pattern("dependency", "^conj"),
        "passives": is_passive,
    }


def _match_tiger_constructions(parse: _Parse) -> Masks:
    """Match the German TIGER scheme, in which an auxiliary is the head of its verb (`oc`)."""
    is_verb, is_object = parse.match_pattern("tag", "^V"), parse.match_labels("dependency", "oc")
    is_compound_form = (
        parse.match_pattern("tag", "^V.(PP|INF)")
        & parse.match_pattern("tag", "^V[AM]")[parse.head_indices]
    )
    return {
        "relative clauses": parse.match_labels("dependency", "rc"),
        "adverbial clauses": is_verb & parse.match_labels("dependency", "mo"),
        "complement clauses": is_object & ~is_compound_form,
        "conjuncts": parse.match_labels("dependency", "cj"),
        "passives": is_object
        & parse.match_labels("tag", "VVPP")
        & parse.match_labels("lemma", "werden")[parse.head_indices],
    }


def _match_chinese_constructions(parse: _Parse) -> Masks:
    """Match Stanford's Chinese dependencies, which have no general label for adverbial clauses."""
    is_adverbial = parse.match_labels("pos", "VERB") & parse.match_labels("dependency", "nmod:prep")
    is_adverbial |= parse.match_heads(parse.match_labels("tag", "CS"))  # a subordinator
    return _match_universal_constructions(parse, "zh") | {
        "adverbial clauses": is_adverbial | parse.match_labels("dependency", "advcl:loc")
    }


def _match_past_tense(parse: _Parse) -> np.ndarray:
    """Return whether each tensed token is past. For Chinese: whether each verb marks aspect."""
    if has_chinese_labels(parse.annotation):
        has_aspect = parse.match_heads(parse.match_labels("dependency", "aux:asp"))
        return has_aspect[parse.match_labels("pos", "VERB")]
    is_past = ~parse.match_pattern("morphology", "Tense=(Pres|Fut)")
    return is_past[parse.match_pattern("morphology", "Tense=")]
