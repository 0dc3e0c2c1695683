"""Locate and download the spaCy model for a language."""

import hashlib
import json
import os
import tempfile
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
lazy import asyncio

from corpus.text.datasets import PKUSEG, PYMORPHY, RATTLER, Library
from corpus.text.errors import InputError
from corpus.text.home import get_models_directory
from corpus.text.languages import get_base_code

# The model release that matches the spaCy version in requirements.txt.
OFFICIAL_VERSION = "3.8.0"
_NEWS_MODEL_LANGUAGES = "ca da de el es fi fr hr it ja ko lt mk nb nl pl pt ro ru sl sv uk"
OFFICIAL_MODELS = {code: f"{code}_core_news_sm" for code in _NEWS_MODEL_LANGUAGES.split()} | {
    "en": "en_core_web_sm",
    "zh": "zh_core_web_sm",
}
_CHANNEL = "conda-forge"
# The package and version to download where the channel has no small model.
_MEDIUM_MODEL_LANGUAGES = "ca da el es fi fr hr it ja ko lt mk nb nl pl pt ro sl sv"
_FALLBACK_MODELS = {
    code: (f"{code}_core_news_md", OFFICIAL_VERSION) for code in _MEDIUM_MODEL_LANGUAGES.split()
} | {"ru": ("ru_core_news_lg", "3.4.0")}
_used_models: set[str] = set()


@dataclass(frozen=True)
class Model:
    name: str  # with its version, such as "en_core_web_sm 3.8.0"
    directory: Path  # may not exist yet for an official model


def get_model_name(language: str) -> str:
    """Return the name and version of the model for `language`, without downloading it."""
    return _select_model(language).name


def ensure_model(language: str) -> Model:
    """Return the model for `language`, and download it if it is missing."""
    model = _select_model(language)
    if not model.directory.exists():
        _download_model(get_base_code(language), model)
    return model


def list_required_libraries(model: Model) -> list[Library]:
    """Return the Chinese tokeniser or the Russian and Ukrainian lemmatiser, if `model` uses it."""
    config = b"".join(path.read_bytes() for path in model.directory.glob("config.cfg"))
    libraries = {b'"pkuseg"': PKUSEG, b'"pymorphy': PYMORPHY}
    return [library for value, library in libraries.items() if value in config]


def pop_used_models() -> list[str]:
    """Return the models requested since the last call, for a run's software record."""
    used = sorted(_used_models)
    _used_models.clear()
    return used


def _select_model(language: str) -> Model:
    model = _find_model(language)
    _used_models.add(model.name)
    return model


def _find_model(language: str) -> Model:
    """Return the configured model, else an installed official one, else the one to download."""
    code = get_base_code(language)
    if not code:
        raise InputError(
            "The text's language is not set and cannot be detected from its words, so no spaCy "
            "model can be chosen. Set the work's language, or import it with --language.",
            code="unknown_language",
        )
    if configured := _parse_model_setting().get(code):
        if model := _find_installed_model(configured) or _find_model_in_directory(
            Path(configured).expanduser()
        ):
            return model
        raise InputError(
            f"WORDPRINT_SPACY_MODELS names {configured!r} for {code}, which is neither an "
            "installed spaCy model nor a model directory. Install it, or correct the setting.",
            code="invalid_setting",
        )
    if code not in OFFICIAL_MODELS:
        raise InputError(
            f"spaCy has no official model for the language {language!r}. Install one and set "
            f"WORDPRINT_SPACY_MODELS={code}=PACKAGE or {code}=DIRECTORY, or use a feature family "
            "that needs none, such as words or characters.",
            code="model_unavailable",
        )
    model = _find_official_model(OFFICIAL_MODELS[code], OFFICIAL_VERSION)
    if code in _FALLBACK_MODELS and not model.directory.exists():
        return _find_official_model(*_FALLBACK_MODELS[code])
    return model


def _find_official_model(package: str, version: str) -> Model:
    directory = get_models_directory() / f"{package}-{version}"
    return _find_installed_model(package) or Model(f"{package} {version}", directory)


def _parse_model_setting() -> dict[str, str]:
    configured = {}
    for entry in filter(str.strip, os.environ.get("WORDPRINT_SPACY_MODELS", "").split(",")):
        language, _, model = entry.partition("=")
        if not model.strip():
            raise InputError(
                f"WORDPRINT_SPACY_MODELS contains {entry!r}, which is not LANGUAGE=MODEL. "
                "Write it like fr=fr_core_news_md,la=/models/latin.",
                code="invalid_setting",
            )
        configured[get_base_code(language)] = model.strip()
    return configured


def _find_installed_model(package: str) -> Model | None:
    spec = find_spec(package) if package.isidentifier() else None
    return _find_model_in_directory(Path(spec.origin).parent) if spec and spec.origin else None


def _find_model_in_directory(directory: Path) -> Model | None:
    """Return the model in `directory` or in an immediate subdirectory, as in a package."""
    for config in (*directory.glob("config.cfg"), *sorted(directory.glob("*/config.cfg"))):
        if (meta_path := config.with_name("meta.json")).is_file():
            meta = json.loads(meta_path.read_bytes())
            name = f"{meta['lang']}_{meta['name']} {meta['version']}"
            if meta["version"] == "0.0.0":  # spaCy's default, shared by custom models
                name += "+" + hashlib.sha256(meta_path.read_bytes()).hexdigest()[:8]
            return Model(name, config.parent.resolve())
    return None


def _download_model(code: str, model: Model) -> None:
    """Install `model` by an atomic rename, so concurrent calls are safe."""
    (package, version), directory = model.name.split(), model.directory
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            dir=directory.parent, ignore_cleanup_errors=True
        ) as temp_directory:
            unpacked = asyncio.run(_fetch_package(package, version, Path(temp_directory)))
            (unpacked / "site-packages" / package / directory.name).rename(directory)
    except Exception as error:  # rattler's errors have no narrower base in common
        if not directory.exists():
            raise InputError(
                f"The spaCy model {package} could not be downloaded from {_CHANNEL}: "
                f"{error.__cause__ or error}\n"
                f"Check the connection, or install it with `python -m spacy download {package}`, "
                f"or set WORDPRINT_SPACY_MODELS={code}=DIRECTORY. Methods on words need no model.",
                code="download_failed",
            ) from error


async def _fetch_package(package: str, version: str, temp_directory: Path) -> Path:
    rattler = RATTLER.load_module(temp_directory)  # 43 MB that only a download needs
    requirement = f"spacy-model-{package} =={version}"
    sources = await rattler.Gateway(temp_directory / "index").query(
        [_CHANNEL], ["noarch"], [requirement], False
    )
    if not (records := [record for source in sources for record in source]):
        raise LookupError(f"the channel has no {requirement}.")
    record = max(records, key=lambda record: record.build_number)
    digest, _ = await import_module("rattler.package_streaming").download_and_extract(
        rattler.Client(), record.url, temp_directory / "package"
    )
    if digest != record.sha256:  # rattler's expected_sha argument accepts a wrong digest
        raise ValueError("its SHA-256 is not the one that the channel lists.")
    return temp_directory / "package"
