import pytest

from corpus.text import datasets
from tests.support.fixtures import run_command


@pytest.fixture
def models_directory(tmp_path, monkeypatch):
    """Mock the package index, and supply a French model."""

    def unpack_archive(requirement, sha256, output_directory):
        for dataset in (datasets.WORDNET, datasets.CMUDICT):
            (output_directory / dataset.data_path).mkdir(parents=True)

    monkeypatch.setattr(datasets, "_unpack_archive", unpack_archive)
    monkeypatch.setenv("WORDPRINT_MODELS", str(tmp_path))
    (tmp_path / "fr_core_news_md-3.8.0").mkdir()
    return tmp_path


@pytest.mark.django_db
def test_download_installs_all_libraries_and_named_models(models_directory):
    output = run_command("download", "French", "la")
    assert list(output["models"]) == ["fr_core_news_md 3.8.0"]
    assert output["directory"] == str(models_directory)
    prefixes = {path.name.partition("-")[0] for path in models_directory.iterdir()}
    assert {"wordnet", "wordfreq", "ftfy", "simplemma", "spacy", "pymorphy3"} <= prefixes
