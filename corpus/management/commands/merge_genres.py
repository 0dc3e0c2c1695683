from typing import Any

from corpus.catalogue.genres import merge_genres
from corpus.management.commands import merge_authors
from corpus.models import Genre


class Command(merge_authors.Command):
    help = "Merge genres: the works of the others get the one to keep."
    model: Any = Genre
    merge: Any = staticmethod(merge_genres)
