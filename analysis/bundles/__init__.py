"""Bundles: one experiment with its texts and finished runs, for another installation."""

from analysis.bundles.reader import import_bundle
from analysis.bundles.writer import export_bundle

__all__ = ["export_bundle", "import_bundle"]
