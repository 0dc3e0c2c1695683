"""Detection of overlapping texts, which would leak test data into training."""

from dataclasses import replace

from analysis.core.case import ROLES, Case
from analysis.core.context import Context
from corpus.text.document import Text
from corpus.text.errors import InputError, format_count, format_list
from corpus.text.overlap import (
    DEPENDENT_OVERLAP,
    Fingerprint,
    Overlap,
    compute_fingerprints,
    find_connected_components,
    find_overlaps,
)

TRAINING_ROLES = tuple(role for role in ROLES if role != "questioned")
LEAK_OVERLAP = 0.5  # as a fraction of the questioned text
WARNING_OVERLAP = 0.1  # as a fraction of the shorter text
# From this many questioned texts, a few duplicates are normal and are removed automatically.
BATCH_SIZE = 20

# For each questioned text, the training texts that overlap it and the fraction that each covers.
type OverlapPairs = dict[Text, list[tuple[Text, float]]]


def remove_leaks(case: Case, context: Context) -> tuple[Case, list[str]]:
    """Return `case` without leaks, and warnings that describe the changes."""
    training = [text for role in TRAINING_ROLES for text in getattr(case, role)]
    texts, overlaps = _load_overlaps(training, case.questioned, context)
    questioned, training_set = set(case.questioned), set(training)
    copies: list[tuple[Text, Text]] = []
    duplicates: OverlapPairs = {}
    quotations: OverlapPairs = {}
    for overlap in overlaps:
        shorter, longer = texts[overlap.shorter], texts[overlap.longer]
        is_dependent = overlap.fraction_of_shorter >= DEPENDENT_OVERLAP
        if shorter in questioned or longer in questioned:
            text, other, fraction = shorter, longer, overlap.fraction_of_shorter
            if text not in questioned:
                text, other, fraction = longer, shorter, overlap.fraction_of_longer
            if other in training_set:
                pairs = duplicates if is_dependent else quotations
                pairs.setdefault(text, []).append((other, fraction))
        elif is_dependent:
            copies.append((shorter, longer))

    leaks = {
        text: matches
        for text, matches in duplicates.items()
        if _compute_leaked_fraction(text, matches) >= LEAK_OVERLAP
    }
    case, warnings = _remove_duplicates(case, leaks)
    all_pairs = quotations | duplicates
    if minor_overlaps := {text: all_pairs[text] for text in all_pairs if text not in leaks}:
        warnings.append(
            "Wording shared with training texts may sway the answer for "
            f"{_format_overlaps(minor_overlaps)}. "
            "The percentages are of the questioned text. Cut quotations out to be sure."
        )
    case, group_warnings = _group_copies(case, copies)
    return case, warnings + group_warnings


def _load_overlaps(
    training: list[Text], questioned: list[Text], context: Context
) -> tuple[list[Text], list[Overlap]]:
    """Return the sorted texts and their overlaps.

    The overlap cache serves other roles for the same texts; the fingerprint cache serves new
    questioned texts.
    """
    training = sorted(training, key=lambda text: text.digest)
    texts = sorted(training + questioned, key=lambda text: text.digest)

    def index_fingerprints(texts: list[Text]) -> dict[str, Fingerprint]:
        return dict(zip((t.digest for t in texts), compute_fingerprints(texts), strict=True))

    def compute_overlaps() -> list[Overlap]:
        key = ("fingerprints", [text.digest for text in training])
        fingerprints = context.get_or_compute(key, lambda: index_fingerprints(training))
        fingerprints = fingerprints | index_fingerprints(questioned)
        return find_overlaps([fingerprints[text.digest] for text in texts], WARNING_OVERLAP)

    return texts, context.get_or_compute(
        ("overlaps", [text.digest for text in texts]), compute_overlaps
    )


def _compute_leaked_fraction(text: Text, matches: list[tuple[Text, float]]) -> float:
    """Sum over the works that `text` contains. A passage that many works share counts once."""
    contained = [
        fraction
        for other, fraction in matches
        if fraction * text.words >= LEAK_OVERLAP * other.words
    ]
    return max(sum(contained), *(fraction for _, fraction in matches))


def _remove_duplicates(case: Case, leaks: OverlapPairs) -> tuple[Case, list[str]]:
    if not leaks:
        return case, []
    duplicates = {duplicate for matches in leaks.values() for duplicate, _ in matches}
    remaining = {
        role: [text for text in getattr(case, role) if text not in duplicates]
        for role in TRAINING_ROLES
    }
    loses_author = {text.author for text in case.known} != {
        text.author for text in remaining["known"]
    }
    if len(case.questioned) < BATCH_SIZE or 2 * len(leaks) > len(case.questioned) or loses_author:
        raise InputError(
            "A questioned text is also in training, where it would be matched with itself: "
            f"{_format_overlaps(leaks)}. Remove the training copy from its corpus, leave it out "
            f'with --where "file!={min(text.file for text in duplicates)}", or question both.',
            code="training_leak",
        )
    return replace(case, **remaining), [
        f"Left {format_count(len(duplicates), 'work')} out of training for repeating a "
        f"questioned text: {_format_overlaps(leaks)}."
    ]


def _group_copies(case: Case, copies: list[tuple[Text, Text]]) -> tuple[Case, list[str]]:
    """Merge the groups of each pair in `copies`, so that folds hold them out together."""
    copies = [(first, second) for first, second in copies if first.unit != second.unit]
    members = {text.unit: text for pair in copies for text in pair}
    units = sorted(members)
    indices = {unit: index for index, unit in enumerate(units)}
    groups: dict[str, str] = {}
    descriptions = []
    for component in find_connected_components(
        (indices[first.unit], indices[second.unit]) for first, second in copies
    ):
        texts = [members[units[index]] for index in component]
        name = min((t.group for t in texts if t.group), default=f"copies of {texts[0].name}")
        groups |= {text.unit: name for text in texts}
        descriptions.append(" = ".join(text.name for text in texts[:3]) + " = …" * (len(texts) > 3))
    if not groups:
        return case, []
    regrouped = {
        role: [
            replace(text, group=groups[text.unit]) if text.unit in groups else text
            for text in getattr(case, role)
        ]
        for role in ROLES
    }
    return replace(case, **regrouped), [
        "Training works that repeat one another were held out together: "
        f"{format_list(descriptions, 5)}."
    ]


def _format_overlaps(overlaps: OverlapPairs) -> str:
    descriptions = []
    for text in sorted(overlaps, key=lambda text: text.name):
        sources = (f"{fraction:.0%} in {other.name}" for other, fraction in overlaps[text])
        descriptions.append(f"{text.name} ({format_list(sources, 3)})")
    return format_list(descriptions, 5)
