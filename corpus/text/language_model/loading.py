"""Find, download, convert and load the configured language model.

Only JSON and safetensors files are read, so no code from a model repository runs.
"""

import hashlib
import json
import os
import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock
lazy import huggingface_hub

from corpus.text.document import compute_digest
from corpus.text.errors import InputError
from corpus.text.home import get_models_directory
from corpus.text.language_model.scores import pack_scores
lazy from corpus.text.language_model.conversion import check_architecture, convert_model
lazy from corpus.text.language_model.runtime import Runtime, open_runtime

MODEL_VARIABLE = "WORDPRINT_LANGUAGE_MODEL"
DEVICE_VARIABLE = "WORDPRINT_LANGUAGE_MODEL_DEVICE"
SCORING_VERSION = 1  # increment it when the conversion or the runtime changes the scores
PACKAGES = ("ctranslate2", "huggingface_hub", "ml_dtypes", "safetensors", "tokenizers")
THREAD_COUNT = min(os.process_cpu_count() or 1, 8)  # each thread needs about 300 MB
_WEIGHTS, _WEIGHT_INDEX = "model.safetensors", "model.safetensors.index.json"

_used_models: set[str] = set()
_loading_lock = threading.Lock()


@dataclass(frozen=True)
class LanguageModel:
    name: str  # a Hugging Face id, or the last part of `directory`
    revision: str  # a commit, or a digest of the files in `directory`
    directory: Path | None = None

    @property
    def key(self) -> str:
        """Identifies the model's scores in the database and in a run's software record."""
        return f"{self.name}@{self.revision}, scoring {SCORING_VERSION}"

    def score_block(self, block: str) -> bytes:
        with _loading_lock:
            runtime = load_runtime(self, os.environ.get(DEVICE_VARIABLE) or "cpu")
        return pack_scores(runtime.score_text(block))

    def find_file(self, name: str) -> Path | None:
        """Return the path of the model's file `name`, which is downloaded if necessary."""
        if self.directory:
            return path if (path := self.directory / name).is_file() else None
        return _download_file(self.name, self.revision, name)

    def require_file(self, name: str) -> Path:
        if path := self.find_file(name):
            return path
        raise InputError(
            f"The language model {self.name} has no {name}. Set {MODEL_VARIABLE} to a model with "
            f"config.json, tokenizer.json and {_WEIGHTS}. Pickled weights are never loaded.",
            code="model_unavailable",
        )


DEFAULT_MODEL = LanguageModel(
    "HuggingFaceTB/SmolLM2-135M", "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
)


def is_extra_installed() -> bool:
    return all(map(find_spec, PACKAGES))


def require_extra() -> None:
    if not is_extra_installed():
        raise InputError(
            "Scoring with a language model needs the optional extra wordprint[lm]. In "
            'Wordprint\'s directory, run `pip install ".[lm]"`.',
            code="missing_dependency",
        )


def get_language_model() -> LanguageModel:
    """Return the model that MODEL_VARIABLE names: a directory, ID or ID@REVISION."""
    setting = os.environ.get(MODEL_VARIABLE, "").strip()
    return DEFAULT_MODEL if setting in ("", DEFAULT_MODEL.name) else _resolve_model(setting)


def select_language_model() -> LanguageModel:
    """Return the configured model, and note it for the software record of the current run."""
    model = get_language_model()
    _used_models.add(model.key)
    return model


def pop_used_language_models() -> list[str]:
    used = sorted(_used_models)
    _used_models.clear()
    return used


@cache
def _resolve_model(setting: str) -> LanguageModel:
    if (directory := Path(setting).expanduser().resolve()).is_dir():
        digest = hashlib.sha256()
        for path in sorted([*directory.glob("*.json"), *directory.glob("*.safetensors")]):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return LanguageModel(directory.name, digest.hexdigest()[:40], directory)
    name, _, revision = setting.partition("@")
    # The client's cache names a directory after the commit that a branch or tag resolves to.
    config_path = LanguageModel(name, revision or "main").require_file("config.json")
    return LanguageModel(name, config_path.parent.name)


def _download_file(model_id: str, revision: str, name: str) -> Path | None:
    require_extra()
    try:
        return Path(huggingface_hub.hf_hub_download(model_id, name, revision=revision))
    except huggingface_hub.errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the client's errors have no narrower base in common
        raise InputError(
            f"{name} of the language model {model_id} could not be downloaded: {error}\nCheck "
            f"the connection, or set {MODEL_VARIABLE} to a Hugging Face id or a directory.",
            code="model_unavailable",
        ) from error


@lru_cache(maxsize=1)
def load_runtime(model: LanguageModel, device: str) -> Runtime:
    require_extra()
    directory = get_models_directory() / f"lm-{compute_digest(model.key.encode())[:16]}"
    try:
        config = json.loads(model.require_file("config.json").read_bytes())
        check_architecture(config)
        tokenizer_path = model.require_file("tokenizer.json")
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.with_suffix(".lock")):
            if not directory.exists():
                _install_model(model, config, directory)
        return open_runtime(directory, tokenizer_path, config["bos_token_id"], device, THREAD_COUNT)
    except InputError:
        raise
    except Exception as error:  # corrupt files raise the errors of three libraries
        raise InputError(
            f"The language model {model.name} could not be loaded on the device {device!r}: "
            f"{error!r}. Check {MODEL_VARIABLE} and {DEVICE_VARIABLE}.",
            code="model_unavailable",
        ) from error


def _install_model(model: LanguageModel, config: dict[str, Any], directory: Path) -> None:
    """Convert `model`, and rename the result to `directory` once it is complete."""
    names = {_WEIGHTS}
    if not model.find_file(_WEIGHTS) and (index_path := model.find_file(_WEIGHT_INDEX)):
        names = set(json.loads(index_path.read_bytes())["weight_map"].values())
    files = [model.require_file(Path(name).name) for name in sorted(names)]
    with TemporaryDirectory(dir=directory.parent) as temporary_directory:
        output_directory = Path(temporary_directory, "model")
        output_directory.mkdir()
        convert_model(config, files, output_directory)
        output_directory.rename(directory)
