import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from corpus.text.language_model.loading import is_extra_installed

pytest_plugins = ["tests.support.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("lm") and not is_extra_installed():
        pytest.skip("needs a language model: install wordprint[lm]")
    if item.get_closest_marker("reference") and not os.environ.get("WORDPRINT_REFERENCE_DATA"):
        pytest.skip("needs third-party data: set WORDPRINT_REFERENCE_DATA")


@pytest.fixture(scope="session")
def reference():
    """The directory of third-party data, for tests marked `reference`."""
    return Path(os.environ["WORDPRINT_REFERENCE_DATA"]).resolve()


@pytest.fixture(scope="session")
def real_corpus(reference, tmp_path_factory):
    """A function that extracts a reference corpus by name, once per session."""
    directory = tmp_path_factory.mktemp("corpora")

    def extract_corpus(name):
        if not (directory / name).exists():
            with tarfile.open(reference / "corpora" / f"{name}.tar.xz") as archive:
                archive.extractall(directory, filter="data")
        return directory / name

    return extract_corpus
