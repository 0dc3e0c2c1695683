"""Check a corpus for defects that bias an analysis."""

from collections.abc import Sequence

from corpus.text.batches import split_into_batches
from corpus.text.document import Text, detect_language
from corpus.text.health import catalogue, conventions, repetition, wording
from corpus.text.health.issues import KINDS, HealthIssue
from corpus.text.health.loading import load_batch

_CATALOGUE_CHECKS = (
    catalogue.check_short_texts,
    catalogue.check_single_works,
    catalogue.check_confounded_columns,
    catalogue.check_confounded_periods,
    catalogue.check_lifespans,
)


def check_health(texts: Sequence[Text]) -> list[HealthIssue]:
    """Return the issues of `texts`, in the order of `KINDS`."""
    texts = sorted(texts, key=lambda text: text.name)
    language = detect_language(texts)
    content_checks = (
        repetition.NoticeCheck(),
        repetition.OverlapCheck(),
        wording.NoiseCheck(language),
        wording.LanguageCheck(language, wording.find_common_words(texts)),
        conventions.ConventionCheck(language),
    )
    for batch in map(load_batch, split_into_batches(texts)):
        for content_check in content_checks:
            content_check.add_batch(batch)
    issues = [issue for check in content_checks for issue in check.iter_issues()]
    issues += [issue for check in _CATALOGUE_CHECKS for issue in check(texts)]
    return sorted(issues, key=lambda issue: list(KINDS).index(issue.kind))
