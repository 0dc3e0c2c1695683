import hashlib
import sys
from dataclasses import replace
from zipfile import ZipFile

import pytest
import wordfreq

from corpus.text.datasets import Dataset, Library
from corpus.text.word_frequencies import WORDFREQ_LANGUAGES
from tests.support.errors import raises_code


@pytest.fixture
def dataset(tmp_path, monkeypatch):
    """A dataset whose archive was supplied offline."""
    monkeypatch.setenv("WORDPRINT_MODELS", str(tmp_path))
    archive = tmp_path / "words-1-py3-none-any.whl"
    with ZipFile(archive, "w") as wheel:
        wheel.writestr("words/data/list", "œuvre")
        wheel.writestr("words/__init__.py", "raise SystemExit")
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    return Dataset("words-1", "words==1", digest, "words/data")


def test_a_supplied_archive_gives_its_data_without_its_code(dataset, tmp_path):
    assert dataset.read_file("list") == "œuvre"
    assert not list(tmp_path.rglob("*.py"))


def test_an_archive_with_another_digest_installs_nothing(dataset, tmp_path):
    with raises_code("download_failed"):
        replace(dataset, sha256="0" * 64).read_file("list")
    assert [path.name for path in tmp_path.iterdir()] == ["words-1-py3-none-any.whl"]


@pytest.fixture
def library(tmp_path, monkeypatch):
    """A library and its dependency, whose wheels were supplied offline."""
    monkeypatch.setenv("WORDPRINT_MODELS", str(tmp_path))
    monkeypatch.setattr(sys, "path", [*sys.path])

    def create_library(name, source, *dependencies):
        archive = tmp_path / f"{name}-1-py3-none-any.whl"
        with ZipFile(archive, "w") as wheel:
            wheel.writestr(f"{name}/__init__.py", source)
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        return Library(name, f"{name}==1", digest, dependencies)

    yield create_library("stemmer", "from endings import *", create_library("endings", "S = 's'"))
    for name in ("stemmer", "endings"):
        sys.modules.pop(name, None)


def test_load_module_imports_library_with_dependency(library):
    assert library.load_module().S == "s"


def test_install_makes_archives_unnecessary(library, tmp_path):
    assert library.install(tmp_path) == [tmp_path / "stemmer-1", tmp_path / "endings-1"]
    for archive in tmp_path.glob("*.whl"):
        archive.unlink()
    assert library.load_module().S == "s"


def test_load_module_rejects_digest_mismatch(library):
    with raises_code("download_failed", "wordprint download"):
        replace(library, sha256="0" * 64).load_module()
    assert "stemmer" not in sys.modules


def test_get_version_does_not_unpack(library, tmp_path):
    assert library.get_version() == "1"
    assert {path.suffix for path in tmp_path.iterdir()} == {".whl"}


def test_installed_library_has_priority(tmp_path):
    installed = Library("pytest", "pytest==0.0.1")
    assert installed.load_module(tmp_path) is pytest
    assert installed.get_version() == pytest.__version__


def test_wordfreq_languages_match_library():
    assert set(WORDFREQ_LANGUAGES.split()) == set(wordfreq.available_languages("small"))


def test_install_does_not_retain_wheel(library, tmp_path):
    library.install(tmp_path)
    assert [path.name for path in (tmp_path / "stemmer-1").iterdir()] == ["stemmer"]
