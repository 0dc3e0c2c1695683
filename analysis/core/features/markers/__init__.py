"""Marker families, defined in docs/markers.md. Module and marker names are stored.

Each module's `compute_markers(text)` returns the same keys for every text, with finite,
non-negative values.
"""
