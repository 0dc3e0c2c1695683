"""Register the catalogue's models in the admin."""

from corpus.admin import authors, corpora, works

__all__ = ["authors", "corpora", "works"]
