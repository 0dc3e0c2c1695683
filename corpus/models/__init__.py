from corpus.models.base import Scope
from corpus.models.catalogue import Alias, Attribution, Author, Corpus, Genre, Work
from corpus.models.jobs import AnnotationJob, Job
from corpus.models.texts import (
    Snapshot,
    SnapshotEntry,
    StoredAnnotation,
    StoredScores,
    StoredText,
    StoredTokens,
    TextVersion,
)

__all__ = [
    "Alias",
    "AnnotationJob",
    "Attribution",
    "Author",
    "Corpus",
    "Genre",
    "Job",
    "Scope",
    "Snapshot",
    "SnapshotEntry",
    "StoredAnnotation",
    "StoredScores",
    "StoredText",
    "StoredTokens",
    "TextVersion",
    "Work",
]
