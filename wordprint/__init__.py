"""Wordprint: a corpus manager and stylometry workbench."""

__version__ = "0.2.0"
