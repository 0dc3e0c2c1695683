"""Check the works' lengths, authors, genres and dates."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from corpus.text.dates import format_years
from corpus.text.document import Text
from corpus.text.errors import format_count, format_list
from corpus.text.grouping import get_mid_year, group_by
from corpus.text.health.issues import (
    HealthIssue,
    create_issue,
    format_names,
    group_known_works,
)

SHORT_WORDS = 500
CONFOUNDED_FRACTION = 0.8
GAP_YEARS = 30
MIN_AUTHOR_AGE = 5
EDITION_COLUMNS = ("edition", "editor", "translator", "publisher")


def check_short_texts(texts: Sequence[Text]) -> Iterator[HealthIssue]:
    if short := [text for text in texts if text.words < SHORT_WORDS and not text.counts_only]:
        subject = format_count(len(short), "work")
        message = f"{subject} of under {SHORT_WORDS} words: {format_names(short)}."
        yield create_issue("short", message, short)


def check_single_works(texts: Sequence[Text]) -> Iterator[HealthIssue]:
    single_work_authors = {
        author: works
        for author, works in group_known_works(texts).items()
        if len({work.unit for work in works}) == 1
    }
    if single_work_authors:
        message = (
            f"Only one work or group is known by {format_list(single_work_authors)}, "
            "so the author cannot be told from the work."
        )
        yield create_issue(
            "single_work",
            message,
            [work for members in single_work_authors.values() for work in members],
        )


def check_confounded_columns(texts: Sequence[Text]) -> Iterator[HealthIssue]:
    works_by_author = group_known_works(texts)
    yield from _find_confounded_authors(
        works_by_author, "author_genre", "genre", lambda text: text.genre
    )
    for key in sorted({key for text in texts for key in text.extra}):
        if key.lower() in EDITION_COLUMNS:
            yield from _find_confounded_authors(
                works_by_author, "author_edition", key, partial(_get_extra_value, key)
            )


def _get_extra_value(key: str, text: Text) -> str:
    return text.extra.get(key, "")


def _find_confounded_authors(
    works_by_author: dict[str, list[Text]], kind: str, column: str, get_value: Callable[[Text], str]
) -> Iterator[HealthIssue]:
    """Report authors whose works nearly all have recurring values that no other author has."""
    labelled = [work for works in works_by_author.values() for work in works if get_value(work)]
    works_by_value = group_by(labelled, lambda work: get_value(work).casefold())
    if len(works_by_value) < 2 or len({work.author for work in labelled}) < 2:
        return
    exclusive_works: dict[str | None, list[Text]] = {}
    for members in works_by_value.values():
        if len(members) > 1 and len({work.author for work in members}) == 1:
            exclusive_works.setdefault(members[0].author, []).extend(members)
    for author, works in works_by_author.items():
        if len(members := exclusive_works.get(author, [])) >= CONFOUNDED_FRACTION * len(works):
            values = format_list(sorted({get_value(work) for work in members}))
            message = (
                f"Only {author} has works with the {column} {values} ({len(members)} of "
                f"{len(works)}), so a method may learn the {column} in place of the author."
            )
            yield create_issue(kind, message, members)


def check_confounded_periods(texts: Sequence[Text]) -> Iterator[HealthIssue]:
    """Report authors separated by `GAP_YEARS` from the period with the most authors."""
    works_by_author, spans = group_known_works(texts), []
    for author, works in works_by_author.items():
        if years := [year for year in map(get_mid_year, works) if year is not None]:
            spans.append((min(years), max(years), author))
    periods: list[tuple[int, int, list[str]]] = []
    for first, last, author in sorted(spans):
        if periods and first - periods[-1][1] < GAP_YEARS:
            start, end, authors = periods[-1]
            periods[-1] = start, max(end, last), [*authors, author]
        else:
            periods.append((first, last, [author]))
    for first, last, authors in sorted(periods, key=lambda period: len(period[2]))[:-1]:
        message = (
            f"The works of {format_list(authors)} ({format_years(first, last)}) lie "
            f"{GAP_YEARS} years or more from all others, so a method may learn the period in "
            "place of the author."
        )
        yield create_issue(
            "author_period", message, [work for name in authors for work in works_by_author[name]]
        )


def check_lifespans(texts: Sequence[Text]) -> Iterator[HealthIssue]:
    for author, works in group_known_works(texts).items():
        if outside := list(filter(_is_outside_life, works)):
            dated = format_list(
                f"{work.name} ({format_years(*work.date)})" for work in outside if work.date
            )
            message = f"{author} ({format_years(*works[0].life)}) cannot have written {dated} then."
            yield create_issue("outside_life", message, outside)


def _is_outside_life(text: Text) -> bool:
    (born, died), (earliest, latest) = text.life, text.date or (None, None)
    too_early = born is not None and latest is not None and latest < born + MIN_AUTHOR_AGE
    return too_early or (died is not None and earliest is not None and earliest > died)
