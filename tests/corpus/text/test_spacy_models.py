from types import SimpleNamespace

import pytest
import rattler
import rattler.package_streaming
import spacy

from corpus.text.parser import annotate_text
from corpus.text.spacy_models import (
    Model,
    ensure_model,
    get_model_name,
    list_required_libraries,
    pop_used_models,
)
from tests.support.errors import raises_code

MODEL_DIRECTORY = "nl_core_news_md-3.8.0"


@pytest.fixture
def channel(monkeypatch, tmp_path):
    """Mock the conda channel, listing one package with the digest b"expected"."""
    state = SimpleNamespace(digest=b"expected", on_download=lambda: None)

    async def query_channel(*args):
        return [[SimpleNamespace(url="package", sha256=b"expected", build_number=0)]]

    async def download_package(client, url, directory):
        model = directory / "site-packages" / "nl_core_news_md" / MODEL_DIRECTORY
        model.mkdir(parents=True)
        (model / "config.cfg").write_text("downloaded")
        state.on_download()
        return state.digest, b""

    monkeypatch.setenv("WORDPRINT_MODELS", str(tmp_path))
    monkeypatch.setattr(rattler, "Gateway", lambda cache: SimpleNamespace(query=query_channel))
    monkeypatch.setattr(rattler.package_streaming, "download_and_extract", download_package)
    return state


def test_get_model_name_does_not_download(channel, tmp_path):
    assert get_model_name("nl-BE") == "nl_core_news_md 3.8.0"
    assert not list(tmp_path.iterdir())


def test_ensure_model_downloads_once_and_removes_temporary_files(channel, tmp_path):
    assert list(tmp_path.iterdir()) == []
    assert ensure_model("nl").directory == tmp_path / MODEL_DIRECTORY
    channel.digest = b"unused"
    assert list(tmp_path.iterdir()) == [ensure_model("nl").directory]


def test_digest_mismatch_installs_nothing(channel, tmp_path):
    channel.digest = b"wrong"
    with raises_code("download_failed", "SHA-256", "spacy download nl_core_news_md"):
        ensure_model("nl")
    assert not list(tmp_path.iterdir())


def test_concurrent_download_uses_first_installed_model(channel, tmp_path):
    def install_concurrently():
        (tmp_path / MODEL_DIRECTORY).mkdir()
        (tmp_path / MODEL_DIRECTORY / "config.cfg").write_text("concurrent")

    channel.on_download = install_concurrently
    assert (ensure_model("nl").directory / "config.cfg").read_text() == "concurrent"


def test_setting_selects_model_directory(monkeypatch, tmp_path):
    spacy.blank("la").to_disk(tmp_path)
    monkeypatch.setenv("WORDPRINT_SPACY_MODELS", f"fr=other, lat={tmp_path}")
    annotation = annotate_text("Senex venit. Canis latrat.", "la")
    assert annotation.sentence_start.tolist() == [True, False, False] * 2
    assert annotation.model == get_model_name("la")
    assert annotation.model in pop_used_models()


def test_installed_package_is_preferred_to_download(monkeypatch, tmp_path):
    package = tmp_path / "pt_core_news_sm"
    package.mkdir()
    (package / "__init__.py").touch()
    nlp = spacy.blank("pt")
    nlp.meta |= {"name": "core_news_sm", "version": "3.8.1"}
    nlp.to_disk(package / "pt_core_news_sm-3.8.1")
    monkeypatch.syspath_prepend(tmp_path)
    assert annotate_text("Ela chegou.", "pt").model == "pt_core_news_sm 3.8.1"


@pytest.mark.parametrize("setting", ["en=no_such_model", "en=json", "en_core_web_sm"])
def test_invalid_model_setting_is_rejected(monkeypatch, setting):
    monkeypatch.setenv("WORDPRINT_SPACY_MODELS", setting)
    with raises_code("invalid_setting", "WORDPRINT_SPACY_MODELS"):
        get_model_name("en")


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("de", "de_core_news_sm 3.8.0"),
        ("zh-Hans", "zh_core_web_sm 3.8.0"),
        ("no", "nb_core_news_md 3.8.0"),
        ("ru", "ru_core_news_lg 3.4.0"),
        ("uk", "uk_core_news_sm 3.8.0"),
    ],
)
def test_language_selects_model(channel, language, expected):
    assert get_model_name(language) == expected


def test_downloaded_small_model_is_preferred_to_medium_model(channel, tmp_path):
    (tmp_path / "nl_core_news_sm-3.8.0").mkdir()
    assert ensure_model("nl").name == "nl_core_news_sm 3.8.0"


@pytest.mark.parametrize(
    ("config", "expected_modules"),
    [
        ('segmenter = "pkuseg"', ["spacy_pkuseg"]),
        ('segmenter = "char"', []),
        ('mode = "pymorphy2"', ["pymorphy3"]),
        ('mode = "pymorphy3_lookup"', ["pymorphy3"]),
    ],
)
def test_required_libraries_follow_model_config(tmp_path, config, expected_modules):
    (tmp_path / "config.cfg").write_text(config)
    libraries = list_required_libraries(Model("xx_custom 1.0", tmp_path))
    assert [library.module for library in libraries] == expected_modules
