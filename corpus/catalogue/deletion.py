"""Preview what deleting a corpus would do."""

from typing import TypedDict

from accounts.models import User
from corpus.catalogue.works import describe_affected_corpora, get_deletion_blocker
from corpus.models import Corpus


class DeletionPreviewData(TypedDict):
    works: int
    """How many works were imported into the corpus, and would be deleted with it."""
    affected_corpora: list[str]
    """A sentence for each other corpus that would lose works."""
    blocker: str
    """Why the corpus cannot be deleted. Empty if it can."""


def serialize_deletion_preview(corpus: Corpus, user: User) -> DeletionPreviewData:
    works = corpus.own_works.all()
    return {
        "works": works.count(),
        "affected_corpora": describe_affected_corpora(works, user, corpus),
        "blocker": get_deletion_blocker(works, corpus),
    }
