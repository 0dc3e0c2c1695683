"""Lower the import limits, so that tests can exceed them with small files."""

from corpus.imports import uploads
from corpus.text.ingest import files
from corpus.text.readers import base


def set_import_limit(monkeypatch, name, value):
    """Patch the constant `name` in each module that imports it."""
    for module in (base, files, uploads):
        monkeypatch.setattr(module, name, value, raising=module is base)
