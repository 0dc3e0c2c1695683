"""The kinds of health issue, and the helpers that all checks share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from corpus.text.document import Text
from corpus.text.errors import format_list
from corpus.text.grouping import group_by_author

# The heading and remedy of each kind. Keys and text appear in JSON output.
KINDS = {
    "duplicate": ("Duplicates", "Keep one and remove the others from the corpus."),
    "near_duplicate": ("Near duplicates", "Keep the best edition, or give these works one group."),
    "contained": (
        "One text inside another",
        "Keep the whole or its parts, or give these works one group.",
    ),
    "boilerplate": (
        "Left-over boilerplate",
        "Correct the text, so that it holds only the author's words.",
    ),
    "ocr_noise": (
        "OCR noise",
        "Correct the text or find a cleaner copy. For garbled accents, read the original file "
        "again in another encoding.",
    ),
    "language": (
        "Another language",
        "Correct the work's language, or move the work to a corpus in its own language.",
    ),
    "short": (
        "Short texts",
        "Add longer works if there are any, and expect weak evidence from these.",
    ),
    "single_work": (
        "Authors with one work",
        "Add another work by each, or merge authors who are one person.",
    ),
    "author_genre": (
        "Author confounded with genre",
        "Add other authors' works of this genre, or narrow your question to one genre.",
    ),
    "author_edition": (
        "Author confounded with edition",
        "Take the authors' works from comparable editions, or even out their spelling.",
    ),
    "author_convention": (
        "Author confounded with spelling or punctuation",
        "Take the authors' works from comparable editions, or compare words without punctuation.",
    ),
    "author_period": (
        "Author confounded with period",
        "Add contemporaries, or narrow your question to one period.",
    ),
    "outside_life": (
        "Dates outside the author's life",
        "Correct the date or the attribution. Give a posthumous work its date of composition.",
    ),
}


@dataclass(frozen=True)
class HealthIssue:
    kind: str
    message: str
    works: tuple[int, ...]
    remedy: str


def create_issue(kind: str, message: str, texts: Iterable[Text]) -> HealthIssue:
    return HealthIssue(kind, message, tuple(text.work for text in texts), KINDS[kind][1])


def format_names(texts: Iterable[Text]) -> str:
    return format_list((text.name for text in texts), max_count=6)


def group_known_works(texts: Sequence[Text]) -> dict[str, list[Text]]:
    return group_by_author([text for text in texts if text.author])
