"""The software versions that are recorded with each result."""

import hashlib
import platform
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import analysis.core
import corpus.text
from analysis.core.method import Method
from corpus.text.datasets import WORDFREQ
from corpus.text.document import Text, detect_language
from corpus.text.language_model.loading import pop_used_language_models
from corpus.text.spacy_models import pop_used_models
from wordprint import __version__

REVISION_KEY = "method revision"
LANGUAGE_REVISION_KEY = "language revision"
LANGUAGE_MODEL_KEY = "language model"
REVISED_FEATURES_KEY = "revised features"
# Changes to code that methods share, which affect only texts that are not in English. Each has the
# feature families and method names that it affects, and its reason. Append only, as for `Method`.
LANGUAGE_REVISIONS: tuple[tuple[set[str], str], ...] = (
    (
        {"syntactic"},
        "Syntactic markers now follow each language's dependency labels and punctuation.",
    ),
    (
        {"surprisal", "outliers"},
        "General word frequencies are now looked up with wordfreq's tokenisation, so words such "
        "as c'est and daß are found, and Norwegian (no) has a word list.",
    ),
    (
        {"masked", "lambdag"},
        "More languages now have a list of function words, which are not masked.",
    ),
)
LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "spacy")


@cache
def get_installed_versions() -> dict[str, str]:
    """Return the library versions and a digest of all the code that computes results."""
    code_hash = hashlib.sha256()
    for package in (analysis.core, corpus.text):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            code_hash.update(path.read_bytes())
    return {
        "wordprint": __version__,
        "code": code_hash.hexdigest()[:16],
        "python": platform.python_version(),
        **{library: version(library) for library in LIBRARIES},
        "wordfreq": WORDFREQ.get_version(),
    }


def get_software_record(
    method: Method, settings: Mapping[str, Any], texts: Sequence[Text]
) -> dict[str, str]:
    models, features = pop_used_models(), _list_revised_features(method, settings, texts)
    language_models = pop_used_language_models()
    return (
        get_installed_versions()
        | ({REVISION_KEY: str(len(method.revisions))} if method.revisions else {})
        | ({"spacy models": ", ".join(models)} if models else {})
        | ({LANGUAGE_MODEL_KEY: ", ".join(language_models)} if language_models else {})
        | {LANGUAGE_REVISION_KEY: str(len(LANGUAGE_REVISIONS))}
        | ({REVISED_FEATURES_KEY: " ".join(features)} if features else {})
    )


def _list_revised_features(
    method: Method, settings: Mapping[str, Any], texts: Sequence[Text]
) -> list[str]:
    """Return the names in `LANGUAGE_REVISIONS` that apply to a run of `method` on `texts`."""
    values = {name: field.default for name, field in method.parameters.model_fields.items()}
    values |= settings
    families = [values.get("family", ""), *values.get("markers", ()), *values.get("families", ())]
    names = set(" ".join(families).split())  # a family may be followed by an n-gram size
    if method.name != "surprisal":  # that method does not use the family of the same name
        names.add(method.name)
    features = {name for affected, _ in LANGUAGE_REVISIONS for name in affected if name in names}
    if features and any(detect_language([text]) != "en" for text in texts):
        return sorted(features)
    return []


def list_revisions(method: Method, *software_records: dict[str, str]) -> list[str]:
    """Return the reasons for the changes to `method` between the given software records."""

    def get_range(key: str) -> slice:
        revision_numbers = [int(software.get(key, 0)) for software in software_records]
        return slice(min(revision_numbers), max(revision_numbers))

    features = " ".join(software.get(REVISED_FEATURES_KEY, "") for software in software_records)
    models = {software.get(LANGUAGE_MODEL_KEY) for software in software_records} - {None}
    return [
        *(["The language model is another, or scores differently."] if len(models) > 1 else []),
        *method.revisions[get_range(REVISION_KEY)],
        *(
            reason
            for affected, reason in LANGUAGE_REVISIONS[get_range(LANGUAGE_REVISION_KEY)]
            if affected.intersection(features.split())
        ),
    ]
