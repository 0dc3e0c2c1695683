"""Helpers that tests and benchmarks share."""

from pathlib import Path

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
