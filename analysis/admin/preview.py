"""The live summary of a question: its works, its weaknesses and its estimated duration."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from analysis.core.case import Case
from analysis.durations import estimate_seconds, format_duration
from corpus.text.document import Text
from corpus.text.errors import format_count, format_list
from corpus.text.languages import get_base_code
lazy from analysis.core.attribution import comparability, judging
lazy from analysis.core.verification import background

SHORT_TEXT_WORDS, FEW_DATED_WORKS = 500, 15
type Weakness = tuple[str, str]  # a message, and the name of the form field that remedies it


def summarise_case(task: str, method: str, case: Case) -> dict[str, Any]:
    texts = case.known + case.questioned + case.background
    authors = Counter(text.author for text in case.attributed)
    seconds = estimate_seconds(task, method, len(texts), sum(text.words for text in texts))
    return {
        "case": case,
        "unit": "text" if any(text.part for text in texts) else "work",
        "author_count": len(authors),
        "author_names": format_list((f"{name} ({n:,})" for name, n in authors.most_common()), 6),
        "questioned_titles": [text.part or text.title for text in case.questioned[:3]],
        "weaknesses": list(iter_weaknesses(task, case)),
        "duration": format_duration(seconds),
    }


def iter_weaknesses(task: str, case: Case) -> Iterator[Weakness]:
    if task == "explore":
        return
    if not case.questioned:
        yield "No work is questioned, so the run can only test the known works.", "questioned"
    yield from _check_dates(case) if task == "date" else _check_authors(task, case)
    if short_texts := [text for text in case.questioned if _is_short(text)]:
        yield (
            f"Too little text: fewer than {SHORT_TEXT_WORDS} words in {_format_titles(short_texts)}"
            ". Expect a less certain answer.",
            "questioned",
        )
    languages = {get_base_code(text.language) for text in case.known if text.language}
    if languages and (
        foreign_texts := [
            text
            for text in case.questioned
            if text.language and get_base_code(text.language) not in languages
        ]
    ):
        yield f"No known work is in the language of {_format_titles(foreign_texts)}.", "corpora"


def _is_short(text: Text) -> bool:
    return text.words < SHORT_TEXT_WORDS and not text.counts_only


def _format_titles(texts: list[Text]) -> str:
    return format_list((f"“{text.part or text.title}”" for text in texts), 2)


def _check_dates(case: Case) -> Iterator[Weakness]:
    if len(case.known) < FEW_DATED_WORKS:
        works = format_count(len(case.known), "dated work")
        yield f"Too few works to learn from: {works}. Expect a wide interval or none.", "corpora"
    if (author_count := len({text.author for text in case.known})) > 1:
        yield f"{author_count:,} authors are pooled. One career is dated more closely.", "authors"


def _check_authors(task: str, case: Case) -> Iterator[Weakness]:
    author_count = len({text.author for text in case.known + case.background if text.author})
    # Testing how often an outsider is named takes two candidates and the outsider.
    min_count = background.MIN_AUTHORS if task == "verify" else 3
    if author_count < min_count:
        yield (
            f"Too few rivals: {format_count(author_count, 'author')} in all, where a tested "
            f"answer takes {min_count}. Add comparable authors as background.",
            "background",
        )
    if task == "verify" and not case.authors:
        yield "No author is chosen yet.", "authors"
    work_counts, word_counts = Counter[str](), Counter[str]()
    genres: dict[str, set[str]] = {}
    for text in case.known:
        if text.author and (task == "attribute" or text.author in case.authors):
            work_counts[text.author] += 1
            word_counts[text.author] += judging.MIN_KNOWN_WORDS if text.counts_only else text.words
            genres.setdefault(text.author, set()).update(comparability.expand_genre(text.genre))
    if names := [
        name
        for name, work_count in work_counts.items()
        if work_count < 2 or word_counts[name] < judging.MIN_KNOWN_WORDS
    ]:
        yield (
            f"Too little known text by {format_list(names, 4)}. You can still run, but a reliable "
            f"answer needs two works and {judging.MIN_KNOWN_WORDS:,} words by each author.",
            "corpora",
        )
    for genre in sorted({text.genre for text in case.questioned if text.genre})[:5]:
        labels = comparability.expand_genre(genre)
        if names := [name for name, known in genres.items() if known and known.isdisjoint(labels)]:
            yield (
                f"Another genre: no known work by {format_list(names, 4)} is of the questioned "
                f"genre ({genre}). A change of genre can hide an author.",
                "corpora",
            )
