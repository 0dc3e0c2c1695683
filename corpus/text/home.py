"""Locate the data directory."""

import os
from pathlib import Path

from platformdirs import user_data_path


def get_data_directory() -> Path:
    """Return WORDPRINT_HOME or the user's data directory, created with mode 0700 if missing."""
    directory = Path(os.environ.get("WORDPRINT_HOME") or user_data_path("wordprint")).expanduser()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory.resolve()


def get_models_directory() -> Path:
    return Path(os.environ.get("WORDPRINT_MODELS") or get_data_directory() / "models").expanduser()
